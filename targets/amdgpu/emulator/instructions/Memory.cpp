#include "targets/amdgpu/emulator/instructions/Memory.h"

#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"

#include <mutex>

using namespace llvm;

namespace chert::emulator {
namespace {

struct Width {
  const char *names;
  unsigned bytes;
  bool isSigned = false;
};

constexpr Width widths[] = {
    {"byte ubyte b8 u8", 1}, {"sbyte i8", 1, true}, {"short ushort b16 u16", 2},
    {"sshort i16", 2, true}, {"dword b32", 4},      {"dwordx2 b64", 8},
    {"dwordx3 b96", 12},     {"dwordx4 b128", 16},  {"dwordx8 b256", 32},
    {"dwordx16 b512", 64},
};

/// A full row needs no search for its bits.
template <typename Visit>
[[gnu::always_inline]] inline void forEachLane(U64 lanes, Visit visit) {
  for (unsigned first = 0; lanes; first += rowLanes, lanes >>= rowLanes)
    if (U32(lanes) == ~0U)
      for (unsigned lane = 0; lane < rowLanes; ++lane)
        visit(first + lane);
    else
      for (unsigned lane : LanesOf{U32(lanes)})
        visit(first + lane);
}

/// Lanes are gathered side by side and then dealt out to registers, which vectorises.
template <unsigned Words>
[[gnu::always_inline]] inline void loadWords(Wave &wave, const Places &places, unsigned first) {
  for (unsigned base = 0; base < wave.size; base += rowLanes) {
    alignas(64) U32 gathered[rowLanes][Words];
    U32 lanes = places.lanes >> base;
    if (lanes != ~0U)
      std::memset(gathered, 0, sizeof gathered);
    forEachLane(lanes, [&](unsigned lane) {
      std::memcpy(gathered[lane], places.at[base + lane], 4 * Words);
    });
    Lanes dealt[Words];
#pragma clang loop unroll(disable)
    for (unsigned lane = 0; lane < rowLanes; ++lane)
      for (unsigned word = 0; word < Words; ++word)
        dealt[word][lane] = gathered[lane][word];
    for (unsigned word = 0; word < Words; ++word)
      blend(rowAt(wave.v(first + word), base), rowAt(dealt[word], 0), wave.exec() >> base);
  }
}

template <typename T>
[[gnu::always_inline]] inline void loadSmall(Wave &wave, Transfer::Part part, const Places &places,
                                             unsigned index) {
  Lanes values{};
  forEachLane(places.lanes, [&](unsigned lane) {
    T value;
    std::memcpy(&value, places.at[lane], sizeof value);
    values[lane] = I32(value);
  });
  U32 kept = part == Transfer::Part::Whole     ? 0
             : part == Transfer::Part::LowHalf ? ~0xFFFFU
                                               : 0xFFFF;
  for (unsigned base = 0; base < wave.size; base += rowLanes) {
    Row &stored = rowAt(wave.v(index), base);
    Row loaded = rowAt(values, base) << (part == Transfer::Part::HighHalf ? 16 : 0);
    blend(stored, (stored & kept) | (loaded & ~kept), wave.exec() >> base);
  }
}

template <unsigned Bytes>
[[gnu::always_inline]] inline U64 storeBytes(Wave &wave, const Places &places, unsigned first,
                                             unsigned skipped) {
  constexpr unsigned words = (Bytes + 3) / 4;
  alignas(64) U32 gathered[maxLanes][words];
  const Lanes *registers = &wave.v(first);
#pragma clang loop unroll(disable)
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    for (unsigned word = 0; word < words; ++word)
      gathered[lane][word] = registers[word][lane] >> 8 * skipped;
  U64 changed = 0;
  for (unsigned lane : LanesOf{places.lanes}) {
    changed |= U64(std::memcmp(places.at[lane], gathered[lane], Bytes) != 0) << lane;
    std::memcpy(places.at[lane], gathered[lane], Bytes);
  }
  return changed;
}

CHERT_VECTORIZED void loadAny(Wave &wave, const Transfer &transfer, const Places &places,
                              unsigned first) {
  switch (transfer.bytes) {
  case 1:
    return transfer.isSigned ? loadSmall<int8_t>(wave, transfer.part, places, first)
                             : loadSmall<uint8_t>(wave, transfer.part, places, first);
  case 2:
    return transfer.isSigned ? loadSmall<int16_t>(wave, transfer.part, places, first)
                             : loadSmall<uint16_t>(wave, transfer.part, places, first);
  case 4:
    return loadWords<1>(wave, places, first);
  case 8:
    return loadWords<2>(wave, places, first);
  case 12:
    return loadWords<3>(wave, places, first);
  default:
    return loadWords<4>(wave, places, first);
  }
}

CHERT_VECTORIZED U64 storeAny(Wave &wave, const Transfer &transfer, const Places &places,
                              unsigned first) {
  unsigned skipped = transfer.part == Transfer::Part::HighHalf ? 2 : 0;
  switch (transfer.bytes) {
  case 1:
    return storeBytes<1>(wave, places, first, skipped);
  case 2:
    return storeBytes<2>(wave, places, first, skipped);
  case 4:
    return storeBytes<4>(wave, places, first, 0);
  case 8:
    return storeBytes<8>(wave, places, first, 0);
  case 12:
    return storeBytes<12>(wave, places, first, 0);
  default:
    return storeBytes<16>(wave, places, first, 0);
  }
}

/// An atomic that combines two values of type T.
template <typename T, auto Combine>
constexpr Atomic atomic(const char *names) {
  return {names, sizeof(T), [](U64 old, U64 value, U64) -> U64 {
            using Word = std::conditional_t<sizeof(T) == 4, U32, U64>;
            T result = Combine(std::bit_cast<T>(Word(old)), std::bit_cast<T>(Word(value)));
            return std::bit_cast<Word>(result);
          }};
}

constexpr auto add = [](auto a, auto b) { return a + b; };
constexpr auto lesser = [](auto a, auto b) { return b < a || a != a ? b : a; };
constexpr auto greater = [](auto a, auto b) { return b > a || a != a ? b : a; };
constexpr auto second = [](auto, auto b) { return b; };

U32 addBfloats(U32 a, U32 b) {
  auto half = [](U32 x, U32 y) {
    auto sum = std::bit_cast<U32>(std::bit_cast<float>(x << 16) + std::bit_cast<float>(y << 16));
    narrowToBfloats(sum);
    return sum;
  };
  return half(a, b) | half(a >> 16, b >> 16) << 16;
}

U64 compareAndSwap(U64 old, U64 value, U64 expected) { return old == expected ? value : old; }

constexpr Atomic atomics[] = {
    atomic<U32, add>("add add_u32"),
    atomic<U64, add>("add_x2 add_u64"),
    atomic<float, add>("add_f32"),
    atomic<double, add>("add_f64"),
    atomic<Vector<_Float16, 2>, add>("pk_add_f16"),
    atomic<U32, addBfloats>("pk_add_bf16"),
    atomic<U32, std::minus{}>("sub sub_u32"),
    atomic<U32, std::bit_and{}>("and and_b32"),
    atomic<U32, std::bit_or{}>("or or_b32"),
    atomic<U32, std::bit_xor{}>("xor xor_b32"),
    atomic<I32, lesser>("smin min_i32"),
    atomic<U32, lesser>("umin min_u32"),
    atomic<float, lesser>("fmin min_f32 min_num_f32"),
    atomic<I32, greater>("smax max_i32"),
    atomic<U32, greater>("umax max_u32"),
    atomic<float, greater>("fmax max_f32 max_num_f32"),
    atomic<U32, second>("swap swap_b32"),
    atomic<U64, second>("swap_x2 swap_b64"),
    {"cmpswap cmpswap_b32", 4, compareAndSwap},
    {"cmpswap_x2 cmpswap_b64", 8, compareAndSwap},
};

/// Workgroups run on several threads, so the update is atomic on the host too. The host's buffer
/// may be misaligned, which rules out its own atomic instructions.
std::mutex &lockFor(const std::byte *place) {
  static std::array<std::mutex, 64> locks;
  return locks[reinterpret_cast<uintptr_t>(place) / 4096 % locks.size()];
}

} // namespace

std::optional<Transfer> Transfer::named(StringRef suffix) {
  static const Index<Width> index(widths);
  Transfer transfer;
  for (StringRef word : split(suffix, '_')) {
    if (word == "d16" || word == "hi") {
      transfer.part = word == "hi" ? Part::HighHalf : Part::LowHalf;
    } else if (const Width *width = index[word]) {
      transfer.bytes = width->bytes;
      transfer.isSigned = width->isSigned;
    } else {
      return std::nullopt;
    }
  }
  return transfer.bytes ? std::optional(transfer) : std::nullopt;
}

void load(Wave &wave, const Transfer &transfer, const Places &places, unsigned first) {
  loadAny(wave, transfer, places, first);
}

uint64_t store(Wave &wave, const Transfer &transfer, const Places &places, unsigned first) {
  return storeAny(wave, transfer, places, first);
}

const Atomic *Atomic::named(StringRef suffix) {
  static const Index<Atomic> index(atomics);
  return index[suffix];
}

void Atomic::run(Wave &wave, const Places &places, unsigned data, RegisterRange result) const {
  for (unsigned lane : LanesOf{wave.exec()}) {
    auto operand = [&](unsigned first) {
      return wave.v(first)[lane] | (bytes == 8 ? U64(wave.v(first + 1)[lane]) << 32 : 0);
    };
    U64 old = 0;
    if (places.lanes >> lane & 1) {
      std::scoped_lock lock(lockFor(places.at[lane]));
      std::memcpy(&old, places.at[lane], bytes);
      U64 updated = apply(old, operand(data), operand(data + bytes / 4));
      std::memcpy(places.at[lane], &updated, bytes);
    }
    for (unsigned index = result.first; index < result.end(); ++index, old >>= 32)
      wave.v(index)[lane] = old;
  }
}

RegisterRange takeLoaded(Assembly &assembly, unsigned count) {
  unsigned first =
      assembly.mnemonic.starts_with("s_") ? assembly.scalar(0, count) : assembly.vector(0, count);
  assembly.uses = {};
  for (const Operand &operand : ArrayRef(assembly.operands).drop_front(!assembly.operands.empty()))
    assembly.uses.insert(operand.registers);
  return {uint16_t(first), uint16_t(count)};
}

void ignoreCachePolicy(Assembly &assembly) {
  for (const char *name : {"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope"})
    assembly.take(name);
}

} // namespace chert::emulator
