// Shares out shared memory among all that TMA could move, in the order of what each byte gains.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace chert {

struct TmaBudget {
  struct Buffers {
    int64_t bytesEach;
    /// It takes a buffer for each step of a loop, and not one for each tile of the grid.
    bool isInLoop;
    /// What it gets.
    int64_t count = 0;
  };

  /// The operands of dots. They always get enough to work, even if that does not fit.
  llvm::SmallVector<Buffers> operands;
  /// Other loads, and stores. Those that get none do without TMA.
  llvm::SmallVector<Buffers> loads, stores;

  /// With `alternates`, two warpgroups have alternate tiles, and each needs buffers of its own
  /// outside loops.
  void shareOut(int64_t bytes, int64_t mostStages, bool alternates);
};

} // namespace chert
