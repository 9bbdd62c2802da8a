#include "targets/amdgpu/loops/Loops.h"

#include "targets/amdgpu/Amdgpu.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// 0 for any other instruction.
int64_t mfmaCycles(const Instruction &instruction, const Chip &chip) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || !call->isConvergent() || !call->getType()->isVectorTy())
    return 0;
  // Rows that share an intrinsic differ in the sizes of their operands.
  auto holds = [&](unsigned operand, const Layout &fragment, Element element) {
    return call->getArgOperand(operand)->getType()->getPrimitiveSizeInBits() ==
           uint64_t(fragment.fragmentSize() * std::max<int64_t>(bitsOf(element), 8));
  };
  StringRef name = Intrinsic::getBaseName(call->getIntrinsicID());
  for (const MatrixInstruction &row : InstructionSet::of(chip).matrix)
    if (row.intrinsic == name && holds(0, row.b, row.typeB) && holds(1, row.a, row.typeA))
      return row.cycles;
  return 0;
}

bool endsRun(const Instruction &instruction) {
  using namespace PatternMatch;
  const auto *store = dyn_cast<StoreInst>(&instruction);
  bool writesLds =
      store ? store->getPointerAddressSpace() == sharedAddressSpace
            : match(&instruction, m_Intrinsic<Intrinsic::amdgcn_raw_ptr_buffer_load_lds>());
  return isa<PHINode>(instruction) || instruction.isTerminator() ||
         (instruction.mayHaveSideEffects() && !writesLds);
}

/// Packed f32 instructions take the matrix unit's multipliers, while plain ones run beside an MFMA.
void unpackFloats(BasicBlock &block) {
  for (Instruction &packed : make_early_inc_range(block)) {
    auto *type = dyn_cast<FixedVectorType>(packed.getType());
    bool isFma = PatternMatch::match(&packed, PatternMatch::m_Intrinsic<Intrinsic::fma>());
    if (!type || !type->getElementType()->isFloatTy() || !(isFma || packed.isBinaryOp()))
      continue;
    IRBuilder<> b(&packed);
    b.setFastMathFlags(packed.getFastMathFlags());
    Value *all = PoisonValue::get(type);
    for (uint64_t index = 0; index < type->getNumElements(); ++index) {
      auto x = map_to_vector(seq(isFma ? 3 : 2), [&](int operand) {
        return b.CreateExtractElement(packed.getOperand(operand), index);
      });
      Value *one = isFma ? b.CreateFMA(x[0], x[1], x[2]) : b.CreateNAryOp(packed.getOpcode(), x);
      all = b.CreateInsertElement(all, one, index);
    }
    packed.replaceAllUsesWith(all);
    packed.eraseFromParent();
  }
}

/// A wait in the loop must suit the first step too. If the loads before the loop were in another
/// order than those in it, it would have to be for all of them.
void keepOrderOfFirstLoads(const Loop &loop) {
  for (PHINode &phi : loop.getHeader()->phis())
    for (Value *first : phi.incoming_values()) {
      while (isa<CastInst, ExtractElementInst, ShuffleVectorInst>(first))
        first = cast<Instruction>(first)->getOperand(0);
      if (auto *load = dyn_cast<CallInst>(first);
          load && !loop.contains(load) && load->onlyReadsMemory() && load->mayReadFromMemory())
        pinBefore(*load->getNextNode());
    }
}

} // namespace

void pinBefore(Instruction &instruction) {
  IRBuilder<> b(&instruction);
  b.CreateIntrinsic(Intrinsic::amdgcn_sched_barrier, b.getInt32(0));
}

bool readsLds(const Instruction &instruction) {
  return instruction.mayReadFromMemory() && !instruction.mayWriteToMemory() &&
         instruction.getOperand(0)->getType() ==
             PointerType::get(instruction.getContext(), sharedAddressSpace);
}

SmallVector<Run> runsOf(BasicBlock &block, const Chip &chip) {
  SmallVector<Run> runs;
  Run run;
  for (Instruction &instruction : block) {
    if (!endsRun(instruction)) {
      run.instructions.push_back(&instruction);
      if (int64_t cycles = mfmaCycles(instruction, chip))
        run.mfmas[&instruction] = cycles;
      continue;
    }
    run.end = &instruction;
    if (Run whole = std::exchange(run, {}); !whole.mfmas.empty())
      runs.push_back(std::move(whole));
  }
  return runs;
}

void AmdgpuTarget::scheduleLoops(Function &function, const Chip &chip) const {
  if (!chip.has(Capability::Mfma))
    return;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    auto multiplies = [&](BasicBlock *block) { return !runsOf(*block, chip).empty(); };
    if (!loop->isInnermost() || none_of(loop->blocks(), multiplies))
      continue;
    deferLastMfmas(*loop, chip);
    keepOrderOfFirstLoads(*loop);
    for (BasicBlock *block : loop->blocks()) {
      if (chip.has(Capability::FullRateMma))
        unpackFloats(*block);
      for (const Run &run : runsOf(*block, chip))
        interleave(run, chip);
    }
  }
}

} // namespace chert::amdgpu
