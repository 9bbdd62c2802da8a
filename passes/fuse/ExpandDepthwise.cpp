// Matmuls of windows and vectors, which need no matrix instruction.
#include "dialect/rock/Scalars.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_EXPANDDEPTHWISEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Up to so many taps, each is a view of its own, and the convolution becomes element-wise.
constexpr int64_t mostUnrolledTaps = 49;
/// From so many multiply-adds on, it pays to store the filters in the image's order first.
constexpr int64_t leastWorkToRepack = 1 << 23;

bool isWindow(Value matrices) {
  Position position{Index::variables(shapeOf(matrices))};
  lookThroughViews(matrices, position);
  return llvm::any_of(position.coordinates,
                      [](const Index &index) { return index.dependsOn(1) && index.dependsOn(2); });
}

bool hasGroupsLast(Value matrices) {
  Index offset = accessIfStored(matrices)->address.offset;
  return offset.evaluate({1, 0, 0}) == offset.evaluate({0, 0, 0}) + 1;
}

/// Stores the unrolled convolution wherever a later matmul or reduction reads it. As their prologue
/// it would be computed many times over.
void storeBeforeLaterAnchors(Value sum) {
  llvm::SetVector<Value> epilogue, read;
  epilogue.insert(sum);
  for (size_t next = 0; next < epilogue.size(); ++next)
    for (Operation *user : epilogue[next].getUsers())
      if (isa<MapOp, ViewOp>(user)) {
        epilogue.insert(user->getResult(0));
      } else if (isa<GemmOp, AttentionOp, ReduceOp>(user)) {
        Position position{Index::variables(shapeOf(epilogue[next]))};
        read.insert(lookThroughViews(epilogue[next], position));
      }
  for (Value value : read) {
    OpBuilder b(value.getDefiningOp()->getNextNode());
    auto stored = MaterializeOp::create(b, value.getLoc(), value);
    value.replaceAllUsesExcept(stored, stored);
  }
}

class Summer {
public:
  explicit Summer(GemmOp gemm)
      : b(gemm), loc(gemm.getLoc()), lhs(gemm.getA()), rhs(gemm.getB()), shape(shapeOf(gemm)),
        depth(shapeOf(lhs)[2]), type(accumulatorTypeOf(lhs.getType(), rhs.getType())) {}

  bool unrolls() const {
    return depth <= mostUnrolledTaps && accessIfStored(lhs) && accessIfStored(rhs);
  }
  Value sumAs(Type element) {
    return createConvert(b, loc, unrolls() ? tapByTap() : byReduction(), element);
  }

private:
  /// The products at `tap`, plus `sum` if there is one.
  Value terms(const Index &tap, Value sum) {
    SmallVector<Index> at = Index::variables(shape);
    SmallVector<Value> inputs{createView(b, loc, lhs, shape, {at[0], at[1], tap}),
                              createView(b, loc, rhs, shape, {at[0], tap, at[2]})};
    if (sum)
      inputs.push_back(sum);
    return createMap(b, loc, inputs, [&](ValueRange x) -> Value {
      Value first = convertScalar(b, loc, x[0], type);
      Value second = convertScalar(b, loc, x[1], type);
      if (sum && !type.isInteger())
        return math::FmaOp::create(b, loc, first, second, x[2]);
      Value product = createMultiply(b, loc, first, second);
      return sum ? createAdd(b, loc, product, x[2]) : product;
    });
  }

  Value tapByTap() {
    if (hasGroupsLast(lhs) && !hasGroupsLast(rhs) && shape[2] == 1 &&
        ShapedType::getNumElements(shape) >= leastWorkToRepack / depth) {
      emitRemark(loc, "a launch first stores the filters in the order of the image's channels");
      rhs = repacked(b, loc, rhs, 0);
    }
    Value sum;
    for (int64_t tap = 0; tap < depth; ++tap)
      sum = terms(tap, sum);
    return sum;
  }

  Value byReduction() {
    shape.push_back(depth);
    Value all = terms(Index::variables(shape)[3], nullptr);
    shape.back() = 1;
    Value sum =
        b.createOrFold<ReduceOp>(loc, RankedTensorType::get(shape, type), Combiner::Sum, all);
    return createReshape(b, loc, sum, ArrayRef(shape).drop_back());
  }

  OpBuilder b;
  Location loc;
  Value lhs, rhs;
  SmallVector<int64_t> shape;
  int64_t depth;
  Type type;
};

void expandDepthwise(GemmOp gemm, const Machine &) {
  ArrayRef<int64_t> result = shapeOf(gemm);
  bool isThin =
      (result[2] == 1 && isWindow(gemm.getA())) || (result[1] == 1 && isWindow(gemm.getB()));
  if (result[0] == 1 || !isThin || gemm.getPerfConfig() || gemm.getScaleA())
    return;
  emitRemark(gemm.getLoc(),
             "each group has one filter, so this matmul runs without matrix instructions");
  Summer summer(gemm);
  Value sum = summer.sumAs(gemm.getType().getElementType());
  gemm.replaceAllUsesWith(sum);
  if (summer.unrolls())
    storeBeforeLaterAnchors(sum);
  gemm.erase();
}

struct ExpandDepthwise
    : RewritePass<impl::ExpandDepthwisePassBase<ExpandDepthwise>, GemmOp, expandDepthwise> {};

} // namespace
} // namespace chert
