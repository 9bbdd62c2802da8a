// A warp-specialised workgroup has its compute unit to itself, and so has one of a small
// problem. Nothing then hides the latency of the loads in its epilogue. Those that take few
// registers, as a bias or a scale does, can be under way during the K loop:
//
//   before   for k { mma }; %bias = load; map
//   after    %bias = load; for k { mma }; map
#include "passes/analysis/Dependences.h"
#include "passes/schedule/Passes.h"

#include "mlir/Transforms/RegionUtils.h"
#include "targets/Costs.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_HOISTLOADSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// For addresses and counters.
constexpr int64_t spareRegisters = 56;
/// For the next step's operands, where the lanes load those themselves.
constexpr int64_t stagingRegisters = 32;

int64_t registersOf(Value value) {
  if (!tile::inRegisters(value))
    return 0;
  const Layout &layout = tile::layoutOf(value);
  return llvm::divideCeilSigned(
      layout.fragmentSize() * layout.fragmentCount() * tile::elementBytes(value.getType()), 4);
}

/// A bound on the registers that the loop has in use: what it carries, and what its dots take or
/// give beside that.
int64_t registersOf(scf::ForOp loop) {
  int64_t count = 0;
  for (Value carried : loop.getResults())
    count += registersOf(carried);
  for (auto mma : tile::collect<tile::MmaOp>(loop))
    count += 2 * registersOf(mma.getA()) + (mma.getAcc() ? 0 : registersOf(mma));
  return count;
}

void hoistAbove(scf::ForOp loop, int64_t registers, tile::GridOp grid) {
  IRRewriter rewriter(loop);
  int64_t free = registers - spareRegisters - registersOf(loop);
  for (auto load : llvm::to_vector(loop->getBlock()->getOps<tile::LoadOp>()))
    if (loop->isBeforeInBlock(load) && registersOf(load) <= free && canRunAhead(load, grid) &&
        isReadOnly(load.getBuffer()) &&
        succeeded(moveOperationDependencies(rewriter, load, loop))) {
      load->moveBefore(loop);
      free -= registersOf(load);
    }
}

LogicalResult hoistLoads(TileKernel &kernel) {
  tile::GridOp grid = tile::gridOf(kernel.op);
  const Chip &chip = kernel.chip();
  bool isSpecialized = tile::contains<tile::PipelineOp>(kernel.op);
  if (!grid || !(isSpecialized || chip.costs.interleavesLoads))
    return success();
  int64_t waves = llvm::divideCeilSigned(kernel.waves() * kernel.schedule.getOccupancy(), 4);
  int64_t registers =
      isSpecialized
          ? kernel.instructions().tma->consumerRegisters({kernel.consumerWarpgroups(), true})
          : std::min(chip.registersPerLane, chip.registersPerSimd / waves) - stagingRegisters;
  for (auto loop : tile::collect<scf::ForOp>(grid))
    if (!loop.getOps<tile::MmaOp>().empty() &&
        llvm::hasSingleElement(loop->getBlock()->getOps<scf::ForOp>()))
      hoistAbove(loop, registers, grid);
  return success();
}

struct HoistLoads : TileKernelPass<impl::HoistLoadsPassBase<HoistLoads>, withLayouts<hoistLoads>> {
};

} // namespace
} // namespace chert
