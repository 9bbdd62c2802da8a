// A chain keeps the first matmul's result on the chip, but it has only one workgroup for each block
// of rows, and computes that result again for each block of the second's columns. With few rows or
// many columns, two plain matmuls are faster.
#include "dialect/rock/Scalars.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_SPLITCHAINSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void splitIfCheaper(AttentionOp chain, const Machine &machine) {
  if (!chain.getNoSoftmax() || getElementTypeOrSelf(chain.getValues()).getIntOrFloatBitWidth() < 8)
    return;
  double chained = leastCycles(chain, Workload(chain, machine));

  OpBuilder b(chain);
  Location loc = chain.getLoc();
  Operation *previous = chain->getPrevNode();
  Value score = chain.getRegion().getArgument(0);
  auto first =
      GemmOp::create(b, score.getLoc(), chain.getQueries(), chain.getKeys(), score.getType());
  SmallVector<Value> inputs{first};
  llvm::append_range(inputs, chain.getExtras());
  Value between = createMap(b, score.getLoc(), inputs, [&](ValueRange elements) {
    Block &body = chain.getRegion().front();
    IRMapping mapping;
    mapping.map(body.getArguments(), elements);
    for (Operation &op : body.without_terminator())
      b.clone(op, mapping);
    return convertScalar(b, score.getLoc(), mapping.lookup(body.getTerminator()->getOperand(0)),
                         getElementTypeOrSelf(chain.getValues()));
  });
  auto second = GemmOp::create(b, loc, MaterializeOp::create(b, score.getLoc(), between),
                               chain.getValues(), getElementTypeOrSelf(chain.getResult()));
  chain.getResult().replaceAllUsesWith(second);
  double apart = FusionCosts{machine}.toLaunch();
  for (GemmOp gemm : {first, second}) {
    gemm.setPerfConfigAttr(chain.getPerfConfigAttr());
    apart += leastCycles(gemm, Workload(gemm, machine));
  }

  if (apart < chained) {
    emitRemark(loc, "two launches are faster than a chain of these matmuls");
    return chain.erase();
  }
  second.replaceAllUsesWith(chain.getResult());
  while (chain->getPrevNode() != previous)
    chain->getPrevNode()->erase();
}

struct SplitChains
    : RewritePass<impl::SplitChainsPassBase<SplitChains>, AttentionOp, splitIfCheaper> {};

} // namespace
} // namespace chert
