#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_MERGEBATCHESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// With more rows than this, a batch fills its tiles well enough alone.
constexpr int64_t fewRows = 2048;

void mergeBatches(GemmOp gemm, const Machine &) {
  Size batches = shapeOf(gemm)[0];
  if (!gemm.getScaleA() && batches != 1 && shapeOf(gemm)[1].typical() < fewRows &&
      ignores(gemm.getB(), {1, batches}))
    rebatch(gemm, 1);
}

struct MergeBatches : RewritePass<impl::MergeBatchesPassBase<MergeBatches>, GemmOp, mergeBatches> {
};

} // namespace
} // namespace chert
