// The order of instructions in loops with MFMAs, which is set in LLVM IR.
//
// A wave issues in order, and its matrix unit idles whenever the next instruction has to wait.
// LLVM's own scheduler bunches the loads, and reads LDS only just before the MFMA that needs it.
#pragma once

#include "targets/Chip.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

namespace chert::amdgpu {

/// The instructions of a block between two that nothing may cross, such as barriers and waits.
/// Barriers order all that conflicts in LDS, so within a run only values give an order.
struct Run {
  llvm::SmallVector<llvm::Instruction *> instructions;
  /// Its MFMAs, and the cycles that each takes.
  llvm::MapVector<llvm::Instruction *, int64_t> mfmas;
  /// The instruction after it.
  llvm::Instruction *end = nullptr;
};

/// Those that have MFMAs.
llvm::SmallVector<Run> runsOf(llvm::BasicBlock &block, const Chip &chip);

bool readsLds(const llvm::Instruction &instruction);
/// LLVM's scheduler moves nothing across this place.
void pinBefore(llvm::Instruction &instruction);

/// Moves the last MFMAs of each step to the start of the next, where they run while its first reads
/// of LDS are on their way.
void deferLastMfmas(llvm::Loop &loop, const Chip &chip);

/// Spreads the run's other instructions among its MFMAs, and pins them there.
void interleave(const Run &run, const Chip &chip);

} // namespace chert::amdgpu
