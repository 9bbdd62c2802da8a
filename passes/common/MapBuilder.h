// Builds one tile.map, a scalar op at a time.
#pragma once

#include "dialect/rock/Scalars.h"
#include "dialect/tile/Tile.h"
#include "targets/Emitter.h"

namespace chert {

/// Inside the map, f16 and bf16 values are kept in f32: that is more exact, needs no bf16
/// arithmetic, and saves a rounding after each op.
class MapBuilder {
public:
  explicit MapBuilder(Emitter &outer);

  /// An element of a tile, or a scalar from outside.
  mlir::Value input(mlir::Value value);
  /// Copies a region of scalar ops, and gives what it yields.
  mlir::Value inlineRegion(mlir::Region &region, mlir::ValueRange arguments);
  /// Converts to `type`, or to f32 if that is f16 or bf16.
  mlir::Value convert(mlir::Value scalar, mlir::Type type);
  mlir::Value zeroUnless(mlir::Value condition, mlir::Value scalar);

  /// Emits the map, unless it would only pass an input on.
  mlir::Value finish(mlir::Value scalar, Pair shape, mlir::Type element);

  /// For the map's scalar ops.
  Emitter body;

private:
  mlir::Value copyOp(mlir::Operation &op, mlir::IRMapping &mapping);

  Emitter &outer;
  mlir::Region region;
  llvm::SmallVector<mlir::Value> inputs;
};

mlir::Value numberLike(Emitter &b, mlir::Value like, double value);

/// The largest extent of any input on each axis.
Pair broadcastShape(mlir::ValueRange inputs);

using ScalarFunction = llvm::function_ref<mlir::Value(Emitter &, mlir::ValueRange)>;
/// A map whose result has the type that `compute` gives.
mlir::Value mapTiles(Emitter &b, mlir::ValueRange inputs, ScalarFunction compute);
/// `combine` gets two elements.
mlir::Value reduceTile(Emitter &b, mlir::Value source, unsigned axis, ScalarFunction combine);
mlir::Value fillTile(Emitter &b, Pair shape, mlir::TypedAttr element);
mlir::Value convertTile(Emitter &b, mlir::Value tile, mlir::Type element);

} // namespace chert
