#include "passes/import/Contractions.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace chert {
namespace {

using Indices = ElementGraph::Indices;
/// The loops that one axis of an operand runs through, the slowest first.
using Loops = SmallVector<unsigned>;

unsigned bitsOf(Value x) { return x.getType().getIntOrFloatBitWidth(); }

/// A factor is `(element - zeroPoint) * scale`.
struct Factor {
  Value element;
  Value scale;
  int64_t zeroPoint = 0;
};

Factor integerFactor(Value x) {
  APInt zeroPoint;
  auto difference = x.getDefiningOp<arith::SubIOp>();
  if (difference && matchPattern(difference.getRhs(), m_ConstantInt(&zeroPoint)) &&
      zeroPoint.isSignedIntN(8))
    return {beforeExtension(difference.getLhs()), nullptr, zeroPoint.getSExtValue()};
  return {beforeExtension(x)};
}

Factor scaledFactor(Value x) {
  auto product = x.getDefiningOp<arith::MulFOp>();
  if (!product)
    return {};
  Factor factor{beforeExtension(product.getLhs()), beforeExtension(product.getRhs())};
  if (bitsOf(factor.scale) < bitsOf(factor.element) ||
      isa<Float8E8M0FNUType>(factor.element.getType()))
    std::swap(factor.element, factor.scale);
  return bitsOf(factor.element) <= 8 ? factor : Factor{};
}

/// Whether `scales` has one value for each `block` consecutive indices along `axis`.
bool repeats(Value scales, unsigned axis, int64_t block) {
  Sizes shape = rock::shapeOf(scales);
  if (shape[axis] % block != 0)
    return false;
  Indices at = Index::variables(shape);
  at[axis] = Index::variable(axis, shape[axis] / block) * block + Index::variable(3, block);
  ElementGraph graph(scales.getLoc());
  return (graph.variablesOf(graph.trace(scales, at)) >> 3) == 0;
}

/// A coordinate `output * stride + tap * dilation` of the left factor.
struct Window {
  unsigned axis, tap;
  int64_t stride, dilation;
};

class ContractionBuilder {
public:
  ContractionBuilder(ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest, Value lhs,
                     Value rhs)
      : b(b), graph(graph), nest(nest), lhs(lhs), rhs(rhs) {
    for (auto [loop, extent] : llvm::enumerate(nest.extents)) {
      bool inLhs = (graph.variablesOf(lhs) >> loop & 1) != 0;
      bool inRhs = (graph.variablesOf(rhs) >> loop & 1) != 0;
      if (extent != 1 && (nest.reduced >> loop & 1) != 0)
        k.push_back(loop);
      else if (inLhs)
        (inRhs ? g : m).push_back(loop);
      else if (inRhs)
        n.push_back(loop);
    }
  }

  Value ofFloats() {
    if (bitsOf(lhs) > 32)
      return nullptr;
    if (Value scaled = ofScaledFloats())
      return scaled;
    Value x = beforeExtension(lhs), y = beforeExtension(rhs);
    bool agree = x.getType() == y.getType() || (bitsOf(x) == 8 && bitsOf(y) == 8);
    return agree ? multiply(x, y) : multiply(lhs, rhs);
  }

  /// With zero points p and q, `(x - p)(y - q)` is `xy - xq - py + pq`. Expanding it keeps every
  /// matmul in i8, although `x - p` needs 9 bits.
  Value ofIntegers() {
    Factor x = integerFactor(lhs), y = integerFactor(rhs);
    if (bitsOf(lhs) != 32)
      return nullptr;
    // Operands that another op has widened are narrowed later. A vector's sums stay a reduction.
    if (bitsOf(x.element) != 8 || bitsOf(y.element) != 8)
      return m.empty() || n.empty() ? nullptr : multiply(lhs, rhs);
    ElementGraph sum(b.getLoc());
    Indices at = Index::variables(nest.resultShape);
    auto byte = [&](int64_t value) { return graph.index(value, b.getI8Type()); };
    Size count = shapeOf({k})[0];
    if (count.isStatic())
      count = count % (int64_t(1) << 32);
    Value total =
        sum.create<arith::AddIOp>(sum.leaf(multiply(x.element, y.element), at),
                                  sum.index(count * x.zeroPoint * y.zeroPoint, b.getI32Type()));
    if (y.zeroPoint != 0)
      total =
          sum.create<arith::SubIOp>(total, sum.leaf(multiply(x.element, byte(y.zeroPoint)), at));
    if (x.zeroPoint != 0)
      total =
          sum.create<arith::SubIOp>(total, sum.leaf(multiply(byte(x.zeroPoint), y.element), at));
    return sum.materialize(b, total, nest.resultShape, at);
  }

private:
  Sizes extentsOf(const Loops &loops) const {
    return llvm::map_to_vector(loops, [&](unsigned loop) { return nest.extents[loop]; });
  }

  Sizes shapeOf(ArrayRef<Loops> axes) const {
    return llvm::map_to_vector(axes,
                               [&](const Loops &loops) { return extentsOf(loops).product(); });
  }

  /// Each loop's index within an operand that has these axes.
  Indices loopsAt(ArrayRef<Loops> axes) const {
    Indices values(nest.extents.size());
    for (auto [loops, variable] : llvm::zip(axes, Index::variables(shapeOf(axes))))
      for (auto [loop, value] : llvm::zip(loops, delinearize(variable, extentsOf(loops))))
        values[loop] = value;
    return values;
  }

  Value operand(Value element, ArrayRef<Loops> axes) {
    return graph.materialize(b, element, shapeOf(axes), loopsAt(axes));
  }

  RankedTensorType resultType(ArrayRef<Loops> axes) const {
    return rock::tensorType(shapeOf(axes), lhs.getType());
  }

  Value asResult(Value matmul, ArrayRef<Loops> axes) {
    Indices at;
    for (const Loops &loops : axes) {
      auto indices = llvm::map_to_vector(loops, [&](unsigned loop) { return nest.atResult[loop]; });
      at.push_back(linearize(indices, extentsOf(loops)));
    }
    return rock::createView(b, b.getLoc(), matmul, nest.resultShape, at);
  }

  Value gemm(Value x, Value y, Value scaleX = nullptr, Value scaleY = nullptr) {
    Value left = operand(x, {g, m, k}), right = operand(y, {g, k, n});
    return asResult(rock::GemmOp::create(b, resultType({g, m, n}), left, right, scaleX, scaleY,
                                         nest.perfConfig),
                    {g, m, n});
  }

  /// Scales that are not the same throughout blocks of 32 or 16 stay part of their factors.
  Value ofScaledFloats() {
    Factor x = scaledFactor(lhs), y = scaledFactor(rhs);
    if (!x.scale || !y.scale)
      return nullptr;
    Value left = operand(x.scale, {g, m, k}), right = operand(y.scale, {g, k, n});
    for (int64_t block : {32, 16}) {
      if (!repeats(left, 2, block) || !repeats(right, 1, block))
        continue;
      auto perBlock = [&](Value scales, unsigned axis) {
        Sizes shape(rock::shapeOf(scales));
        shape[axis] /= block;
        Indices at = Index::variables(shape);
        at[axis] = at[axis] * block;
        return rock::createView(b, b.getLoc(), scales, shape, at);
      };
      left = perBlock(left, 2);
      return gemm(x.element, y.element, left, perBlock(right, 1));
    }
    return nullptr;
  }

  /// The coordinates of the image that slide a window, keyed by the loop over their output
  /// positions.
  std::map<unsigned, Window> windowsOf(const ElementGraph::Leaf &image) const {
    auto isStep = [](const Size &step) { return step.isStatic() && step.value() > 0; };
    std::map<unsigned, Window> windows;
    for (auto [axis, coordinate] : llvm::enumerate(image.coordinates)) {
      ArrayRef<Index::Term> terms = coordinate.terms();
      bool isShared = llvm::count_if(image.coordinates, [&](const Index &other) {
                        return (other.variableMask() & coordinate.variableMask()) != 0;
                      }) > 1;
      if (terms.size() != 2 || isShared)
        continue;
      for (auto [output, tap] : {std::pair(terms[0], terms[1]), std::pair(terms[1], terms[0])}) {
        std::optional<unsigned> outputLoop = output.atom->variable, tapLoop = tap.atom->variable;
        if (outputLoop && tapLoop && llvm::is_contained(m, *outputLoop) &&
            llvm::is_contained(k, *tapLoop) && isStep(output.coefficient) &&
            isStep(tap.coefficient) && coordinate.uniform().isStatic())
          windows[*outputLoop] = {unsigned(axis), *tapLoop, output.coefficient.value(),
                                  tap.coefficient.value()};
      }
    }
    return windows;
  }

  Value multiply(Value x, Value y) {
    const ElementGraph::Leaf *source = graph.asLeaf(x);
    std::map<unsigned, Window> windows;
    if (source && source->tensor)
      windows = windowsOf(*source);
    if (windows.empty())
      return gemm(x, y);

    // Every M loop from the first window's on becomes a spatial axis, even one with no window, so
    // that the output pixels keep their order.
    ArrayRef<unsigned> spatial(llvm::find(m, windows.begin()->first), m.end());
    Loops batch(ArrayRef(m).drop_back(spatial.size())), channels = k;
    for (const auto &[loop, window] : windows)
      llvm::erase(channels, window.tap);
    SmallVector<Loops> image{batch, g, channels}, filter{g, n, channels}, output{batch, g, n};
    for (unsigned loop : spatial) {
      bool slides = windows.contains(loop);
      image.push_back(slides ? Loops{} : Loops{loop});
      filter.push_back(slides ? Loops{windows[loop].tap} : Loops{});
      output.push_back({loop});
    }

    Sizes shape = shapeOf(image);
    Indices at = Position{source->coordinates}.substitute(loopsAt(image)).coordinates;
    SmallVector<int64_t> strides(spatial.size(), 1), dilations = strides,
                                                     padding(spatial.size(), 0);
    for (auto [d, loop] : llvm::enumerate(spatial)) {
      if (!windows.contains(loop))
        continue;
      const Window &window = windows[loop];
      strides[d] = window.stride;
      dilations[d] = window.dilation;
      padding[d] = -at[window.axis].constant();
      shape[d + 3] = rock::shapeOf(source->tensor)[window.axis];
      at[window.axis] = Index::variable(d + 3, shape[d + 3]);
    }
    Value pixels = rock::createView(b, b.getLoc(), source->tensor, shape, at);
    return asResult(rock::ConvOp::create(b, resultType(output), rock::Direction::Forward, pixels,
                                         operand(y, filter), strides, dilations, padding,
                                         nest.perfConfig),
                    output);
  }

  ImplicitLocOpBuilder &b;
  ElementGraph &graph;
  const LoopNest &nest;
  Value lhs, rhs;
  Loops g, m, n, k;
};

} // namespace

Value beforeExtension(Value x) {
  while (isa_and_present<arith::ExtFOp, arith::ExtSIOp>(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  return x;
}

Value createContraction(ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest,
                        Value term) {
  Operation *op = term.getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(op) || op->getOperand(0) == op->getOperand(1))
    return nullptr;
  ContractionBuilder builder(b, graph, nest, op->getOperand(0), op->getOperand(1));
  return isa<arith::MulFOp>(op) ? builder.ofFloats() : builder.ofIntegers();
}

Value createReduction(ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest,
                      Value term, rock::Combiner combiner) {
  Sizes shape = nest.extents;
  Value terms = graph.materialize(b, term, shape, Index::variables(shape));
  for (auto [loop, extent] : llvm::enumerate(shape))
    if ((nest.reduced >> loop & 1) != 0)
      extent = 1;
  Value total =
      b.createOrFold<rock::ReduceOp>(rock::tensorType(shape, term.getType()), combiner, terms);
  return rock::createView(b, b.getLoc(), total, nest.resultShape, nest.atResult);
}

} // namespace chert
