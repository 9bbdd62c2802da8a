#include "passes/fuse/Factors.h"

#include "passes/analysis/StoredTensors.h"
#include "passes/planning/Instructions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

/// The most conversions and factors that are looked through in one operand.
constexpr int longestChain = 16;
/// The index variables from this one on run along K.
constexpr unsigned firstSummed = Index::maxVariables / 2;

} // namespace

Factoring::Factoring(Operation *op, int64_t block)
    : graph(op->getLoc()), shape(shapeOf(op->getResult(0))), op(op), block(block) {
  if (auto attention = dyn_cast<AttentionOp>(op))
    shape[2] = shapeOf(attention.getKeys())[2];
}

/// An element of the operand that takes part in a sum.
SmallVector<Index> Factoring::positionIn(unsigned side) const {
  SmallVector<Index> at = Index::variables(shape), position;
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
  if (block)
    position[2 - side] = Index::variable(blockVariable, depthOf(op) / block) * block +
                         Index::variable(firstSummed, block);
  return position;
}

/// One operand of a multiplication or division as a node of the graph, or null if it varies along
/// K.
Value Factoring::asFactor(const OperandStep &product, unsigned index, unsigned side) {
  Position position{positionIn(side)};
  OperandStep step = product.beneathViews(position).operand(index);
  // Padding along K adds terms of zero with any factor. A row of padding has no factor to read.
  if (!llvm::all_of(position.bounds, [](const Bound &bound) {
        return !bound.index.isConstant() &&
               llvm::countr_zero(bound.index.variableMask()) >= int(firstSummed);
      }))
    return nullptr;
  OpBuilder b(op);
  Value node = graph.trace(step.materialize(b), position.coordinates);
  return (graph.variablesOf(node) >> firstSummed) == 0 ? node : nullptr;
}

/// Whether the factor comes from a reduction of the core, which a matmul's epilogue computes. That
/// kernel then stores the core anyway.
bool Factoring::isStatisticOf(Value factor, const OperandStep &core) const {
  OpBuilder b(op);
  Value tensor = beforeViews(core.materialize(b));
  auto reducesCore = [&](Value leaf) {
    Value totals = graph.asLeaf(leaf)->tensor;
    auto reduce = totals ? totals.getDefiningOp<ReduceOp>() : nullptr;
    return reduce && sourcesOf(reduce.getSource()).contains(tensor);
  };
  if (llvm::none_of(graph.leavesOf(factor), reducesCore))
    return false;
  // The latest kernel that it needs must be that matmul's.
  Operation *latest = nullptr;
  for (Value source : sourcesOf(tensor))
    if (Operation *own = source.getDefiningOp();
        isa_and_present<MatmulOpInterface, ConvOp, ReduceOp>(own) &&
        (!latest || latest->isBeforeInBlock(own)))
      latest = own;
  return isa_and_present<GemmOp>(latest);
}

SmallVector<Factored, 2> Factoring::waysToFactor(unsigned side) {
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
    Value factor = asFactor(step, 1, side);
    unsigned rest = factor ? 0 : 1;
    if (!factor && !divides)
      factor = asFactor(step, 0, side);
    if (!factor)
      break;
    factors.push_back({factor, divides});
    step = step.operand(rest);
    Unwidened core(step);
    unsigned best = ways[0].core.bits();
    // A constant joins the one by which attention multiplies its scores anyway.
    bool isFree = isa<AttentionOp>(op) && graph.leavesOf(factor).empty();
    if (core.bits() < best || (core.bits() == best && (isFree || !core.step.isComputed() ||
                                                       isStatisticOf(factor, core.step))))
      ways = {{core, factors}, ways.back()};
  }
  return ways;
}

Value Factoring::scaleOf(ArrayRef<Factored> operands) {
  Builder b(op);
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

bool canScaleBlocks(const Chip &chip, Type a, Type b, int64_t block) {
  return a.getIntOrFloatBitWidth() == 8 && b.getIntOrFloatBitWidth() == 8 &&
         a.isInteger() == b.isInteger() && block % elementsPerScale == 0 &&
         llvm::any_of(suitableInstructions(chip, a, b, usualSize(chip), /*scaled=*/false),
                      [&](const MatrixInstruction *row) { return block % row->k == 0; });
}

} // namespace chert
