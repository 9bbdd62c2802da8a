// Divides shared memory among the TMA pipelines and stores, the most useful buffers first.
//
// For a GEMM whose epilogue reads a residual, the order is: two stages of A and B, a buffer for the
// store, a third stage, a buffer for the residual, and then as many stages as fit. The shorter the
// K loop, the more the epilogue counts, and the sooner it gets further buffers.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace chert {

struct TmaBudget {
  /// Set aside for mbarriers, and for aligning buffers to their swizzle.
  static constexpr int64_t overheadBytes = 1024;

  struct Buffers {
    int64_t bytesEach;
    /// Whether it uses one buffer in each step of a loop, rather than one for each tile of the
    /// grid.
    bool isInLoop;
    /// The buffers that `shareOut` grants.
    int64_t count = 0;
  };

  /// The operands of dots. They always get the fewest buffers that work, even if those do not fit.
  llvm::SmallVector<Buffers> operands;
  /// Other loads, and stores. Those that get none do without TMA.
  llvm::SmallVector<Buffers> loads, stores;

  /// `alternates` means ping-pong. Each of the two warpgroups then needs buffers of its own for
  /// operands outside loops.
  void shareOut(int64_t bytes, int64_t mostStages, bool alternates);
  /// Of the loop over the operands, if they are known.
  int64_t steps = INT64_MAX;

  /// What it has granted to the operands.
  int64_t operandBytes() const;
};

} // namespace chert
