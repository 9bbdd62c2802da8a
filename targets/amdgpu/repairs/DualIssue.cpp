// On gfx11, a dual-issue (VOPD) pair can read a stale value if its two first sources, or its two
// second sources, are VGPRs of the same parity. LLVM 22 pairs any two neighbours whose sources
// differ modulo 4:
//
//   v_dual_mul_f32 v0, v2, v5 :: v_dual_add_f32 v1, v4, v7    bad: v2 and v4, v5 and v7
//   v_dual_mul_f32 v0, v2, v5 :: v_dual_add_f32 v1, v7, v4    the same, commuted: good
//
// Where commuting does not help, a marker that emits no code keeps the two apart. The second is
// then free to pair with the instruction after it.
#include "targets/amdgpu/repairs/Repairs.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

std::optional<unsigned> vgprNumber(const MachineInstr &instruction, unsigned position) {
  if (position >= instruction.getNumExplicitOperands() || !instruction.getOperand(position).isReg())
    return std::nullopt;
  StringRef name = instruction.getMF()->getSubtarget().getRegisterInfo()->getName(
      instruction.getOperand(position).getReg());
  unsigned number = 0;
  return name.consume_front("VGPR") && !name.getAsInteger(10, number) ? std::optional(number)
                                                                      : std::nullopt;
}

/// Whether both operands are VGPRs whose numbers agree modulo `banks`.
bool shareBank(const MachineInstr &x, unsigned inX, const MachineInstr &y, unsigned inY,
               unsigned banks) {
  std::optional<unsigned> a = vgprNumber(x, inX), b = vgprNumber(y, inY);
  return a && b && *a % banks == *b % banks;
}

/// Only the short encodings have a dual form.
bool mayHaveDualForm(const MachineInstr &instruction) {
  StringRef name = nameOf(instruction);
  return (name.ends_with("_e32") || name.starts_with("V_FMAAK") || name.starts_with("V_FMAMK")) &&
         vgprNumber(instruction, 0);
}

/// Operand 0 is the destination, and 1 and 2 are the sources.
bool wouldPairBadly(const MachineInstr &x, const MachineInstr &y) {
  return mayHaveDualForm(x) && mayHaveDualForm(y) && !shareBank(x, 0, y, 0, 2) &&
         (shareBank(x, 1, y, 1, 2) || shareBank(x, 2, y, 2, 2));
}

} // namespace

bool separateSameParityPairs(MachineFunction &function) {
  if (!hasFeatures(function, "+gfx11-insts") || hasFeatures(function, "+gfx12-insts"))
    return false;
  const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  bool changed = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &second : block) {
      MachineInstr *first = second.getPrevNode();
      if (!first || !wouldPairBadly(*first, second))
        continue;
      changed = true;
      bool commutingHelps = vgprNumber(second, 1) && vgprNumber(second, 2) &&
                            !shareBank(*first, 1, second, 2, 2) &&
                            !shareBank(*first, 2, second, 1, 2);
      if (!commutingHelps || !second.isCommutable() ||
          !instructions.commuteInstruction(second, /*NewMI=*/false, 1, 2))
        BuildMI(block, second, second.getDebugLoc(), instructions.get(TargetOpcode::KILL));
    }
  return changed;
}

} // namespace chert::amdgpu
