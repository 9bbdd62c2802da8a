#include "passes/analysis/Dependences.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_NORMALIZELOOPSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Wraps the loop in an `scf.if` that yields its initial values if it would not run.
void guard(Emitter &b, scf::ForOp loop) {
  Value runs = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, loop.getLowerBound(),
                                     loop.getUpperBound());
  auto branch = scf::IfOp::create(b, loop.getResultTypes(), runs, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  loop.replaceAllUsesWith(branch.getResults());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, loop.getInitArgs());
  b.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
  b.setInsertionPoint(loop);
}

void normalize(scf::ForOp loop) {
  Value begin = loop.getLowerBound(), step = loop.getStep();
  if (isNonEmpty(loop) && isZeroInteger(begin) && isOneInteger(step))
    return;
  Emitter b(loop.getLoc(), loop);
  if (!isNonEmpty(loop))
    guard(b, loop);
  Value one = constantI32(b, 1);
  Value span = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), begin);
  Value last = b.createOrFold<arith::DivUIOp>(b.createOrFold<arith::SubIOp>(span, one), step);
  // The maximum changes no value, but lets `isNonEmpty` prove that the loop runs.
  loop.setUpperBound(b.createOrFold<arith::MaxSIOp>(b.createOrFold<arith::AddIOp>(last, one), one));
  loop.setLowerBound(constantI32(b, 0));
  loop.setStep(one);

  Value count = loop.getInductionVar();
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(count.getUses()));
  b.setInsertionPointToStart(loop.getBody());
  Value old = b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(count, step), begin);
  for (OpOperand *use : uses)
    use->set(old);
}

LogicalResult normalizeLoops(TileKernel &kernel) {
  eraseDeadOps(kernel.op);
  for (auto loop : tile::collect<scf::ForOp>(kernel.op)) {
    if (std::optional<int64_t> step = getConstantIntValue(loop.getStep()); step && *step <= 0)
      return loop.emitOpError("needs a positive step");
    if (tile::gridOf(kernel.op) && tile::contains<tile::StageOp, tile::DotOp>(loop))
      normalize(loop);
  }
  return success();
}

struct NormalizeLoops
    : TileKernelPass<impl::NormalizeLoopsPassBase<NormalizeLoops>, normalizeLoops> {};

} // namespace
} // namespace chert
