#include "targets/amdgpu/emulator/hazards/Search.h"

#include "targets/amdgpu/emulator/Image.h"
#include "targets/amdgpu/emulator/hazards/FlowGraph.h"
#include "targets/amdgpu/emulator/hazards/Rules.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace chert::emulator {
namespace {

/// How far one path has come from the first instruction of a rule.
struct Path {
  unsigned node;
  /// Those of the first instruction that nothing has overwritten since.
  RegisterSet registers;
  unsigned distance = 0;
  unsigned transcendentals = 0;
  bool mayHaveStalled = false;
};

/// The manuals count these as one wait state, but they can take several: a matrix or packed
/// instruction waits for an MFMA before it, and a branch for its condition. AMD's handwritten
/// kernels count on that.
bool mayStall(const Effects &e) {
  return e.unit == Unit::Matrix || e.is("s_barrier") || e.is("s_cbranch") || e.is("v_permlane") ||
         (e.is("v_pk_") && e.mnemonic.ends_with("_f32"));
}

/// Moves the path past `node`. False if the hazard is over.
bool advance(Path &path, const Rule &rule, const Effects &first, const Effects &node) {
  path.registers = path.registers - node.writes;
  if (rule.measure == Measure::WaitStates) {
    path.distance += node.waitStates();
    path.mayHaveStalled |= mayStall(node);
  }
  if (rule.measure == Measure::VectorInstructions) {
    path.distance += node.isVector();
    // Their unit holds two at a time, so the second to follow pushes the first one out.
    path.transcendentals += first.isTranscendental && node.isTranscendental;
  }
  return path.distance < rule.distance && path.transcendentals < 2 && !path.registers.empty();
}

std::string describeShortfall(const Rule &rule, unsigned found, unsigned needed) {
  if (rule.measure == Measure::Nothing)
    return ("without " + rule.wait).str();
  return formatv("with {0} of the {1} {2}{3} that it needs{4}{5}", found, needed,
                 rule.measure == Measure::WaitStates ? "wait state" : "vector instruction",
                 needed == 1 ? "" : "s", rule.wait.empty() ? "" : ", and without ", rule.wait);
}

/// Walks forward from `first` along every path, for as far as the rule reaches.
void searchFrom(ArrayRef<FlowNode> nodes, const FlowNode &first, const Rule &rule,
                std::vector<Hazard> &hazards) {
  RegisterSet atRisk = rule.first(first);
  if (atRisk.empty())
    return;
  SmallVector<Path, 4> paths;
  for (unsigned successor : first.successors)
    paths.push_back({successor, atRisk});
  // Paths that arrive at a join in the same state go on as one, which also ends loops.
  DenseMap<std::tuple<unsigned, unsigned, unsigned, unsigned>, RegisterSet> arrived;
  // For each second instruction: whether the worst path to it may stall, and its length.
  std::map<unsigned, std::pair<bool, unsigned>> worst;
  auto needed = [&](const Effects &second) {
    return rule.distanceOf ? rule.distanceOf(first, second) : rule.distance;
  };

  while (!paths.empty()) {
    Path path = paths.pop_back_val();
    const FlowNode &node = nodes[path.node];
    if (node.isBranchTarget) {
      RegisterSet &known =
          arrived[{path.node, path.distance, path.transcendentals, path.mayHaveStalled}];
      path.registers = path.registers - known;
      known.insert(path.registers);
    }
    if (rule.waitsFor && rule.waitsFor(first, node))
      continue;
    if (path.registers.intersects(rule.second(node)) && path.distance < needed(node)) {
      std::pair found(path.mayHaveStalled, path.distance);
      auto &known = worst.try_emplace(path.node, found).first->second;
      known = std::min(known, found);
      // Padding for this instruction would serve those after it too.
      continue;
    }
    if (advance(path, rule, first, node))
      for (unsigned successor : node.successors) {
        path.node = successor;
        paths.push_back(path);
      }
  }

  for (auto [index, found] : worst) {
    auto [mayHaveStalled, distance] = found;
    const Instruction &second = *nodes[index].instruction;
    hazards.push_back({formatv("hazard {0}: {1} follows {2} {3}", rule.name, second.describe(),
                               first.instruction->describe(),
                               describeShortfall(rule, distance, needed(nodes[index]))),
                       second.address, mayHaveStalled});
  }
}

} // namespace

std::vector<Hazard> findHazards(const Image &image, unsigned kernelIndex, const Code &code) {
  const Isa &isa = image.processor->isa;
  const Entry &entry = image.entries[kernelIndex];
  std::vector<FlowNode> nodes = buildFlowGraph(code, {entry.address, entry.startAddress}, isa,
                                               image.kernels[kernelIndex].waveSize);
  RuleBook book = isa.isRdna ? rdnaRules() : cdnaRules();
  std::vector<Hazard> hazards;
  for (const FlowNode &node : nodes) {
    for (const Rule &rule : book.rules)
      if (rule.generations.contains(isa.generation))
        searchFrom(nodes, node, rule, hazards);
    for (const Erratum &erratum : book.errata)
      if (erratum.generations.contains(isa.generation) && erratum.affects(node, entry.vgprs))
        hazards.push_back({formatv("hazard {0}: {1} {2}", erratum.name,
                                   node.instruction->describe(), erratum.description),
                           node.instruction->address, erratum.isLatent});
  }
  std::ranges::stable_sort(hazards, {}, &Hazard::address);
  return hazards;
}

} // namespace chert::emulator
