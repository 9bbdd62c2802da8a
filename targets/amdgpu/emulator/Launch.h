// What the workgroups of one dispatch share, and the state that their waves start in.
#pragma once

#include "targets/amdgpu/emulator/Code.h"
#include "targets/amdgpu/emulator/Image.h"

#include <atomic>

namespace chert::emulator {

/// Where the emulator's own memory lies, all of it below 4 GiB. Nothing is mapped at
/// `scratchAddress`: it marks the descriptor through which older chips reach scratch.
constexpr uint64_t packetAddress = 0x1000'0000;
constexpr uint64_t argumentAddress = 0x2000'0000;
constexpr uint64_t imageAddress = 0x3000'0000;
constexpr uint64_t scratchAddress = 0x4000'0000;

class Launch {
public:
  /// Says why hardware or HIP would not start `dispatch`.
  static llvm::Error validate(const Image &image, const Kernel &kernel, const Dispatch &dispatch);

  /// Takes a dispatch that is valid.
  Launch(const Image &image, unsigned kernelIndex, const Code &code, const Dispatch &dispatch,
         const Options &options);

  /// The last buffer that starts at or below `address`, or else the first.
  const Buffer &bufferNear(uint64_t address) const;
  std::array<uint32_t, 3> coordinates(uint64_t workgroup) const;
  /// Puts `wave` at the kernel's entry.
  void start(Wave &wave, uint64_t workgroup) const;

  const Isa &isa;
  const Kernel &kernel;
  const Code &code;
  const Dispatch &dispatch;
  const Options &options;
  const uint32_t threads;
  const uint64_t workgroups;
  const uint32_t ldsBytes;
  uint64_t instructionBudget = 0;
  /// The vector registers that the descriptor allocates, and the rest.
  std::array<RegisterRange, 2> allocated;
  RegisterSet missing;
  /// The lowest workgroup that has failed. Those above it need not finish.
  mutable std::atomic<uint64_t> firstFailure = UINT64_MAX;

private:
  bool namesAccumulators(const Image &image) const;
  void allocateRegisters(const Image &image);
  void fillArguments();
  void fillPacket();
  void mapMemory(const Image &image);
  void chooseUserScalars();
  void setWorkgroupIds(Wave &wave, uint64_t workgroup) const;
  void setThreadIds(Wave &wave) const;

  const Entry &entry;
  std::vector<std::byte> arguments;
  std::array<std::byte, 64> packet{};
  /// Sorted by address.
  std::vector<Buffer> buffers;
  std::vector<uint32_t> userScalars;
};

} // namespace chert::emulator
