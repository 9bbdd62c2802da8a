// Two errata of CDNA that depend on which register of a pair an operand is. Both are avoided by
// moving the operand to the even register of a new pair, which register allocation mostly does for
// free.
#include "support/Check.h"
#include "targets/amdgpu/repairs/Repairs.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// The subregister indices of a pair's even and odd register.
struct Halves {
  explicit Halves(const MachineFunction &function) {
    const TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
    for (unsigned index = 1; index < registers.getNumSubRegIndices(); ++index) {
      StringRef name = registers.getSubRegIndexName(index);
      low = name == "sub0" ? index : low;
      high = name == "sub1" ? index : high;
    }
    check(low && high, "LLVM names the halves of a register pair");
  }

  unsigned low = 0;
  unsigned high = 0;
};

/// Starts an instruction before `user` that defines a pair of VGPRs, as `user` does.
MachineInstrBuilder definePair(MachineInstr &user, unsigned opcode) {
  MachineFunction &function = *user.getMF();
  const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  Register pair = function.getRegInfo().cloneVirtualRegister(user.getOperand(0).getReg());
  return BuildMI(*user.getParent(), user, user.getDebugLoc(), instructions.get(opcode), pair);
}

void replace(MachineOperand &operand, Register with, unsigned subregister = 0) {
  operand.setReg(with);
  operand.setSubReg(subregister);
  operand.setIsKill(false);
}

} // namespace

/// From CDNA2 on, a 64-bit shift goes wrong if its count is in the wave's last VGPR, which is an
/// odd one. LLVM 22 avoids that on gfx90a alone.
bool alignShiftCounts(MachineFunction &function) {
  if (!hasFeatures(function, "+gfx940-insts"))
    return false;
  const MachineRegisterInfo &registers = function.getRegInfo();
  bool changed = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &shift : block) {
      if (!is_contained({"V_LSHLREV_B64_e64", "V_LSHRREV_B64_e64", "V_ASHRREV_I64_e64"},
                        nameOf(shift)))
        continue;
      MachineOperand &count = shift.getOperand(1);
      if (!count.isReg() || !count.getReg().isVirtual() ||
          !registers.getTargetRegisterInfo()->isDivergentRegClass(
              registers.getRegClass(count.getReg())))
        continue;
      Halves halves(function);
      Register pair =
          definePair(shift, TargetOpcode::REG_SEQUENCE).add(count).addImm(halves.low).getReg(0);
      replace(count, pair, halves.low);
      // Without a use of the whole, LLVM would narrow the pair to one register again.
      MachineInstrBuilder(function, shift).addReg(pair, RegState::Implicit);
      changed = true;
    }
  return changed;
}

/// On gfx950, `v_pk_fma_f32` now and then loses its low result if that is computed from the high
/// half of the second source, as `op_sel:[0,1,0]` asks. The cause is not published, so no packed
/// f32 instruction is left to cross its halves in that direction. The rest stay packed.
bool copyCrossedHalves(MachineFunction &function) {
  if (!hasFeatures(function, "+gfx950-insts"))
    return false;
  // Bits of the modifier that comes before each source: `op_sel` and `op_sel_hi`.
  constexpr int64_t lowReadsHigh = 4, highReadsHigh = 8;
  bool changed = false;
  for (MachineBasicBlock &block : function)
    for (MachineInstr &packed : block) {
      StringRef name = nameOf(packed);
      if (!name.starts_with("V_PK_") || !name.ends_with("_F32"))
        continue;
      for (unsigned position = 1; position < (name.contains("FMA") ? 7 : 5); position += 2) {
        MachineOperand &modifier = packed.getOperand(position);
        MachineOperand &source = packed.getOperand(position + 1);
        if (!(modifier.getImm() & lowReadsHigh) || !source.isReg())
          continue;
        Halves halves(function);
        Register whole = definePair(packed, TargetOpcode::COPY).add(source).getReg(0);
        MachineInstrBuilder swapped = definePair(packed, TargetOpcode::REG_SEQUENCE)
                                          .addReg(whole, {}, halves.high)
                                          .addImm(halves.low);
        if (!(modifier.getImm() & highReadsHigh))
          swapped.addReg(whole, {}, halves.low).addImm(halves.high);
        replace(source, swapped.getReg(0));
        modifier.setImm(modifier.getImm() ^ lowReadsHigh ^ highReadsHigh);
        changed = true;
      }
    }
  return changed;
}

} // namespace chert::amdgpu
