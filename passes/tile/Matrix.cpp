#include "passes/tile/Matrix.h"

#include "dialect/rock/Combiners.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert {

Matrix::Matrix(const Digitized &space, const Axes &rows, const Axes &columns)
    : digits(space.shape.size()) {
  for (auto [variable, axes] : {std::pair(1U, &rows), std::pair(2U, &columns)}) {
    Sizes extents = llvm::map_range(*axes, [&](unsigned axis) { return space.shape[axis]; });
    shape[variable] = extents.product();
    for (auto [axis, index] :
         llvm::zip(*axes, delinearize(Index::variable(variable, shape[variable]), extents)))
      digits[axis] = index;
  }
  coordinates = space.inTensor(digits);
}

Matrix Matrix::ofBlocks(const Digitized &space, const Axes &axes, ArrayRef<int64_t> block) {
  // Each axis is cut in two: the number of the block, and the place in it.
  Digitized halves({}, {});
  for (auto [axis, extent, own] : llvm::enumerate(space.shape, block)) {
    halves.shape.append({extent / own, own});
    halves.coordinates.push_back(Index::variable(2 * axis, extent / own) * own +
                                 Index::variable(2 * axis + 1, own));
  }
  Axes rows, columns;
  for (unsigned axis : axes) {
    columns.push_back(2 * axis);
    (axis == axes.back() ? columns : rows).push_back(2 * axis + 1);
  }
  Matrix matrix(halves, rows, columns);
  matrix.digits = matrix.coordinates;
  matrix.coordinates = space.inTensor(matrix.digits);
  return matrix;
}

Access Matrix::accessOf(const Read &read) const {
  return Access{{}, {read.offset, read.bounds}}.substitute(shape, coordinates);
}

Combination::Combination(rock::Combiner combiner, Type element)
    : type(element.isInteger() ? element : rock::accumulatorTypeOf(element)),
      kind(rock::kindOf(combiner, type)), identity(rock::neutralOf(combiner, type)) {}

Value Combination::operator()(Emitter &b, ValueRange x) const {
  return arith::getReductionOp(kind, b, b.getLoc(), x[0], x[1]);
}

Value Combination::accumulate(Fusion &fusion, Value scalar, Value tile, Pair shape) const {
  MapBuilder &map = fusion.map;
  scalar = map.convert(scalar, type);
  if (auto product = scalar.getDefiningOp<arith::MulFOp>();
      tile && product && kind == arith::AtomicRMWKind::addf)
    scalar = math::FmaOp::create(map.body, product.getLhs(), product.getRhs(), map.input(tile));
  else if (tile)
    scalar = (*this)(map.body, {map.input(tile), scalar});
  return map.finish(scalar, shape, type);
}

Value Combination::over(Emitter &b, const Size &steps, Pair shape, LoopBody step) const {
  Value zero = constantI32(b, 0);
  if (steps == 1)
    return step(zero, {})[0];
  return emitLoop(b, zero, emitSteps(b, steps), fillTile(b, shape, identity), step)[0];
}

} // namespace chert
