// LLVM takes any floats that were cast from several words for one f64, and so negates them by
// negating the last word alone. It does that if the word comes from a select, into which the
// negation can fold. An empty instruction hides the select.
#include "targets/amdgpu/repairs/Repairs.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

bool mayHoldSelect(Value *words) {
  SetVector<Value *> sources;
  sources.insert(words);
  for (size_t next = 0; next < sources.size(); ++next)
    if (isa<ShuffleVectorInst, InsertElementInst, ExtractElementInst, BitCastInst>(sources[next]))
      sources.insert_range(cast<User>(sources[next])->operand_values());
  return any_of(sources, IsaPred<SelectInst>);
}

} // namespace

bool hideNegatedSelects(Function &function) {
  if (none_of(instructions(function), [](Instruction &each) {
        return each.getOpcode() == Instruction::FNeg && each.getType()->isVectorTy();
      }))
    return false;
  bool changed = false;
  for (Instruction &each : instructions(function)) {
    auto *from =
        isa<BitCastInst>(each) ? dyn_cast<FixedVectorType>(each.getOperand(0)->getType()) : nullptr;
    if (!from || !from->getElementType()->isIntegerTy(32) || !each.getType()->isFPOrFPVectorTy() ||
        !mayHoldSelect(each.getOperand(0)))
      continue;
    IRBuilder<> b(&each);
    auto *nothing = InlineAsm::get(FunctionType::get(b.getInt32Ty(), b.getInt32Ty(), false), "",
                                   "=v,0", /*hasSideEffects=*/false);
    // Longer vectors are cut into pairs first.
    Value *words = each.getOperand(0);
    for (uint64_t i = 1; i < from->getNumElements(); ++i)
      if (i % 2 == 1 || i + 1 == from->getNumElements())
        words = b.CreateInsertElement(words,
                                      b.CreateCall(nothing, b.CreateExtractElement(words, i)), i);
    each.setOperand(0, words);
    changed = true;
  }
  return changed;
}

} // namespace chert::amdgpu
