// An argmax is one maximum, of keys that have the value in their high half and its position in the
// low half. A float's bits are ordered as it is once those of a negative one are flipped:
//
//   [2.0, -1.0, 2.0]   =>   c0000000 ffffffff,  407fffff fffffffe,  c0000000 fffffffd
//
// The positions are flipped too, so the first of equal values wins.
#include "passes/import/ArgMax.h"

#include "dialect/rock/Views.h"
#include "passes/analysis/LinearForm.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using arith::CmpFPredicate;

namespace chert {
namespace {

/// The one node that the condition compares with `best`. Null if it does anything else.
Value rivalOf(Value condition, Value best) {
  llvm::SetVector<Value> parts, compared;
  parts.insert(condition);
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (isa_and_present<arith::CmpFOp, arith::CmpIOp>(op))
      compared.insert_range(op->getOperands());
    else if (isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::SelectOp,
                             arith::ConstantOp>(op))
      parts.insert_range(op->getOperands());
    else
      return nullptr;
  }
  return compared.remove(best) && compared.size() == 1 ? compared[0] : nullptr;
}

class ArgMax {
public:
  ArgMax(ElementGraph &graph, const Accumulation &value, const Accumulation &place)
      : graph(graph), value(value), place(place), type(value.before.getType()),
        i32(IntegerType::get(graph.getContext(), 32)),
        i64(IntegerType::get(graph.getContext(), 64)) {}

  /// Reads the source's rules off its condition, by trying it on a few numbers.
  bool match(const LoopNest &nest) {
    auto select = place.after.getDefiningOp<arith::SelectOp>();
    if (!select || !place.before.getType().isInteger() ||
        !llvm::is_contained(select->getOperands(), place.before) ||
        !llvm::is_contained({8, 16, 32}, type.getIntOrFloatBitWidth()))
      return false;
    condition = select.getCondition();
    takesIf = select.getFalseValue() == place.before;
    position = takesIf ? select.getTrueValue() : select.getFalseValue();
    term = rivalOf(condition, value.before);
    Index step;
    for (auto [loop, extent] : llvm::enumerate(nest.extents))
      if (nest.reduced >> loop & 1)
        step = step * extent + Index::variable(loop, extent);
    LinearForm counted = LinearForm::of(graph, position);
    if (!term || !counted.isIndex() || counted.index != step || !llvm::isInt<32>(step.max()) ||
        llvm::any_of(graph.leavesOf(term),
                     [&](Value x) { return x == value.before || x == place.before; }))
      return false;
    isMax = takes(2, 1);
    lastWins = takes(1, 1);
    if (isMax == takes(1, 2) || !keepsBest())
      return false;
    if (type.isInteger()) {
      isUnsigned = takes(-1, 1) == isMax;
      return true;
    }
    nanWins =
        takes(NAN, 1) || isa<arith::MaximumFOp, arith::MinimumFOp>(value.after.getDefiningOp());
    lastNaNWins = takes(NAN, NAN);
    return !takes(NAN, 1) || !takes(1, NAN);
  }

  Value key() {
    Value bits = flipIf(!isMax, ordered(term)), flips = flipsPosition(term);
    if (!type.isInteger())
      bits = graph.create<arith::SelectOp>(isNaN(term), word(nanWins ? -1 : 0), bits);
    Value low = graph.create<arith::XOrIOp>(graph.resizeInteger(position, i32), flips);
    return graph.create<arith::OrIOp>(
        graph.create<arith::ShLIOp>(graph.create<arith::ExtUIOp>(i64, bits), graph.index(32, i64)),
        graph.create<arith::ExtUIOp>(i64, low));
  }

  /// One step of the source, from its first values with the best of all terms.
  Value finish(Value best, Value after, ArrayRef<Index> at) {
    Value high = graph.resizeInteger(graph.create<arith::ShRUIOp>(best, graph.index(32, i64)), i32);
    Value winner = fromOrdered(flipIf(!isMax, high));
    Value where = graph.resizeInteger(
        graph.create<arith::XOrIOp>(graph.resizeInteger(best, i32), flipsPosition(winner)),
        position.getType());
    IRMapping last;
    last.map(term, winner);
    last.map(value.before, graph.read(value.init, at));
    last.map(place.before, graph.read(place.init, at));
    Value taken = graph.substitute(condition, last);
    if (after == value.after)
      return graph.substitute(after, last);
    taken = takesIf ? taken : graph.create<arith::XOrIOp>(taken, graph.index(1, taken.getType()));
    if (nanWins && !takes(NAN, 1))
      taken = graph.create<arith::OrIOp>(taken, isNaN(winner));
    return graph.create<arith::SelectOp>(taken, where, last.lookup(place.before));
  }

private:
  Value word(int64_t bits) { return graph.index(bits, i32); }
  Value flipIf(bool flips, Value x) { return graph.create<arith::XOrIOp>(x, word(flips ? -1 : 0)); }
  Value isNaN(Value x) { return graph.create<arith::CmpFOp>(CmpFPredicate::UNO, x, x); }

  Value flipsPosition(Value x) {
    Value usual = word(lastWins ? 0 : -1);
    return nanWins ? graph.create<arith::SelectOp>(isNaN(x), word(lastNaNWins ? 0 : -1), usual)
                   : usual;
  }

  bool takes(double x, double best) {
    auto number = [&](double n) {
      return type.isInteger() ? graph.index(int64_t(n), type)
                              : graph.constant(FloatAttr::get(type, n));
    };
    IRMapping probe;
    probe.map(term, number(x));
    probe.map(value.before, number(best));
    return matchPattern(graph.substitute(condition, probe), m_One()) == takesIf;
  }

  /// Whether the other accumulation keeps the value that wins.
  bool keepsBest() {
    Operation *op = value.after.getDefiningOp();
    if (isa_and_present<arith::SelectOp>(op))
      return llvm::equal(op->getOperands(), takesIf ? std::array{condition, term, value.before}
                                                    : std::array{condition, value.before, term});
    bool agrees =
        isMax
            ? isa_and_present<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp, arith::MaxUIOp>(
                  op)
            : isa_and_present<arith::MinimumFOp, arith::MinNumFOp, arith::MinSIOp, arith::MinUIOp>(
                  op);
    return agrees && llvm::is_contained(op->getOperands(), term) &&
           llvm::is_contained(op->getOperands(), value.before);
  }

  /// 32 bits whose unsigned order is that of the values. Adding 0 makes the two zeros one.
  Value ordered(Value x) {
    if (isUnsigned)
      return type == i32 ? x : graph.create<arith::ExtUIOp>(i32, x);
    if (type.isInteger())
      return graph.create<arith::XOrIOp>(graph.resizeInteger(x, i32), word(INT32_MIN));
    Type f32 = Float32Type::get(graph.getContext());
    x = type == f32 ? x : graph.create<arith::ExtFOp>(f32, x);
    Value bits = graph.create<arith::BitcastOp>(
        i32, graph.create<arith::AddFOp>(x, graph.constant(FloatAttr::get(f32, 0.0))));
    return graph.create<arith::XOrIOp>(bits, signFlips(bits));
  }

  /// The keys of NaN give a NaN again.
  Value fromOrdered(Value bits) {
    if (type.isInteger())
      return graph.resizeInteger(
          graph.create<arith::XOrIOp>(bits, word(isUnsigned ? 0 : INT32_MIN)), type);
    Type f32 = Float32Type::get(graph.getContext());
    Value x = graph.create<arith::BitcastOp>(
        f32, graph.create<arith::XOrIOp>(bits, signFlips(flipIf(true, bits))));
    return type == f32 ? x : graph.create<arith::TruncFOp>(type, x);
  }

  /// All bits for a negative float, and else the sign.
  Value signFlips(Value bits) {
    return graph.create<arith::OrIOp>(graph.create<arith::ShRSIOp>(bits, word(31)),
                                      word(INT32_MIN));
  }

  ElementGraph &graph;
  const Accumulation &value, &place;
  Type type, i32, i64;
  Value condition, term, position;
  bool takesIf = true, isMax = true, lastWins = false, isUnsigned = false;
  bool nanWins = false, lastNaNWins = false;
};

} // namespace

Value lowerArgMax(ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest,
                  ArrayRef<Accumulation> accumulations, unsigned wanted) {
  for (unsigned side = 0; accumulations.size() == 2 && side < 2; ++side) {
    ArgMax found(graph, accumulations[side], accumulations[side ^ 1]);
    if (!found.match(nest))
      continue;
    SmallVector<Index> at = Index::variables(nest.resultShape);
    Value best =
        graph.read(createReduction(b, graph, nest, found.key(), rock::Combiner::UnsignedMax), at);
    return graph.materialize(b, found.finish(best, accumulations[wanted].after, at),
                             nest.resultShape, at);
  }
  return nullptr;
}

} // namespace chert
