// A copy in the right layout costs little beside a large matmul that runs without TMA, or that
// wastes most of each cache line.
#include "passes/analysis/Contiguity.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Transfers.h"
#include "passes/analysis/Weights.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/Workload.h"
#include "targets/Costs.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_REPACKOPERANDSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Repacking pays from `work` multiply-adds in all, which cover the extra launch, and from `reuse`
/// multiply-adds for each copied element, which cover the copy.
struct BreakEven {
  double work, reuse;
};
constexpr BreakEven againstWideLoads{4e8, 128}, againstNarrowLoads{8e7, 32};
/// For block scales: the multiply-adds of each compute unit, and the shorter side of the result.
constexpr double leastWorkForScales = 6e8;
constexpr int64_t leastReuseOfScales = 512;
/// With fewer, few workgroups share the weights.
constexpr int64_t leastRowsToPad = 1024;

class Repacker {
public:
  Repacker(OpOperand &use, OpBuilder &b, const Chip &chip)
      : use(use), b(b), chip(chip), loc(use.getOwner()->getLoc()) {
    for (auto view = use.get().getDefiningOp<ViewOp>(); view;
         view = view.getSource().getDefiningOp<ViewOp>()) {
      views.push_back(view);
      bool grows = numElements(view).typical() > 2 * numElements(view.getSource()).typical();
      if (overlaps(view) || grows || !depths.empty())
        depths.push_back(views.size());
    }
    llvm::stable_sort(depths, [&](size_t x, size_t y) { return sizeAt(x) < sizeAt(y); });
    if (depths.empty())
      depths.push_back(0);
  }

  bool isCopyable(Value matrices) const {
    std::optional<Access> access = plainAccess(matrices);
    int64_t bytes = tile::elementBytes(matrices.getType());
    return access && llvm::any_of(std::array{64, 32}, [&](int64_t rowBytes) {
             Pair tile{64, 64};
             tile[depthAxis() - 1] = rowBytes / bytes;
             return canLoadByTma(*access, depthAxis() - 1, tile, bytes, chip);
           });
  }

  /// The fewest elements that a copy may have.
  int64_t leastCopied() const { return sizeAt(depths.front()); }

  bool repack(double mostCopied) {
    return llvm::any_of(depths, [&](size_t depth) {
      return double(sizeAt(depth)) <= mostCopied && repackAt(depth);
    });
  }

private:
  /// The tensor beneath so many views.
  Value sourceAt(size_t depth) const {
    return depth ? ViewOp(views[depth - 1]).getSource() : use.get();
  }
  int64_t sizeAt(size_t depth) const { return numElements(sourceAt(depth)).typical(); }

  bool repackAt(size_t depth) {
    Value source = sourceAt(depth);
    SmallVector<unsigned> axes(llvm::reverse(llvm::seq<unsigned>(shapeOf(source).size())));
    if (!depth) {
      unsigned other = 3 - depthAxis();
      bool keepsOrder = plainAccess(use.get())->step(other - 1) == 1;
      axes = {keepsOrder ? other : depthAxis(), depthAxis()};
    }
    // Attempts that fail are left unused, and so are never computed.
    for (unsigned axis : axes) {
      Value value = repacked(b, loc, source, axis);
      for (ViewOp view : llvm::reverse(ArrayRef(views).take_front(depth)))
        value = ViewOp::create(b, loc, view.getType(), value, view.getMap());
      if (isCopyable(value)) {
        use.set(value);
        return true;
      }
    }
    return false;
  }

  unsigned depthAxis() const { return use.getOperandNumber() == 0 ? 2 : 1; }

  OpOperand &use;
  OpBuilder &b;
  const Chip &chip;
  Location loc;
  SmallVector<ViewOp> views;
  /// Beneath how many views the copy may be made, the smallest copy first. It is of the image under
  /// a window, with or without its padding or upsampling, else of the matrices themselves.
  SmallVector<size_t> depths;
};

/// A step needs a few bytes of each row of scales, and gets a whole cache line for them: as much as
/// for the operands themselves. With the rows side by side, its scales are a few whole lines.
void repackScales(GemmOp gemm, const Workload &work, double multiplyAdds) {
  if (multiplyAdds < leastWorkForScales * double(work.computeUnits) ||
      std::min(work.m, work.n) < leastReuseOfScales)
    return;
  OpBuilder b(gemm);
  for (auto [scales, rows] :
       {std::pair(gemm.getScaleAMutable(), 1U), std::pair(gemm.getScaleBMutable(), 2U)})
    if (std::optional<Access> access = plainAccess(scales[0].get());
        access && access->step(rows - 1) > 1) {
      emitRemark(gemm.getLoc(), "a launch first stores the scales with their rows side by side");
      scales[0].set(repacked(b, gemm.getLoc(), scales[0].get(), rows));
    }
}

/// Every workgroup loads the weights again. If their rows end within a sector, the cache serves
/// only about three of them in a cycle, for the whole chip. So K is padded with zeros, which TMA
/// makes up for the other operand. Gives whether it was.
bool padWeights(GemmOp gemm, const Workload &work) {
  Size depth = work.exact[3];
  Size padded =
      roundUp(depth, work.chip.costs.sectorBytes / tile::elementBytes(gemm.getB().getType()));
  auto hasPlainRows = [](const Operand &operand) {
    return !operand.isComputed && !operand.isTransposed && !operand.spansAxes &&
           operand.loadBytes >= vectorBytes;
  };
  if (padded == depth || gemm.getScaleA() || work.m < leastRowsToPad ||
      !llvm::all_of(work.operands, hasPlainRows) || !followsFromWeights(gemm.getB()))
    return false;
  emitRemark(gemm.getLoc(), "these weights are stored once with K padded to whole sectors");
  OpBuilder b(gemm);
  for (auto [use, operand] : llvm::zip(gemm.getMatrices(), work.operands)) {
    Sizes shape = shapeOf(use.get());
    shape[operand.depthAxis + 1] = padded;
    use.set(createView(b, gemm.getLoc(), use.get(), shape, Index::variables(shape)));
  }
  gemm.getBMutable().assign(repacked(b, gemm.getLoc(), gemm.getB(), /*axis=*/1));
  return true;
}

void repackOperands(MatmulOpInterface op, const Machine &machine) {
  const InstructionSet &instructions = InstructionSet::of(machine.chip);
  if (machine.hasOneLaunch || (!instructions.tma && !machine.chip.has(Capability::ScaledMatrix)))
    return;
  Workload work(op, machine);
  // Padded, it has another workload.
  if (auto gemm = dyn_cast<GemmOp>(*op); gemm && instructions.tma && padWeights(gemm, work))
    return repackOperands(op, machine);
  double multiplyAdds =
      double(work.batches) * double(work.m) * double(work.n) * double(work.k + work.width);
  if (work.isScaled)
    repackScales(cast<GemmOp>(*op), work, multiplyAdds);
  if (!instructions.tma)
    return;
  InstructionChoices choices = suitableInstructions(work, usualSize(machine.chip));
  bool isNarrow = llvm::any_of(work.operands, [](const Operand &o) { return o.loadBytes < 8; });
  BreakEven least = isNarrow ? againstNarrowLoads : againstWideLoads;
  if (multiplyAdds < least.work || choices[0].empty() || work.hasKeyRange)
    return;

  OpBuilder b(op);
  SmallVector<Repacker, 3> misfits;
  for (auto [number, use] : llvm::enumerate(op.getMatrices())) {
    Value value = use.get();
    Repacker operand(use, b, machine.chip);
    Element taken = number == Lhs ? choices[0][0]->typeA : choices[number - 1][0]->typeB;
    if (!plainAccess(value) || getElementTypeOrSelf(value) != typeOf(taken, b.getContext()))
      return;
    if (operand.isCopyable(value))
      continue;
    if (multiplyAdds < least.reuse * double(operand.leastCopied()))
      return;
    misfits.push_back(operand);
  }
  // TMA must load all the operands or none, so one failure undoes the others.
  SmallVector<Value> before(op->getOperands());
  if (!llvm::all_of(misfits, [&](Repacker &one) { return one.repack(multiplyAdds / least.reuse); }))
    op->setOperands(before);
  else if (!misfits.empty())
    emitRemark(op->getLoc()) << "TMA cannot address " << misfits.size()
                             << " of the operands, so a launch repacks each first";
}

struct RepackOperands
    : RewritePass<impl::RepackOperandsPassBase<RepackOperands>, MatmulOpInterface, repackOperands> {
};

} // namespace
} // namespace chert
