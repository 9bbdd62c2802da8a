#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void splitReduction(ReduceOp reduce, const Machine &machine) {
  ArrayRef<int64_t> shape = shapeOf(reduce.getSource());
  int64_t results = reduce.getType().getNumElements();
  int64_t length = ShapedType::getNumElements(shape) / results;
  // Each partial reduction gets at least 1024 elements, and each compute unit at most 64 of them.
  int64_t wanted = std::min(length / 1024, 64 * machine.computeUnits / results);
  if (wanted < 4)
    return;

  // The outer reduced axes, or an outer factor of one, are kept by the first level.
  SmallVector<int64_t> apart;
  SmallVector<int64_t> partial;
  SmallVector<int64_t> merged;
  for (auto [extent, kept] : llvm::zip(shape, shapeOf(reduce))) {
    int64_t outer = kept == extent ? extent : std::min(extent, wanted);
    while (extent % outer != 0)
      --outer;
    wanted /= kept == extent ? 1 : outer;
    apart.append({outer, extent / outer});
    partial.append({outer, 1});
    merged.append({kept, 1});
  }
  if (partial == merged || apart.size() > Index::maxVariables / 2)
    return;
  OpBuilder b(reduce);
  Location loc = reduce.getLoc();
  Type element = reduce.getType().getElementType();
  Type wide = element.isInteger() ? element : accumulatorTypeOf(element);
  Value value = createReshape(b, loc, createConvert(b, loc, reduce.getSource(), wide), apart);
  for (ArrayRef<int64_t> level : {ArrayRef(partial), ArrayRef(merged)})
    value =
        ReduceOp::create(b, loc, RankedTensorType::get(level, wide), reduce.getCombiner(), value);
  reduce.replaceAllUsesWith(
      createConvert(b, loc, createReshape(b, loc, value, shapeOf(reduce)), element));
  reduce.erase();
}

struct SplitReductions
    : RewritePass<impl::SplitReductionsPassBase<SplitReductions>, ReduceOp, splitReduction> {};

} // namespace
} // namespace chert
