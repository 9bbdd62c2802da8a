#include "passes/tile/KeyMask.h"

#include "passes/tile/Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using arith::CmpIPredicate;
using llvm::divideCeilSigned;

namespace chert {

KeyMask::KeyMask(KernelBuilder &kernel, rock::AttentionOp attention, const Window &scores)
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
  Value bottom =
      arith::AddIOp::create(b, top, constantI32(b, std::min(scores.tile[0], scores.shape[1]) - 1));
  lastOfAny = lastOf(b, bottom, diagonal, limit);
  lastOfEach = mapTiles(b, {kernel.coordinates(scores, 0), diagonal, limit},
                        [&](Emitter &e, ValueRange x) { return lastOf(e, x[0], x[1], x[2]); });
}

std::pair<Value, Value> KeyMask::blocks() {
  int64_t count = divideCeilSigned(keys, step);
  auto blockOf = [&](Value key) {
    return b.createOrFold<arith::DivUIOp>(clamp(key, 0, keys - 1), constantI32(b, step));
  };
  Value begin = first ? blockOf(first) : constantI32(b, 0);
  Value final = lastOfAny ? b.createOrFold<arith::MaxSIOp>(blockOf(lastOfAny), begin)
                          : constantI32(b, count - 1);
  return {begin, b.createOrFold<arith::AddIOp>(final, constantI32(b, 1))};
}

Value KeyMask::apply(Value scores, const Window &window) {
  if (!first && !lastOfAll)
    return scores;
  Value left = arith::MulIOp::create(b, window.block[2], constantI32(b, step));
  Value right = arith::AddIOp::create(b, left, constantI32(b, step - 1));
  Value isWhole = sees(b, left, right, first, lastOfAll);
  auto masked = [&] {
    MapBuilder map(b);
    Value score = map.input(scores);
    Value seen = sees(map, kernel.coordinates(window, 1), lastOfEach ? lastOfEach : last);
    Value kept =
        arith::SelectOp::create(map.body, seen, score, numberLike(map.body, score, minusInfinity));
    return SmallVector{map.finish(kept, window.tile, score.getType())};
  };
  return emitIfElse(b, isWhole, [&] { return SmallVector{scores}; }, masked)[0];
}

SmallVector<Value, 2> KeyMask::usedRows(Value block) {
  Value left = arith::MulIOp::create(b, block, constantI32(b, step));
  Value begin = first ? arith::SubIOp::create(b, first, left) : constantI32(b, 0);
  Value end =
      last ? arith::SubIOp::create(b, arith::AddIOp::create(b, last, constantI32(b, 1)), left)
           : constantI32(b, step);
  return {begin, end};
}

Value KeyMask::clamp(Value value, int64_t low, int64_t high) {
  return b.createOrFold<arith::MinSIOp>(b.createOrFold<arith::MaxSIOp>(value, constantI32(b, low)),
                                        constantI32(b, high));
}

Value KeyMask::sees(Emitter &e, Value left, Value right, Value low, Value high) {
  Value always = constantLike(e, e.getI1Type(), 1);
  Value above = low ? arith::CmpIOp::create(e, CmpIPredicate::sge, left, low) : always;
  Value below = high ? arith::CmpIOp::create(e, CmpIPredicate::sle, right, high) : always;
  return e.createOrFold<arith::AndIOp>(above, below);
}

Value KeyMask::sees(MapBuilder &map, Value numbers, Value high) {
  Value key = map.input(numbers);
  Value low = first ? map.input(first) : Value();
  return sees(map.body, key, key, low, high ? map.input(high) : Value());
}

} // namespace chert
