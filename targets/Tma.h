// TMA, the tensor memory accelerator, and the other primitives of a warp-specialised kernel.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Chip.h"
#include "targets/Emitter.h"
#include "targets/Program.h"

namespace chert {

/// How TMA moves the tiles of one access.
struct TmaCopy {
  /// Complete except for its buffer, its box and its swizzle.
  TensorMap map;
  /// The axis of the tile that is contiguous.
  unsigned inner;
  /// The coordinates of a box's corner, innermost first, in terms of the tile's block indices and
  /// the corner's place in the tile.
  llvm::SmallVector<Index> coordinates;
  /// For im2col alone: what is added to each pixel's coordinates.
  llvm::SmallVector<Index> taps;
  /// If not 0, a box must lie within a run of so many rows, as it must within a page.
  int64_t run = 0;
  /// A box exists only where these hold. Otherwise it is given a last coordinate of -1.
  llvm::SmallVector<Bound> guards;
  /// Its rows end at a multiple of 16 bytes.
  bool hasWholeChunks = false;

  /// The map for boxes of this shape, whose rows are swizzled over their whole length.
  TensorMap withBox(Pair box) const;
};

constexpr int64_t wavesPerWarpgroup = 4;
constexpr int64_t mostConsumerWarpgroups = 4;
constexpr int64_t largestCluster = 8;
constexpr int64_t mbarrierBytes = 8;

struct Warpgroups {
  int64_t consumers;
  /// The producer has more to keep track of than a tile and a step, as it has in stream-K.
  bool hasBusyProducer;
};

class Tma {
public:
  virtual ~Tma() = default;

  /// There is no answer if the access has no form that a tensor map can describe.
  virtual std::optional<TmaCopy> matchLoad(const Access &access, Pair tile,
                                           int64_t elementBytes) const = 0;
  virtual std::optional<TmaCopy> matchStore(const Access &access, Pair tile,
                                            int64_t elementBytes) const = 0;

  /// Gives the address of a new last parameter of the `llvm.func`.
  virtual mlir::Value addTensorMapParameter(mlir::Operation *kernel) const = 0;
  virtual void prefetchTensorMap(Emitter &b, mlir::Value map) const = 0;
  /// The box goes to the first `receivers` workgroups of the cluster. One that `isReadOnce` is the
  /// first to leave the cache.
  virtual void loadBox(Emitter &b, mlir::Value target, mlir::Value map,
                       mlir::ValueRange coordinates, mlir::ValueRange taps, mlir::Value mbarrier,
                       int64_t receivers, bool isReadOnce) const = 0;
  /// Asks the last cache for a box, which may lie outside the tensor.
  virtual void prefetchBox(Emitter &b, mlir::Value map, mlir::ValueRange coordinates) const = 0;
  virtual void storeBox(Emitter &b, mlir::Value source, mlir::Value map,
                        mlir::ValueRange coordinates) const = 0;
  /// Waits until at most `pending` of this thread's stores still read shared memory.
  virtual void waitForBoxStores(Emitter &b, int64_t pending) const = 0;

  // mbarriers, which lie in shared memory.

  virtual void initMbarrier(Emitter &b, mlir::Value mbarrier, int64_t arrivals) const = 0;
  /// Makes initialised ones usable by the workgroup, or by its whole cluster.
  virtual void publishMbarriers(Emitter &b, bool toCluster) const = 0;
  virtual void waitForPhase(Emitter &b, mlir::Value mbarrier, mlir::Value parity) const = 0;
  virtual void arriveExpecting(Emitter &b, mlir::Value mbarrier, int64_t bytes) const = 0;
  /// Counts so many of the expected bytes as if they had come.
  virtual void completeBytes(Emitter &b, mlir::Value mbarrier, int64_t bytes) const = 0;
  /// With a `rank`, at the mbarrier of that workgroup of the cluster.
  virtual void arrive(Emitter &b, mlir::Value mbarrier, mlir::Value rank,
                      mlir::Value condition) const = 0;

  // Clusters.

  /// With `publishes`, what was written to shared memory before it can be read after it.
  virtual void clusterBarrier(Emitter &b, bool publishes) const = 0;
  /// The same place in the shared memory of that workgroup of the cluster.
  virtual mlir::Value inWorkgroup(Emitter &b, mlir::Value pointer, int64_t rank) const = 0;

  // Warp specialisation.

  /// One of 16 barriers for some of the threads; the workgroup's own is 0.
  virtual void namedBarrier(Emitter &b, mlir::Value id, int64_t threads, bool waits) const = 0;
  virtual void waveBarrier(Emitter &b) const = 0;
  /// True in one lane, the same each time.
  virtual mlir::Value electLane(Emitter &b) const = 0;
  /// The registers of each lane in a consumer warpgroup, once the producer has given up its
  /// own.
  virtual int64_t consumerRegisters(Warpgroups groups) const = 0;
  /// Raises a consumer warpgroup's registers to that number, or lowers the producer's.
  virtual void redistributeRegisters(Emitter &b, Warpgroups groups, bool isProducer,
                                     const Chip &chip) const = 0;
};

} // namespace chert
