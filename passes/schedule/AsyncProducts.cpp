// Where to wait for products that run on after they are started.
#include "passes/schedule/Schedules.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {
namespace {

using Ops = SmallVector<Operation *>;

/// The parts of a loop's step, each in its old order.
struct ChainedStep {
  /// Up to the start of the first product.
  Ops front;
  /// From the wait for that to the second's operands.
  Ops middle;
  /// The rounding and renaming of those operands, into the registers that the second product reads.
  Ops handover;
  /// All that belongs to the second product.
  Ops back;
  /// What the back takes from the rest.
  SmallVector<Value> crossing;
};

ChainedStep takeApart(scf::ForOp loop, tile::DotOp first, tile::DotOp second) {
  Block *body = loop.getBody();
  llvm::SmallPtrSet<Operation *, 16> back;
  auto slot = second.getB().getDefiningOp<tile::SlotOp>();
  Value ring = slot.getIndex().getDefiningOp<tile::AwaitOp>().getRing();
  for (Operation &op : body->without_terminator())
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return operand == ring || operand == loop.getRegionIterArg(0) ||
                 back.contains(operand.getDefiningOp());
        }))
      back.insert(&op);

  Operation *read = second.getA().getDefiningOp();
  auto rounding = read->getOperand(0).getDefiningOp<tile::MapOp>();
  if (rounding && !llvm::hasNItemsOrLess(rounding.getRegion().front(), 4))
    rounding = nullptr;
  ChainedStep step;
  llvm::SetVector<Value> crossing;
  for (Operation &op : body->without_terminator()) {
    if (back.contains(&op))
      for (Value operand : op.getOperands())
        if (operand.getParentBlock() == body && operand != loop.getRegionIterArg(0) &&
            !back.contains(operand.getDefiningOp()))
          crossing.insert(operand);
    (back.contains(&op)               ? step.back
     : &op == read || &op == rounding ? step.handover
     : first->isBeforeInBlock(&op)    ? step.middle
                                      : step.front)
        .push_back(&op);
  }
  step.crossing = crossing.takeVector();
  return step;
}

} // namespace

void waitAfterProducts(Workgroup &group) {
  if (!group.isAsynchronous())
    return;
  group.kernel.walk([](tile::DotOp dot) {
    Emitter b(dot.getLoc(), dot->getNextNode());
    auto wait = tile::WaitDotsOp::create(b, uint64_t(0), dot.getResult());
    dot.getResult().replaceAllUsesExcept(wait, wait);
  });
}

tile::WaitDotsOp waitForCarriedSum(scf::ForOp loop) {
  auto waits = loop.getOps<tile::WaitDotsOp>();
  if (!llvm::hasSingleElement(waits) || loop.getNumResults() == 0)
    return nullptr;
  tile::WaitDotsOp wait = *waits.begin();
  auto dot = wait.getStarted().getDefiningOp<tile::DotOp>();
  bool onlyAdds = dot.getSum() == loop.getRegionIterArg(0) &&
                  loop.getRegionIterArg(0).hasOneUse() && loop.getYieldedValues()[0] == wait &&
                  isa<MemRefType>(dot.getA().getType());
  return onlyAdds && loop.getOps<scf::ForOp>().empty() ? wait : nullptr;
}

tile::WaitDotsOp waitBehind(scf::ForOp loop) {
  Emitter b(loop.getLoc(), loop->getNextNode());
  auto last = tile::WaitDotsOp::create(b, uint64_t(0), loop.getResult(0));
  loop.getResult(0).replaceAllUsesExcept(last, last);
  return last;
}

void overlapChainedProducts(scf::ForOp loop, bool inTurns) {
  auto dots = llvm::to_vector(loop.getOps<tile::DotOp>());
  // Of two steps, one would be left in the loop, and ptxas spills when it straightens that.
  std::optional<APInt> steps = loop.getStaticTripCount();
  if (dots.size() != 2 || (steps && steps->ule(2)))
    return;
  ChainedStep step = takeApart(loop, dots[0], dots[1]);
  Emitter b(loop.getLoc(), loop);
  auto emit = [&](ArrayRef<Operation *> ops, IRMapping &mapping) {
    return llvm::map_to_vector(ops, [&](Operation *op) { return b.clone(*op, mapping); });
  };
  // The new loop carries the second product's sum, the old loop's other values, and those that
  // cross.
  SmallVector<Value> own(loop.getYieldedValues().drop_front());
  own.append(step.crossing);
  auto carry = [&](Value sum, IRMapping &mapping) {
    SmallVector<Value> values{sum};
    for (Value value : own)
      values.push_back(mapping.lookupOrDefault(value));
    return values;
  };
  auto earlierStep = [&](ValueRange carried) {
    IRMapping mapping;
    mapping.map(loop.getRegionIterArg(0), carried[0]);
    mapping.map(step.crossing, carried.take_back(step.crossing.size()));
    return mapping;
  };

  IRMapping current;
  current.map(loop.getInductionVar(), loop.getLowerBound());
  current.map(loop.getRegionIterArgs(), loop.getInitArgs());
  for (const Ops *part : {&step.front, &step.middle, &step.handover})
    emit(*part, current);
  Value second = b.createOrFold<arith::AddIOp>(loop.getLowerBound(), loop.getStep());
  auto rotated = scf::ForOp::create(b, second, loop.getUpperBound(), loop.getStep(),
                                    carry(loop.getInitArgs()[0], current));

  b.setInsertionPointToStart(rotated.getBody());
  current.clear();
  current.map(loop.getInductionVar(), rotated.getInductionVar());
  current.map(loop.getRegionIterArgs(), rotated.getRegionIterArgs());
  IRMapping earlier = earlierStep(rotated.getRegionIterArgs());
  size_t started = llvm::find(step.back, dots[1].getOperation()) - step.back.begin() + 1;
  emit(ArrayRef(step.front).drop_back(), current);
  if (inTurns)
    tile::TakeTurnOp::create(b);
  emit(step.front.back(), current);
  emit(ArrayRef(step.back).take_front(started), earlier);
  if (inTurns)
    tile::PassTurnOp::create(b);
  cast<tile::WaitDotsOp>(emit(step.middle, current).front()).setPending(1);
  emit(ArrayRef(step.back).drop_front(started), earlier);
  emit(step.handover, current);
  scf::YieldOp::create(b, carry(earlier.lookup(loop.getYieldedValues()[0]), current));

  b.setInsertionPointAfter(rotated);
  earlier = earlierStep(rotated.getResults());
  emit(step.back, earlier);
  SmallVector<Value> results(rotated.getResults().take_front(loop.getNumResults()));
  results[0] = earlier.lookup(loop.getYieldedValues()[0]);
  loop.replaceAllUsesWith(results);
  loop.erase();
}

} // namespace chert
