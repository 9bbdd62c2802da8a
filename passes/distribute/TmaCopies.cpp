// Loads and stores by TMA.
#include "passes/distribute/Thread.h"

#include <numeric>

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

/// The address of the kernel's parameter for the tensor map, which is added if it is new.
Value addTensorMap(Thread &thread, Value buffer, TensorMap map) {
  Emitter &b = thread.b;
  map.base.argument = cast<BlockArgument>(buffer).getArgNumber();
  std::vector<TensorMap> &maps = thread.launch.tensorMaps;
  if (auto known = llvm::find(maps, map); known != maps.end())
    return thread.function.getArguments().end()[known - maps.end()];
  maps.push_back(std::move(map));
  Value parameter = thread.tma().addTensorMapParameter(thread.function);
  // Prefetch the descriptor at the kernel's start, to hide the latency of its first use.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(thread.wave);
  emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, thread.wave, constantI32(b, 0)),
         [&] { thread.tma().prefetchTensorMap(b, parameter); });
  return parameter;
}

/// The variables of a `TmaCopy`, for the box at this place in the tile.
SmallVector<Index> atCorner(const Extents &blocks, const IndexPair &corner) {
  SmallVector<Index> variables = Index::variables(blocks);
  llvm::append_range(variables, corner);
  return variables;
}

SmallVector<Value> emitAll(IndexEmitter &indices, ArrayRef<Index> expressions,
                           ArrayRef<Index> variables) {
  return llvm::map_to_vector(
      expressions, [&](const Index &index) { return indices.emit(index.substitute(variables)); });
}

/// One instruction's share of a load: a panel of the tile, or with multicast this workgroup's rows
/// of one.
struct Box {
  Value map;
  SmallVector<Value> coordinates, taps;
  /// In bytes, from the start of the tile in shared memory.
  Value offset;
};

/// The boxes that cover `part` of the tile, from its corner on. Of so many `sharers`, the one with
/// this `rank` has them.
SmallVector<Box> boxesOf(Thread &thread, tile::AccessOpInterface op, Pair part, int64_t sharers,
                         Value rank) {
  Type shared = op.getTile().getType();
  Access access = op.getAccess().getValue();
  Pair shape = tileShape(shared);
  int64_t bytes = tile::elementBytes(shared);
  TmaCopy copy = *thread.tma().matchLoad(access, shape, bytes);
  unsigned outer = copy.inner ^ 1;
  Pair box = tile::panelShape(shared);
  int64_t share = part[outer] / sharers;
  box[outer] = std::gcd(share, copy.run);
  Value map = addTensorMap(thread, op.getGlobal(), copy.withBox(box));

  Emitter &b = thread.b;
  IndexEmitter indices = thread.indices(op.getBlock(), rank);
  SmallVector<Box> boxes;
  for (int64_t row = 0; row < share; row += box[outer])
    for (int64_t first = 0; first < part[copy.inner]; first += box[copy.inner]) {
      IndexPair corner;
      corner[outer] = Index::variable(Thread::laneVariable + 1, sharers) * share + row;
      corner[copy.inner] = first;
      SmallVector<Index> at = atCorner(access.blocks(shape), corner);
      SmallVector<Value> coordinates = emitAll(indices, copy.coordinates, at);
      if (Value exists = indices.allHold(Position{{}, copy.guards}.substitute(at).bounds))
        coordinates.back() =
            arith::SelectOp::create(b, exists, coordinates.back(), constantI32(b, -1));
      boxes.push_back({map, coordinates, emitAll(indices, copy.taps, at),
                       indices.emit(layoutOf(shared).addressOf(corner) * bytes)});
    }
  return boxes;
}

} // namespace

int64_t wavesToIssue(const Thread &thread, tile::TmaLoadOp op) {
  Type shared = op.getTarget().getType();
  Pair shape = tileShape(shared);
  TmaCopy copy =
      *thread.tma().matchLoad(op.getAccess().getValue(), shape, tile::elementBytes(shared));
  int64_t rows = shape[copy.inner ^ 1], runs = rows / std::gcd(rows, copy.run);
  bool isPaged = !op.getAccess().getLookups().empty() && !op.getMulticast();
  return isPaged ? std::gcd(runs, wavesPerWarpgroup) : 1;
}

bool isStreamed(tile::TmaLoadOp op) {
  auto isOneTileWide = [](tile::TmaLoadOp load) {
    Extents tiles = load.getAccess().getValue().tiles(tileShape(load.getTarget()));
    return tiles[1] == 1 || tiles[2] == 1;
  };
  auto loads = op->getBlock()->getOps<tile::TmaLoadOp>();
  auto other = llvm::find_if(loads, isOneTileWide);
  if (!isa<scf::ForOp>(op->getParentOp()) || isOneTileWide(op) || other == loads.end())
    return false;
  // Batches that gather the same matrix would have been put together, until they are this large.
  constexpr int64_t fullGroup = 128;
  if (Sizes shape = (*other).getAccess().getShape(); !op.getAccess().getLookups().empty())
    return std::min(shape[1].typical(), shape[2].typical()) < fullGroup;
  return Sizes(op.getAccess().getShape()).product().typical() *
             tile::elementBytes(op.getTarget().getType()) <=
         2 * rock::bufferSize(op.getGlobal().getType()).typical();
}

void emitPrefetch(Thread &thread, tile::TmaLoadOp op) {
  for (const Box &box : boxesOf(thread, op, tileShape(op.getTarget()), 1, thread.rankAmong(1)))
    if (box.taps.empty())
      thread.tma().prefetchBox(thread.b, box.map, box.coordinates);
}

/// A loose tile at the edge has boxes that end there. Each workgroup then loads all of it.
void emit(Thread &thread, tile::TmaLoadOp op) {
  Emitter &b = thread.b;
  Type shared = op.getTarget().getType();
  Value mbarrier = fullMbarrier(thread, op.getPipeline(), thread.valueOf(op.getStage()));
  int64_t waves = wavesToIssue(thread, op);
  auto load = [&](Pair part, int64_t receivers) {
    Value rank = waves > 1 ? thread.producerWave : thread.rankAmong(receivers);
    emitIf(b, thread.isProducerBelow(waves), [&] {
      for (const Box &box : boxesOf(thread, op, part, waves * receivers, rank))
        thread.tma().loadBox(b, offsetPointer(b, thread.valueOf(op.getTarget()), box.offset),
                             box.map, box.coordinates, box.taps, mbarrier, receivers,
                             isStreamed(op));
    });
  };
  Pair whole = tileShape(shared), edge = whole;
  int64_t sharers = op.getMulticast() ? thread.launch.cluster : 1;
  uint64_t axis = op.getLoose().value_or(0);
  Size length = op.getAccess().getShape()[axis + 1];
  int64_t extent = length.typical();
  if (op.getLoose() && length.isStatic() && extent % whole[axis] != 0 &&
      op.getAccess().getLookups().empty())
    edge[axis] = int64_t(llvm::alignTo(extent % whole[axis], axis == tile::innerAxis(shared)
                                                                 ? tile::panelShape(shared)[axis]
                                                                 : 1));
  if (edge == whole)
    return load(whole, sharers);

  Value isInside =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread.valueOf(op.getBlock()[axis + 1]),
                            constantI32(b, extent / whole[axis]));
  if (extent > whole[axis])
    emitIf(b, isInside, [&] { load(whole, sharers); });
  Value isEdge = arith::XOrIOp::create(b, isInside, constantLike(b, b.getI1Type(), 1));
  emitIf(b, extent > whole[axis] ? isEdge : Value(), [&] {
    load(edge, 1);
    emitIf(b, thread.isProducerBelow(1), [&] {
      thread.tma().completeBytes(
          b, mbarrier, tile::tileBytes(shared) / whole[axis] * (whole[axis] - edge[axis]));
    });
  });
}

/// No wave waits for another: each sends its own rows, in the widest boxes that fit.
void emit(Thread &thread, tile::TmaStoreOp op) {
  Emitter &b = thread.b;
  MemRefType staging = op.getStaging().getType();
  auto buffers = int64_t(op.getStaging().getDefiningOp<tile::SharedAllocOp>().getBuffers());
  const Layout &whole = layoutOf(op.getValue());
  Pair shape = tileShape(op.getValue());
  Access access = op.getAccess().getValue();
  TmaCopy copy = *thread.tma().matchStore(access, shape, tile::elementBytes(staging));
  Value share = offsetPointer(
      b, thread.valueOf(op.getStaging()),
      thread.indices().emit(thread.waveIndex() * (tile::tileBytes(staging) / thread.workingWaves)));
  IndexPair ofWave = placeOf(whole.waves, thread.waveIndex());
  auto [fragmentsInRow, axis, fragmentColumns] = whole.registers[0];

  for (int64_t done = 0, number = 0; done < whole.fragmentCount(); ++number) {
    int64_t fragments =
        std::min<int64_t>(tileShape(staging)[1] / fragmentColumns,
                          llvm::bit_floor(uint64_t(fragmentsInRow - done % fragmentsInRow)));
    Pair box{tileShape(staging)[0] / thread.workingWaves, fragments * fragmentColumns};
    Value map = addTensorMap(thread, op.getBuffer(), copy.withBox(box));
    if (number == 0 || number >= buffers) {
      emitIf(b, thread.isFirstLane(),
             [&] { thread.tma().waitForBoxStores(b, number == 0 ? 0 : buffers - 1); });
      thread.tma().waveBarrier(b);
    }
    Value buffer =
        offsetPointer(b, share, constantI32(b, number % buffers * tile::bufferBytes(staging)));
    storeShared(thread,
                ArrayRef(thread.tileOf(op.getValue()))
                    .slice(done * whole.fragmentSize(), fragments * whole.fragmentSize()),
                {whole.elements, {{fragments, axis, fragmentColumns}}, whole.lanes}, buffer,
                tile::sharedType(box, staging.getElementType(), thread.chip.bankBytes));
    thread.target.fenceAsyncProxy(b);
    thread.tma().waveBarrier(b);
    IndexEmitter indices = thread.indices(op.getBlock());
    Pair place = placeOf(whole.registers, done);
    SmallVector<Value> coordinates =
        emitAll(indices, copy.coordinates,
                atCorner(access.blocks(shape), {ofWave[0] + place[0], ofWave[1] + place[1]}));
    emitIf(b, thread.isFirstLane(), [&] { thread.tma().storeBox(b, buffer, map, coordinates); });
    done += fragments;
  }
}

} // namespace chert
