// ptxas 13.0 joins `mul.hi` and a following add into one instruction, and may then take two such
// for the same although their addends differ. Divisions of small numbers by constants end in that
// `mul.hi`. With twice the multiplier they end in a shift instead.
#include "targets/Backend.h"
#include "targets/nvptx/Nvptx.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

using namespace llvm;

namespace chert::nvptx {
namespace {

struct ShiftedQuotients : MachineFunctionPass {
  static inline char id = 0;

  ShiftedQuotients() : MachineFunctionPass(id) {}
  StringRef getPassName() const override { return "End each division in a shift"; }

  bool runOnMachineFunction(MachineFunction &function) override {
    const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
    const MCInstrDesc &multiply = instructionNamed(instructions, "MUL_HI_U32ri");
    const MCInstrDesc &shift = instructionNamed(instructions, "SRL32_ri");
    MachineRegisterInfo &registers = function.getRegInfo();
    auto isShift = [&](const MachineInstr &user) { return user.getOpcode() == shift.getOpcode(); };

    bool changed = false;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &high : block) {
        if (high.getOpcode() != multiply.getOpcode())
          continue;
        Register quotient = high.getOperand(0).getReg();
        MachineOperand &multiplier = high.getOperand(2);
        if (multiplier.getImm() < 0 || all_of(registers.use_instructions(quotient), isShift))
          continue;
        Register doubled = registers.cloneVirtualRegister(quotient);
        high.getOperand(0).setReg(doubled);
        multiplier.setImm(2 * multiplier.getImm());
        BuildMI(block, std::next(high.getIterator()), high.getDebugLoc(), shift, quotient)
            .addReg(doubled)
            .addImm(1);
        changed = true;
      }
    return changed;
  }
};

} // namespace

ArrayRef<Repair> NvptxTarget::repairs() const {
  static constexpr Repair all[] = {{"shifted-quotients", "opt-phis", makePass<ShiftedQuotients>}};
  return all;
}

} // namespace chert::nvptx
