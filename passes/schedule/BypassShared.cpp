#include "passes/planning/Instructions.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/MemoryLayouts.h"
#include "passes/schedule/Passes.h"

#include <numeric>

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_BYPASSSHAREDPASS
#include "passes/schedule/Passes.h.inc"

namespace {

constexpr int64_t mostOperandElements = 128;

/// Has all that the stage reads take K in another order.
void reorderDepth(tile::StageOp stage, unsigned depthAxis,
                  function_ref<Index(const Index &)> order) {
  for (auto op : stage.getOps<tile::AccessOpInterface>()) {
    Access access = op.getAccess().getValue();
    SmallVector<Index> at = Index::variables(access.shape);
    at[depthAxis + 1] = order(at[depthAxis + 1]);
    op.setAccessAttr(tile::AccessAttr::get(op.getContext(), access.substitute(access.shape, at)));
  }
}

/// Whether the order stays within each tile of K that the stage reads, and within the tensor.
bool allowsReordering(tile::StageOp stage, unsigned depthAxis, int64_t period) {
  return stage->hasOneUse() && stage.getRows().empty() &&
         llvm::all_of(stage.getOps<tile::AccessOpInterface>(), [&](tile::AccessOpInterface op) {
           int64_t depth = op.getAccess().getShape()[depthAxis + 1];
           return tileShape(op.getTile())[depthAxis] == 1 ? depth == 1 : depth % period == 0;
         });
}

void bypass(const TileKernel &kernel, tile::DotOp dot) {
  const MatrixInstruction &instruction = instructionOf(kernel, dot);
  auto left = dot.getA().getDefiningOp<tile::StageOp>();
  auto right = dot.getB().getDefiningOp<tile::StageOp>();
  if (!instruction.async || !left || !right || left->getBlock() != dot->getBlock() ||
      right->getBlock() != dot->getBlock() || tile::inRegisters(left) || tile::plainLoad(left) ||
      tile::elementBytes(left.getType()) != 2 || tileShape(dot)[1] > widestBypass ||
      waveGrid(kernel, instruction, tileShape(dot))[1] != 1)
    return;
  int64_t depth = tileShape(left)[1];
  Layout operand = operandLayout(instruction.a, tile::layoutOf(dot),
                                 DepthOrder::hardware(instruction.a, depth / instruction.k));
  // The lanes of a row have a pair of K each, again and again. A sum has no order, so each lane may
  // as well have a whole run.
  int64_t pair = instruction.a.elements[0].size, lanes = instruction.a.lanes[0].size;
  Contiguity memory(left, kernel.chip());
  int64_t run = std::gcd(memory.run[1], depth / lanes);
  if (operand.fragmentSize() * operand.fragmentCount() > mostOperandElements || memory.axis != 1 ||
      run < 8 || !allowsReordering(left, 1, lanes * run) ||
      !allowsReordering(right, 0, lanes * run))
    return;
  auto order = [&](const Index &k) {
    return k % pair + k / (pair * lanes) % (run / pair) * pair + k / pair % lanes * run +
           k / (lanes * run) * (lanes * run);
  };
  reorderDepth(left, 1, order);
  reorderDepth(right, 0, order);
  setLayouts(left, operand);
  left.getResult().setType(cast<ShapedType>(left.getYielded().getType()));
}

LogicalResult bypassShared(TileKernel &kernel) {
  // TMA could not bring B in the new order.
  if (kernel.schedule.getLoads() != rock::LoadPath::Tma)
    for (auto dot : tile::collect<tile::DotOp>(kernel.op))
      bypass(kernel, dot);
  return success();
}

struct BypassShared
    : TileKernelPass<impl::BypassSharedPassBase<BypassShared>, withLayouts<bypassShared>> {};

} // namespace
} // namespace chert
