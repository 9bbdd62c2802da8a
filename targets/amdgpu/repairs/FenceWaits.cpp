// A fence becomes "soft" waits, which LLVM deletes if nothing is outstanding. LLVM 22 decides that
// on its first visit to a block, before it has seen a loop's back edge:
//
//   loop: (wait deleted)  s_barrier  ds_read ...  ds_write ...  s_cbranch loop
//
// Other waves then pass the barrier while the write is in flight. So a block's first soft wait of
// each kind is made a hard one. Where it is not needed, it does not stall.
#include "targets/Backend.h"
#include "targets/amdgpu/repairs/Repairs.h"

#include "llvm/ADT/SmallSet.h"

using namespace llvm;

namespace chert::amdgpu {

bool keepFenceWaits(MachineFunction &function) {
  const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  SmallDenseMap<unsigned, const MCInstrDesc *> hardForms;
  for (MachineBasicBlock &block : drop_begin(function)) {
    SmallSet<std::pair<unsigned, int64_t>, 4> kinds;
    for (MachineInstr &wait : block) {
      StringRef name = nameOf(wait);
      if (!name.consume_back("_soft"))
        continue;
      int64_t counts = wait.getOperand(wait.getNumExplicitOperands() - 1).getImm();
      if (!kinds.insert({wait.getOpcode(), counts}).second)
        continue;
      const MCInstrDesc *&hard = hardForms[wait.getOpcode()];
      if (!hard)
        hard = &instructionNamed(instructions, name);
      wait.setDesc(*hard);
    }
  }
  return !hardForms.empty();
}

} // namespace chert::amdgpu
