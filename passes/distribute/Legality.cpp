#include "passes/distribute/Legality.h"

#include "passes/analysis/Transfers.h"
#include "passes/planning/Instructions.h"
#include "passes/schedule/DotLayouts.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::layoutOf;

namespace chert {
namespace {

/// The order of K in an operand that is seen as an A, if its layout is one that `operandLayout`
/// gives.
std::optional<DepthOrder> orderOf(const Layout &layout, const Layout &atom, const Layout &acc) {
  DepthOrder order = DepthOrder::of(layout);
  bool fits = layout.isComplete() && layout.fragmentSize() == atom.fragmentSize() &&
              layout.simplified() == operandLayout(atom, acc, order);
  return fits ? std::optional(order) : std::nullopt;
}

/// Whether each lane holds the elements that the instruction takes from it.
bool fitsInstruction(const TileKernel &kernel, tile::MmaOp op, const MatrixInstruction &row) {
  const Layout &result = layoutOf(op.getType());
  Pair shape = tile::tileShape(op.getType());
  if (bool(row.async) != op.isAsync() ||
      op.getType().getElementType() != typeOf(row.typeC, op.getContext()) ||
      shape[0] % row.m != 0 || shape[1] % columnUnit(row) != 0 ||
      kernel.waves() % row.waves() != 0 ||
      result.simplified() != accumulatorLayout(kernel, row, shape, op.getA()) ||
      !llvm::all_of(op.getScales(), tile::inRegisters))
    return false;

  // Side 0 is A. For side 1, B, everything is transposed.
  std::optional<DepthOrder> agreed;
  auto takes = [&](Value operand, Layout atom, Element type, unsigned side) {
    int64_t bits = getElementTypeOrSelf(operand).getIntOrFloatBitWidth();
    if (bits != std::max<int64_t>(bitsOf(type), 8))
      return false;
    if (tile::inSharedMemory(operand))
      return row.async && tile::hasSwizzledRows(operand.getType()) &&
             (bits / 8 == kernel.instructions().asyncTransposedBytes ||
              tile::innerAxis(operand.getType()) != side);
    auto asLhs = [&](const Layout &layout) { return side ? layout.transposed() : layout; };
    atom = asLhs(atom);
    std::optional<DepthOrder> order = orderOf(asLhs(layoutOf(operand)), atom, asLhs(result));
    if (!order || order->length != tile::tileShape(operand)[side ^ 1])
      return false;
    if (row.keepsDepthOrder)
      agreed = DepthOrder::of(
          operandLayout(atom, asLhs(result), DepthOrder::hardware(atom, countOf(order->steps))));
    return *order == std::exchange(agreed, order).value_or(*order);
  };
  return takes(op.getA(), row.a, row.typeA, 0) && takes(op.getB(), row.b, row.typeB, 1);
}

bool canDo(const TileKernel &kernel, Operation *operation) {
  const Chip &chip = kernel.chip();
  const InstructionSet &instructions = kernel.instructions();
  auto split = operation->getParentOfType<tile::WarpSpecializeOp>();
  return TypeSwitch<Operation *, bool>(operation)
      .Case([&](tile::MmaOp op) {
        const MatrixInstruction *row = instructions.find(op.getInstruction());
        return row && fitsInstruction(kernel, op, *row);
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
          [&](tile::AsyncWaitOp op) { return int64_t(op.getPending()) < 2 * chip.mostCopyStages; })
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
      .Case([&](tile::ArriveOp op) {
        return op.getFlag() && tile::elementBytes(op.getFlag().getType()) == 4;
      })
      .Case([&](tile::ClusterBarrierOp) { return kernel.cluster() > 1; })
      .Case([&](tile::ClusterLoadOp op) {
        auto [rows, columns] = tile::tileShape(op.getType());
        return kernel.cluster() > 1 && int64_t(op.getRank()) < kernel.cluster() &&
               tile::tileShape(op.getSource()) == Pair{rows * kernel.cluster(), columns};
      })
      .Case<tile::ProducerAcquireOp, tile::ConsumerWaitOp, tile::ConsumerReleaseOp,
            tile::ConsumerSkipOp, tile::ClearRowsOp, tile::PingPongWaitOp, tile::PingPongArriveOp>(
          [&](Operation *) { return bool(split); })
      .Default(true);
}

} // namespace

LogicalResult checkScheduled(const TileKernel &kernel) {
  if (tile::contains<tile::GridOp, tile::StageOp, tile::DotOp, tile::AllToAllOp>(kernel.op))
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
