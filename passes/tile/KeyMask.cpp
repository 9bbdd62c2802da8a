#include "passes/tile/KeyMask.h"

#include "passes/tile/Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace chert {

KeyMask::KeyMask(KernelBuilder &kernel, rock::AttentionOp attention, const Window &scores)
    : kernel(kernel), b(kernel.b), keys(scores.shape[2]), step(scores.tile[1]),
      mask(attention.getMask()) {
  Value batch = scores.block[0];
  if (attention.getFirst())
    existing.first = clamp(kernel.scalarOf(attention.getFirst(), batch), 0, keys);
  if (attention.getLast())
    existing.last = clamp(kernel.scalarOf(attention.getLast(), batch), -1, keys - 1);
  else if (!fillsTiles(keys, step))
    existing.last = emitSize(b, keys - 1);
  ofAny = mask ? within(attention.getBounds().take_front(2), scores) : existing;
  ofAll = mask ? within(attention.getBounds().take_back(2), scores) : existing;
}

KeyMask::Range KeyMask::within(ValueRange bounds, const Window &scores) {
  Range range = existing;
  Value first = kernel.scalarOf(bounds[0], scores.block[0], scores.block[1]);
  Value last = kernel.scalarOf(bounds[1], scores.block[0], scores.block[1]);
  if (getConstantIntValue(first) != 0)
    range.first = range.first ? b.createOrFold<arith::MaxSIOp>(first, range.first) : first;
  if (!keys.isStatic() || getConstantIntValue(last) != keys.value() - 1)
    range.last = range.last ? b.createOrFold<arith::MinSIOp>(last, range.last) : last;
  return range;
}

std::pair<Value, Value> KeyMask::blocks() {
  Size count = ceilDiv(keys, step);
  auto blockOf = [&](Value key) {
    return b.createOrFold<arith::DivUIOp>(clamp(key, 0, Size::max(keys - 1, 0)),
                                          constantI32(b, step));
  };
  Value begin = ofAny.first ? blockOf(ofAny.first) : constantI32(b, 0);
  Value final = b.createOrFold<arith::MaxSIOp>(
      ofAny.last ? blockOf(ofAny.last) : emitSize(b, count - 1), begin);
  return {begin, b.createOrFold<arith::AddIOp>(final, constantI32(b, 1))};
}

Value KeyMask::apply(Value scores, const Window &window) {
  if (!ofAll.first && !ofAll.last)
    return scores;
  Value left = arith::MulIOp::create(b, window.block[2], constantI32(b, step));
  Value right = arith::AddIOp::create(b, left, constantI32(b, step - 1));
  Value isWhole = ofAll.holds(b, left, right);
  auto masked = [&] {
    Fusion fusion(kernel, window);
    MapBuilder &map = fusion.map;
    auto input = [&](Value x) { return x ? map.input(x) : x; };
    Value score = input(scores);
    Value key = existing.first || existing.last ? input(kernel.coordinates(window, 1)) : nullptr;
    Value seen = Range{input(existing.first), input(existing.last)}.holds(map.body, key, key);
    if (mask)
      seen = map.body.createOrFold<arith::AndIOp>(fusion.element(mask, window.everything()), seen);
    Value kept =
        arith::SelectOp::create(map.body, seen, score, numberLike(map.body, score, minusInfinity));
    return SmallVector{map.finish(kept, window.tile, score.getType())};
  };
  return emitIfElse(b, isWhole, [&] { return SmallVector{scores}; }, masked)[0];
}

SmallVector<Value, 2> KeyMask::usedRows(Value block) {
  auto [first, last] = existing;
  Value left = arith::MulIOp::create(b, block, constantI32(b, step));
  Value begin = first ? arith::SubIOp::create(b, first, left) : constantI32(b, 0);
  Value end =
      last ? arith::SubIOp::create(b, arith::AddIOp::create(b, last, constantI32(b, 1)), left)
           : constantI32(b, step);
  return {begin, end};
}

Value KeyMask::clamp(Value value, int64_t low, const Size &high) {
  return b.createOrFold<arith::MinSIOp>(b.createOrFold<arith::MaxSIOp>(value, constantI32(b, low)),
                                        emitSize(b, high));
}

Value KeyMask::Range::holds(Emitter &e, Value left, Value right) const {
  Value always = constantLike(e, e.getI1Type(), 1);
  Value above = first ? arith::CmpIOp::create(e, CmpIPredicate::sge, left, first) : always;
  Value below = last ? arith::CmpIOp::create(e, CmpIPredicate::sle, right, last) : always;
  return e.createOrFold<arith::AndIOp>(above, below);
}

} // namespace chert
