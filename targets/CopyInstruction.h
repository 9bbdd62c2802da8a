// The instructions that move tiles other than by plain loads and stores, as rows.
#pragma once

#include "dialect/tile/Layout.h"
#include "targets/Chip.h"
#include "targets/Emitter.h"

namespace chert {

/// Between shared memory and registers. Each lane points at a short vector, and the hardware deals
/// the elements out among the lanes. That is a permutation of bits. Call the bits of a lane's
/// number l0, l1..., and those of an element's number within the lane e0, e1... Then the row
///
///   vector = "e0 l0 l1", pointer = "l2 l3 l4 e1 e2"
///
/// says that element e of lane l is number (e0 + 2 l0 + 4 l1) of the vector at which lane
/// (l2 + 2 l3 + 4 l4 + 8 e1 + 16 e2) points. Lanes beyond those that `pointer` counts are ignored.
struct SharedCopy {
  int64_t elementBytes;
  /// The elements that each lane loads or stores.
  int64_t elements;
  llvm::StringRef vector, pointer;
  /// Either may be null. The lane's elements travel as one vector of the same bits.
  mlir::Value (*load)(Emitter &b, const SharedCopy &row, mlir::Value pointer);
  void (*store)(Emitter &b, const SharedCopy &row, mlir::Value pointer, mlir::Value bits);

  /// The layout whose fragments are the vectors that the lanes must point at, one for each
  /// instruction, to fill `registers` from rows that run along `inner`. There is none if the
  /// vectors would not lie along those rows.
  std::optional<Layout> pointersFor(const Layout &registers, unsigned inner) const;
};

/// A copy from global to shared memory that bypasses the registers.
struct AsyncCopy {
  /// The bytes that each lane copies.
  int64_t bytes;
  /// The instruction can address only buffers below this size, in bytes.
  int64_t largestBuffer;
  /// The lanes' bytes land side by side from `target` on, which is the same in all of them.
  void (*emit)(Emitter &b, const AsyncCopy &row, mlir::Value target, mlir::Value lane,
               const GlobalAddress &source, const Chip &chip);
};

} // namespace chert
