// The state of one wave, and the loop that runs it.
#pragma once

#include "support/Failure.h"
#include "targets/amdgpu/emulator/Assembly.h"
#include "targets/amdgpu/emulator/Code.h"
#include "targets/amdgpu/emulator/Scoreboard.h"

#include <bit>

namespace chert::emulator {

class Workgroup;

/// The lanes whose bits are set in a mask, for a range-based loop.
struct LanesOf {
  LanesOf begin() const { return *this; }
  LanesOf end() const { return {0}; }
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf &) const = default;

  uint64_t mask;
};

struct Wave {
  enum class State : uint8_t { Running, AtBarrier, Ended, Faulted };

  Wave(Workgroup &group, unsigned index);

  /// Runs until it is no longer `Running`, or for `limit` instructions. Gives how many ran.
  uint64_t run(uint64_t limit);

  /// Moves on to the next instruction, and gives it.
  const Instruction &fetch() {
    current = next++;
    if (indexesRegisters) [[unlikely]]
      indexCurrent();
    return *current;
  }

  Lanes &v(unsigned index) { return vectors[index]; }
  uint32_t &s(unsigned index) { return scalars[index - reg::s0]; }
  uint64_t pair(unsigned index) { return s(index) | uint64_t(s(index + 1)) << 32; }
  void setPair(unsigned index, uint64_t value) {
    s(index) = value;
    s(index + 1) = value >> 32;
  }
  /// A bit for each lane: one register in a wave of 32, else two.
  uint64_t mask(unsigned index) { return pair(index) & allLanes; }
  void setMask(unsigned index, uint64_t value) {
    setPair(index, (pair(index) & ~allLanes) | value);
  }
  uint64_t exec() { return mask(reg::exec); }
  /// Whether f32 denormals count as zero.
  bool flushesDenormals() const { return (mode >> 4 & 3) == 0; }
  /// Refuses the modes that are not modelled.
  void setMode(uint32_t value);
  void jump(uint64_t address);

  /// Starts a memory operation that will write `results`.
  Ticket issue(Queue queue, RegisterRange results = {});

  /// Stops the wave for a fault in the kernel. The message continues "<instruction> ...".
  template <typename... Args>
  void fault(const char *format, Args &&...args) {
    stop(Status::Wrong, llvm::formatv(format, std::forward<Args>(args)...));
  }
  /// Stops the wave at something that the emulator cannot do.
  void refuse(const llvm::Twine &reason) { stop(Status::BadInput, "cannot be run: " + reason); }

  Workgroup &group;
  const unsigned index;
  const unsigned size;
  const uint64_t allLanes;
  State state = State::Ended;
  const Instruction *current = nullptr;
  const Instruction *next = nullptr;
  /// The MODE register.
  uint32_t mode = 0;
  /// Between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`.
  bool indexesRegisters = false;
  /// Both files have room past their ends for the widest operand.
  std::unique_ptr<Lanes[]> vectors;
  std::array<uint32_t, reg::count - reg::s0> scalars{};
  /// Lane after lane.
  std::vector<uint32_t> scratch;
  Scoreboard scoreboard;
  /// What had completed when it signalled the barrier that it has yet to pass.
  std::optional<Progress> signalled;
  uint64_t executed = 0;

private:
  void indexCurrent();
  void stop(Status status, const llvm::Twine &message);
  void reportBlocked(unsigned index);
  void reportBlockedUse();
};

/// An operand that is the same for all lanes: a scalar register or pair, or a constant.
class Uniform {
public:
  Uniform() = default;
  Uniform(Assembly &assembly, unsigned position, Format format = Format::U32);

  uint64_t operator()(Wave &wave) const { return (first ? wave.pair(first) : constant) & mask; }

private:
  uint16_t first = 0;
  uint64_t constant = 0;
  uint64_t mask = 0;
};

} // namespace chert::emulator
