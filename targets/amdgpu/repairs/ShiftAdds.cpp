// LLVM 22 selects the scalar `s_lshl<n>_add_u32` even for values that differ between lanes. It
// turns most into vector instructions later, but feeds a long chain of them from the first lane
// alone.
#include "targets/Backend.h"
#include "targets/amdgpu/repairs/Repairs.h"

#include "llvm/ADT/PostOrderIterator.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

std::optional<int64_t> shiftOfScalarShiftAdd(StringRef name) {
  int64_t shift = 0;
  if (name.consume_front("S_LSHL") && !name.consumeInteger(10, shift) && name == "_ADD_U32")
    return shift;
  return std::nullopt;
}

bool comesFromVectorRegister(const MachineOperand &operand, const MachineRegisterInfo &registers) {
  if (!operand.isReg() || !operand.getReg().isVirtual())
    return false;
  if (registers.getTargetRegisterInfo()->isDivergentRegClass(
          registers.getRegClass(operand.getReg())))
    return true;
  const MachineInstr *definition = registers.getVRegDef(operand.getReg());
  return definition && definition->isCopy() &&
         comesFromVectorRegister(definition->getOperand(1), registers);
}

} // namespace

bool selectVectorShiftAdds(MachineFunction &function) {
  const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  const MCInstrDesc &vectorForm = instructionNamed(instructions, "V_LSHL_ADD_U32_e64");
  const TargetRegisterClass *vectorClass = instructions.getRegClass(vectorForm, 0);
  MachineRegisterInfo &registers = function.getRegInfo();
  auto variesByLane = [&](const MachineOperand &operand) {
    return comesFromVectorRegister(operand, registers);
  };

  bool changed = false;
  for (MachineBasicBlock *block : ReversePostOrderTraversal(&function))
    for (MachineInstr &scalar : make_early_inc_range(*block)) {
      auto shift = shiftOfScalarShiftAdd(nameOf(scalar));
      if (!shift || none_of(scalar.explicit_uses(), variesByLane))
        continue;
      auto emit = [&](const MCInstrDesc &description, Register result) {
        return BuildMI(*block, scalar, scalar.getDebugLoc(), description, result);
      };
      const MCInstrDesc &copy = instructions.get(TargetOpcode::COPY);
      auto inVectorRegister = [&](const MachineOperand &operand) {
        return emit(copy, registers.createVirtualRegister(vectorClass)).add(operand).getReg(0);
      };
      Register shifted = inVectorRegister(scalar.getOperand(1));
      Register addend = inVectorRegister(scalar.getOperand(2));
      Register sum = registers.createVirtualRegister(vectorClass);
      emit(vectorForm, sum).addReg(shifted).addImm(*shift).addReg(addend);
      emit(copy, scalar.getOperand(0).getReg()).addReg(sum);
      scalar.eraseFromParent();
      changed = true;
    }
  return changed;
}

} // namespace chert::amdgpu
