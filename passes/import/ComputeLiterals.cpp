// MIGraphX writes a mask's positions as literals, such as [0, 1, 2...] or a triangular matrix. This
// pass computes them from indices instead: they then take no memory, and the mask can be
// recognised.
#include "passes/import/ComputeLiterals.h"

#include "dialect/rock/Views.h"
#include "passes/analysis/ElementGraph.h"
#include "passes/import/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_COMPUTELITERALSPASS
#include "passes/import/Passes.h.inc"

namespace {

TypedAttr elementAt(DenseElementsAttr literal, int64_t position) {
  return cast<TypedAttr>(literal.getValues<Attribute>()[position]);
}

/// A literal of integers that rises evenly along each axis: positions, or the shifts that unpack a
/// word.
Value asRamp(ElementGraph &graph, DenseElementsAttr literal) {
  constexpr int64_t longestShift = 16;
  Type type = literal.getElementType();
  if (!type.isInteger() || type.getIntOrFloatBitWidth() < 8)
    return nullptr;
  auto values = literal.getValues<APInt>();
  auto rise = [&](int64_t position) { return (values[position] - values[0]).getSExtValue(); };
  ArrayRef<int64_t> shape = literal.getType().getShape();
  SmallVector<int64_t> strides = computeStrides(shape);
  Index ramp;
  for (auto [variable, stride] : llvm::zip(Index::variables(shape), strides)) {
    int64_t step = variable.isConstant() ? 0 : rise(stride);
    if (step < 0 || step > std::max(literal.size() - 1, longestShift))
      return nullptr;
    ramp = ramp + variable * step;
  }
  for (int64_t position = 0; position < literal.size(); ++position)
    if (rise(position) != ramp.evaluate(mlir::delinearize(position, strides)))
      return nullptr;
  return graph.create<arith::AddIOp>(graph.index(ramp, type),
                                     graph.constant(elementAt(literal, 0)));
}

/// Matrices with one value above some diagonal, and another on it and below.
Value asTriangle(ElementGraph &graph, DenseElementsAttr literal) {
  ArrayRef<int64_t> shape = literal.getType().getShape();
  int64_t columns = shape.back(), rows = shape.size() > 1 ? shape.end()[-2] : 1;
  Type word = IntegerType::get(literal.getContext(), literal.getType().getElementTypeBitWidth());
  auto bits = literal.bitcast(word).getValues<APInt>();
  int64_t top = columns - 1, bottom = (rows - 1) * columns;
  // Find the boundary by walking up the first column and then along the first row, which visits
  // each diagonal once.
  int64_t diagonal = 1 - rows;
  auto startOf = [&](int64_t d) { return d < 0 ? -d * columns : d; };
  while (diagonal < top && bits[startOf(diagonal + 1)] == bits[bottom])
    ++diagonal;
  for (int64_t position = 0; position < literal.size(); ++position) {
    bool isAbove = position % columns > position / columns % rows + diagonal;
    if (bits[position] != bits[isAbove ? top : bottom])
      return nullptr;
  }
  Type i32 = IntegerType::get(literal.getContext(), 32);
  Index row = rows > 1 ? Index::variable(shape.size() - 2, rows) : Index(0);
  Value isAbove = graph.create<arith::CmpIOp>(
      arith::CmpIPredicate::sgt, graph.index(Index::variable(shape.size() - 1, columns), i32),
      graph.index(row + diagonal, i32));
  return graph.create<arith::SelectOp>(isAbove, graph.constant(elementAt(literal, top)),
                                       graph.constant(elementAt(literal, bottom)));
}

void compute(arith::ConstantOp constant) {
  auto literal = dyn_cast<DenseIntOrFPElementsAttr>(constant.getValue());
  if (!literal || literal.isSplat() || literal.empty() || !isa<TensorType>(literal.getType()) ||
      !literal.getElementType().isSignlessIntOrFloat())
    return;
  OpBuilder b(constant);
  if (Value computed = computeLiteral(b, constant.getLoc(), literal)) {
    constant.replaceAllUsesWith(computed);
    constant.erase();
  }
}

struct ComputeLiterals : impl::ComputeLiteralsPassBase<ComputeLiterals> {
  void runOnOperation() override { getOperation().walk(compute); }
};

} // namespace

Value computeLiteral(OpBuilder &b, Location loc, DenseElementsAttr literal) {
  ElementGraph graph(loc);
  Value element = asRamp(graph, literal);
  element = element ? element : asTriangle(graph, literal);
  ArrayRef<int64_t> shape = literal.getType().getShape();
  return element ? graph.materialize(b, element, shape, Index::variables(shape)) : nullptr;
}

} // namespace chert
