// Changes to the code that work around faults of LLVM 22 and errata of the chips. Each says
// whether it changed anything, and ../Repair.cpp gives its place in the back end.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace chert::amdgpu {

// Before instruction selection.
bool hideNegatedSelects(llvm::Function &function);

// Before register allocation.
bool selectVectorShiftAdds(llvm::MachineFunction &function);
bool keepWmmaOutOfBranches(llvm::MachineFunction &function);
bool alignShiftCounts(llvm::MachineFunction &function);
bool copyCrossedHalves(llvm::MachineFunction &function);

// After it.
bool separateSameParityPairs(llvm::MachineFunction &function);
bool keepFenceWaits(llvm::MachineFunction &function);
bool waitAroundVccHigh(llvm::MachineFunction &function);
bool padEveryPath(llvm::MachineFunction &function);

/// Such as "V_ADD_F32_e32". LLVM installs no header with the opcodes of a target.
inline llvm::StringRef nameOf(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

/// `features` is as for `llc -mattr`, such as "+gfx11-insts".
inline bool hasFeatures(const llvm::MachineFunction &function, llvm::StringRef features) {
  return function.getSubtarget().checkFeatures(features);
}

} // namespace chert::amdgpu
