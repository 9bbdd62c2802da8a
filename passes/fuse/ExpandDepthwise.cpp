// Matmuls of windows and a few vectors, and weighted sums of a few rows. They need no matrix
// instruction.
#include "dialect/rock/Scalars.h"
#include "passes/analysis/MemoryOrder.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Weights.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_EXPANDDEPTHWISEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// A group of so few filters, each with so few weights, is faster without the matrix unit.
constexpr int64_t fewFilters = 8, fewWeights = 100;
constexpr int64_t fewRows = 16;
/// From so many multiply-adds on, it pays to store the filters in the image's order first.
constexpr double leastWorkToRepack = 1 << 24;

bool isWindow(Value matrices) {
  Position position{Index::variables(shapeOf(matrices))};
  lookThroughViews(matrices, position);
  return llvm::any_of(position.coordinates,
                      [](const Index &index) { return index.dependsOn(1) && index.dependsOn(2); });
}

/// Whether neighbouring groups lie closer together than neighbouring rows.
bool hasGroupsInside(Value matrices) {
  Index offset = Reads(matrices).largest.offset;
  return std::abs(stepAlong(offset, 0, 3)) < std::abs(stepAlong(offset, 1, 3));
}

/// The filters `[G, K, N]` by way of a buffer `[K, G x N]`, in which neighbouring lanes find theirs
/// side by side.
Value withGroupsInside(OpBuilder &b, Value filters) {
  Location loc = filters.getLoc();
  emitRemark(loc, "a launch first stores the filters in the order of the image's channels");
  Value stored = MaterializeOp::create(b, loc, createTranspose(b, loc, filters, {1, 0, 2}));
  return createTranspose(b, loc, stored, {1, 0, 2});
}

void expandDepthwise(GemmOp gemm, const Machine &machine) {
  Sizes shape(shapeOf(gemm));
  Value lhs = gemm.getA(), rhs = gemm.getB();
  Size depth = shapeOf(lhs)[2];
  bool isThin = shape[2] == 1 || (shape[2].most() <= fewFilters && depth.most() <= fewWeights);
  bool slidesLhs = isThin && isWindow(lhs);
  bool addsRows = (shape[1] == 1 || shape[2] == 1) && depth.most() <= fewRows &&
                  (shape[0] != 1 || !isa<BlockArgument>(beforeViews(shape[1] == 1 ? rhs : lhs)));
  bool slides = shape[0] != 1 && (slidesLhs || (shape[1] == 1 && isWindow(rhs)));
  // A function's perf_config is meant for its other matmuls, if it has any.
  bool isTuned = gemm.getPerfConfig() &&
                 (slides || llvm::hasSingleElement(gemm->getBlock()->getOps<MatmulOpInterface>()));
  if (!(slides || addsRows) || isTuned || gemm.getScaleA())
    return;
  Location loc = gemm.getLoc();
  emitRemark(loc,
             slides
                 ? "each group has so few filters that this matmul runs without matrix instructions"
                 : "each batch is so small that this matmul runs without matrix instructions");
  OpBuilder b(gemm);
  if (slidesLhs && !machine.hasOneLaunch && hasGroupsInside(lhs) && !hasGroupsInside(rhs) &&
      (followsFromWeights(rhs) ||
       double(numElements(gemm).typical()) * double(depth.typical()) >= leastWorkToRepack))
    rhs = withGroupsInside(b, rhs);

  Type type = accumulatorTypeOf(lhs.getType(), rhs.getType());
  shape.push_back(depth);
  SmallVector<Index> at = Index::variables(shape);
  std::array factors{createView(b, loc, lhs, shape, {at[0], at[1], at[3]}),
                     createView(b, loc, rhs, shape, {at[0], at[3], at[2]})};
  Value products = createMap(b, loc, factors, [&](ValueRange x) {
    Value first = convertScalar(b, loc, x[0], type);
    return createMultiply(b, loc, first, convertScalar(b, loc, x[1], type));
  });
  shape.back() = 1;
  Value sums = b.createOrFold<ReduceOp>(loc, tensorType(shape, type), Combiner::Sum, products);
  gemm.replaceAllUsesWith(createConvert(b, loc, createReshape(b, loc, sums, shapeOf(gemm)),
                                        gemm.getType().getElementType()));
  gemm.erase();
}

struct ExpandDepthwise
    : RewritePass<impl::ExpandDepthwisePassBase<ExpandDepthwise>, GemmOp, expandDepthwise> {};

} // namespace
} // namespace chert
