// Instructions that move values between lanes, or between a lane and a scalar register.
#include "targets/amdgpu/emulator/instructions/Decoders.h"
#include "targets/amdgpu/emulator/instructions/Memory.h"
#include "targets/amdgpu/emulator/instructions/Operands.h"

using namespace llvm;

namespace chert::emulator {
namespace {

Action readLane(Assembly &assembly) {
  return [to = assembly.scalar(0), from = assembly.vector(1), lane = Uniform(assembly, 2)](
             Wave &wave) { wave.s(to) = wave.v(from)[lane(wave) % wave.size]; };
}

Action readFirstLane(Assembly &assembly) {
  return [to = assembly.scalar(0), from = assembly.vector(1)](Wave &wave) {
    wave.s(to) = wave.v(from)[std::countr_zero(wave.exec()) % maxLanes];
  };
}

Action writeLane(Assembly &assembly) {
  return [to = assembly.vector(0), value = Uniform(assembly, 1), lane = Uniform(assembly, 2)](
             Wave &wave) { wave.v(to)[lane(wave) % wave.size] = value(wave); };
}

/// What a lane gets from a lane that is switched off.
enum class Inactive : uint8_t { Zero, Value, Nothing };

/// Each active lane of `to` takes lane `origin(lane)` of `from`.
template <typename Origin>
void gather(Wave &wave, unsigned to, unsigned from, Inactive inactive, Origin origin) {
  uint64_t exec = wave.exec();
  Lanes result = wave.v(to);
  for (unsigned lane : LanesOf{exec}) {
    unsigned source = origin(lane) % wave.size;
    if (exec >> source & 1 || inactive == Inactive::Value)
      result[lane] = wave.v(from)[source];
    else if (inactive == Inactive::Zero)
      result[lane] = 0;
  }
  wave.v(to) = result;
}

/// Its op_sel bits are `fi` and `bound_ctrl`.
Inactive inactiveOf(Assembly &assembly) {
  unsigned selects = assembly.bits("op_sel");
  return selects & 1 ? Inactive::Value : selects & 2 ? Inactive::Zero : Inactive::Nothing;
}

/// Within a row of 16, or from the neighbouring row if `Across` is 16.
template <unsigned Across>
Action permuteRows(Assembly &assembly) {
  return [to = assembly.vector(0), from = assembly.vector(1), low = Uniform(assembly, 2),
          high = Uniform(assembly, 3), inactive = inactiveOf(assembly)](Wave &wave) {
    uint64_t selectors = low(wave) | high(wave) << 32;
    gather(wave, to, from, inactive, [&](unsigned lane) {
      return ((lane & ~15U) ^ Across) | (selectors >> lane % 16 * 4 & 15);
    });
  };
}

template <unsigned Across>
Action permuteRowsByLane(Assembly &assembly) {
  return [to = assembly.vector(0), from = assembly.vector(1), selectors = assembly.vector(2),
          inactive = inactiveOf(assembly)](Wave &wave) {
    gather(wave, to, from, inactive, [&](unsigned lane) {
      return ((lane & ~15U) ^ Across) | (wave.v(selectors)[lane] & 15);
    });
  };
}

Action swapHalfWaves(Assembly &assembly) {
  return [to = assembly.vector(0), from = assembly.vector(1)](Wave &wave) {
    if (wave.size == 64)
      gather(wave, to, from, Inactive::Value, [](unsigned lane) { return lane ^ 32; });
  };
}

/// Swaps the odd groups of `Group` lanes of the first register with the even ones of the second.
template <unsigned Group>
Action swapGroups(Assembly &assembly) {
  assembly.take("fi");
  assembly.take("bound_ctrl");
  return [first = assembly.vector(0), second = assembly.vector(1)](Wave &wave) {
    if (wave.exec() != wave.allLanes)
      wave.refuse("it is modelled only with all lanes on");
    for (unsigned lane = 0; lane < wave.size; ++lane)
      if (lane & Group)
        std::swap(wave.v(first)[lane], wave.v(second)[lane - Group]);
  };
}

Action swapRegisters(Assembly &assembly) {
  auto shift = [&](unsigned position) { return assembly.operand(position).isHighHalf ? 16 : 0; };
  return [first = assembly.vector(0), second = assembly.vector(1),
          shifts = std::array{shift(0), shift(1)},
          mask = assembly.operand(0).isHalf ? 0xFFFFU : ~0U](Wave &wave) {
    for (unsigned lane : LanesOf{wave.exec()}) {
      uint32_t &a = wave.v(first)[lane], &b = wave.v(second)[lane];
      uint32_t difference = (a >> shifts[0] ^ b >> shifts[1]) & mask;
      a ^= difference << shifts[0];
      b ^= difference << shifts[1];
    }
  };
}

Action swizzle(Assembly &assembly) {
  assembly.take("offset");
  unsigned pattern = assembly.immediate;
  if (pattern >= 0xC000)
    assembly.refuse("rotating and FFT swizzles are not modelled");
  return [pattern, to = takeLoaded(assembly, 1), from = assembly.vector(1)](Wave &wave) {
    wave.issue(Queue::Lds, to);
    gather(wave, to.first, from, Inactive::Zero, [&](unsigned lane) {
      if (pattern & 0x8000)
        return (lane & ~3U) | (pattern >> lane % 4 * 2 & 3);
      return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    });
  };
}

/// Each lane names another by its address: to pull from it, or to push to it.
template <bool Pulls>
Action permuteByAddress(Assembly &assembly) {
  // RDNA's crossbar is 32 lanes wide.
  unsigned span = assembly.isa.isRdna ? 32 : 64;
  return [span, to = takeLoaded(assembly, 1), addresses = assembly.vector(1),
          from = assembly.vector(2),
          offset = uint32_t(assembly.number("offset").value_or(0))](Wave &wave) {
    wave.issue(Queue::Lds, to);
    auto other = [&](unsigned lane) {
      return (lane & -span) | (wave.v(addresses)[lane] + offset) / 4 % span;
    };
    if (Pulls) {
      gather(wave, to.first, from, Inactive::Zero, other);
      return;
    }
    Lanes pushed{};
    for (unsigned lane : LanesOf{wave.exec()})
      pushed[other(lane)] = wave.v(from)[lane];
    write(wave, Target{to.first}, pushed, wave.exec());
  };
}

constexpr Special table[] = {
    {"v_readlane_b32", readLane},
    {"v_readfirstlane_b32", readFirstLane},
    {"v_writelane_b32", writeLane},
    {"v_permlane16_b32", permuteRows<0>},
    {"v_permlanex16_b32", permuteRows<16>},
    {"v_permlane16_var_b32", permuteRowsByLane<0>},
    {"v_permlanex16_var_b32", permuteRowsByLane<16>},
    {"v_permlane64_b32", swapHalfWaves},
    {"v_permlane16_swap_b32", swapGroups<16>},
    {"v_permlane32_swap_b32", swapGroups<32>},
    {"v_swap_b32 v_swap_b16", swapRegisters},
    {"ds_swizzle_b32", swizzle},
    {"ds_bpermute_b32", permuteByAddress<true>},
    {"ds_permute_b32", permuteByAddress<false>},
};

} // namespace

Action decodeCrossLane(Assembly &assembly) { return decodeSpecial<table>(assembly); }

} // namespace chert::emulator
