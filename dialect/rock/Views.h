// Building, following and inverting rock.view, and building rock.map.
#pragma once

#include "dialect/rock/Index.h"
#include "dialect/rock/Rock.h"

#include "mlir/IR/Builders.h"

namespace chert {

/// The condition `0 <= index < extent`.
struct Bound {
  Index index;
  Size extent;

  bool neverHolds() const {
    return index.lowest().isAtLeast(extent) || Size(-1).isAtLeast(index.highest());
  }
  bool operator==(const Bound &) const = default;
};

/// An element of some tensor as a function of index variables. It exists where all bounds hold.
struct Position {
  llvm::SmallVector<Index> coordinates;
  llvm::SmallVector<Bound> bounds;

  /// Adds a bound unless it always holds or is there already.
  void require(const Index &index, const Size &extent);
  Position substitute(llvm::ArrayRef<Index> values) const;
  bool operator==(const Position &) const = default;
};

/// The map's first symbols are the `lookups`.
IndexMap toIndexMap(llvm::ArrayRef<Index> results, unsigned variables, mlir::MLIRContext *context,
                    llvm::ArrayRef<Index> lookups = {});
llvm::SmallVector<Index> applyMap(const IndexMap &map, llvm::ArrayRef<Index> dimensions,
                                  llvm::ArrayRef<Index> lookups = {});
/// Whether `map` is one that Index can hold: so many symbols beside its sizes, and only factors and
/// positive divisors that are sizes.
bool isIndexMap(const IndexMap &map, unsigned lookups = 0);

namespace rock {

/// The element of the view's source that `position` in its result reads.
Position sourcePosition(ViewOp view, const Position &position);
/// The element of the view's result that reads `position` in its source. Nothing if the view pads,
/// repeats elements, or has a map that cannot be inverted.
std::optional<Position> resultPosition(ViewOp view, const Position &position);
/// Whether some element of the result may lie outside the source.
bool pads(ViewOp view);
/// Whether it is a window that slides over its source, as a convolution's does.
bool overlaps(ViewOp view);
/// Gives the first value behind `value` that is not a view, and rewrites `position` into it.
mlir::Value lookThroughViews(mlir::Value value, Position &position);
/// Whether the view keeps all the elements in their order.
bool isReshape(ViewOp view);
mlir::Value beforeReshapes(mlir::Value value);

/// The element of the op's large tensor that goes with `position` in its small one. Each index is a
/// lookup in the tensor behind its views. Until that is a kernel's argument, the result serves only
/// for estimates.
Position indexedPosition(IndexedOpInterface op, const Position &position);
/// Like `lookThroughViews`, but also through gathers.
mlir::Value lookThroughGathers(mlir::Value value, Position &position);

/// `coordinates` are those in `source`, in terms of `Index::variables(shape)`.
mlir::Value createView(mlir::OpBuilder &b, mlir::Location loc, mlir::Value source,
                       const Sizes &shape, llvm::ArrayRef<Index> coordinates);
mlir::Value createReshape(mlir::OpBuilder &b, mlir::Location loc, mlir::Value source,
                          const Sizes &shape);
/// Axis `i` of the result is axis `permutation[i]` of the source.
mlir::Value createTranspose(mlir::OpBuilder &b, mlir::Location loc, mlir::Value source,
                            llvm::ArrayRef<int64_t> permutation);
/// Stretches the axes of length 1; the ranks are equal.
mlir::Value createBroadcast(mlir::OpBuilder &b, mlir::Location loc, mlir::Value source,
                            const Sizes &shape);
/// A tensor whose elements are all the same. Unless its shape is static, it is a view.
mlir::Value createSplat(mlir::OpBuilder &b, mlir::Location loc, const Sizes &shape,
                        mlir::TypedAttr element);
/// The element of such a tensor, or null.
mlir::TypedAttr splatValueOf(mlir::Value tensor);
/// An i32 tensor of the values of `index`, which is in terms of `Index::variables(shape)` and must
/// not be negative.
mlir::Value createIndexTensor(mlir::OpBuilder &b, mlir::Location loc, const Sizes &shape,
                              const Index &index);

/// `body` gets one element of each input and returns the result's.
mlir::Value createMap(mlir::OpBuilder &b, mlir::Location loc, mlir::ValueRange inputs,
                      llvm::function_ref<mlir::Value(mlir::ValueRange)> body);

} // namespace rock
} // namespace chert
