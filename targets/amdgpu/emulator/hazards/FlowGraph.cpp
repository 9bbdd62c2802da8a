#include "targets/amdgpu/emulator/hazards/FlowGraph.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace chert::emulator {
namespace {

class Builder {
public:
  Builder(const Code &code, const Isa &isa, unsigned waveSize)
      : code(code), isa(isa), waveSize(waveSize) {}

  std::vector<FlowNode> build(ArrayRef<uint64_t> entries) {
    for (uint64_t entry : entries)
      reach(code.at(entry));
    while (!pending.empty())
      visit(*pending.pop_back_val());

    sort(nodes, [](const FlowNode &a, const FlowNode &b) { return a.instruction < b.instruction; });
    auto nodeOf = [&](const Instruction *instruction) {
      return partition_point(nodes, [&](const FlowNode &n) { return n.instruction < instruction; });
    };
    for (auto [from, to] : edges) {
      nodeOf(from)->successors.push_back(nodeOf(to) - nodes.begin());
      nodeOf(to)->isBranchTarget |= to != from + 1;
    }
    return std::move(nodes);
  }

private:
  /// False if there is no such instruction, which is for a run to report.
  bool reach(const Instruction *instruction) {
    if (!instruction || instruction == code.all().end())
      return false;
    if (reached.insert(instruction).second)
      pending.push_back(instruction);
    return true;
  }

  void visit(const Instruction &instruction) {
    const FlowNode &node = nodes.emplace_back(instruction, isa, waveSize);
    const Instruction *next = &instruction + 1;
    auto link = [&](const Instruction *to) {
      if (reach(to))
        edges.emplace_back(&instruction, to);
    };
    bool calls = node.is("s_call") || node.is("s_swappc");
    if (node.is("s_branch") || node.is("s_cbranch") || node.is("s_call")) {
      link(code.at(next->address + 4 * int64_t(int16_t(instruction.immediate))));
    } else if (node.is("s_setpc") || calls) {
      if (std::optional<uint64_t> target = constantTarget(node, node.operand(calls)))
        link(code.at(*target));
      else if (calls || !hasCall) // After a call, this is taken for its return.
        reachEverything();
    }
    hasCall |= calls;
    if (calls)
      reach(next);
    else if (!node.is("s_branch") && !node.is("s_setpc") && !node.is("s_endpgm") &&
             !node.is("s_code_end"))
      link(next);
  }

  void reachEverything() {
    if (!std::exchange(hasComputedJump, true))
      for (const Instruction &each : code.all())
        reach(&each);
  }

  /// A long branch or a call: `s_getpc_b64 s[4:5]`, `s_add_u32 s4, s4, DISTANCE`, the carry into
  /// s5, and the jump.
  std::optional<uint64_t> constantTarget(const Effects &jump, RegisterRange address) const {
    constexpr size_t longestSequence = 8;
    std::optional<int32_t> distance;
    for (const Instruction &each :
         reverse(ArrayRef(code.all().begin(), jump.instruction).take_back(longestSequence))) {
      Effects earlier(each, isa, waveSize);
      if (!earlier.writes.contains(address.first))
        continue;
      if (earlier.is("s_getpc") && distance)
        return (&each + 1)->address + int64_t(*distance);
      if (distance || !(earlier.is("s_add_u32") || earlier.is("s_add_co_u32")) ||
          earlier.operand(1).first != address.first ||
          earlier.operands.back().kind != Operand::Kind::Integer)
        break;
      distance = int32_t(earlier.operands.back().value);
    }
    return std::nullopt;
  }

  const Code &code;
  const Isa &isa;
  unsigned waveSize;
  std::vector<FlowNode> nodes;
  std::vector<std::pair<const Instruction *, const Instruction *>> edges;
  DenseSet<const Instruction *> reached;
  SmallVector<const Instruction *> pending;
  bool hasCall = false;
  bool hasComputedJump = false;
};

/// An `s_delay_alu` holds back the next instruction, and may name a second, a few further on.
void markDelayed(MutableArrayRef<FlowNode> nodes) {
  for (auto [index, node] : enumerate(nodes)) {
    unsigned fields = node.instruction->immediate;
    size_t second = index + 1 + (fields >> 4 & 7);
    if (node.is("s_delay_alu") && fields >> 7 && second < nodes.size())
      nodes[second].isDelayed = true;
  }
}

void propagateScalarReads(MutableArrayRef<FlowNode> nodes) {
  auto pending = to_vector(reverse(seq<unsigned>(nodes.size())));
  while (!pending.empty()) {
    FlowNode &node = nodes[pending.pop_back_val()];
    if (node.isVector())
      for (unsigned index = reg::s0; index < reg::m0; ++index)
        node.pairsReadByValu |= uint64_t(node.reads.contains(index)) << (index - reg::s0) / 2;
    for (unsigned successor : node.successors)
      if (uint64_t &pairs = nodes[successor].pairsReadByValu; node.pairsReadByValu & ~pairs) {
        pairs |= node.pairsReadByValu;
        pending.push_back(successor);
      }
  }
}

} // namespace

std::vector<FlowNode> buildFlowGraph(const Code &code, ArrayRef<uint64_t> entries, const Isa &isa,
                                     unsigned waveSize) {
  std::vector<FlowNode> nodes = Builder(code, isa, waveSize).build(entries);
  markDelayed(nodes);
  if (isa.generation == Generation::Rdna4)
    propagateScalarReads(nodes);
  return nodes;
}

} // namespace chert::emulator
