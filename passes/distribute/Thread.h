// One thread's program while it is being built, and the ops' translations into it.
#pragma once

#include "passes/common/TileKernel.h"
#include "passes/distribute/Carriers.h"
#include "passes/distribute/IndexEmitter.h"
#include "passes/distribute/VectorAccess.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace chert {

class Thread {
public:
  /// Starts `function`, whose parameters are the kernel's buffers.
  Thread(const TileKernel &kernel, mlir::LLVM::LLVMFuncOp function, Launch launch);

  void emitBlock(mlir::Block &block);
  void emitOp(mlir::Operation &op);

  /// The translation of a scalar, or the pointer for a buffer or a tile in shared memory. Here and
  /// below, `old` is a value of the tile kernel.
  mlir::Value valueOf(mlir::Value old) const { return values.lookup(old); }
  void define(mlir::Value old, mlir::Value value) { values.map(old, value); }
  /// The lane's elements, in the order of `Layout::lanePlaces`.
  const Cells &tileOf(mlir::Value old) const { return tiles.at(old); }
  void define(mlir::Value old, Cells cells) { tiles[old] = std::move(cells); }

  // The variables of an Index: a tile's three block indices, then the wave and the lane, then any
  // others.
  static constexpr unsigned waveVariable = Access::firstPlaceVariable;
  static constexpr unsigned laneVariable = waveVariable + 1;
  Index waveIndex() const { return Index::variable(waveVariable, workingWaves); }
  Index laneIndex() const { return Index::variable(laneVariable, chip.waveSize); }
  /// The row and the column of this thread's first element.
  IndexPair placeIn(const Layout &layout) const;
  /// An emitter for those variables. `block` is an op's block indices in the tile kernel, or empty.
  IndexEmitter indices(llvm::ArrayRef<mlir::Value> block = {}, mlir::ValueRange others = {});
  /// The parameter for a size of one atom, which is added if it is new.
  mlir::Value parameterFor(const Size &size);
  mlir::Value sharedPointer(int64_t offset);
  mlir::Value isFirstLane();
  /// Whether this is one of the first so many producers. Null if that is certain.
  mlir::Value isProducerBelow(int64_t waves);
  /// The number of this workgroup among so many of its cluster.
  mlir::Value rankAmong(int64_t workgroups);
  /// For the waves that share the tile.
  void barrier();

  const Tma &tma() const { return *kernel.instructions().tma; }

  Emitter b;
  const TileKernel &kernel;
  const Chip &chip;
  const Target &target;
  mlir::LLVM::LLVMFuncOp function;
  Launch launch;
  mlir::Value lane, wave;
  /// The waves of the workgroup, not counting a producer warpgroup.
  int64_t workingWaves;
  /// Where in a `tile.warp_specialize` the ops are. A producer is one lane, which has no others
  /// to shuffle with.
  enum class Partition : uint8_t { None, Producer, Consumer } partition = Partition::None;
  /// The wave's number in the producer warpgroup. Null if only the first has work.
  mlir::Value producerWave;
  /// Null unless the kernel has asynchronous matrix instructions.
  const AsyncMma *asyncMma = nullptr;
  /// For each buffer, by the block that is being emitted and the tile's three block indices. A
  /// store to the buffer ends them.
  using TileKey = std::array<const void *, 4>;
  llvm::DenseMap<mlir::Value, std::map<TileKey, SharedLoads>> loads;
  /// For each pipeline, this thread's variables: the next stage, the phase, and the oldest stage
  /// that it holds.
  llvm::DenseMap<mlir::Value, std::array<mlir::Value, 3>> cursors;

private:
  void emitLoop(mlir::scf::ForOp loop);
  void emitBranch(mlir::scf::IfOp branch);
  void emitYield(mlir::scf::YieldOp yield);
  llvm::SmallVector<mlir::Type> flatTypes(mlir::TypeRange types);
  llvm::SmallVector<mlir::Value> flatten(mlir::ValueRange old);
  /// Gives what is left of `flat`.
  mlir::ValueRange unflatten(mlir::ValueRange old, mlir::ValueRange flat);

  mlir::IRMapping values;
  llvm::DenseMap<mlir::Value, Cells> tiles;
  mlir::Value sharedBase;
};

// Elementwise.cpp
void emit(Thread &thread, tile::MapOp op);
void emit(Thread &thread, tile::ReduceOp op);
void emit(Thread &thread, tile::MayExceedOp op);
void emit(Thread &thread, tile::IndexOp op);
void emit(Thread &thread, tile::InsideOp op);
void emit(Thread &thread, tile::ExtractSliceOp op);
void emit(Thread &thread, tile::ConvertLayoutOp op);

// EarlyStart.cpp
void emitEarlyStart(Thread &thread);
/// For the producer of a warp-specialised kernel, before it waits for the launch before it.
void prefetchStreams(Thread &thread, tile::WarpSpecializeOp op);

// GlobalMemory.cpp
std::vector<VectorAccess> vectorsOf(Thread &thread, tile::AccessOpInterface op,
                                    const Layout &layout, std::optional<unsigned> wholeAxis = {});
GlobalAddress emitAddress(Thread &thread, IndexEmitter &indices, mlir::Value buffer,
                          const Address &address);
void emit(Thread &thread, tile::LoadOp op);
void emit(Thread &thread, tile::StoreOp op);
void emit(Thread &thread, tile::AtomicAddOp op);
void emit(Thread &thread, tile::AsyncCopyOp op);
void emit(Thread &thread, tile::AsyncWaitOp op);

// SharedMemory.cpp
mlir::Value applySwizzle(Emitter &b, mlir::Value bytes, const Swizzle &swizzle);
void storeShared(Thread &thread, llvm::ArrayRef<Cell> cells, const Layout &layout,
                 mlir::Value pointer, mlir::Type shared);
void emit(Thread &thread, tile::SharedLoadOp op);
void emit(Thread &thread, tile::SharedStoreOp op);
void emit(Thread &thread, tile::ClusterLoadOp op);
void emit(Thread &thread, tile::ClearRowsOp op);

// Workgroups.cpp
void emit(Thread &thread, tile::ArriveOp op);
void emit(Thread &thread, tile::ClusterBarrierOp op);

// Mma.cpp
void emit(Thread &thread, tile::MmaOp op);
void emit(Thread &thread, tile::MmaWaitOp op);
/// The values that a loop has accumulated with `op`, for use after the loop.
Cells detachAccumulator(Thread &thread, tile::MmaOp op, const Cells &sums);

// WarpSpecialization.cpp
void emitConsumerBarrier(Thread &thread);
mlir::Value fullMbarrier(Thread &thread, mlir::Value pipeline, mlir::Value stage);
void emit(Thread &thread, tile::WarpSpecializeOp op);
void emit(Thread &thread, tile::PipelineOp op);
void emit(Thread &thread, tile::ProducerAcquireOp op);
void emit(Thread &thread, tile::ConsumerWaitOp op);
void emit(Thread &thread, tile::ConsumerReleaseOp op);
void emit(Thread &thread, tile::ConsumerSkipOp op);
void emit(Thread &thread, tile::PingPongWaitOp op);
void emit(Thread &thread, tile::PingPongArriveOp op);

// TmaCopies.cpp
void emit(Thread &thread, tile::TmaLoadOp op);
/// A lane takes about 100 cycles to issue a box, which is longer than a small page takes to come.
/// So up to all the waves of the producer warpgroup share out a tile's pages.
int64_t wavesToIssue(const Thread &thread, tile::TmaLoadOp op);
/// Whether the load is of a long operand that passes a short one, as weights pass a few tokens. No
/// two workgroups then read the same tile.
bool isStreamed(tile::TmaLoadOp op);
void emitPrefetch(Thread &thread, tile::TmaLoadOp op);
void emit(Thread &thread, tile::TmaStoreOp op);

} // namespace chert
