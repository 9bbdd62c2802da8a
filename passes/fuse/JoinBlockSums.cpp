#include "passes/fuse/Factors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_JOINBLOCKSUMSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The most factors that a term is taken apart into.
constexpr size_t mostFactors = 8;

/// Some axes of a reduction's source, which together become one axis of the matmul.
struct Axes {
  Axes(const Sizes &shape, uint64_t mask) {
    for (auto [axis, extent] : llvm::enumerate(shape))
      if ((mask >> axis & 1) != 0) {
        numbers.push_back(axis);
        extents.push_back(extent);
      }
  }

  Size size() const { return extents.product(); }
  void spread(const Index &index, MutableArrayRef<Index> position) const {
    for (auto [axis, value] : llvm::zip(numbers, delinearize(index, extents)))
      position[axis] = value;
  }
  Index gather(ArrayRef<Index> position) const {
    return linearize(llvm::map_to_vector(numbers, [&](unsigned axis) { return position[axis]; }),
                     extents);
  }

  SmallVector<unsigned> numbers;
  Sizes extents;
};

SmallVector<Value> factorsOf(Value term) {
  SmallVector<Value> factors{term};
  for (size_t next = 0; next < factors.size() && factors.size() < mostFactors;)
    if (auto product = factors[next].getDefiningOp<arith::MulFOp>()) {
      factors[next] = product.getLhs();
      factors.push_back(product.getRhs());
    } else {
      ++next;
    }
  return factors;
}

bool feedsOnly(Operation *op, Operation *last) {
  while (op != last && op->hasOneUse())
    op = *op->user_begin();
  return op == last;
}

void joinBlockSums(ReduceOp reduce, const Machine &machine) {
  Sizes shape = shapeOf(reduce.getSource());
  if (reduce.getCombiner() != Combiner::Sum || !getElementTypeOrSelf(reduce).isF32())
    return;
  uint64_t blockMask = 0, allMask = 0;
  for (auto [axis, from, to] : llvm::enumerate(shape, shapeOf(reduce))) {
    blockMask |= uint64_t(from != to) << axis;
    allMask |= uint64_t(from != 1) << axis;
  }

  // Each term must be one element of a matmul, times factors of its row or of its column.
  ElementGraph graph(reduce.getLoc());
  SmallVector<Value> factors = factorsOf(graph.trace(reduce.getSource(), Index::variables(shape)));
  auto matmulOf = [&](Value factor) -> GemmOp {
    const ElementGraph::Leaf *leaf = graph.asLeaf(factor);
    return leaf && leaf->tensor && graph.variablesOf(factor) == allMask
               ? leaf->tensor.getDefiningOp<GemmOp>()
               : nullptr;
  };
  auto *sums = llvm::find_if(factors, matmulOf);
  if (sums == factors.end())
    return;
  GemmOp gemm = matmulOf(*sums);
  Position inGemm{graph.asLeaf(*sums)->coordinates};
  factors.erase(sums);
  auto masks =
      llvm::map_to_vector(inGemm.coordinates, [](const Index &i) { return i.variableMask(); });
  int64_t block = depthOf(gemm).constant();
  if (blockMask == 0 || depthOf(gemm) != block || (masks[0] & blockMask) != blockMask ||
      (masks[0] & (masks[1] | masks[2])) != 0 || (masks[1] & masks[2]) != 0 || gemm.getScaleA() ||
      gemm.getPlanAttr() || !feedsOnly(gemm, reduce) ||
      !canScaleBlocks(machine.chip, getElementTypeOrSelf(gemm.getA()),
                      getElementTypeOrSelf(gemm.getB()), block))
    return;
  OpBuilder b(reduce);
  Value one = graph.constant(b.getF32FloatAttr(1));
  std::array scales{one, one};
  for (Value factor : factors) {
    bool ofRow = (graph.variablesOf(factor) & masks[1]) != 0;
    bool ofColumn = (graph.variablesOf(factor) & masks[2]) != 0;
    if (ofRow && ofColumn)
      return;
    Value &scale = scales[ofColumn ? 1 : 0];
    scale = graph.create<arith::MulFOp>(factor, scale);
  }

  Location loc = gemm.getLoc();
  Axes blocks(shape, blockMask);
  std::array axes{Axes(shape, masks[0] & ~blockMask), Axes(shape, masks[1]), Axes(shape, masks[2])};
  std::array<Value, 2> operands;
  for (unsigned side : {0, 1}) {
    unsigned depthAxis = 2 - side;
    auto lengths = llvm::map_to_vector(axes, [](const Axes &each) { return each.size(); });
    // Where an element of an operand, or of its scales, lies in the reduction's source.
    auto positionOf = [&](ArrayRef<Index> at, int64_t perBlock) {
      SmallVector<Index> position(shape.size());
      axes[0].spread(at[0], position);
      axes[side + 1].spread(at[side + 1], position);
      blocks.spread(at[depthAxis] / perBlock, position);
      return position;
    };
    lengths[depthAxis] = blocks.size();
    scales[side] =
        graph.materialize(b, scales[side], lengths, positionOf(Index::variables(lengths), 1));
    lengths[depthAxis] *= block;
    SmallVector<Index> at = Index::variables(lengths);
    SmallVector<Index> source = inGemm.substitute(positionOf(at, block)).coordinates;
    source[depthAxis] = at[depthAxis] % block;
    operands[side] = createView(b, loc, gemm->getOperand(side), lengths, source);
  }
  auto type = tensorType({axes[0].size(), axes[1].size(), axes[2].size()}, b.getF32Type());
  Value joined = GemmOp::create(b, loc, type, operands[0], operands[1], scales[0], scales[1],
                                gemm.getPerfConfigAttr());
  SmallVector<Index> at = Index::variables(shapeOf(reduce));
  reduce.replaceAllUsesWith(
      createView(b, loc, joined, shapeOf(reduce),
                 {axes[0].gather(at), axes[1].gather(at), axes[2].gather(at)}));
}

struct JoinBlockSums
    : RewritePass<impl::JoinBlockSumsPassBase<JoinBlockSums>, ReduceOp, joinBlockSums> {
  void runOnOperation() override {
    RewritePass::runOnOperation();
    eraseDeadOpsOfKernels(getOperation());
  }
};

} // namespace
} // namespace chert
