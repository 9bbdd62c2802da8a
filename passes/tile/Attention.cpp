// Attention: two chained products with an online softmax between them.
#include "dialect/rock/Scalars.h"
#include "passes/tile/Algorithms.h"

#include <numbers>

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using llvm::divideCeilSigned;

namespace chert {
namespace {

constexpr double minusInfinity = -std::numeric_limits<double>::infinity();
/// Keys and values that run at the same time should stay in the L2 cache.
constexpr int64_t cachedBytes = 24 << 20;

Value number(Emitter &b, Value like, double value) {
  return rock::floatConstant(b, b.getLoc(), like.getType(), value);
}

Value exp2(Emitter &b, Value x) { return math::Exp2Op::create(b, x, arith::FastMathFlags::afn); }

/// Removes the positive constant factors that the region ends with, and gives their product. The
/// softmax has to multiply by a constant anyway.
double takeFinalScale(Region &region) {
  OpOperand *yielded = &region.front().getTerminator()->getOpOperand(0);
  double scale = 1;
  while (Operation *op = yielded->get().getDefiningOp()) {
    FloatAttr factor;
    Type type = op->getResult(0).getType();
    if (isa<arith::ExtFOp, arith::TruncFOp>(op) && op->hasOneUse() &&
        type.getIntOrFloatBitWidth() >= 16) {
      yielded = &op->getOpOperand(0);
      continue;
    }
    if (!isa<arith::MulFOp>(op))
      break;
    unsigned side = matchPattern(op->getOperand(0), m_Constant(&factor)) ? 0 : 1;
    if (!matchPattern(op->getOperand(side), m_Constant(&factor)))
      break;
    double next = scale * factor.getValueAsDouble();
    if (!(next > 1e-20 && next < 1e20))
      break;
    scale = next;
    yielded->set(op->getOperand(1 - side));
    // The product is now unused, and must not count as a use of its factor.
    if (op->use_empty())
      op->erase();
  }
  return scale;
}

/// The running maximum and sum of each row, in base 2.
class Softmax {
public:
  /// `exp2(x * factor - greatest * factor)` is one FMA and the exponential, but the rounding of the
  /// second product grows with the maximum. That rules it out where a mask may be a huge number.
  Softmax(Emitter &b, double scale, bool mayBeHuge)
      : b(b), factor(scale * std::numbers::log2e), subtractsFirst(mayBeHuge) {}

  struct Step {
    Value greatest, sum, weights, rescale;
  };

  Step step(Value scores, Value greatest, Value sum) {
    Step next;
    next.greatest = mapTiles(
        b, {greatest, reduce<arith::MaxNumFOp>(scores, tile::Scope::All)},
        [](Emitter &e, ValueRange x) -> Value { return arith::MaxNumFOp::create(e, x[0], x[1]); });
    Value base =
        mapTiles(b, next.greatest, [&](Emitter &e, ValueRange x) { return baseOf(e, x[0]); });
    next.rescale = mapTiles(b, {greatest, base}, [&](Emitter &e, ValueRange x) {
      if (subtractsFirst)
        return weight(e, x[0], x[1]);
      return exp2(e, arith::SubFOp::create(e, scaled(e, x[0]), x[1]));
    });
    next.weights = mapTiles(b, {scores, base},
                            [&](Emitter &e, ValueRange x) { return weight(e, x[0], x[1]); });
    Value share = reduce<arith::AddFOp>(next.weights, tile::Scope::Registers);
    next.sum = mapTiles(b, {sum, next.rescale, share}, [](Emitter &e, ValueRange x) -> Value {
      return math::FmaOp::create(e, x[0], x[1], x[2]);
    });
    return next;
  }

  Value total(Value sum, Type scores) {
    return tile::ReduceOp::create(b, sum.getType(), arith::AddFOp::getOperationName(),
                                  tile::Scope::Lanes, sum, TypeAttr::get(scores));
  }

  Value logSumExp(Value greatest, Value total) {
    return mapTiles(b, {greatest, total}, [&](Emitter &e, ValueRange x) -> Value {
      Value inBaseTwo = arith::AddFOp::create(e, scaled(e, x[0]), math::Log2Op::create(e, x[1]));
      if (!subtractsFirst)
        return arith::MulFOp::create(e, inBaseTwo, number(e, x[0], std::numbers::ln2));
      return math::FmaOp::create(e, x[0], number(e, x[0], factor * std::numbers::ln2),
                                 math::LogOp::create(e, x[1]));
    });
  }

private:
  template <typename Op>
  Value reduce(Value source, tile::Scope scope) {
    auto type =
        RankedTensorType::get({tile::tileShape(source)[0], 1}, getElementTypeOrSelf(source));
    return tile::ReduceOp::create(b, type, Op::getOperationName(), scope, source, TypeAttr());
  }

  Value scaled(Emitter &e, Value x) const {
    return arith::MulFOp::create(e, x, number(e, x, factor));
  }

  /// A row with no key yet takes 0, so that its weights are 0 and not NaN.
  Value baseOf(Emitter &e, Value greatest) const {
    Value isEmpty =
        arith::CmpFOp::create(e, CmpFPredicate::OEQ, greatest, number(e, greatest, minusInfinity));
    return arith::SelectOp::create(e, isEmpty, number(e, greatest, 0),
                                   subtractsFirst ? greatest : scaled(e, greatest));
  }

  Value weight(Emitter &e, Value score, Value base) const {
    if (subtractsFirst)
      return exp2(e, scaled(e, arith::SubFOp::create(e, score, base)));
    return exp2(
        e, math::FmaOp::create(e, score, number(e, score, factor), arith::NegFOp::create(e, base)));
  }

  Emitter &b;
  double factor;
  bool subtractsFirst;
};

/// Which keys the rows of one tile see.
class KeyMask {
public:
  KeyMask(KernelBuilder &kernel, rock::AttentionOp attention, const Window &scores)
      : kernel(kernel), b(kernel.b), keys(scores.shape[2]), step(scores.tile[1]) {
    Value batch = scores.block[0];
    if (attention.getFirst())
      first = clamp(kernel.scalarOf(attention.getFirst(), batch), 0, keys);
    if (attention.getLast() || keys % step != 0)
      last = attention.getLast() ? clamp(kernel.scalarOf(attention.getLast(), batch), -1, keys - 1)
                                 : constantI32(b, keys - 1);
    lastOfAll = lastOfAny = last;
    if (!attention.getDiagonal())
      return;
    Value diagonal = clamp(kernel.scalarOf(attention.getDiagonal(), batch), -scores.shape[1], keys);
    auto lastOf = [&](Emitter &e, Value row, Value shift, Value limit) -> Value {
      Value query =
          e.createOrFold<arith::DivUIOp>(row, constantI32(e, int64_t(attention.getRowsPerQuery())));
      return arith::MinSIOp::create(e, e.createOrFold<arith::AddIOp>(query, shift), limit);
    };
    Value limit = last ? last : constantI32(b, keys - 1);
    Value top = arith::MulIOp::create(b, scores.block[1], constantI32(b, scores.tile[0]));
    lastOfAll = lastOf(b, top, diagonal, limit);
    Value bottom = arith::AddIOp::create(
        b, top, constantI32(b, std::min(scores.tile[0], scores.shape[1]) - 1));
    lastOfAny = lastOf(b, bottom, diagonal, limit);
    lastOfEach = mapTiles(b, {kernel.coordinates(scores, 0), diagonal, limit},
                          [&](Emitter &e, ValueRange x) { return lastOf(e, x[0], x[1], x[2]); });
  }

  /// The blocks of keys to visit. There is always one, so that no schedule needs an empty case.
  std::pair<Value, Value> blocks() {
    int64_t count = divideCeilSigned(keys, step);
    auto blockOf = [&](Value key) {
      return b.createOrFold<arith::DivUIOp>(clamp(key, 0, keys - 1), constantI32(b, step));
    };
    Value begin = first ? blockOf(first) : constantI32(b, 0);
    Value final = lastOfAny ? b.createOrFold<arith::MaxSIOp>(blockOf(lastOfAny), begin)
                            : constantI32(b, count - 1);
    return {begin, b.createOrFold<arith::AddIOp>(final, constantI32(b, 1))};
  }

  /// Only the blocks on an edge pay for the comparisons.
  Value apply(Value scores, const Window &window) {
    if (!first && !lastOfAll)
      return scores;
    Value left = arith::MulIOp::create(b, window.block[2], constantI32(b, step));
    Value right = arith::AddIOp::create(b, left, constantI32(b, step - 1));
    Value isWhole = sees(b, left, right, first, lastOfAll);
    auto branch = scf::IfOp::create(b, scores.getType(), isWhole, /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, scores);
    b.setInsertionPointToStart(branch.elseBlock());
    MapBuilder map(b);
    Value score = map.input(scores);
    Value seen = sees(map, kernel.coordinates(window, 1), lastOfEach ? lastOfEach : last);
    Value kept =
        arith::SelectOp::create(map.body, seen, score, number(map.body, score, minusInfinity));
    scf::YieldOp::create(b, map.finish(kept, window.tile, score.getType()));
    return branch.getResult(0);
  }

  /// An unused entry of a cache may hold NaN, which a weight of 0 would not remove.
  Value clearUnused(Value values, const Window &window) {
    MapBuilder map(b);
    Value kept = map.zeroUnless(sees(map, kernel.coordinates(window, 0), last), map.input(values));
    return map.finish(kept, window.tile, getElementTypeOrSelf(values));
  }

private:
  Value clamp(Value value, int64_t low, int64_t high) {
    return b.createOrFold<arith::MinSIOp>(
        b.createOrFold<arith::MaxSIOp>(value, constantI32(b, low)), constantI32(b, high));
  }

  /// Either limit may be null.
  static Value sees(Emitter &e, Value left, Value right, Value low, Value high) {
    Value always = constantLike(e, e.getI1Type(), 1);
    Value above = low ? arith::CmpIOp::create(e, CmpIPredicate::sge, left, low) : always;
    Value below = high ? arith::CmpIOp::create(e, CmpIPredicate::sle, right, high) : always;
    return e.createOrFold<arith::AndIOp>(above, below);
  }

  Value sees(MapBuilder &map, Value numbers, Value high) {
    Value key = map.input(numbers);
    Value low = first ? map.input(first) : Value();
    return sees(map.body, key, key, low, high ? map.input(high) : Value());
  }

  KernelBuilder &kernel;
  Emitter &b;
  int64_t keys, step;
  Value first, last;
  /// The last key that all rows see, that any row sees, and that each sees.
  Value lastOfAll, lastOfAny, lastOfEach;
};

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
      sums = tile::DotOp::create(b, type, queries, keys, Value(), ValueRange(), plan.first->name,
                                 IntegerAttr());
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
    auto clear = [&](Value values, const Window &window) {
      return mask && product.hasKeyRange ? mask->clearUnused(values, window) : values;
    };
    Value values = stageOperand(kernel, attention.getValues(), {scores.tile[1], results.tile[1]},
                                {scores.block[0], scores.block[2], results.block[2]}, 0,
                                plan.second->typeB, clear);
    return tile::DotOp::create(b, sum.getType(), weights, values, sum, ValueRange(),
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
    Region &region = attention.getRegion();
    bool mayBeHuge = !attention.getExtras().empty() || !region.getOps<arith::SelectOp>().empty();
    Softmax softmax(b, takeFinalScale(region), mayBeHuge);
    KeyMask mask(kernel, attention, scores);
    auto times = [](Emitter &e, ValueRange x) -> Value {
      return arith::MulFOp::create(e, x[0], x[1]);
    };

    Pair column{scores.tile[0], 1};
    std::array<Value, 3> start{fillTile(b, results.tile, b.getZeroAttr(sumType)),
                               fillTile(b, column, b.getFloatAttr(sumType, minusInfinity)),
                               fillTile(b, column, b.getZeroAttr(sumType))};
    auto [begin, end] = mask.blocks();
    ValueRange state = emitLoop(b, begin, end, start, [&](Value step, ValueRange carried) {
      Value raw = scoreTile(step, sumType);
      Softmax::Step next = softmax.step(mask.apply(raw, scores), carried[1], carried[2]);
      Value weights = convertTile(b, next.weights, weightType());
      Value sum = multiplyValues(weights, mapTiles(b, {carried[0], next.rescale}, times), &mask);
      return SmallVector{sum, next.greatest, next.sum};
    });

    Value total = softmax.total(state[2], RankedTensorType::get(scores.tile, sumType));
    Value reciprocal = mapTiles(b, total, [](Emitter &e, ValueRange x) -> Value {
      Value isEmpty = arith::CmpFOp::create(e, CmpFPredicate::OEQ, x[0], number(e, x[0], 0));
      return arith::SelectOp::create(
          e, isEmpty, x[0],
          arith::DivFOp::create(e, number(e, x[0], 1), x[0], arith::FastMathFlags::afn));
    });
    kernel.storeResults(attention.getResult(), mapTiles(b, {state[0], reciprocal}, times), results,
                        results.everything().coordinates);
    if (attention.getLse())
      storeLogSumExp(softmax.logSumExp(state[1], total));
  }

  /// The workgroups of one row of tiles all have it, and the first stores it.
  void storeLogSumExp(Value lse) {
    Value zero = constantI32(b, 0);
    Window rows{{product.batches, product.m, 1},
                {scores.tile[0], 1},
                {scores.block[0], scores.block[1], zero}};
    Value isFirst = plan.width < product.width
                        ? arith::CmpIOp::create(b, CmpIPredicate::eq, results.block[2], zero)
                        : Value();
    emitIf(b, isFirst, [&] {
      kernel.storeResults(attention.getLse(), lse, rows,
                          Index::variables({product.batches, product.m}));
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
