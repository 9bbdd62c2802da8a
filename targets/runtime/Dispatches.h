// From a program's launches to the emulator's dispatches.
#pragma once

#include "targets/runtime/Gpu.h"

namespace chert {

/// A dispatch with the argument block that it points to.
struct OwnedDispatch {
  std::vector<std::byte> arguments;
  emulator::Dispatch dispatch;
};

/// A function's buffers and workspace at their addresses in the emulator.
class EmulatedMemory {
public:
  static llvm::Expected<EmulatedMemory> of(const ProgramFunction &function,
                                           llvm::ArrayRef<HostBuffer> buffers,
                                           llvm::MutableArrayRef<uint8_t> scratch);

  llvm::Expected<std::unique_ptr<OwnedDispatch>> dispatchOf(const emulator::CodeObject &object,
                                                            const Launch &launch) const;

  Placement placement;

private:
  std::vector<emulator::Buffer> mapped;
};

/// The argument block of an AMD kernel: the launch's own, or else zeros. The pointers go where the
/// launch says, or else into the kernel's pointer arguments, with the launch's scalars after them.
llvm::Expected<std::vector<std::byte>>
packArguments(const emulator::CodeObject &object, const Launch &launch, const Placement &placement);

} // namespace chert
