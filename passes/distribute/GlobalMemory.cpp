#include "dialect/rock/Scalars.h"
#include "passes/analysis/Contiguity.h"
#include "passes/analysis/Transfers.h"
#include "passes/common/Module.h"
#include "passes/distribute/Thread.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {

std::vector<VectorAccess> vectorsOf(Thread &thread, tile::AccessOpInterface op,
                                    const Layout &layout, std::optional<unsigned> wholeAxis) {
  Access access = op.getAccess().getValue();
  Type type = op.getTile().getType();
  return vectorize(layout, thread.placeIn(layout), tile::elementBytes(type),
                   !thread.chip.has(Capability::UnalignedAccess), [&](const IndexPair &place) {
                     return access.at(tileShape(type), place, wholeAxis);
                   });
}

GlobalAddress emitAddress(Thread &thread, IndexEmitter &indices, Value buffer,
                          const Address &address) {
  Index bytes = address.offset * tile::elementBytes(buffer.getType());
  Size size = rock::bufferSize(buffer.getType());
  Index uniform = termsWithin(bytes, (1 << Thread::laneVariable) - 1);
  // What a lane has loaded lies in a vector register, even if all lanes have the same.
  for (const Index::Term &term : bytes.terms())
    if (Index part(term); part.hasLookups() && part.variableMask() >> Thread::laneVariable == 0)
      uniform = uniform - part;
  Index varying = bytes - uniform - bytes.constant();
  int64_t constant = bytes.constant(), reach = size.most();
  Value start = thread.valueOf(buffer);
  auto isSmall = [&](const Index &part) { return indices.typeFor(part).isInteger(32); };
  Type type = thread.b.getI32Type();
  if (!llvm::isInt<32>(reach) || !isSmall(bytes) || !isSmall(uniform) || !isSmall(varying)) {
    // The start moves along with the wave, so that the lanes still count in 32 bits.
    constexpr int64_t near = 1 << 29;
    if (varying.min() > -near && varying.max() < near && isSmall(varying)) {
      int64_t back = llvm::alignTo(-std::min<int64_t>(varying.min(), 0), 16);
      int64_t rest = llvm::mod(constant, constant < 0 ? 16 : near);
      start = offsetPointer(
          thread.b, start, indices.emit(uniform + (constant - rest - back), thread.b.getI64Type()));
      uniform = 0;
      varying = varying + back;
      constant = rest;
      reach = std::numeric_limits<int32_t>::max();
    } else {
      type = thread.b.getI64Type();
    }
  }
  // The host of one launch aligns its pointers to their elements alone.
  int64_t alignment = asksForOneLaunch(thread.b.getInsertionBlock()->getParentOp())
                          ? tile::elementBytes(buffer.getType())
                          : 16;
  return {.buffer = start,
          .bufferBytes = reach,
          .mayBeEmpty = size.mayBeZero(),
          .uniform = indices.emit(uniform, type),
          .varying = indices.emit(varying, type),
          .constant = constant,
          .ascends = uniform.min() >= 0 && varying.min() >= 0 && constant >= 0,
          .alignment = std::gcd(bytes.divisor(), alignment),
          .exists = indices.allHold(address.bounds)};
}

namespace {

/// Calls `transfer` with the lane's vector accesses. If the shape's edge cuts through a vector,
/// every tile would need narrow accesses, so the interior tiles get a branch with wide ones.
/// `transfer` gives the values that such a branch yields.
template <typename Op>
ValueRange withVectors(Thread &thread, Op op, const Layout &layout, TypeRange results,
                       function_ref<SmallVector<Value>(ArrayRef<VectorAccess>, bool)> transfer) {
  Emitter &b = thread.b;
  Access access = op.getAccess().getValue();
  Pair shape = tileShape(op.getTile().getType());
  std::vector<VectorAccess> anywhere = vectorsOf(thread, op, layout);
  for (unsigned axis : {1, 0}) {
    const Size &extent = access.shape[axis + 1];
    if (extent % shape[axis] == 0 || extent.most() < shape[axis] || extent % 16 == 0 ||
        access.step(axis) > 1)
      continue;
    std::vector<VectorAccess> inside = vectorsOf(thread, op, layout, axis);
    if (2 * inside.size() > anywhere.size())
      continue;
    Value isWhole =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread.valueOf(op.getBlock()[axis + 1]),
                              thread.indices().emit(extent / shape[axis]));
    auto branch =
        scf::IfOp::create(b, results, isWhole, /*addThenBlock=*/false, /*addElseBlock=*/false);
    for (auto [region, vectors] : llvm::zip(branch->getRegions(), std::array{&inside, &anywhere})) {
      b.createBlock(&region);
      scf::YieldOp::create(b, transfer(*vectors, true));
    }
    b.setInsertionPointAfter(branch);
    return branch.getResults();
  }
  transfer(anywhere, false);
  return {};
}

Thread::TileKey keyOf(Thread &thread, tile::LoadOp op) {
  auto key = [](Value index) { return getAsOpFoldResult(index).getOpaqueValue(); };
  return {thread.b.getBlock(), key(op.getBatch()), key(op.getRow()), key(op.getColumn())};
}

/// Tells `shared` of this load and of those after it with the same key. Wider loads take more
/// registers, which a kernel with dots does not have to spare.
void expectNeighbours(Thread &thread, tile::LoadOp op, SharedLoads &shared) {
  if (shared.expectsAny() || tile::contains<tile::MmaOp>(thread.kernel.op))
    return;
  for (Operation *next = op; next; next = next->getNextNode())
    if (auto load = dyn_cast<tile::LoadOp>(next);
        load && load.getBuffer() == op.getBuffer() && keyOf(thread, load) == keyOf(thread, op))
      shared.expect(vectorsOf(thread, load, layoutOf(load.getType())));
}

/// Of the lanes or the waves that hold the same elements, `number` is the first.
void requireFirstCopy(Position &position, ArrayRef<Digit> digits, Index number) {
  for (const Digit &digit : digits) {
    if (digit.stride == 0)
      position.require(number % digit.size, 1);
    number = number / digit.size;
  }
}

/// Lanes that lie `distance` apart and have neighbouring runs can trade them, so that each has one
/// that is twice as long. For a distance of 16:
///
///   element [4:n1, 2:n16], lane [16:m1, 4:n4]   gives   element [8:n1], lane [16:m1, 2:n16, 2:n8]
struct Trade {
  /// In the first, a lane's runs are so ordered that each two are traded for one of the second.
  Layout before, after;
};

std::optional<Trade> tradeRuns(const Layout &layout, int64_t distance) {
  Digits own = layout.elements;
  own.append(layout.registers);
  own = simplify(own);
  auto below = splitDigits(layout.lanes, distance), above = splitDigits(layout.lanes, 2 * distance);
  if (own.empty() || own[0].stride != 1 || !below || !above ||
      placeOf(layout.lanes, distance)[own[0].axis] != own[0].size)
    return std::nullopt;
  Digit *next = llvm::find_if(llvm::drop_begin(own),
                              [&](const Digit &digit) { return digit.axis == own[0].axis; });
  if (next == own.end() || next->size % 2 != 0)
    return std::nullopt;
  Digit traded{2, next->axis, next->stride};
  *next = {next->size / 2, next->axis, 2 * next->stride};
  Trade trade{{own, {}, layout.lanes, layout.waves}, {own, {}, below->first, layout.waves}};
  trade.before.elements.insert(trade.before.elements.begin() + 1, traded);
  trade.after.elements[0].size *= 2;
  trade.after.lanes.push_back(traded);
  trade.after.lanes.append(above->second);
  trade.after = trade.after.simplified();
  return trade;
}

/// A matrix instruction leaves a lane only two or four neighbouring results. In a narrow type they
/// are less than a store can take, and a wave's fill only a part of a sector of each row. That can
/// halve the speed of writing.
void widenRuns(Thread &thread, tile::StoreOp op, Layout &layout, Cells &cells) {
  constexpr int64_t enoughOfRow = 64;
  Emitter &b = thread.b;
  const InstructionSet &instructions = thread.kernel.instructions();
  for (int64_t distance : instructions.swapDistances) {
    std::optional<Trade> trade = tradeRuns(layout, distance);
    if (!trade)
      continue;
    Digit run = trade->before.elements[0];
    int64_t bytes = run.size * bytesOf(op.getValue().getType().getElementType()), ofRow = bytes;
    for (const Digit &digit : layout.lanes)
      ofRow *= digit.axis == run.axis && digit.stride != 0 ? digit.size : 1;
    if (bytes % 4 != 0 || bytes >= vectorBytes || ofRow >= enoughOfRow ||
        vectorsOf(thread, op, trade->after).size() >= vectorsOf(thread, op, layout).size())
      continue;
    Cells ordered = llvm::map_to_vector(*registerMoves(layout, trade->before),
                                        [&](int64_t cell) { return cells[cell]; });
    SmallVector<Value> runs = gatherAll(b, ordered, run.size);
    for (size_t first = 0; first < runs.size(); first += 2) {
      auto low = wordsOf(b, runs[first]), high = wordsOf(b, runs[first + 1]);
      for (auto [x, y] : llvm::zip(low, high))
        std::tie(x, y) = instructions.swapLanes(b, x, y, thread.lane, distance);
      runs[first] = reinterpret(b, gather(b, cellsOf(low)), runs[first].getType());
      runs[first + 1] = reinterpret(b, gather(b, cellsOf(high)), runs[first].getType());
    }
    layout = trade->after;
    cells = cellsOf(runs);
  }
}

} // namespace

void emit(Thread &thread, tile::LoadOp op) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getType());
  int64_t longest = std::gcd(rock::bufferSize(op.getBuffer().getType()).divisor(), vectorBytes) /
                    tile::elementBytes(op.getType());
  Cells cells;
  auto transfer = [&](ArrayRef<VectorAccess> vectors, bool inBranch) {
    IndexEmitter indices = thread.indices(op.getBlock());
    SharedLoads &shared = thread.loads[op.getBuffer()][keyOf(thread, op)];
    if (!inBranch)
      expectNeighbours(thread, op, shared);
    cells = scatterVectors(
        b, shared.combined(vectors, longest), layout.fragmentSize() * layout.fragmentCount(),
        op.getType().getElementType(), [&](const VectorAccess &vector, Type bits) {
          Value &loaded = shared.loaded(vector);
          if (!loaded)
            loaded = thread.target.load(
                b, bits, emitAddress(thread, indices, op.getBuffer(), vector.address), thread.chip);
          return loaded;
        });
    return inBranch ? toCarriers(b, cells, op.getType()) : SmallVector<Value>();
  };
  ValueRange merged = withVectors(thread, op, layout, carrierTypes(b, op.getType()), transfer);
  thread.define(op, merged.empty() ? cells : fromCarriers(b, merged, op.getType()));
}

/// Of the waves that hold the same elements, only the first stores them. That keeps an update from
/// reading what another wave has already stored.
void emit(Thread &thread, tile::StoreOp op) {
  thread.loads.erase(op.getBuffer());
  Position isFirst;
  requireFirstCopy(isFirst, layoutOf(op.getValue()).waves, thread.waveIndex());
  emitIf(thread.b, thread.indices().allHold(isFirst.bounds), [&] {
    Layout layout = layoutOf(op.getValue());
    Cells cells = thread.tileOf(op.getValue());
    widenRuns(thread, op, layout, cells);
    withVectors(thread, op, layout, {}, [&](ArrayRef<VectorAccess> vectors, bool) {
      IndexEmitter indices = thread.indices(op.getBlock());
      for (const VectorAccess &vector : vectors) {
        Value bits = gatherVector(thread.b, vector, cells);
        thread.target.store(thread.b, bits,
                            emitAddress(thread, indices, op.getBuffer(), vector.address),
                            thread.chip);
      }
      return SmallVector<Value>();
    });
  });
}

void emit(Thread &thread, tile::AtomicAddOp op) {
  Emitter &b = thread.b;
  const Layout &layout = layoutOf(op.getValue());
  Position isFirst;
  requireFirstCopy(isFirst, layout.waves, thread.waveIndex());
  requireFirstCopy(isFirst, layout.lanes, thread.laneIndex());
  SmallVector<Pair> places = layout.lanePlaces();
  emitIf(b, thread.indices().allHold(isFirst.bounds), [&] {
    IndexEmitter indices = thread.indices(op.getBlock());
    for (const VectorAccess &vector : vectorsOf(thread, op, layout))
      for (auto [element, cells] : llvm::enumerate(vector.cells)) {
        // A lane's own terms of one total are added first.
        Value sum;
        std::set<Pair> counted;
        for (unsigned cell : cells)
          if (counted.insert(places[cell]).second) {
            Value term = gather(b, thread.tileOf(op.getValue())[cell]);
            sum = sum ? rock::createAdd(b, b.getLoc(), sum, term) : term;
          }
        Address address{vector.address.offset + int64_t(element), vector.address.bounds};
        sum = rock::convertScalar(b, b.getLoc(), sum, op.getBuffer().getType().getElementType());
        thread.target.atomicAdd(b, sum, emitAddress(thread, indices, op.getBuffer(), address));
      }
  });
}

static const AsyncCopy &rowOf(const Thread &thread, tile::AsyncCopyOp op) {
  return *asyncCopyFor(op.getAccess().getValue(), op.getBuffer(), op.getTarget().getType(),
                       thread.chip, thread.launch.block);
}

/// The lanes of a copy write consecutive addresses, so the swizzle is applied to the source: each
/// lane fetches the chunk that belongs at its address.
void emit(Thread &thread, tile::AsyncCopyOp op) {
  Emitter &b = thread.b;
  Type shared = op.getTarget().getType();
  const Layout &layout = layoutOf(shared);
  Access access = op.getAccess().getValue();
  const AsyncCopy &row = rowOf(thread, op);
  int64_t bytes = row.bytes;
  int64_t element = tile::elementBytes(shared);
  int64_t rowBytes = layout.elements[0].size * element;
  int64_t waveBytes = bytes * thread.chip.waveSize;
  Index inRow = Index::variable(Thread::laneVariable + 1, rowBytes / bytes);

  for (int64_t done = 0; done < tile::tileBytes(shared); done += bytes * thread.launch.block) {
    int64_t waves =
        std::min(thread.launch.block * bytes, tile::tileBytes(shared) - done) / waveBytes;
    Position active;
    active.require(thread.waveIndex(), waves);
    Index start = thread.waveIndex() % waves * waveBytes + done;
    Index own = start + thread.laneIndex() * bytes;
    IndexEmitter plain = thread.indices();
    emitIf(b, plain.allHold(active.bounds), [&] {
      Value swizzled =
          applySwizzle(b, plain.emit(own - done + done % layout.swizzle.period()), layout.swizzle);
      Value position = arith::DivUIOp::create(
          b, arith::RemUIOp::create(b, swizzled, constantI32(b, rowBytes)), constantI32(b, bytes));
      IndexPair place =
          placeOf(layout.elements, (own / rowBytes * rowBytes + inRow * bytes) / element);
      IndexEmitter indices = thread.indices(op.getBlock(), position);
      GlobalAddress source =
          emitAddress(thread, indices, op.getBuffer(), access.at(tileShape(shared), place));
      if (Value condition = op.getCondition() ? thread.valueOf(op.getCondition()) : Value())
        source.exists =
            source.exists ? arith::AndIOp::create(b, source.exists, condition) : condition;
      row.emit(b, row, offsetPointer(b, thread.valueOf(op.getTarget()), plain.emit(start)),
               thread.lane, source, thread.chip);
    });
  }
}

void emit(Thread &thread, tile::AsyncWaitOp op) {
  // The instructions that every wave is sure to have in any group.
  std::optional<int64_t> least;
  for (auto commit : tile::collect<tile::AsyncCommitOp>(thread.kernel.op)) {
    int64_t count = 0;
    for (Operation *before = commit->getPrevNode();
         before && !tile::contains<tile::AsyncCommitOp>(before); before = before->getPrevNode())
      if (auto copy = dyn_cast<tile::AsyncCopyOp>(before))
        count += tile::tileBytes(copy.getTarget().getType()) /
                 (rowOf(thread, copy).bytes * thread.launch.block);
    least = std::min(least.value_or(count), count);
  }
  thread.target.waitForCopies(thread.b, int64_t(op.getPending()), least.value_or(0));
}

} // namespace chert
