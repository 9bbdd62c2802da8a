// The ops that stay in registers.
#include "passes/analysis/Divergence.h"
#include "passes/distribute/Thread.h"
#include "targets/Costs.h"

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

/// A lane's elements of a `tile.index` are often one base plus constants. A mask need not add them
/// up: `base + 8 <= limit` is `8 <= limit - base`, and the lane's elements share that subtraction.
struct RebasedIndex {
  Value base;
  Cells constants;

  /// Nothing unless the map only compares this input, as the left side.
  static std::optional<RebasedIndex> of(Thread &thread, tile::MapOp map, BlockArgument element) {
    auto op = map.getInputs()[element.getArgNumber()].getDefiningOp<tile::IndexOp>();
    if (!op || !llvm::all_of(element.getUsers(), [&](Operation *user) {
          auto compare = dyn_cast<arith::CmpIOp>(user);
          return compare && compare.getPredicate() <= arith::CmpIPredicate::sge &&
                 compare.getRhs() != element;
        }))
      return std::nullopt;

    Access access = op.getAccess().getValue();
    Pair shape = tileShape(op.getType());
    IndexPair first = thread.placeIn(layoutOf(op.getType()));
    Index base = access.at(shape, first).offset;
    RebasedIndex rebased;
    for (auto [row, column] : layoutOf(map.getType()).lanePlaces()) {
      IndexPair place{first[0] + (shape[0] == 1 ? 0 : row),
                      first[1] + (shape[1] == 1 ? 0 : column)};
      Index index = access.at(shape, place).offset, distance = index - base;
      if (!distance.isConstant() || index.min() < 0 || index.max() > INT32_MAX)
        return std::nullopt;
      rebased.constants.push_back({constantLike(thread.b, element.getType(), distance.constant())});
    }
    rebased.base = thread.tileOf(op)[0].source;
    return rebased;
  }
};

/// The scalar ops of a region, applied to vectors of one length.
class Vectorized {
public:
  Vectorized(Emitter &b, Region &region, int64_t length)
      : b(b), body(region.front()), length(length) {
    for (auto constant : body.getOps<arith::ConstantOp>()) {
      TypedAttr value = constant.getValue();
      if (length > 1)
        value = DenseElementsAttr::get(VectorType::get(length, value.getType()), Attribute(value));
      mapping.map(constant.getResult(), arith::ConstantOp::create(b, value).getResult());
    }
  }

  Value operator()(ValueRange arguments) {
    mapping.map(body.getArguments(), arguments);
    for (Operation &scalar : body.without_terminator())
      if (isa<arith::CmpIOp>(scalar) && bases.contains(scalar.getOperand(0)))
        compareRebased(cast<arith::CmpIOp>(scalar));
      else if (!isa<arith::ConstantOp>(scalar))
        for (Value result : b.clone(scalar, mapping)->getResults())
          result.setType(groupType(result.getType(), length));
    return mapping.lookup(body.getTerminator()->getOperand(0));
  }

  /// The arguments that come without their base: see `RebasedIndex`.
  DenseMap<Value, Value> bases;

private:
  /// No index is negative, so all negative limits are alike. With -1 the difference cannot
  /// overflow.
  void compareRebased(arith::CmpIOp compare) {
    Value limit = mapping.lookup(compare.getRhs());
    Value base = bases[compare.getLhs()];
    auto splat = [&](Value scalar) { return gather(b, Cells(length, {scalar})); };
    limit = arith::MaxSIOp::create(b, limit, splat(constantLike(b, base.getType(), -1)));
    limit = arith::SubIOp::create(b, limit, splat(base));
    mapping.map(compare.getResult(), arith::CmpIOp::create(b, compare.getPredicate(),
                                                           mapping.lookup(compare.getLhs()), limit)
                                         .getResult());
  }

  Emitter &b;
  Block &body;
  int64_t length;
  IRMapping mapping;
};

/// Combines two values of `length` elements each.
using Combiner = function_ref<Value(Value, Value, int64_t length)>;

/// Reduces the cells to one value, in up to `chains` independent chains that are joined at the end.
Value combineCells(Emitter &b, Combiner combine, ArrayRef<Cell> cells, int64_t chains) {
  chains = std::gcd(chains, int64_t(cells.size()));
  SmallVector<Value> groups = gatherAll(b, cells, chains);
  Value total = groups[0];
  for (Value group : llvm::drop_begin(groups))
    total = combine(total, group, chains);
  return chains == 1 ? total : combineCells(b, combine, cellsOf(total), chains / 2);
}

/// The lane's cells in each row, for axis 1, or in each column.
std::map<int64_t, Cells> linesAlong(Thread &thread, Value tile, unsigned axis) {
  std::map<int64_t, Cells> lines;
  for (auto [place, cell] : llvm::zip(layoutOf(tile).lanePlaces(), thread.tileOf(tile)))
    lines[place[axis ^ 1]].push_back(cell);
  return lines;
}

/// The value of lane `lane ^ distance`, shuffled 32 bits at a time.
Value shuffleXor(Thread &thread, Value value, int64_t distance) {
  Emitter &b = thread.b;
  Type type = value.getType();
  auto shuffle = [&](Value word) {
    return thread.target.shuffleXor(b, word, thread.lane, distance, thread.chip);
  };
  if (isa<VectorType>(type) || type.getIntOrFloatBitWidth() % 32 == 0)
    return reinterpret(b, gather(b, cellsOf(llvm::map_to_vector(wordsOf(b, value), shuffle))),
                       type);
  Type bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  Type words = b.getIntegerType(llvm::alignTo(type.getIntOrFloatBitWidth(), 32));
  Value wide = arith::ExtUIOp::create(b, words, b.createOrFold<arith::BitcastOp>(bits, value));
  return b.createOrFold<arith::BitcastOp>(
      type, arith::TruncIOp::create(b, bits, shuffleXor(thread, wide, distance)));
}

/// The two halves of a wave exchange whole words, and each lane then picks the bytes that it needs
/// from its own word and the other's. `moves` index the low half's elements followed by the high
/// half's.
Cells exchangeHalves(Thread &thread, ArrayRef<Cell> own, ArrayRef<int64_t> moves) {
  Emitter &b = thread.b;
  Type element = getElementTypeOrSelf(own[0].source);
  int64_t bytes = bytesOf(element), perWord = 4 / bytes, half = thread.chip.waveSize / 2;
  auto count = int64_t(own.size());
  Value isLow =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread.lane, constantI32(b, half));
  std::map<int64_t, std::array<Value, 2>> exchanged;
  // Builds one word of the result. Only the bytes that come from this word of the source are valid.
  auto pick = [&](ArrayRef<int64_t> wanted, int64_t word) {
    auto &[mine, theirs] = exchanged[word];
    if (!mine) {
      mine = reinterpret(b, gather(b, own.slice(word * perWord, perWord)), b.getI32Type());
      theirs = shuffleXor(thread, mine, half);
    }
    auto selector = [&](bool forLow) {
      std::array<int64_t, 4> picked{};
      for (auto [place, cell] : llvm::enumerate(wanted))
        for (int64_t byte = 0; byte < bytes; ++byte)
          picked[place * bytes + byte] =
              cell % perWord * bytes + byte + ((cell < count) == forLow ? 0 : 4);
      return constantI32(b, thread.target.byteSelector(picked));
    };
    Value ofLow = selector(true);
    Value chosen = arith::SelectOp::create(b, isLow, ofLow, selector(false));
    return reinterpret(b, thread.target.permuteBytes(b, mine, theirs, chosen),
                       groupType(element, perWord));
  };

  Cells cells;
  for (; !moves.empty(); moves = moves.drop_front(std::min<size_t>(perWord, moves.size()))) {
    ArrayRef<int64_t> wanted = moves.take_front(perWord);
    std::map<int64_t, Value> words;
    for (auto [place, cell] : llvm::enumerate(wanted)) {
      int64_t word = cell % count / perWord;
      if (!words.contains(word))
        words[word] = pick(wanted, word);
      cells.push_back({words[word], int64_t(place)});
    }
  }
  return cells;
}

/// See `tile::staysInRegisters`.
Cells moveRegisters(Thread &thread, Value source, const Layout &layout, Pair origin) {
  const Layout &from = layoutOf(source);
  ArrayRef<Cell> own = thread.tileOf(source);
  if (auto moves = registerMoves(from, layout, origin))
    return llvm::map_to_vector<0>(*moves, [&](int64_t cell) { return own[cell]; });
  return exchangeHalves(thread, own, *registerMoves(from.pairedUp(), layout, origin));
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
  Vectorized compute(b, op.getRegion(), size);
  for (auto [cells, element] : llvm::zip(inputs, op.getRegion().getArguments()))
    if (std::optional<RebasedIndex> index = RebasedIndex::of(thread, op, element)) {
      cells = std::move(index->constants);
      compute.bases[element] = index->base;
    }
  // A long epilogue in one scheduling region would take the back end quadratic time.
  constexpr int64_t opsInRegion = 512;
  int64_t together =
      llvm::divideCeil(opsInRegion, size * op.getRegion().front().getOperations().size());
  SmallVector<Value> fragments;
  for (size_t first = 0; first < places.size(); first += size) {
    if (first != 0 && fragments.size() % together == 0)
      thread.target.schedulingBarrier(b);
    fragments.push_back(compute(llvm::map_to_vector(
        inputs, [&](ArrayRef<Cell> cells) { return gather(b, cells.slice(first, size)); })));
  }
  thread.define(op, cellsOf(fragments));
}

/// Each lane combines its own elements, and then a butterfly of shuffles those of the other lanes.
void emit(Thread &thread, tile::ReduceOp op) {
  Emitter &b = thread.b;
  const Layout &from = layoutOf(op.getSource()), &to = layoutOf(op.getType());
  auto axis = unsigned(op.getAxis());
  std::map<int64_t, Cells> lines = linesAlong(thread, op.getSource(), axis);
  auto combine = [&](Value x, Value y, int64_t length) {
    return Vectorized(b, op.getRegion(), length)({x, y});
  };
  const Costs &costs = thread.chip.costs;
  int64_t chains = tile::contains<arith::AddFOp>(op) ? costs.sumChains : costs.otherChains;
  SmallVector<Value> totals;
  for (Pair place : to.lanePlaces())
    totals.push_back(combineCells(b, combine, lines[place[axis ^ 1]], chains));

  for (int64_t distance = 1; distance < thread.chip.waveSize; distance *= 2)
    if (placeOf(from.lanes, distance)[axis] != 0 && placeOf(to.lanes, distance)[axis] == 0)
      for (Value &total : totals)
        total = combine(total, shuffleXor(thread, total, distance), 1);
  thread.define(op, cellsOf(totals));
}

/// A sum is at least its largest term. These are the very sums of a `tile.reduce` along the rows,
/// so beside one they cost nothing: LLVM merges the two.
void emit(Thread &thread, tile::MayExceedOp op) {
  Emitter &b = thread.b;
  if (!canDiverge(op))
    return thread.define(op, constantLike(b, b.getI1Type(), 1));
  auto add = [&](Value x, Value y, int64_t) -> Value { return arith::AddFOp::create(b, x, y); };
  Value limit =
      arith::ConstantOp::create(b, b.getFloatAttr(op.getSource().getType().getElementType(),
                                                  op.getLimit().convertToDouble()));
  Value exceeds = constantLike(b, b.getI1Type(), 0);
  for (const auto &[row, cells] : linesAlong(thread, op.getSource(), 1)) {
    Value sum = combineCells(b, add, cells, thread.chip.costs.sumChains);
    exceeds = b.createOrFold<arith::OrIOp>(
        arith::CmpFOp::create(b, arith::CmpFPredicate::UGT, sum, limit), exceeds);
  }
  thread.define(op, thread.target.anyLane(b, exceeds, thread.chip));
}

void emit(Thread &thread, tile::ExtractSliceOp op) {
  thread.define(op, moveRegisters(thread, op.getSource(), layoutOf(op.getType()),
                                  {op.getOrigin()[0], op.getOrigin()[1]}));
}

void emit(Thread &thread, tile::ConvertLayoutOp op) {
  thread.define(op, moveRegisters(thread, op.getSource(), layoutOf(op.getType()), {}));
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
