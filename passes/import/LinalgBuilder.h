// Builds the linalg.generic ops that migraphx, TOSA and ONNX ops are lowered to.
#pragma once

#include "dialect/migraphx/MIGraphX.h"
#include "mlir/IR/Builders.h"

namespace chert {

class LinalgBuilder {
public:
  /// Gets one element of each input, then the result's so far.
  using Body = llvm::function_ref<mlir::Value(mlir::ValueRange)>;

  explicit LinalgBuilder(mlir::ImplicitLocOpBuilder &builder) : builder(builder) {}

  // These make the result of a generic op. Its inputs and its maps tell the length of each `?`.
  mlir::Value empty(mlir::RankedTensorType type, mlir::ValueRange inputs = {},
                    llvm::ArrayRef<mlir::AffineMap> maps = {});
  mlir::Value filled(llvm::ArrayRef<int64_t> shape, mlir::TypedAttr element,
                     mlir::ValueRange inputs, llvm::ArrayRef<mlir::AffineMap> maps);

  /// Both types are static.
  mlir::Value reshapeStatic(mlir::Value x, mlir::RankedTensorType type);
  /// A reshape to a type with a `?`. By default, each has the length that the same `?` of `x` has.
  mlir::Value regroup(mlir::Value x, mlir::RankedTensorType type, mlir::ValueRange lengths = {});
  /// `x` with `border` around it. Amounts are for every axis.
  mlir::Value padded(mlir::Value x, llvm::ArrayRef<int64_t> low, llvm::ArrayRef<int64_t> high,
                     mlir::TypedAttr border);

  /// The last map is that of `init`, and the loops that it leaves out are reduced.
  mlir::Value generic(mlir::ValueRange inputs, mlir::Value init,
                      llvm::ArrayRef<mlir::AffineMap> maps, Body body);
  /// Each input is read through its map.
  mlir::Value gather(mlir::ValueRange inputs, llvm::SmallVector<mlir::AffineMap> maps,
                     mlir::RankedTensorType type, Body body);
  /// The inputs' axes of length 1 are broadcast. `body` gets only the inputs' elements.
  mlir::Value pointwise(mlir::ValueRange inputs, mlir::RankedTensorType type, Body body);

  /// The start of a sum of products: zeros in f32 or i32, or in a wider type of the factors'.
  mlir::Value zeroAccumulator(llvm::ArrayRef<int64_t> shape, mlir::ValueRange factors,
                              llvm::ArrayRef<mlir::AffineMap> maps = {});
  /// The sums of products of two factors, each of which may have a scale after them.
  mlir::Value contract(mlir::ValueRange factors, llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<mlir::AffineMap> maps);
  // Each tensor has an axis for the groups, as in ConvMaps.h. `shape` is the result's.
  mlir::Value convolve(mlir::Value image, mlir::Value filter, const migraphx::Window &window,
                       llvm::ArrayRef<int64_t> shape);
  mlir::Value convolveTransposed(mlir::Value input, mlir::Value filter,
                                 const migraphx::Window &window, llvm::ArrayRef<int64_t> shape);

private:
  mlir::Value extentOf(unsigned loop, mlir::ValueRange inputs,
                       llvm::ArrayRef<mlir::AffineMap> maps);
  mlir::ImplicitLocOpBuilder &builder;
};

} // namespace chert
