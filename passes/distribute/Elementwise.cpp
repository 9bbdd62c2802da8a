// The ops that stay in registers.
#include "passes/distribute/Thread.h"

#include <numeric>

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

/// The input's cell for each of `places`.
Cells broadcastCells(Thread &thread, Value input, ArrayRef<Pair> places) {
  if (!isa<TensorType>(input.getType()))
    return Cells(places.size(), {thread.valueOf(input)});
  const Cells &own = thread.tileOf(input);
  if (own.size() == places.size())
    return own;
  std::map<Pair, Cell> at;
  for (auto [place, cell] : llvm::zip(layoutOf(input).lanePlaces(), own))
    at[place] = cell;
  Pair shape = tileShape(input);
  Cells cells;
  for (Pair place : places)
    cells.push_back(at.at({shape[0] == 1 ? 0 : place[0], shape[1] == 1 ? 0 : place[1]}));
  return cells;
}

Value combine(Emitter &b, StringRef name, Value x, Value y) {
  return b.create(b.getLoc(), b.getStringAttr(name), {x, y}, x.getType())->getResult(0);
}

/// In a few chains side by side, which hides latency and lets packed instructions form.
Value combineCells(Emitter &b, StringRef name, ArrayRef<Cell> cells, int64_t chains) {
  chains = std::gcd(chains, int64_t(cells.size()));
  SmallVector<Value> groups = gatherAll(b, cells, chains);
  Value total = groups[0];
  for (Value group : llvm::drop_begin(groups))
    total = combine(b, name, total, group);
  return chains == 1 ? total : combineCells(b, name, cellsOf(total), chains / 2);
}

/// Lanes exchange 32 bits at a time.
Value exchange(Thread &thread, Value value, int64_t distance) {
  Emitter &b = thread.b;
  Type type = value.getType();
  auto swap = [&](Value word) {
    return thread.target.exchange(b, word, thread.lane, distance, thread.chip);
  };
  if (bytesOf(type) < 4)
    return arith::TruncIOp::create(b, type, swap(arith::ExtUIOp::create(b, b.getI32Type(), value)));
  SmallVector<Value> words =
      gatherAll(b, cellsOf(reinterpret(b, value, bitsType(b, bytesOf(type)))), 1);
  return reinterpret(b, gather(b, cellsOf(llvm::map_to_vector(words, swap))), type);
}

/// Calls `compute` with the address of each of the lane's elements.
template <typename Op>
void emitFromAddresses(Thread &thread, Op op,
                       function_ref<Value(IndexEmitter &, const Address &)> compute) {
  Access access = op.getAccess().getValue();
  IndexEmitter indices = thread.indices(op.getBlock());
  IndexPair first = thread.placeIn(layoutOf(op.getType()));
  Cells cells;
  for (Pair place : layoutOf(op.getType()).lanePlaces())
    cells.push_back({compute(
        indices, access.at(tileShape(op.getType()), {first[0] + place[0], first[1] + place[1]}))});
  thread.define(op, std::move(cells));
}

} // namespace

/// The whole region runs on one fragment after another, so few values are alive at once.
void emit(Thread &thread, tile::MapOp op) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getType());
  int64_t size = layout.fragmentSize();
  SmallVector<Pair> places = layout.lanePlaces();
  auto inputs = llvm::map_to_vector(op.getInputs(),
                                    [&](Value v) { return broadcastCells(thread, v, places); });
  Block &body = op.getRegion().front();
  IRMapping mapping;
  for (auto constant : body.getOps<arith::ConstantOp>()) {
    TypedAttr value = constant.getValue();
    if (size > 1)
      value = DenseElementsAttr::get(VectorType::get(size, value.getType()), Attribute(value));
    mapping.map(constant.getResult(), arith::ConstantOp::create(b, value).getResult());
  }

  constexpr int64_t opsInStretch = 512;
  int64_t stretch = llvm::divideCeil(opsInStretch, size * body.getOperations().size());
  SmallVector<Value> fragments;
  for (size_t first = 0; first < places.size(); first += size) {
    if (first != 0 && fragments.size() % stretch == 0)
      thread.target.endStretch(b);
    for (auto [argument, cells] : llvm::zip(body.getArguments(), inputs))
      mapping.map(argument, gather(b, ArrayRef(cells).slice(first, size)));
    for (Operation &scalar : body.without_terminator())
      if (!isa<arith::ConstantOp>(scalar))
        for (Value result : b.clone(scalar, mapping)->getResults())
          result.setType(groupType(result.getType(), size));
    fragments.push_back(mapping.lookup(body.getTerminator()->getOperand(0)));
  }
  thread.define(op, cellsOf(fragments));
}

void emit(Thread &thread, tile::ReduceOp op) {
  Emitter &b = thread.b;
  std::map<int64_t, Cells> rows;
  for (auto [place, cell] :
       llvm::zip(layoutOf(op.getSource()).lanePlaces(), thread.tileOf(op.getSource())))
    rows[place[0]].push_back(cell);
  SmallVector<int64_t> distances;
  int64_t distance = 1;
  for (const Digit &digit : layoutOf(op.getLike().value_or(op.getSource().getType())).lanes)
    for (int64_t size = digit.size; size > 1; size /= 2, distance *= 2)
      if (digit.axis == 1 && digit.stride != 0 && op.getScope() != tile::Scope::Registers)
        distances.push_back(distance);

  SmallVector<Value> totals;
  for (Pair place : layoutOf(op.getType()).lanePlaces())
    totals.push_back(combineCells(b, op.getCombiner(), rows[place[0]],
                                  thread.chip.has(Capability::Wgmma) ? 4 : 2));
  for (int64_t apart : distances)
    for (Value &total : totals)
      total = combine(b, op.getCombiner(), total, exchange(thread, total, apart));
  thread.define(op, cellsOf(totals));
}

Cells readRegisters(Thread &thread, Value source, const Layout &layout, Pair origin) {
  Emitter &b = thread.b;
  const Layout &from = layoutOf(source);
  ArrayRef<Cell> own = thread.tileOf(source);
  if (auto moves = registerMoves(from, layout, origin))
    return llvm::map_to_vector<0>(*moves, [&](int64_t cell) { return own[cell]; });

  int64_t half = thread.chip.waveSize / 2;
  Value isLow =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread.lane, constantI32(b, half));
  int64_t size = from.fragmentSize();
  std::map<int64_t, std::array<Value, 2>> shared;
  return llvm::map_to_vector<0>(*registerMoves(from.pairedUp(), layout, origin), [&](int64_t cell) {
    int64_t first = cell % int64_t(own.size()) / size * size;
    auto &[low, high] = shared[first];
    if (!low) {
      Value fragment = gather(b, own.slice(first, size));
      Value mine = reinterpret(b, fragment, bitsType(b, bytesOf(fragment.getType())));
      Value theirs = exchange(thread, mine, half);
      low = reinterpret(b, arith::SelectOp::create(b, isLow, mine, theirs), fragment.getType());
      high = reinterpret(b, arith::SelectOp::create(b, isLow, theirs, mine), fragment.getType());
    }
    return Cell{cell < int64_t(own.size()) ? low : high, cell % size};
  });
}

void emit(Thread &thread, tile::IndexOp op) {
  emitFromAddresses(thread, op, [&](IndexEmitter &indices, const Address &address) {
    return indices.emit(address.offset, op.getType().getElementType());
  });
}

void emit(Thread &thread, tile::InsideOp op) {
  emitFromAddresses(thread, op, [&](IndexEmitter &indices, const Address &address) {
    Value holds = indices.allHold(llvm::map_to_vector(address.bounds, reduced));
    return holds ? holds : constantLike(thread.b, thread.b.getI1Type(), 1);
  });
}

} // namespace chert
