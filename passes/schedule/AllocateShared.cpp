#include "passes/analysis/Allocation.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "passes/schedule/Passes.h.inc"

namespace {

LogicalResult allocateShared(TileKernel &kernel) {
  Allocation allocation(kernel.op);
  if (const Chip &chip = kernel.chip(); allocation.bytes > chip.sharedBytes) {
    InFlightDiagnostic error = kernel.op.emitError();
    error << "needs " << llvm::divideCeil(allocation.bytes, 1024) << " KiB of "
          << Target::of(chip).sharedMemoryName() << "; " << chip.name << " has "
          << chip.sharedBytes / 1024;
    Operation *largest = *llvm::max_element(
        tile::collect<tile::SharedAllocOp>(kernel.op),
        [](Operation *a, Operation *b) { return allocatedBytes(a) < allocatedBytes(b); });
    error.attachNote(largest->getLoc())
        << "the largest buffer, of " << allocatedBytes(largest) / 1024 << " KiB, is for this";
    return error;
  }
  for (auto [op, offset] : allocation.offsets)
    TypeSwitch<Operation *>(op).Case<tile::SharedAllocOp, tile::PipelineOp>(
        [place = offset](auto allocated) { allocated.setOffset(place); });
  return success();
}

struct AllocateShared
    : TileKernelPass<impl::AllocateSharedPassBase<AllocateShared>, withLayouts<allocateShared>> {};

} // namespace
} // namespace chert
