// TopK, without a sort. An element's rank is the count of those that beat it:
//
//   values  3 9 3 5
//   ranks   2 0 3 1      of equal values, the earlier wins
//
// That takes time by the square of a row's length. So a long row is cut into blocks, and only the
// best k of each go on.
#include "harness/onnx/Call.h"

using namespace mlir;

namespace chert::onnx {
namespace {

struct Best {
  /// The places are in i64.
  Tensor values, places;
};

/// It works along the last axis.
class Ranker {
public:
  Ranker(Builder &b, const Size &k, bool takesLargest) : b(b), k(k), takesLargest(takesLargest) {}

  Best best(const Tensor &x) const {
    // A round of blocks leaves at most a quarter of the row.
    int64_t block = std::max<int64_t>(4 * k.typical(), 32);
    if (!k.isStatic() || !x.shape.back().isStatic() || x.shape.back().value() <= 8 * block)
      return byRank(x);
    Size count = ceilDiv(x.shape.back(), block);
    Sizes high(x.rank(), 0);
    high.back() = count * block - x.shape.back();
    Tensor padded = b.pad(x, Integers(x.rank(), 0), high, worst(x.type));
    Best inBlocks = byRank(b.reshape(padded, rowsOf(x, {count, block})));
    Best overall = best(b.reshape(inBlocks.values, rowsOf(x, count * k)));
    return {overall.values, b.generate(overall.places.shape, overall.places.type, [&](Terms i) {
              Term candidate = b.element(overall.places, i), each = b.integer(b.length(k));
              Term number = candidate.apply<arith::DivSIOp>(each);
              SmallVector<Term> at(i.drop_back());
              at.append({number, candidate - number * each});
              return number * double(block) + b.element(inBlocks.places, at);
            })};
  }

private:
  /// The shape with other axes in place of the last.
  static Sizes rowsOf(const Tensor &x, const Sizes &row) {
    Sizes shape = x.shape.drop_back();
    shape.append(row);
    return shape;
  }

  Tensor worst(Type type) const {
    return isa<FloatType>(type) && !takesLargest ? b.number(type, NAN)
                                                 : b.identity(extreme(type, takesLargest), type);
  }

  /// A NaN is larger than any number, as in PyTorch and NumPy.
  Term beats(const Term &x, const Term &y, Type type) const {
    const Term &high = takesLargest ? x : y, &low = takesLargest ? y : x;
    if (x.isFloat())
      return (high > low) | (isNaN(high) & (isNaN(low) ^ 1));
    auto greater = type.isSignlessInteger() && !type.isInteger(1) ? arith::CmpIPredicate::sgt
                                                                  : arith::CmpIPredicate::ugt;
    return b.term(arith::CmpIOp::create(b.b, greater, high, low));
  }

  Best byRank(const Tensor &x) const {
    Size n = x.shape.back();
    Type i32 = b.b.getI32Type();
    Tensor row = b.reshape(x, rowsOf(x, {1, n})), places = b.cast(b.positions(n), i32);
    Tensor wins = b.map({row, places, b.reshape(x, rowsOf(x, {n, 1})), b.along(places, 0, 2)}, i32,
                        [&](Terms e) {
                          Term isAhead = select(e[1] < e[3], beats(e[2], e[0], x.type) ^ 1,
                                                (e[1] > e[3]) & beats(e[0], e[2], x.type));
                          return isAhead.to<arith::ExtUIOp>(i32);
                        });
    Tensor ranks = b.reshape(b.sum(wins, x.rank()), rowsOf(x, {1, n}));
    Tensor wanted = b.along(b.cast(b.positions(k), i32), 0, 2);
    Tensor chosen = b.map({ranks, wanted, places}, i32,
                          [](Terms e) { return select(equals(e[0], e[1]), e[2], 0); });
    // Unlike a gather, a maximum has tight bounds in the reference where two values nearly tie.
    arith::AtomicRMWKind maximum = extreme(x.type, /*isMax=*/true);
    Tensor notAbove =
        b.map({ranks, wanted, row, b.identity(maximum, x.type)}, x.type, [&](Terms e) {
          return select(takesLargest ? e[0] >= e[1] : e[1] >= e[0], e[2], e[3]);
        });
    return {b.reshape(b.reduce(notAbove, x.rank(), maximum), rowsOf(x, k)),
            b.cast(b.reshape(b.sum(chosen, x.rank()), rowsOf(x, k)), b.b.getI64Type())};
  }

  Builder &b;
  Size k;
  bool takesLargest;
};

Items topK(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 1);
  Sizes k = call.opset < 10 ? Sizes(call.required<int64_t>("k")) : call.sizes(1);
  int64_t axis = axisIn(call.integer("axis", -1), x.rank());
  require(k.size() == 1 && k[0].most() >= 0 && !k[0].isAtLeast(x.shape[axis] + 1),
          "it cannot take {0} of {1} elements", describe(k), x.shape[axis].str());
  Integers swap = axesFrom(0, x.rank());
  std::swap(swap[axis], swap.back());
  Best best =
      Ranker(b, k[0], call.integer("largest", 1) != 0).best(b.widened(b.transpose(x, swap)));
  return {b.cast(b.transpose(best.values, swap), x.type), b.transpose(best.places, swap)};
}

} // namespace

Lowerings topKOps() { return {{"TopK", topK, "axis k largest sorted"}}; }

} // namespace chert::onnx
