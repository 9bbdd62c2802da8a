// Attention: two chained products with an online softmax between them.
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/KeyMask.h"
#include "passes/tile/Softmax.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using llvm::divideCeilSigned;

namespace chert {
namespace {

/// Keys and values that run at the same time should stay in the L2 cache.
constexpr int64_t cachedBytes = 24 << 20;

class AttentionEmitter {
public:
  AttentionEmitter(KernelBuilder &kernel, rock::AttentionOp attention, const Product &product,
                   const Plan &plan)
      : kernel(kernel), b(kernel.b), attention(attention), product(product), plan(plan),
        scores{{product.batches, product.m, product.n}, {plan.config.tile[0], plan.config.tile[1]}},
        results{{product.batches, product.m, product.width}, {plan.config.tile[0], plan.width}},
        sumType(typeOf(plan.second->typeC, b.getContext())) {}

  void emit() {
    enterGrid();
    if (plan.config.tile[2] >= product.k)
      queries =
          stageOperand(kernel, attention.getQueries(), {scores.tile[0], plan.config.tile[2]},
                       {scores.block[0], scores.block[1], constantI32(b, 0)}, 1, plan.first->typeA);
    if (product.hasSoftmax)
      emitSoftmaxLoop();
    else
      emitChainLoop();
  }

private:
  /// With a causal mask the last queries take longest, so they start first, for several batches at
  /// once. Otherwise neighbours are queries of one batch, which read the same keys.
  void enterGrid() {
    auto [batches, rows, columns] = Access{results.shape}.blocks(results.tile);
    if (product.isCausal) {
      int64_t bytes = product.n * (product.k + product.width) *
                      tile::elementBytes(attention.getKeys().getType());
      auto [column, batch, fromEnd] =
          kernel.enterGrid({columns, batches, rows}, cachedBytes / bytes + 1, true);
      results.block = {batch, arith::SubIOp::create(b, constantI32(b, rows - 1), fromEnd), column};
    } else {
      results.block = kernel.enterGrid({batches, rows, columns}, 2);
    }
    scores.block = results.block;
  }

  /// The first product, and the score function on it.
  Value scoreTile(Value step, Type element) {
    scores.block[2] = step;
    Value sums;
    if (queries) {
      Value keys = stageOperand(kernel, attention.getKeys(), {plan.config.tile[2], scores.tile[1]},
                                {scores.block[0], constantI32(b, 0), step}, 0, plan.first->typeB);
      auto type = RankedTensorType::get(scores.tile, typeOf(plan.first->typeC, b.getContext()));
      sums = tile::DotOp::create(b, type, queries, keys, Value(), ValueRange(), ValueRange(),
                                 plan.first->name, IntegerAttr());
    } else {
      sums = emitProduct(kernel, attention, plan, scores.block);
    }
    Region &region = attention.getRegion();
    Fusion fusion(kernel, scores);
    SmallVector<Value> arguments{
        fusion.map.convert(fusion.map.input(sums), region.getArgument(0).getType())};
    for (Value extra : attention.getExtras())
      arguments.push_back(fusion.element(extra, scores.everything()));
    Value score = fusion.map.inlineRegion(region, arguments);
    if (!product.hasSoftmax)
      score = fusion.map.convert(score, getElementTypeOrSelf(attention.getValues()));
    return fusion.map.finish(score, scores.tile, element);
  }

  Value multiplyValues(Value weights, Value sum, KeyMask *mask) {
    // An unused entry of a cache may hold NaN, which a weight of 0 would not remove.
    bool hasUnused = mask && product.hasKeyRange;
    SmallVector<Value, 2> within;
    if (hasUnused && plan.hasRoles && product.feeds[2].runsAcross)
      within = mask->usedRows(scores.block[2]);
    auto clear = [&](Value values, const Window &window) {
      return hasUnused && within.empty() ? mask->clearUnused(values, window) : values;
    };
    Value values = stageOperand(kernel, attention.getValues(), {scores.tile[1], results.tile[1]},
                                {scores.block[0], scores.block[2], results.block[2]}, 0,
                                plan.second->typeB, clear);
    return tile::DotOp::create(b, sum.getType(), weights, values, sum, ValueRange(), within,
                               plan.second->name, IntegerAttr());
  }

  Type weightType() { return typeOf(plan.second->typeA, b.getContext()); }

  void emitChainLoop() {
    Value zero = fillTile(b, results.tile, b.getZeroAttr(sumType));
    Value end = constantI32(b, divideCeilSigned(product.n, scores.tile[1]));
    Value sum = emitLoop(b, constantI32(b, 0), end, zero, [&](Value step, ValueRange carried) {
      Value weights = scoreTile(step, weightType());
      return SmallVector{
          multiplyValues(kernel.clearBeyond(weights, scores, 1), carried[0], nullptr)};
    })[0];
    kernel.storeResults(attention.getResult(), sum, results, results.everything().coordinates);
  }

  void emitSoftmaxLoop() {
    OnlineSoftmax softmax(b, takeFinalScale(attention.getRegion()));
    KeyMask mask(kernel, attention, scores);
    auto times = [](Emitter &e, ValueRange x) -> Value {
      return arith::MulFOp::create(e, x[0], x[1]);
    };

    Value zero = fillTile(b, results.tile, b.getZeroAttr(sumType));
    OnlineSoftmax::State first = softmax.start(scores.tile[0], sumType);
    std::array<Value, 4> start{zero, first.maximum, first.residue, first.sum};
    auto [begin, end] = mask.blocks();
    ValueRange state = emitLoop(b, begin, end, start, [&](Value step, ValueRange carried) {
      Value raw = scoreTile(step, sumType);
      auto [next, unrounded, rescale] =
          softmax.step(mask.apply(raw, scores), {carried[1], carried[2], carried[3]});
      Value weights = convertTile(b, unrounded, weightType());
      Value sum = multiplyValues(weights, mapTiles(b, {carried[0], rescale}, times), &mask);
      return SmallVector{sum, next.maximum, next.residue, next.sum};
    });

    Value total = softmax.total(state[3], RankedTensorType::get(scores.tile, sumType));
    Value reciprocal = mapTiles(b, total, [](Emitter &e, ValueRange x) -> Value {
      Value isEmpty = arith::CmpFOp::create(e, CmpFPredicate::OEQ, x[0], numberLike(e, x[0], 0));
      return arith::SelectOp::create(
          e, isEmpty, x[0],
          arith::DivFOp::create(e, numberLike(e, x[0], 1), x[0], arith::FastMathFlags::afn));
    });
    kernel.storeResults(attention.getResult(), mapTiles(b, {state[0], reciprocal}, times), results,
                        results.everything().coordinates);
    if (attention.getLse())
      storeLogSumExp(softmax.logSumExp({state[1], state[2], total}));
  }

  /// The workgroups of one row of tiles all have it, and the first stores it.
  void storeLogSumExp(std::array<Value, 2> terms) {
    Value zero = constantI32(b, 0);
    Window rows{{product.batches, product.m, 1},
                {scores.tile[0], 1},
                {scores.block[0], scores.block[1], zero}};
    Value isFirst = plan.width < product.width
                        ? arith::CmpIOp::create(b, CmpIPredicate::eq, results.block[2], zero)
                        : Value();
    emitIf(b, isFirst, [&] {
      Value lse = attention.getLse();
      SmallVector<Index> at = Index::variables({product.batches, product.m});
      if (attention.hasLseTerms()) {
        for (auto [number, term] : llvm::enumerate(terms))
          kernel.storeResults(lse, term, rows, {at[0], at[1], int64_t(number)});
        return;
      }
      Value sum = mapTiles(b, terms, [](Emitter &e, ValueRange x) -> Value {
        return arith::AddFOp::create(e, x[0], x[1]);
      });
      kernel.storeResults(lse, sum, rows, at);
    });
  }

  KernelBuilder &kernel;
  Emitter &b;
  rock::AttentionOp attention;
  const Product &product;
  const Plan &plan;
  Window scores, results;
  Type sumType;
  /// Staged once, unless the head is too long for one tile.
  Value queries;
};

} // namespace

void emitAttention(KernelBuilder &kernel, rock::AttentionOp attention, const Product &product,
                   const Plan &plan) {
  AttentionEmitter(kernel, attention, product, plan).emit();
}

} // namespace chert
