// On gfx12, a read of an SGPR must often wait for the write before it. LLVM 22 tracks one pending
// write for all of VCC, though in wave32 it uses the high half as a register of its own:
//
//   v_cmp_eq_u32 vcc_lo ...
//   s_add_u32 vcc_hi ...         LLVM forgets the write to vcc_lo,
//   v_cndmask_b32 ... vcc_lo     and does not wait for it.
//
// Waits on both sides of each write to vcc_hi leave nothing to forget. Only kernels that are short
// of SGPRs have such writes.
#include "targets/Backend.h"
#include "targets/amdgpu/repairs/Repairs.h"

using namespace llvm;

namespace chert::amdgpu {

bool waitAroundVccHigh(MachineFunction &function) {
  if (!hasFeatures(function, "+gfx12-insts"))
    return false;
  const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  const TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  auto isVccHigh = [&](const MachineOperand &result) {
    return StringRef(registers.getName(result.getReg())) == "VCC_HI";
  };
  // depctr_sa_sdst(0) depctr_va_vcc(0)
  constexpr int64_t untilVccIsWritten = 0xFF9C;
  const MCInstrDesc *wait = nullptr;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &write : make_early_inc_range(block)) {
      if (write.mayLoad() || write.isMetaInstruction() || none_of(write.all_defs(), isVccHigh))
        continue;
      if (!wait)
        wait = &instructionNamed(instructions, "S_WAITCNT_DEPCTR");
      MachineBasicBlock::iterator place(write);
      for (MachineBasicBlock::iterator side : {place, std::next(place)})
        BuildMI(block, side, write.getDebugLoc(), *wait).addImm(untilVccIsWritten);
    }
  return wait != nullptr;
}

} // namespace chert::amdgpu
