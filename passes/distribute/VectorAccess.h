// Joining a lane's elements into as few memory accesses as their addresses allow.
#pragma once

#include "passes/distribute/Carriers.h"

#include <map>
#include <set>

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

/// What several loads of one buffer have in common. The windows of a stencil overlap, and no back
/// end merges predicated loads.
class SharedLoads {
public:
  /// Says that some load will need these elements.
  void expect(llvm::ArrayRef<VectorAccess> vectors);
  bool expectsAny() const { return !expected.empty(); }

  /// The same elements in aligned vectors that also cover the expected ones near them, if those are
  /// no more. Three loads of `8i - 1`, `8i` and `8i + 1`, each 8 long, all use the one vector at
  /// `8i`. `longest` is a power of two that divides the length of the buffer.
  std::vector<VectorAccess> combined(llvm::ArrayRef<VectorAccess> vectors, int64_t longest) const;

  /// The bits that have been loaded for the vector, or null.
  mlir::Value &loaded(const VectorAccess &vector) {
    return values[{vector.size(), keyOf(vector.address)}];
  }

private:
  /// The constants of the offsets, by the rest of the address.
  std::map<std::vector<Index>, std::set<int64_t>> expected;
  std::map<std::pair<int64_t, std::vector<Index>>, mlir::Value> values;
};

/// Loads the vectors into `count` cells. Cells that are in no vector are zero. `load` must give a
/// vector's bits in the type that it is passed.
Cells scatterVectors(Emitter &b, llvm::ArrayRef<VectorAccess> vectors, size_t count,
                     mlir::Type element,
                     llvm::function_ref<mlir::Value(const VectorAccess &, mlir::Type)> load);
/// The inverse: a vector's cells as bits to store.
mlir::Value gatherVector(Emitter &b, const VectorAccess &vector, llvm::ArrayRef<Cell> cells);

} // namespace chert
