// Joining a lane's elements into as few memory accesses as their addresses allow.
#pragma once

#include "passes/distribute/Carriers.h"

namespace chert {

/// A key by which addresses can be compared and ordered.
std::vector<Index> keyOf(const Address &address);

/// Up to 16 bytes of consecutive elements that share one bounds check.
struct VectorAccess {
  /// The address of the first element.
  Address address;
  /// For each element, the lane's cells that it belongs in: several where it is broadcast.
  llvm::SmallVector<llvm::SmallVector<unsigned, 1>, 8> cells;

  int64_t size() const { return int64_t(cells.size()); }
};

/// `first` is the place of the thread's first element. A cell that can never exist is in no vector.
/// With `aligned`, each vector starts at a multiple of its size.
std::vector<VectorAccess> vectorize(const Layout &layout, const IndexPair &first,
                                    int64_t elementBytes, bool aligned,
                                    llvm::function_ref<Address(const IndexPair &)> addressOf);

/// Loads the vectors into `count` cells. Cells that are in no vector are zero. `load` must give a
/// vector's bits in the type that it is passed.
Cells scatterVectors(Emitter &b, llvm::ArrayRef<VectorAccess> vectors, size_t count,
                     mlir::Type element,
                     llvm::function_ref<mlir::Value(const VectorAccess &, mlir::Type)> load);
/// The inverse: a vector's cells as bits to store.
mlir::Value gatherVector(Emitter &b, const VectorAccess &vector, llvm::ArrayRef<Cell> cells);

} // namespace chert
