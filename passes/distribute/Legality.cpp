#include "passes/distribute/Legality.h"

#include "passes/analysis/Transfers.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::layoutOf;

namespace chert {
namespace {

/// Whether the operands have the fragments of the instruction, in the numbers that the result
/// needs.
bool fitsInstruction(tile::MmaOp op, const MatrixInstruction &row) {
  const Layout &result = layoutOf(op.getType());
  auto takes = [&](Value operand, const Layout &atom, Element type, unsigned axis) {
    int64_t bits = getElementTypeOrSelf(operand).getIntOrFloatBitWidth();
    if (bits != std::max<int64_t>(bitsOf(type), 8))
      return false;
    if (tile::inSharedMemory(operand))
      return row.async && tile::hasSwizzledRows(operand.getType()) &&
             (bits == 16 || tile::innerAxis(operand.getType()) != axis);
    const Layout &layout = layoutOf(operand);
    return layout.fragmentSize() == atom.fragmentSize() &&
           countOf(layout.collapsed(axis ^ 1).registers) ==
               countOf(result.collapsed(axis ^ 1).registers);
  };
  return bool(row.async) == op.isAsync() && simplify(result.elements) == simplify(row.c.elements) &&
         op.getType().getElementType() == typeOf(row.typeC, op.getContext()) &&
         takes(op.getA(), row.a, row.typeA, 0) && takes(op.getB(), row.b, row.typeB, 1) &&
         llvm::all_of(op.getScales(), tile::inRegisters);
}

bool canDo(const TileKernel &kernel, Operation *operation) {
  const Chip &chip = kernel.chip();
  const InstructionSet &instructions = kernel.instructions();
  auto split = operation->getParentOfType<tile::WarpSpecializeOp>();
  return TypeSwitch<Operation *, bool>(operation)
      .Case([&](tile::MmaOp op) {
        const MatrixInstruction *row = instructions.find(op.getInstruction());
        return row && fitsInstruction(op, *row);
      })
      .Case([&](tile::MmaWaitOp) {
        return llvm::any_of(tile::collect<tile::MmaOp>(kernel.op),
                            [](auto m) { return m.isAsync(); });
      })
      .Case([&](tile::ReduceOp op) {
        auto axis = unsigned(op.getAxis());
        return tile::tileShape(op)[axis] > 1 ||
               layoutOf(op.getSource()).partial(axis, /*keepsLanes=*/false) == layoutOf(op);
      })
      .Case([&](tile::ConvertLayoutOp op) {
        return tile::staysInRegisters(op.getSource().getType(), layoutOf(op));
      })
      .Case([&](tile::AsyncCopyOp op) {
        return asyncCopyFor(op.getAccess().getValue(), op.getBuffer(), op.getTarget().getType(),
                            chip);
      })
      .Case(
          [&](tile::AsyncWaitOp op) { return int64_t(op.getPending()) + 2 <= chip.mostCopyStages; })
      .Case([&](tile::WarpSpecializeOp op) {
        return kernel.schedule.getLoads() == rock::LoadPath::Tma &&
               int64_t(op.getWarpgroups()) == kernel.consumerWarpgroups();
      })
      .Case([&](tile::PipelineOp op) {
        return instructions.tma && int64_t(op.getStages()) <= chip.waveSize;
      })
      .Case([&](tile::TmaLoadOp op) {
        return split && tmaLoadFor(op.getAccess().getValue(), op.getBuffer(),
                                   op.getTarget().getType(), chip);
      })
      .Case([&](tile::TmaStoreOp op) {
        return split && op.getStaging().getDefiningOp<tile::SharedAllocOp>() &&
               tmaStoreFor(op.getAccess().getValue(), op.getValue().getType(), chip);
      })
      .Case<tile::ProducerAcquireOp, tile::ConsumerWaitOp, tile::ConsumerReleaseOp,
            tile::ConsumerSkipOp, tile::ClearRowsOp, tile::PingPongWaitOp, tile::PingPongArriveOp>(
          [&](Operation *) { return bool(split); })
      .Default(true);
}

} // namespace

LogicalResult checkScheduled(const TileKernel &kernel) {
  if (tile::contains<tile::GridOp, tile::StageOp, tile::DotOp>(kernel.op))
    return kernel.op->emitError("has not been scheduled");
  if (failed(checkLayouts(kernel)) || failed(checkAllocated(kernel)))
    return failure();
  WalkResult walk = kernel.op->walk([&](Operation *op) -> WalkResult {
    if (!canDo(kernel, op))
      return op->emitOpError("cannot run on ") << kernel.chip().name << " as it stands";
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

} // namespace chert
