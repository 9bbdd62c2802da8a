#include "passes/schedule/Rings.h"

#include "passes/config/Plan.h"
#include "targets/nvptx/TensorCopy.h"

using namespace mlir;
using chert::tile::slotBytes;
using chert::tile::tileShape;

namespace chert {
namespace {

constexpr int64_t barrierBytes = 1024;
/// Of a sum's tile, in each wave's share of a store.
constexpr int64_t rowsPerWave = 16;

class RingMaker {
public:
  RingMaker(Workgroup &group, int64_t teams)
      : group(group), teams(teams), freeBytes(group.chip().sharedBytes - barrierBytes) {}

  std::vector<Ring> run(Emitter &b) && {
    group.grid.walk([&](tile::StageOp stage) {
      if (rings.empty() || *rings.back().stages[0]->user_begin() != *stage->user_begin() ||
          rings.back().stages[0]->getBlock() != stage->getBlock())
        rings.emplace_back(stage);
      else
        rings.back().stages.push_back(stage);
    });
    shareOut();
    for (Ring &ring : rings) {
      ring.barriers =
          tile::RingOp::create(b, uint64_t(ring.slots), uint64_t(group.waves), false, uint64_t(0));
      for (tile::StageOp stage : ring.stages)
        ring.rooms.push_back(allocate(b, stage.getType(), ring.slots));
    }
    for (Staging &staging : stagings)
      storeThrough(b, staging);
    return std::move(rings);
  }

private:
  struct Staging {
    tile::StoreOp store;
    MemRefType type;
    int64_t slots = 0;
  };

  bool take(int64_t bytes) {
    bool fits = bytes <= freeBytes;
    freeBytes -= fits ? bytes : 0;
    return fits;
  }

  /// Gives the rings in loops, or the others, `more` slots each while all can have them.
  void grow(bool inLoop, int64_t slots, int64_t more = 1) {
    for (int64_t count = more; count <= slots; count += more) {
      auto wanting = llvm::make_filter_range(
          rings, [&](Ring &r) { return r.isInLoop == inLoop && r.slots < count; });
      int64_t bytes = 0;
      for (Ring &ring : wanting)
        bytes += (count - ring.slots) * ring.sum(slotBytes);
      if (!take(bytes))
        return;
      for (Ring &ring : wanting)
        ring.slots = count;
    }
  }

  void growStagings() {
    for (Staging &staging : stagings)
      staging.slots += take(slotBytes(staging.type));
  }

  /// In the order of what each byte gains.
  void shareOut() {
    group.grid.walk([&](tile::StoreOp store) { planStore(store); });
    bool isChain = rings.size() > 1;
    grow(true, 2);
    grow(false, 1);
    growStagings();
    grow(true, isChain ? 2 : 3);
    SmallVector<tile::LoadOp> loads;
    group.grid.walk([&](tile::LoadOp load) { loads.push_back(load); });
    for (tile::LoadOp load : loads)
      stageLoad(load);
    growStagings();
    grow(true, isChain ? 2 : 4);
    grow(false, isChain ? 2 : 4, /*more=*/2);
    grow(true, mostSlots);
  }

  void planStore(tile::StoreOp store) {
    Pair shape = tileShape(store.getValue());
    Type element = getElementTypeOrSelf(store.getValue());
    Pair own{rowsPerWave * teams * group.instruction->waves(), shape[1] / group.config.waves[1]};
    if (own[1] * tile::elementBytes(element) % 32 != 0 ||
        !nvptx::matchTensorStore(store.getAccess().getValue(), shape, tile::elementBytes(element)))
      return;
    own[1] = std::min<int64_t>(llvm::bit_floor(uint64_t(own[1])),
                               longestRowBytes / tile::elementBytes(element));
    stagings.push_back({store, tile::rowMajorShared(own, element, group.chip().bankBytes)});
  }

  void storeThrough(Emitter &b, Staging &staging) {
    if (staging.slots == 0)
      return;
    tile::StoreOp store = staging.store;
    Value room = allocate(b, staging.type, staging.slots);
    Emitter here(store.getLoc(), store);
    tile::TensorStoreOp::create(here, store.getValue(), store.getBuffer(), room, store.getBatch(),
                                store.getRow(), store.getColumn(), store.getAccess());
    store.erase();
  }

  /// A whole tile that a tail or a score function reads comes by the producer too, ahead of time.
  void stageLoad(tile::LoadOp load) {
    Pair shape = tileShape(load.getType());
    if (isa<tile::StageOp, scf::IfOp>(load->getParentOp()) || !isCopyable(load, 1))
      return;
    MemRefType type =
        tile::rowMajorShared(shape, load.getType().getElementType(), group.chip().bankBytes);
    // A team that waits out of turn must have a slot, and so a phase, of its own.
    bool takesTurns = group.config.schedule == Schedule::PingPong;
    int64_t slots = takesTurns || isa<scf::ForOp>(load->getParentOp()) ? 2 : 1;
    if (!take(slots * slotBytes(type)))
      return;
    Emitter here(load.getLoc(), load);
    auto stage = tile::StageOp::create(here, type);
    load.replaceAllUsesWith(
        tile::ReadOp::create(here, load.getType(), stage, ArrayRef<int64_t>{0, 0}).getResult());
    Block *body = here.createBlock(&stage.getRegion());
    load->moveBefore(body, body->end());
    tile::YieldOp::create(here, load);
    rings.emplace_back(stage, slots);
  }

  Workgroup &group;
  int64_t teams;
  int64_t freeBytes;
  std::vector<Ring> rings;
  SmallVector<Staging> stagings;
};

} // namespace

int64_t Ring::sum(int64_t (*bytesOf)(Type)) const {
  return llvm::sum_of(
      llvm::map_range(stages, [&](tile::StageOp stage) { return bytesOf(stage.getType()); }));
}

bool isCopyable(tile::LoadOp load, unsigned inner) {
  auto copy = nvptx::matchTensorLoad(load.getAccess().getValue(), tileShape(load.getType()),
                                     tile::elementBytes(load.getType()));
  return copy && copy->inner == inner && isa<BlockArgument>(load.getBuffer());
}

std::vector<Ring> makeRings(Emitter &b, Workgroup &group, int64_t teams) {
  return RingMaker(group, teams).run(b);
}

} // namespace chert
