// The memory operations that a wave has issued and not yet waited for. Their data moves at once;
// this is what tells when a kernel may rely on it.
#pragma once

#include "targets/amdgpu/emulator/Registers.h"

#include <climits>

namespace chert::emulator {

struct Instruction;

/// Operations of one queue complete in order, except scalar loads. Stores join the vector queue
/// only on CDNA; elsewhere nothing that is checked depends on them.
enum class Queue : uint8_t { Vector, Lds, Scalar };
constexpr unsigned queueCount = 3;

/// The place of an operation in its queue.
struct Ticket {
  Queue queue = Queue::Vector;
  uint64_t number = 0;
};

/// How many operations of each queue are known to be complete.
struct Progress {
  bool covers(Ticket ticket) const { return ticket.number < completed[unsigned(ticket.queue)]; }

  std::array<uint64_t, queueCount> completed{};
};

/// How many operations a wait lets stay outstanding on each queue.
struct Wait {
  static constexpr unsigned any = UINT_MAX;

  unsigned vector = any;
  unsigned lds = any;
  unsigned scalar = any;
};

class Scoreboard {
public:
  /// The load that a register is waiting for.
  struct Claim {
    Ticket ticket;
    const Instruction *load = nullptr;
  };

  /// `missing` are the registers that the kernel did not ask for. They stay blocked.
  void reset(const RegisterSet &missing, unsigned ldsCounterBits) {
    capacity = {depth - 1, (1U << ldsCounterBits) - 1, depth - 1};
    unavailable = missing;
    issued = {};
    done = {};
  }

  Ticket issue(Queue queue, const Instruction *load, RegisterRange results) {
    wait(queue, capacity[unsigned(queue)] - 1);
    Ticket ticket{queue, issued[unsigned(queue)]++};
    inFlight[unsigned(queue)][ticket.number % depth] = results;
    unavailable.insert(results);
    for (unsigned index = results.first; index < results.end(); ++index)
      claims[index] = {ticket, load};
    return ticket;
  }

  /// Completes all but the last `remaining` operations.
  void wait(Queue queue, unsigned remaining) {
    for (uint64_t &next = done.completed[unsigned(queue)];
         issued[unsigned(queue)] - next > remaining; ++next) {
      RegisterRange results = inFlight[unsigned(queue)][next % depth];
      for (unsigned index = results.first; index < results.end(); ++index)
        if (claims[index].ticket.number == next)
          unavailable.erase(index);
    }
  }

  void wait(const Wait &counts) {
    wait(Queue::Vector, counts.vector);
    wait(Queue::Lds, counts.lds);
    // Scalar loads return in any order, so a count of them proves nothing unless it is 0.
    wait(Queue::Scalar, counts.scalar ? Wait::any : 0);
  }

  const RegisterSet &blocked() const { return unavailable; }
  /// Only for a blocked register that is not missing.
  const Claim &claim(unsigned index) const { return claims[index]; }
  const Progress &progress() const { return done; }

private:
  /// No counter is wider than six bits.
  static constexpr unsigned depth = 64;

  /// Hardware stalls before a counter would overflow, and LLVM relies on that.
  std::array<unsigned, queueCount> capacity{};
  RegisterSet unavailable;
  std::array<uint64_t, queueCount> issued{};
  Progress done;
  std::array<std::array<RegisterRange, depth>, queueCount> inFlight;
  std::array<Claim, reg::count> claims;
};

} // namespace chert::emulator
