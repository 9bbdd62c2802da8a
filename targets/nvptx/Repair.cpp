// Passes that work around faults of ptxas 13.0.
#include "targets/Backend.h"
#include "targets/nvptx/Nvptx.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

using namespace llvm;

namespace chert::nvptx {
namespace {

/// It joins `mul.hi` and a following add into one instruction, and may then take two such for the
/// same although their addends differ. Divisions of small numbers by constants end in that
/// `mul.hi`. With twice the multiplier they end in a shift instead.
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

/// It may serialise all of a kernel's wgmma if as little as a comparison stands between a loop and
/// the wait for the loop's last ones. LLVM sinks such instructions to the start of their block.
struct EarlyWaits : MachineFunctionPass {
  static inline char id = 0;

  EarlyWaits() : MachineFunctionPass(id) {}
  StringRef getPassName() const override { return "Start a block with its wait for wgmma"; }

  bool runOnMachineFunction(MachineFunction &function) override {
    // More than these are work that is meant to overlap the dots.
    constexpr int mostStrays = 8;
    bool changed = false;
    for (MachineBasicBlock &block : function) {
      auto wait = std::find_if(block.getFirstNonPHI(), block.end(), [](const MachineInstr &each) {
        return each.hasUnmodeledSideEffects() || each.mayLoadOrStore() || each.isTerminator();
      });
      if (wait == block.end() || !wait->isInlineAsm() ||
          !StringRef(wait->getOperand(0).getSymbolName()).starts_with("wgmma.wait_group"))
        continue;
      SmallVector<MachineInstr *> strays;
      for (MachineInstr &each : make_range(block.getFirstNonPHI(), wait))
        if (!each.isCopy())
          strays.push_back(&each);
      if (std::ssize(strays) > mostStrays)
        continue;
      for (MachineInstr *stray : reverse(strays))
        if (!isReadUpTo(*stray, wait)) {
          block.splice(std::next(wait), &block, stray);
          changed = true;
        }
    }
    return changed;
  }

  static bool isReadUpTo(MachineInstr &source, MachineBasicBlock::iterator last) {
    auto between = make_range(std::next(MachineBasicBlock::iterator(source)), std::next(last));
    return any_of(between, [&](const MachineInstr &user) {
      return any_of(source.defs(), [&](const MachineOperand &result) {
        return user.readsVirtualRegister(result.getReg());
      });
    });
  }
};

} // namespace

ArrayRef<Repair> NvptxTarget::repairs() const {
  static constexpr Repair all[] = {{"shifted-quotients", "opt-phis", makePass<ShiftedQuotients>},
                                   {"early-waits", "opt-phis", makePass<EarlyWaits>}};
  return all;
}

} // namespace chert::nvptx
