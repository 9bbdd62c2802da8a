// With T for the last MFMAs of a step:
//
//   loop { barrier; read; MFMAs; T }     becomes     loop { barrier; read; T'; MFMAs }  T
//
// T' takes the operands of the step before, and in the first step zeros.
#include "targets/amdgpu/loops/Loops.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// About the time until the first reads of all the waves have returned.
constexpr int64_t deferredCycles = 128;
constexpr unsigned accumulatorOperand = 2;

bool isBefore(User *user, const Instruction &place) {
  auto *own = cast<Instruction>(user);
  return own->getParent() == place.getParent() && own->comesBefore(&place);
}

/// The phi that takes the MFMA's result to the next step, if that is its only use in the loop and
/// nothing before `start` needs it there.
PHINode *carrierOf(Instruction &mfma, const Loop &loop, const Instruction &start) {
  auto isInLoop = [&](User *user) { return loop.contains(cast<Instruction>(user)); };
  auto uses = filter_to_vector(to_vector(mfma.users()), isInLoop);
  auto *phi = uses.size() == 1 ? dyn_cast<PHINode>(uses[0]) : nullptr;
  auto isEarly = [&](User *user) { return isBefore(user, start); };
  return phi && phi->getParent() == loop.getHeader() && none_of(phi->users(), isEarly) ? phi
                                                                                       : nullptr;
}

/// `carried` has the phis of the operands, which MFMAs share.
void defer(Instruction &mfma, PHINode &carrier, BasicBlock *latch, Instruction &start,
           DenseMap<Value *, PHINode *> &carried) {
  Instruction *deferred = mfma.clone();
  carrier.replaceUsesWithIf(deferred, [&](Use &use) { return use.getUser() != deferred; });
  deferred->insertBefore(start.getIterator());
  for (Use &operand : cast<CallInst>(deferred)->args()) {
    Value *own = mfma.getOperand(operand.getOperandNo());
    bool isAccumulator = operand.getOperandNo() == accumulatorOperand;
    if (!isAccumulator && isa<Constant>(own))
      continue;
    PHINode *phi = isAccumulator ? &carrier : carried.lookup(own);
    if (!phi) {
      carried[own] = phi = PHINode::Create(own->getType(), 2, "", carrier.getIterator());
      for (BasicBlock *from : carrier.blocks())
        phi->addIncoming(Constant::getNullValue(own->getType()), from);
    }
    phi->setIncomingValueForBlock(latch, own);
    operand.set(phi);
  }
}

} // namespace

void deferLastMfmas(Loop &loop, const Chip &chip) {
  BasicBlock *latch = loop.getLoopLatch(), *exit = loop.getExitBlock();
  if (!latch || !exit || loop.getExitingBlock() != latch)
    return;
  SmallVector<Run> first = runsOf(*loop.getHeader(), chip), last = runsOf(*latch, chip);
  if (first.empty() || last.empty() || !last.back().end->isTerminator() ||
      none_of(make_pointee_range(first.front().instructions), readsLds))
    return;
  Instruction &start = *first.front().instructions.front();
  SmallVector<std::pair<Instruction *, PHINode *>> tail;
  int64_t cycles = 0;
  for (auto [mfma, own] : reverse(last.back().mfmas)) {
    PHINode *carrier = carrierOf(*mfma, loop, start);
    // The next step must not load these operands again before it has used them.
    if (!carrier || cycles >= deferredCycles || 4 * (tail.size() + 1) > last.back().mfmas.size())
      break;
    tail.emplace_back(mfma, carrier);
    cycles += own;
  }
  if (tail.empty())
    return;
  BasicBlock *after = SplitBlockPredecessors(exit, latch, "");
  DenseMap<Value *, PHINode *> carried;
  for (auto [mfma, carrier] : reverse(tail)) {
    defer(*mfma, *carrier, latch, start, carried);
    mfma->moveBefore(after->getTerminator()->getIterator());
  }
}

} // namespace chert::amdgpu
