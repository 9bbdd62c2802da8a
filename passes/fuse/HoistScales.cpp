#include "dialect/rock/Scalars.h"
#include "passes/fuse/Operands.h"
#include "passes/fuse/Passes.h"
#include "passes/import/ElementGraph.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_HOISTSCALESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The most conversions and factors that are looked through in one operand.
constexpr int longestChain = 16;
/// The index variables from this one on run along K. Those before it are the axes of the sums.
constexpr unsigned firstSummed = Index::maxVariables / 2;

/// An operand as `core` times factors that do not vary along K.
struct Factored {
  struct Factor {
    /// A node of the graph.
    Value value;
    bool divides;
  };

  Unwidened core;
  SmallVector<Factor, 2> factors;
};

class Hoister {
public:
  explicit Hoister(Operation *op)
      : op(op), attention(dyn_cast<AttentionOp>(op)), b(op), graph(op->getLoc()),
        shape(shapeOf(op->getResult(0))) {
    if (attention)
      shape[2] = shapeOf(attention.getKeys())[2];
    at = Index::variables(shape);
  }

  void run() {
    SmallVector<Factored, 2> lefts = waysToFactor(0), rights = waysToFactor(1);
    for (const Factored &lhs : lefts)
      for (const Factored &rhs : rights)
        if (lhs.factors.size() + rhs.factors.size() > 0 &&
            narrowTypes(lhs.core, rhs.core, depthOf(op)))
          return hoist({lhs, rhs});
  }

private:
  /// An element of the operand that takes part in the sum at `at`.
  SmallVector<Index> positionIn(unsigned side) const {
    SmallVector<Index> position;
    for (auto [axis, extent] : llvm::enumerate(shapeOf(op->getOperand(side))))
      position.push_back(Index::variable(firstSummed + axis, extent));
    if (isa<ConvOp>(op)) {
      // The image is [N, G, ...], the filter [G, K, ...], and the sums are [N, G, K, ...].
      position[0] = at[side];
      position[1] = at[side + 1];
    } else {
      position[0] = at[0];
      position[side + 1] = at[side + 1];
    }
    return position;
  }

  /// The step as a node of the graph, or null if it varies along K.
  Value asFactor(const OperandStep &step, unsigned side) {
    Value node = graph.trace(step.materialize(b), positionIn(side));
    return (graph.variablesOf(node) >> firstSummed) == 0 ? node : nullptr;
  }

  /// The best way, if that is not the operand as it is, and then the operand as it is.
  SmallVector<Factored, 2> waysToFactor(unsigned side) {
    OperandStep step(op->getOperand(side));
    SmallVector<Factored, 2> ways{{Unwidened(step), {}}};
    SmallVector<Factored::Factor, 2> factors;
    for (int length = 0; length < longestChain && step.isComputed(); ++length) {
      // A rounding to 16 bits may be left out, but not one to fewer.
      auto rounding = dyn_cast<arith::TruncFOp>(step.op());
      unsigned bits = step.type().getIntOrFloatBitWidth();
      if (bits < 16 || bits > 32)
        break;
      if (isa<arith::ExtFOp>(step.op()) || (rounding && !rounding.getRoundingmode())) {
        step = step.operand(0);
        continue;
      }
      bool divides = isa<arith::DivFOp>(step.op());
      if (!divides && !isa<arith::MulFOp>(step.op()))
        break;
      Value factor = asFactor(step.operand(1), side);
      unsigned rest = factor ? 0 : 1;
      if (!factor && !divides)
        factor = asFactor(step.operand(0), side);
      if (!factor)
        break;
      factors.push_back({factor, divides});
      step = step.operand(rest);
      Unwidened core(step);
      unsigned best = ways[0].core.bits();
      if (core.bits() < best || (core.bits() == best && !core.step.isComputed()))
        ways = {{core, factors}, ways.back()};
    }
    return ways;
  }

  /// The product of all factors, in f32. Opposite extremes cancel here, before they meet a sum.
  Value scaleOf(ArrayRef<Factored> operands) {
    Type f32 = b.getF32Type();
    Value scale = graph.constant(b.getF32FloatAttr(1));
    for (const Factored &operand : operands)
      for (auto [factor, divides] : operand.factors) {
        Value wide = factor.getType() == f32 ? factor : graph.create<arith::ExtFOp>(f32, factor);
        scale = divides ? graph.create<arith::DivFOp>(scale, wide)
                        : graph.create<arith::MulFOp>(wide, scale);
      }
    // Infinite terms of both signs add up to NaN, which `sum * infinity` would lose. So an infinite
    // scale becomes NaN: `s + s * 0` is that, and otherwise `s`.
    Value zero = graph.constant(b.getF32FloatAttr(0));
    return graph.create<arith::AddFOp>(scale, graph.create<arith::MulFOp>(scale, zero));
  }

  void hoist(ArrayRef<Factored> operands) {
    for (auto [side, operand] : llvm::enumerate(operands))
      op->setOperand(side, operand.core.materialize(b, b.getF32Type()));
    Value scale = scaleOf(operands);
    SmallVector<Value> leaves = graph.leavesOf(scale);
    auto tensors =
        llvm::map_to_vector(leaves, [&](Value x) { return graph.materialize(b, x, shape, at); });
    Location loc = op->getLoc();
    auto scaled = [&](Value sum, ValueRange elements) {
      return createMultiply(b, loc, sum, ElementGraph::emit(b, scale, leaves, elements));
    };

    if (attention) {
      Block &body = attention.getRegion().front();
      attention.getExtrasMutable().append(tensors);
      auto elements = llvm::map_to_vector(
          leaves, [&](Value x) -> Value { return body.addArgument(x.getType(), loc); });
      b.setInsertionPointToStart(&body);
      Value score = scaled(body.getArgument(0), elements);
      body.getArgument(0).replaceAllUsesExcept(score, score.getDefiningOp());
      return;
    }
    // The unscaled sums need not fit the result's type.
    Value sums = op->getResult(0);
    Type type = getElementTypeOrSelf(sums);
    sums.setType(RankedTensorType::get(shape, b.getF32Type()));
    tensors.insert(tensors.begin(), sums);
    b.setInsertionPointAfter(op);
    Value result = createMap(b, loc, tensors, [&](ValueRange x) {
      return convertScalar(b, loc, scaled(x[0], x.drop_front()), type);
    });
    sums.replaceAllUsesExcept(result, result.getDefiningOp());
  }

  Operation *op;
  AttentionOp attention;
  OpBuilder b;
  ElementGraph graph;
  /// Of the sums, which for attention are the scores.
  SmallVector<int64_t> shape;
  SmallVector<Index> at;
};

void hoistScales(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  auto attention = dyn_cast<AttentionOp>(op);
  if (getElementTypeOrSelf(op->getOperand(0)).isInteger() ||
      (conv && conv.getDirection() != Direction::Forward) ||
      (attention && !attention.getRegion().getArgument(0).getType().isF32()))
    return;
  Hoister(op).run();
}

struct HoistScales : impl::HoistScalesPassBase<HoistScales> {
  using Base::Base;

  void runOnOperation() override {
    forEachContraction(getOperation(), onlyConvolutions, hoistScales);
  }
};

} // namespace
} // namespace chert
