// An asynchronous instruction can take A from registers, so a computed A need not pass through
// shared memory. But its layout gives a lane only short pairs of K, which would make narrow loads.
// K is therefore permuted in both operands. With 4 lanes to a row and vectors of 8:
//
//   the instruction's K in lane 0    0 1   8 9   16 17   24 25
//   is loaded from memory's K        0 1   2 3    4  5    6  7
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

/// Permutes K in every access of the stage.
void reorderDepth(tile::StageOp stage, unsigned depthAxis,
                  function_ref<Index(const Index &)> order) {
  for (auto op : stage.getOps<tile::AccessOpInterface>()) {
    Access access = op.getAccess().getValue();
    SmallVector<Index> at = Index::variables(access.shape);
    at[depthAxis + 1] = order(at[depthAxis + 1]);
    op.setAccessAttr(tile::AccessAttr::get(op.getContext(), access.substitute(access.shape, at)));
  }
}

/// Whether K can be permuted in blocks of `period`: the stage has no other user, and each access
/// either is broadcast along K or has a whole number of blocks.
bool allowsReordering(tile::StageOp stage, unsigned depthAxis, int64_t period) {
  return stage->hasOneUse() && stage.getRows().empty() &&
         llvm::all_of(stage.getOps<tile::AccessOpInterface>(), [&](tile::AccessOpInterface op) {
           Size depth = op.getAccess().getShape()[depthAxis + 1];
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
  // The lanes of a row hold interleaved pairs of K. A dot may take K in any order, so each lane can
  // load one contiguous run instead.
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
