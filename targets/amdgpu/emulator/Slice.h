// Which instructions decide where a kernel branches and which addresses it touches.
//
// Those are all that a trace needs. In a GEMM's loop
//
//   v_add_u32 v1, 128, v1             needed: the load takes its address from v1
//   buffer_load_dwordx4 v[4:7], v1    not needed: only an MFMA uses the data
//   v_mfma ... v[4:7] ...             not needed, and never needs its operands
//
// It is a backward liveness analysis, in which only needed instructions make their inputs live.
// Where a product decides a branch, as in a lazy softmax, the sampler takes it to be zero.
#pragma once

#include "targets/amdgpu/emulator/hazards/FlowGraph.h"

namespace chert::emulator {

struct Slice {
  explicit Slice(llvm::ArrayRef<FlowNode> nodes);

  /// For each node. Scalar instructions always are.
  std::vector<bool> isNeeded;
  /// Something needed comes through LDS, so one wave cannot be followed without the others.
  bool readsLds = false;
  bool readsScratch = false;
  /// Something needed comes from an atomic, and so from other workgroups.
  bool readsAtomics = false;
};

} // namespace chert::emulator
