#include "passes/analysis/LayoutPropagation.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/MemoryLayouts.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The first dot that reads the stage decides its layouts. An asynchronous instruction that needs
/// another layout in shared memory gets a copy of the stage.
LogicalResult layOutStage(const TileKernel &kernel, tile::StageOp stage) {
  if (tile::layoutAttrOf(stage.getType()) || tile::inRegisters(stage))
    return success();
  // In program order, which a list of uses need not be in.
  SmallVector<OpOperand *> uses;
  for (auto dot : tile::collect<tile::DotOp>(stage->getParentOp()))
    for (OpOperand &operand : dot->getOpOperands())
      if (operand.get() == stage)
        uses.push_back(&operand);
  if (!llvm::all_of(stage->getUsers(), llvm::IsaPred<tile::DotOp>))
    return stage.emitOpError("gives a memref, which only dots may use");
  if (uses.empty())
    return success();
  StageLayouts layouts = stageLayouts(kernel, *uses.front());
  tile::StageOp copy;
  for (OpOperand *use : llvm::drop_begin(uses)) {
    if (!instructionOf(kernel, cast<tile::DotOp>(use->getOwner())).async ||
        stageLayouts(kernel, *use).shared == layouts.shared)
      continue;
    if (!copy)
      copy = cast<tile::StageOp>(OpBuilder(stage).clone(*stage));
    use->set(copy);
  }
  stage.getResult().setType(cast<ShapedType>(tile::withLayout(stage.getType(), layouts.shared)));
  setLayouts(stage, layouts.registers);
  return copy ? layOutStage(kernel, copy) : success();
}

class LayoutAssigner {
public:
  explicit LayoutAssigner(const TileKernel &kernel) : kernel(kernel) {
    kernel.op->walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      llvm::append_range(tiles, llvm::make_filter_range(op->getResults(), tile::inRegisters));
      return isa<tile::StageOp, tile::MapOp, tile::ReduceOp>(op) ? WalkResult::skip()
                                                                 : WalkResult::advance();
    });
  }

  LogicalResult run() {
    for (Value tile : tiles)
      if (tile::layoutAttrOf(tile.getType()))
        layouts.anchor(tile, tile::layoutOf(tile));
    if (failed(anchorDots()))
      return failure();
    layouts.propagate();
    anchorMemory();

    std::vector<std::pair<OpOperand *, Layout>> conflicts;
    for (Operation *op : ops)
      for (OpOperand &use : op->getOpOperands())
        if (tile::inRegisters(use.get()))
          if (Layout wanted = layouts.wantedBy(use); wanted != *layouts.find(use.get()))
            conflicts.emplace_back(&use, wanted);
    for (Value tile : tiles)
      setType(tile);
    for (auto &[use, wanted] : conflicts)
      use->set(convert(use->get(), wanted));
    return success();
  }

private:
  LogicalResult anchorDots() {
    for (auto dot : tile::collect<tile::DotOp>(kernel.op)) {
      Layout layout =
          accumulatorLayout(kernel, instructionOf(kernel, dot), tileShape(dot), dot.getA());
      layouts.anchor(dot, layout);
      if (*layouts.find(dot) != layout)
        return dot.emitOpError("has another layout than its instruction and the waves give: ")
               << tile::LayoutAttr::get(dot.getContext(), layout);
    }
    return success();
  }

  /// Gives coalesced layouts to the tiles that no dot has reached. The largest go first, so that
  /// the rows and columns that are broadcast to them follow their layout.
  void anchorMemory() {
    SmallVector<Value> bySize = tiles;
    llvm::stable_sort(bySize, [](Value a, Value b) {
      return tileShape(a)[0] * tileShape(a)[1] > tileShape(b)[0] * tileShape(b)[1];
    });
    for (Value tile : bySize) {
      if (layouts.find(tile) || tile.getDefiningOp<tile::ReduceOp>())
        continue;
      SmallVector<Operation *> around;
      std::optional<unsigned> reducedAxis;
      for (Value member : layouts.reachableFrom(tile)) {
        if (member.getDefiningOp<tile::LoadOp>())
          around.push_back(member.getDefiningOp());
        for (Operation *user : member.getUsers()) {
          around.push_back(user);
          if (auto reduce = dyn_cast<tile::ReduceOp>(user))
            reducedAxis = unsigned(reduce.getAxis());
        }
      }
      Contiguity memory(around, tileShape(tile), kernel.chip());
      layouts.anchor(tile, coalescedLayout(kernel, tileShape(tile), memory, reducedAxis));
      layouts.propagate();
    }
  }

  void setType(Value tile) {
    tile.setType(tile::withLayout(tile.getType(), *layouts.find(tile)));
    if (auto loop = tile.getDefiningOp<scf::ForOp>())
      loop.getRegionIterArg(cast<OpResult>(tile).getResultNumber()).setType(tile.getType());
    if (auto stage = tile.getDefiningOp<tile::StageOp>();
        stage && !tile::layoutAttrOf(stage.getYielded().getType()))
      setLayouts(stage, tile::layoutOf(tile));
  }

  /// Gives the tile in another layout. One that is made from scalars and global memory alone is
  /// rematerialised, which saves a trip through shared memory.
  Value convert(Value tile, const Layout &layout) {
    Type type = tile::withLayout(tile.getType(), layout);
    Value &converted = conversions[{tile, type}];
    if (converted)
      return converted;
    Emitter b(tile.getLoc(), tile.getContext());
    b.setInsertionPointAfterValue(tile);
    Operation *op = tile.getDefiningOp();
    if (isa_and_present<tile::LoadOp, tile::IndexOp, tile::InsideOp, tile::MapOp>(op) &&
        llvm::none_of(op->getOperands(), tile::inRegisters)) {
      converted = b.clone(*op)->getResult(0);
      converted.setType(type);
    } else {
      converted = tile::ConvertLayoutOp::create(b, type, tile);
    }
    return converted;
  }

  const TileKernel &kernel;
  /// The ops and the tiles outside stages, in program order.
  SmallVector<Operation *> ops;
  SmallVector<Value> tiles;
  LayoutPropagation layouts;
  DenseMap<std::pair<Value, Type>, Value> conversions;
};

LogicalResult assignLayouts(TileKernel &kernel) {
  if (failed(checkInstructions(kernel)))
    return failure();
  for (auto stage : tile::collect<tile::StageOp>(kernel.op))
    if (failed(layOutStage(kernel, stage)))
      return failure();
  if (failed(LayoutAssigner(kernel).run()))
    return failure();
  eraseDeadOps(kernel.op);
  return checkLayouts(kernel);
}

struct AssignLayouts : TileKernelPass<impl::AssignLayoutsPassBase<AssignLayouts>, assignLayouts> {};

} // namespace
} // namespace chert
