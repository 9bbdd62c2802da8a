#include "targets/amdgpu/emulator/Slice.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace chert::emulator {
namespace {

bool isAtomic(const Effects &e) { return e.unit == Unit::Vmem && e.mnemonic.contains("_atomic_"); }
bool crossesLanes(const Effects &e) { return e.mnemonic.contains("permute") || e.is("ds_swizzle"); }

/// On chips without scratch instructions, a spill goes through a descriptor in the first registers.
bool isScratch(const Effects &e) {
  return e.is("scratch_") || (e.is("buffer_") && e.generation <= Generation::Rdna2 &&
                              e.operand(2).first == reg::s0 && e.operand(1).count == 0);
}

RegisterSet resultOf(const Effects &e) {
  bool returns = isAtomic(e) && (e.mentions(" sc0") || e.mentions(" glc") || e.mentions("RETURN"));
  return returns ? e.operand(0) : e.writes;
}

RegisterSet addressOf(const Effects &e) {
  bool hasData = e.writes.empty() && !(e.unit == Unit::Vmem && e.mentions("lds"));
  if (!hasData)
    return e.reads;
  // A store has its data first if it goes to a buffer, and otherwise after its address.
  RegisterSet address;
  for (unsigned position = 0; position < e.operands.size(); ++position)
    if (e.unit == Unit::Lds ? position == 0 : position != (e.is("buffer_") ? 0 : 1))
      address.insert(e.operand(position));
  return address;
}

/// The registers of which a node leaves no old bit. In code that changes the execution mask, that
/// holds for no vector register from such a change to where the mask is restored.
std::vector<RegisterSet> overwritten(ArrayRef<FlowNode> nodes) {
  std::vector<RegisterSet> all;
  unsigned depth = 0;
  for (const FlowNode &node : nodes) {
    bool isPartial = depth > 0 || node.isDpp || node.shiftsResult || node.is("v_writelane") ||
                     node.mnemonic.contains("d16") || node.mnemonic.ends_with("16");
    all.push_back(isPartial && node.unit != Unit::Matrix ? node.writes - RegisterRange{0, reg::s0}
                                                         : node.writes);
    if (node.is("s_and_saveexec") || node.is("v_cmpx"))
      ++depth;
    else if (node.writes.contains(reg::exec))
      depth = node.is("s_or_b") ? depth - (depth > 0) : std::max(depth, 1U);
  }
  return all;
}

} // namespace

Slice::Slice(ArrayRef<FlowNode> nodes) : isNeeded(nodes.size()) {
  std::vector<RegisterSet> liveIn(nodes.size()), kills = overwritten(nodes);
  // For each node: the barriers, plus one, across which a write to LDS may still reach a needed
  // read if that only passes on what an atomic gave.
  std::vector<int> reach(nodes.size());
  bool hasAtomics = any_of(nodes, isAtomic);
  auto isNeededAnyway = [&](const FlowNode &node, bool isNearRead) {
    if (node.unit == Unit::Salu || node.unit == Unit::Smem || node.writes.contains(reg::exec))
      return true;
    // Tiles go through LDS in wide vectors, and what decides a branch in single words.
    if (node.unit == Unit::Lds)
      return readsLds && node.writes.empty() && node.operand(1).count <= 2 &&
             (isNearRead || !hasAtomics);
    return isAtomic(node) ? readsAtomics : readsScratch && isScratch(node) && node.writes.empty();
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (size_t index = nodes.size(); index-- > 0;) {
      const FlowNode &node = nodes[index];
      RegisterSet live;
      int near = 0;
      for (unsigned successor : node.successors) {
        live.insert(liveIn[successor]);
        near = std::max(near, reach[successor] - node.is("s_barrier_wait") -
                                  (node.mnemonic == "s_barrier"));
      }
      bool isUsed = live.intersects(resultOf(node));
      bool needed = isUsed || isNeededAnyway(node, near > 0);
      if (isUsed && node.unit == Unit::Lds && !crossesLanes(node)) {
        readsLds = true;
        near = 2;
      }
      hasChanged |= near != std::exchange(reach[index], near);
      readsScratch |= isUsed && isScratch(node);
      readsAtomics |= isUsed && isAtomic(node);
      live = live - kills[index];
      if (needed && node.unit != Unit::Matrix)
        live.insert(node.reads);
      else if (node.isMemory() && !crossesLanes(node))
        live.insert(addressOf(node));
      hasChanged |= needed != isNeeded[index] || !(live - liveIn[index]).empty();
      isNeeded[index] = needed;
      liveIn[index].insert(live);
    }
}

} // namespace chert::emulator
