// Attention: two chained dots with an online softmax between them.
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/analysis/MaskRanges.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/Branches.h"
#include "passes/tile/KeyMask.h"
#include "passes/tile/Softmax.h"
#include "targets/Costs.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using chert::rock::shapeOf;

namespace chert {
namespace {

constexpr int64_t irregularBand = 64;

class AttentionEmitter {
public:
  AttentionEmitter(KernelBuilder &kernel, rock::AttentionOp attention, const DotPlan &plan)
      : kernel(kernel), b(kernel.b), attention(attention), plan(plan), first(*plan.instructions[0]),
        second(*plan.instructions[1]), batches(shapeOf(attention.getQueries())[0]),
        queryCount(shapeOf(attention.getQueries())[1]), keyCount(shapeOf(attention.getKeys())[2]),
        head(shapeOf(attention.getQueries())[2].value()),
        width(shapeOf(attention.getValues())[2].value()),
        scores{{batches, queryCount, keyCount}, {plan.tile[0], plan.tile[1]}},
        results{{batches, queryCount, width}, {plan.tile[0], plan.width}},
        accType(typeOf(second.typeC, b.getContext())) {}

  void emit(const Machine &machine) {
    enterGrid(machine);
    if (plan.tile[2] >= head)
      queries = stageOperand(kernel, attention.getQueries(), {scores.tile[0], plan.tile[2]},
                             {scores.block[0], scores.block[1], constantI32(b, 0)}, 1, first.typeA);
    if (!attention.getNoSoftmax())
      emitSoftmaxLoop();
    else
      emitChainLoop();
  }

private:
  /// With a mask, such as a causal one, the last queries take longest, so their tiles start first,
  /// for as many batches at once as the cache holds. Otherwise neighbouring tiles are queries of
  /// one batch, which read the same keys.
  void enterGrid(const Machine &machine) {
    auto [all, rows, columns] = Access{results.shape}.tiles(results.tile);
    if (attention.getMask()) {
      int64_t bytes =
          keyCount.typical() * (head + width) * tile::elementBytes(attention.getKeys().getType());
      // The keys and values of the heads that run at the same time should stay in the cache.
      int64_t band = machine.chip.costs.cachedBytes / bytes + 1;
      // Rounds cannot be lined up for a size at run time, and are most even in one band. Heads
      // that share their keys leave room for that.
      if (!rows.isStatic())
        band *=
            2 * std::max<int64_t>(rock::numElements(attention.getKeys()).typical() /
                                      rock::numElements(beforeViews(attention.getKeys())).typical(),
                                  1);
      // A chiplet then keeps to its own heads.
      band = llvm::alignTo(band, machine.chiplets());
      // Where data decides, each workgroup should get an even sample of the rows instead.
      bool isIrregular = MaskShape(attention.getMask()).readsKeys;
      band = isIrregular ? std::max(band, irregularBand) : band;
      auto [column, batch, fromEnd] = kernel.enterGrid({columns, batches, rows}, band, true);
      tile::gridOf(kernel.target).setIrregular(isIrregular);
      results.block = {batch, arith::SubIOp::create(b, emitSize(b, rows - 1), fromEnd), column};
    } else {
      results.block = kernel.enterGrid({batches, rows, columns}, 2);
    }
    scores.block = results.block;
  }

  /// The first dot, and the score function on it.
  Value scoreTile(Value step, Type element) {
    scores.block[2] = step;
    Value dot;
    if (queries) {
      Value keys = stageOperand(kernel, attention.getKeys(), {plan.tile[2], scores.tile[1]},
                                {scores.block[0], constantI32(b, 0), step}, 0, first.typeB);
      dot = emitDot(b, first, queries, keys, Value());
    } else {
      dot = emitKLoop(kernel, {attention}, plan, scores.block)[0];
    }
    Region &region = attention.getRegion();
    Fusion fusion(kernel, scores);
    SmallVector<Value> arguments{
        fusion.map.convert(fusion.map.input(dot), region.getArgument(0).getType())};
    for (Value extra : attention.getExtras())
      arguments.push_back(fusion.element(extra, scores.everything()));
    Value score = fusion.map.inlineRegion(region, arguments);
    if (attention.getNoSoftmax())
      score = fusion.map.convert(score, getElementTypeOrSelf(attention.getValues()));
    return fusion.map.finish(score, scores.tile, element);
  }

  /// The second dot. `used` is empty, or the range of keys in this block that some query sees.
  Value multiplyValues(Value weights, Value acc, ValueRange used = {}) {
    tile::StageOp values =
        stageOperand(kernel, attention.getValues(), {scores.tile[1], results.tile[1]},
                     {scores.block[0], scores.block[2], results.block[2]}, 0, second.typeB);
    values.getRowsMutable().assign(used);
    return emitDot(b, second, weights, values, acc);
  }

  Type weightType() { return typeOf(second.typeA, b.getContext()); }

  void emitChainLoop() {
    Value zero = fillTile(b, results.tile, b.getZeroAttr(accType));
    Value end = emitSteps(b, ceilDiv(keyCount, scores.tile[1]));
    Value acc = emitLoop(b, constantI32(b, 0), end, zero, [&](Value step, ValueRange carried) {
      Value weights = scoreTile(step, weightType());
      return SmallVector{multiplyValues(kernel.clearBeyond(weights, scores, 1), carried[0])};
    })[0];
    kernel.storeResults(attention.getResult(), acc, results, results.everything().coordinates);
  }

  void emitSoftmaxLoop() {
    OnlineSoftmax softmax(b, takeFinalScale(attention.getRegion()));
    KeyMask mask(kernel, attention, scores);
    auto times = [](Emitter &e, ValueRange x) -> Value {
      return arith::MulFOp::create(e, x[0], x[1]);
    };

    Value zero = fillTile(b, results.tile, b.getZeroAttr(accType));
    OnlineSoftmax::State empty = softmax.start(scores.tile[0], accType);
    std::array<Value, 4> start{zero, empty.maximum, empty.sum, constantLike(b, b.getI1Type(), 1)};
    auto [begin, end] = mask.blocks();
    ValueRange state = emitLoop(b, begin, end, start, [&](Value step, ValueRange carried) {
      Value raw = scoreTile(step, accType);
      Value isFirst = carried[3];
      OnlineSoftmax::Step taken =
          softmax.step(mask.apply(raw, scores), {carried[1], carried[2]}, isFirst, weightType());
      Value weights = taken.weights;
      Value rescaled = emitIfElse(
          b, taken.needsRescale,
          [&] { return SmallVector{mapTiles(b, {carried[0], taken.rescale}, times)}; },
          [&] { return SmallVector{carried[0]}; })[0];
      // An unused entry of a cache may hold NaN, which a weight of 0 would not remove.
      Value acc = attention.getFirst() || attention.getLast()
                      ? multiplyValues(weights, rescaled, mask.usedRows(step))
                      : multiplyValues(weights, rescaled);
      return SmallVector{acc, taken.next.maximum, taken.next.sum,
                         constantLike(b, b.getI1Type(), 0)};
    });

    Value total = state[2];
    Value reciprocal = mapTiles(b, total, [](Emitter &e, ValueRange x) -> Value {
      Value isEmpty = arith::CmpFOp::create(e, CmpFPredicate::OEQ, x[0], numberLike(e, x[0], 0));
      return arith::SelectOp::create(
          e, isEmpty, x[0],
          arith::DivFOp::create(e, numberLike(e, x[0], 1), x[0], arith::FastMathFlags::afn));
    });
    for (auto broadcast : kernel.source.getOps<rock::BroadcastLseOp>())
      kernel.computed[broadcast] = sumOf(softmax.logSumExp({state[1], total}));
    kernel.storeResults(attention.getResult(), mapTiles(b, {state[0], reciprocal}, times), results,
                        results.everything().coordinates);
    if (attention.getLse())
      storeLogSumExp(softmax.logSumExp({state[1], total}));
  }

  Value sumOf(std::array<Value, 2> terms) {
    return mapTiles(b, terms, [](Emitter &e, ValueRange x) -> Value {
      return arith::AddFOp::create(e, x[0], x[1]);
    });
  }

  /// All the workgroups of one row of tiles compute the same log-sum-exp, and the first stores it.
  void storeLogSumExp(std::array<Value, 2> terms) {
    Value zero = constantI32(b, 0);
    Window rows{
        {batches, queryCount, 1}, {scores.tile[0], 1}, {scores.block[0], scores.block[1], zero}};
    Value isFirst = plan.width < width
                        ? arith::CmpIOp::create(b, CmpIPredicate::eq, results.block[2], zero)
                        : Value();
    emitIf(b, isFirst, [&] {
      Value lse = attention.getLse();
      SmallVector<Index> at = Index::variables({batches, queryCount});
      if (attention.hasLseTerms()) {
        for (auto [number, term] : llvm::enumerate(terms))
          kernel.storeResults(lse, term, rows, {at[0], at[1], int64_t(number)});
        return;
      }
      kernel.storeResults(lse, sumOf(terms), rows, at);
    });
  }

  KernelBuilder &kernel;
  Emitter &b;
  rock::AttentionOp attention;
  const DotPlan &plan;
  const MatrixInstruction &first, &second;
  Size batches, queryCount, keyCount;
  int64_t head, width;
  Window scores, results;
  Type accType;
  /// Staged once, unless the head is too long for one tile.
  Value queries;
};

} // namespace

void emitAttention(KernelBuilder &kernel, rock::AttentionOp attention, const DotPlan &plan,
                   const Machine &machine) {
  AttentionEmitter(kernel, attention, plan).emit(machine);
}

} // namespace chert
