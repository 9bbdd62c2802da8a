// Split-K: a long K loop is cut into parts that run side by side, and are merged in a fixed order.
//
// With 4 parts, [1, M, 4096] x [1, 4096, N] becomes [4, M, 1024] x [4, 1024, N] and a reduction.
#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "dialect/tile/Tile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "targets/MatrixInstruction.h"

#include <numeric>

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_SPLITKPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Batch `g * parts + p` holds part `p` of batch `g`.
struct Splitter {
  Splitter(Operation *op, const Size &extent, int64_t wanted, int64_t step)
      : b(op), loc(op->getLoc()), extent(extent),
        length(Size::max(ceilDiv(extent, wanted * step), 1) * step),
        parts(extent.isStatic() ? ceilDiv(extent, length).value() : wanted) {}

  /// Cuts `axis`, which has one element for each `unit` of K. Without an axis, every part gets the
  /// whole tensor.
  Value cut(Value tensor, std::optional<unsigned> axis = std::nullopt, int64_t unit = 1) {
    Sizes shape(shapeOf(tensor));
    shape[0] *= parts;
    if (axis)
      shape[*axis] = length / unit;
    SmallVector<Index> at = Index::variables(shape);
    if (axis)
      at[*axis] = at[*axis] + at[0] % parts * (length / unit);
    at[0] = at[0] / parts;
    return createView(b, loc, tensor, shape, at);
  }

  /// Part `part` of each batch, broadcast to `shape`.
  Value partOf(Value tensor, int64_t part, const Sizes &shape) {
    SmallVector<Index> at = Index::variables(shape);
    at[0] = at[0] * parts + part;
    at.truncate(shapeOf(tensor).size());
    return createView(b, loc, tensor, shape, at);
  }

  Value sumOfParts(Value partial, RankedTensorType type) {
    Sizes shape = shapeOf(type);
    shape.insert(shape.begin() + 1, parts);
    Value apart = createReshape(b, loc, partial, shape);
    shape[1] = 1;
    auto sum = ReduceOp::create(b, loc, tensorType(shape, getElementTypeOrSelf(partial)),
                                Combiner::Sum, apart);
    if (asksForOneLaunch(sum))
      addAtomically(sum);
    return createConvert(b, loc, createReshape(b, loc, sum, shapeOf(type)), type.getElementType());
  }

  RankedTensorType partialType(Value whole, Type element) const {
    Sizes shape(shapeOf(whole));
    shape[0] *= parts;
    return tensorType(shape, element);
  }

  OpBuilder b;
  Location loc;
  Size extent, length;
  int64_t parts;
};

/// The keys past the end read as zero, which a score function may turn into anything.
void maskPadding(Splitter &s, AttentionOp attention) {
  Sizes shape(shapeOf(attention.getQueries()));
  shape[2] = s.length;
  SmallVector<Index> at = Index::variables(shape);
  OpBuilder::InsertionGuard guard(s.b);
  s.b.setInsertionPoint(attention);
  attention.getExtrasMutable().append(
      createIndexTensor(s.b, s.loc, shape, at[0] % s.parts * s.length + at[2]));
  if (!s.extent.isStatic())
    attention.getExtrasMutable().append(createIndexTensor(s.b, s.loc, shape, s.extent));
  Block &body = attention.getRegion().front();
  s.b.setInsertionPoint(body.getTerminator());
  Value score = body.getTerminator()->getOperand(0);
  score = convertScalar(s.b, s.loc, score, accumulatorTypeOf(score.getType()));
  Value key = body.addArgument(s.b.getI32Type(), s.loc);
  Value end = s.extent.isStatic() ? arith::ConstantIntOp::create(s.b, s.loc, s.extent.value(), 32)
                                  : Value(body.addArgument(s.b.getI32Type(), s.loc));
  Value exists = arith::CmpIOp::create(s.b, s.loc, arith::CmpIPredicate::ult, key, end);
  Value nothing = attention.getNoSoftmax()
                      ? arith::ConstantOp::create(s.b, s.loc, s.b.getZeroAttr(score.getType()))
                      : floatConstant(s.b, s.loc, score.getType(), minusInfinity);
  body.getTerminator()->setOperand(0, arith::SelectOp::create(s.b, s.loc, exists, score, nothing));
}

/// Makes a mask's bound relative to the first key of each part.
Value relativeToPart(Splitter &s, Value perBatch) {
  Value repeated = s.cut(perBatch);
  Sizes shape = shapeOf(repeated);
  Value start =
      createIndexTensor(s.b, s.loc, shape, Index::variables(shape)[0] % s.parts * s.length);
  return createMap(s.b, s.loc, {repeated, start}, [&](ValueRange x) -> Value {
    Value low = arith::ConstantIntOp::create(s.b, s.loc, INT32_MIN / 2, 32);
    return arith::SubIOp::create(s.b, s.loc, arith::MaxSIOp::create(s.b, s.loc, x[0], low), x[1]);
  });
}

/// Each part weighs as much as its sum of exponentials. `terms` has each part's largest score, and
/// then the rest of each one's log-sum-exp.
struct Weights {
  Weights(OpBuilder &b, Location loc, ValueRange terms) {
    ValueRange maxima = terms.take_front(terms.size() / 2);
    maximum = maxima[0];
    for (Value own : maxima.drop_front())
      maximum = arith::MaxNumFOp::create(b, loc, maximum, own);
    total = floatConstant(b, loc, maximum.getType(), 0);
    for (auto [own, rest] : llvm::zip(maxima, terms.drop_front(maxima.size()))) {
      Value below = arith::SubFOp::create(b, loc, own, maximum);
      each.push_back(math::ExpOp::create(b, loc, createAdd(b, loc, below, rest)));
      total = createAdd(b, loc, total, each.back());
    }
  }

  SmallVector<Value> each;
  Value maximum, total;
};

void mergeSoftmaxes(Splitter &s, AttentionOp parts, AttentionOp whole) {
  OpBuilder &b = s.b;
  Location loc = s.loc;
  auto gather = [&](ValueRange partials, Value like) {
    SmallVector<Value> inputs;
    for (Value partial : partials)
      for (int64_t part = 0; part < s.parts; ++part)
        inputs.push_back(s.partOf(partial, part, shapeOf(like)));
    return inputs;
  };
  // The merge must not become the epilogue of the kernel whose results it reads.
  Value terms = MaterializeOp::create(b, loc, parts.getLse());
  Value results = MaterializeOp::create(b, loc, parts.getResult());
  Sizes rows = shapeOf(terms).drop_back();
  SmallVector<Index> at = Index::variables(rows);
  Value maxima = createView(b, loc, terms, rows, {at[0], at[1], 0});
  Value rests = createView(b, loc, terms, rows, {at[0], at[1], 1});

  Value result = whole.getResult();
  result.replaceAllUsesWith(
      createMap(b, loc, gather({maxima, rests, results}, result), [&](ValueRange x) {
        Weights weights(b, loc, x.drop_back(s.parts));
        Value zero = floatConstant(b, loc, x[0].getType(), 0);
        Value sum = zero;
        for (auto [weight, part] : llvm::zip(weights.each, x.take_back(s.parts)))
          sum = createAdd(b, loc, sum, createMultiply(b, loc, weight, part));
        Value isEmpty =
            arith::CmpFOp::create(b, loc, arith::CmpFPredicate::OEQ, weights.total, zero);
        Value mean = arith::SelectOp::create(b, loc, isEmpty, sum,
                                             arith::DivFOp::create(b, loc, sum, weights.total));
        return convertScalar(b, loc, mean, getElementTypeOrSelf(result));
      }));
  if (Value lse = whole.getLse())
    lse.replaceAllUsesWith(createMap(b, loc, gather({maxima, rests}, lse), [&](ValueRange x) {
      Weights weights(b, loc, x);
      Value sum = createAdd(b, loc, weights.maximum, math::LogOp::create(b, loc, weights.total));
      return convertScalar(b, loc, sum, getElementTypeOrSelf(lse));
    }));
}

/// Gives the matmul of the parts. The K of each is a multiple of `step`.
Operation *splitGemm(GemmOp gemm, int64_t parts, int64_t step) {
  Size depth = shapeOf(gemm.getA())[2];
  int64_t block = gemm.getScaleA() ? gemm.getScaleBlock() : 1;
  Splitter s(gemm, depth, parts, std::lcm(step, block));
  if (s.parts == 1)
    return gemm;
  Value a = s.cut(gemm.getA(), 2);
  Value b = s.cut(gemm.getB(), 1);
  Value scaleA = gemm.getScaleA() ? s.cut(gemm.getScaleA(), 2, block) : Value();
  Value scaleB = gemm.getScaleB() ? s.cut(gemm.getScaleB(), 1, block) : Value();
  Type sums = scaleA ? s.b.getF32Type() : accumulatorTypeOf(a.getType(), b.getType());
  auto partial =
      GemmOp::create(s.b, s.loc, s.partialType(gemm, sums), a, b, scaleA, scaleB, StringAttr());
  gemm.replaceAllUsesWith(s.sumOfParts(partial, gemm.getType()));
  gemm.erase();
  return partial;
}

Operation *splitKeys(AttentionOp attention, int64_t parts, int64_t step) {
  Splitter s(attention, shapeOf(attention.getKeys())[2], parts, step);
  if (s.parts == 1 || attention.hasLseTerms() || attention.getDiagonal() ||
      !attention.getBounds().empty())
    return attention;
  for (Operation *user : llvm::to_vector(attention.getResult().getUsers()))
    if (auto broadcast = dyn_cast<BroadcastLseOp>(user)) {
      OpBuilder b(user);
      SmallVector<Index> at = Index::variables(shapeOf(broadcast));
      broadcast.replaceAllUsesWith(
          createView(b, s.loc, attention.getLse(), shapeOf(broadcast), {at[0], at[1]}));
      broadcast.erase();
    }
  Type element = accumulatorTypeOf(attention.getValues().getType());
  RankedTensorType type = s.partialType(attention.getResult(), element);
  Type lseType;
  if (!attention.getNoSoftmax())
    lseType = tensorType({shapeOf(type)[0], shapeOf(type)[1], 2}, element);
  auto extras = llvm::map_to_vector(attention.getExtras(), [&](Value v) { return s.cut(v, 2); });
  auto limit = [&](Value given) { return given ? relativeToPart(s, given) : Value(); };
  std::array<Value, 6> operands{s.cut(attention.getQueries()),
                                s.cut(attention.getKeys(), 2),
                                s.cut(attention.getValues(), 1),
                                limit(attention.getFirst()),
                                limit(attention.getLast()),
                                attention.getMask() ? s.cut(attention.getMask(), 2) : Value()};
  auto partial = AttentionOp::create(s.b, s.loc, type, lseType, operands[0], operands[1],
                                     operands[2], extras, operands[3], operands[4],
                                     /*diagonal=*/Value(), attention.getNoSoftmax(), StringAttr());
  partial.getRegion().takeBody(attention.getRegion());
  // A mask is false past its end.
  if (attention.getMask())
    partial.getMaskMutable().assign(operands[5]);
  else if (s.extent != s.length * s.parts)
    maskPadding(s, partial);
  if (lseType)
    mergeSoftmaxes(s, partial, attention);
  else
    attention.getResult().replaceAllUsesWith(
        s.sumOfParts(partial.getResult(), attention.getResult().getType()));
  attention.erase();
  return partial;
}

struct SplitK : impl::SplitKPassBase<SplitK> {
  void runOnOperation() override {
    for (auto op : tile::collect<MatmulOpInterface>(getOperation())) {
      PlanAttr plan = op.getPlanAttr();
      if (!plan || plan.getSplit() == 1)
        continue;
      Operation *parts =
          isa<GemmOp>(op) ? splitGemm(cast<GemmOp>(*op), plan.getSplit(), plan.getTile()[2])
                          : splitKeys(cast<AttentionOp>(*op), plan.getSplit(), plan.getTile()[1]);
      cast<MatmulOpInterface>(parts).setPlanAttr(
          PlanAttr::get(plan.getContext(), plan.getTile(), plan.getInstructions(), /*split=*/1,
                        plan.getClusterAxis(), /*stream_k=*/0, plan.getSchedule()));
    }
  }
};

} // namespace
} // namespace chert
