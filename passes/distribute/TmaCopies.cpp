// Loads and stores by TMA.
#include "passes/distribute/Thread.h"

using namespace mlir;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

/// Adds a kernel parameter for the tensor map, and gives its address.
Value addTensorMap(Thread &thread, Value buffer, TensorMap map) {
  Emitter &b = thread.b;
  map.base.argument = cast<BlockArgument>(buffer).getArgNumber();
  thread.launch.tensorMaps.push_back(std::move(map));
  Value parameter = thread.tma().addTensorMapParameter(thread.function);
  // Prefetch the descriptor at the kernel's start, to hide the latency of its first use.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(thread.wave);
  emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, thread.wave, constantI32(b, 0)),
         [&] { thread.tma().prefetchTensorMap(b, parameter); });
  return parameter;
}

SmallVector<Value> emitAtCorner(IndexEmitter &indices, ArrayRef<Index> expressions, Triple blocks,
                                const IndexPair &corner) {
  SmallVector<Index> variables = Index::variables(blocks);
  llvm::append_range(variables, corner);
  return llvm::map_to_vector(
      expressions, [&](const Index &index) { return indices.emit(index.substitute(variables)); });
}

} // namespace

void emit(Thread &thread, tile::TmaLoadOp op) {
  Emitter &b = thread.b;
  Type shared = op.getTarget().getType();
  Access access = op.getAccess().getValue();
  Pair shape = tileShape(shared);
  int64_t bytes = tile::elementBytes(shared);
  TmaCopy copy = *thread.tma().matchLoad(access, shape, bytes);
  unsigned outer = copy.inner ^ 1;
  int64_t sharers = op.getMulticast() ? thread.launch.cluster : 1;
  Pair box = tile::panelShape(shared);
  box[outer] /= sharers;
  Value map = addTensorMap(thread, op.getBuffer(), copy.withBox(box));

  Value rank = arith::RemUIOp::create(b, thread.target.workgroupId(b), constantI32(b, sharers));
  IndexEmitter indices = thread.indices(op.getBlock(), rank);
  Value mbarrier = fullMbarrier(thread, op.getPipeline(), thread.valueOf(op.getStage()));
  IndexPair corner;
  corner[outer] = Index::variable(Thread::laneVariable + 1, sharers) * box[outer];
  for (int64_t first = 0; first < shape[copy.inner]; first += box[copy.inner]) {
    corner[copy.inner] = first;
    Value target = offsetPointer(b, thread.valueOf(op.getTarget()),
                                 indices.emit(layoutOf(shared).addressOf(corner) * bytes));
    SmallVector<Value> coordinates =
        emitAtCorner(indices, copy.coordinates, access.blocks(shape), corner);
    thread.tma().loadBox(b, target, map, coordinates,
                         emitAtCorner(indices, copy.taps, access.blocks(shape), corner), mbarrier,
                         sharers);
  }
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
  std::map<int64_t, Value> maps;

  for (int64_t done = 0, number = 0; done < whole.fragmentCount(); ++number) {
    int64_t fragments =
        std::min<int64_t>(tileShape(staging)[1] / fragmentColumns,
                          llvm::bit_floor(uint64_t(fragmentsInRow - done % fragmentsInRow)));
    Pair box{tileShape(staging)[0] / thread.workingWaves, fragments * fragmentColumns};
    Value &map = maps[box[1]];
    if (!map)
      map = addTensorMap(thread, op.getBuffer(), copy.withBox(box));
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
    SmallVector<Value> coordinates = emitAtCorner(indices, copy.coordinates, access.blocks(shape),
                                                  {ofWave[0] + place[0], ofWave[1] + place[1]});
    emitIf(b, thread.isFirstLane(), [&] { thread.tma().storeBox(b, buffer, map, coordinates); });
    done += fragments;
  }
}

} // namespace chert
