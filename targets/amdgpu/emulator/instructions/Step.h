// A vector instruction, decoded: a loop, with where its planes come from and go to.
#pragma once

#include "targets/amdgpu/emulator/Code.h"
#include "targets/amdgpu/emulator/instructions/Dpp.h"
#include "targets/amdgpu/emulator/instructions/LaneLoop.h"
#include "targets/amdgpu/emulator/instructions/Operands.h"

namespace chert::emulator {

struct Step {
  struct Input {
    Source source;
    /// In `Inputs`.
    unsigned plane;
  };

  Loop::Function loop = nullptr;
  llvm::SmallVector<Input, 3> inputs;
  llvm::SmallVector<Target, 2> targets;
  /// The masks that take the loop's flags.
  llvm::SmallVector<uint16_t, 2> masks;
  bool clampsDouble = false;
  /// Moves the first input between lanes.
  std::shared_ptr<const Dpp> dpp;
};

Action actionOf(Step step);
/// Both read their sources before either writes: the halves of a packed or a dual instruction.
Action actionOf(Step first, Step second);
/// For a step whose inputs are uniform. Its one target is a scalar register, and its flag is SCC.
Action scalarActionOf(Step step);

} // namespace chert::emulator
