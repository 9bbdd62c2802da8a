#include "targets/amdgpu/repairs/Repairs.h"

using namespace llvm;

namespace chert::amdgpu {

/// A WMMA needs every lane. LLVM 22 does not mark the machine instruction as convergent, and so
/// sinks it into a branch that only some lanes take, if its result is used only there. It ignores a
/// vector instruction's use of EXEC, but not one of EXEC's low half.
bool keepWmmaOutOfBranches(MachineFunction &function) {
  const TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  bool changed = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &wmma : block) {
      if (!nameOf(wmma).starts_with("V_WMMA_"))
        continue;
      for (MCPhysReg half : registers.subregs(wmma.getDesc().implicit_uses().back()))
        if (StringRef(registers.getName(half)) == "EXEC_LO") {
          MachineInstrBuilder(function, wmma).addReg(half, RegState::Implicit);
          changed = true;
        }
    }
  return changed;
}

} // namespace chert::amdgpu
