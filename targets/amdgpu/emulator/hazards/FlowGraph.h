// The instructions that a kernel can reach from its entry, and which may follow which.
#pragma once

#include "targets/amdgpu/emulator/hazards/Effects.h"

namespace chert::emulator {

struct FlowNode : Effects {
  using Effects::Effects;

  /// Indices of nodes. Both sides of every branch count, whatever its condition.
  llvm::SmallVector<unsigned, 2> successors;
  bool isBranchTarget = false;
};

/// In the order of their addresses. A return has no successor. Nor has a jump to a computed
/// address, which makes all of the code count as reached.
std::vector<FlowNode> buildFlowGraph(const Code &code, llvm::ArrayRef<uint64_t> entries,
                                     const Isa &isa, unsigned waveSize);

} // namespace chert::emulator
