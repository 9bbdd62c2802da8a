// The instructions that read and write LDS.
#include "targets/amdgpu/emulator/Probe.h"
#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/Workgroup.h"
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"
#include "targets/amdgpu/emulator/instructions/Memory.h"

using namespace llvm;

namespace chert::emulator {
namespace {

CHERT_VECTORIZED void addOffset(Lanes &__restrict addresses, const Lanes &base, uint32_t offset) {
  for (unsigned first = 0; first < maxLanes; first += rowLanes)
    rowAt(addresses, first) = rowAt(base, first) + offset;
}

CHERT_VECTORIZED void placeIn(std::byte *memory, const Lanes &addresses,
                              Places &__restrict places) {
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    places.at[lane] = memory + addresses[lane];
}

/// An instruction's one or two accesses: the same bytes at two offsets from each lane's address.
struct Accesses {
  /// Calls `use(index, places)` for each access, which gives the lanes that changed memory.
  template <typename Use>
  void run(Wave &wave, RegisterRange results, Use use) const {
    Lds &lds = wave.group.lds;
    Ticket ticket = wave.issue(Queue::Lds, results);
    // A read may overwrite the register that its address is in.
    std::array<LdsAccess, 2> accesses;
    for (unsigned i = 0; i < offsets.size(); ++i)
      addOffset(accesses[i].addresses, wave.v(address), offsets[i]);
    for (unsigned i = 0; i < offsets.size(); ++i) {
      LdsAccess &access = accesses[i];
      access.lanes = wave.exec();
      access.bytes = bytes;
      access.isWrite = isWrite;
      access.isSecond = i == 1;
      access.ticket = ticket;
      if (!lds.admit(wave, access))
        return;
      if (Probe *probe = wave.group.probe; probe && !probe->seeLds(wave.group.launch.isa, access))
        continue;
      Places places;
      placeIn(lds.data(), access.addresses, places);
      places.lanes = access.lanes;
      access.changed = use(i, places);
      lds.record(wave, access);
    }
  }

  unsigned address;
  unsigned bytes;
  bool isWrite;
  SmallVector<uint32_t, 2> offsets;
};

/// Inside each group of 16 lanes, element n of lane t becomes element (t + 16n) % E of lane
/// (t + 16n) / E, where a lane has E elements.
template <unsigned Width, unsigned Words>
[[gnu::always_inline]] inline void transposeAs(Lanes *registers) {
  constexpr unsigned count = 32 * Words / Width;
  std::array<uint16_t, size_t(maxLanes) * count> elements;
  for (unsigned lane = 0; lane < maxLanes; ++lane)
#pragma unroll
    for (unsigned n = 0; n < count; ++n) {
      unsigned word = n * Width / 32;
      U64 pair = registers[word][lane] | U64(registers[std::min(word + 1, Words - 1)][lane]) << 32;
      elements[lane * count + n] = field(pair, n * Width % 32, Width);
    }
  for (unsigned first = 0; first < maxLanes; first += 16) {
    std::array<Vector<U32, 16>, Words + 1> words{};
#pragma unroll
    for (unsigned n = 0; n < count; ++n) {
      Vector<uint16_t, 16> row;
      std::memcpy(&row, &elements[first * count + 16 * n], sizeof row);
      auto wide = __builtin_convertvector(row, Vector<U32, 16>);
      words[n * Width / 32] |= wide << n * Width % 32;
      words[n * Width / 32 + 1] |= wide >> 1 >> (31 - n * Width % 32);
    }
    for (unsigned word = 0; word < Words; ++word)
      std::memcpy(&registers[word][first], &words[word], sizeof words[word]);
  }
}

CHERT_VECTORIZED void transpose(Lanes *registers, unsigned width) {
  switch (width) {
  case 4:
    return transposeAs<4, 2>(registers);
  case 6:
    return transposeAs<6, 3>(registers);
  case 8:
    return transposeAs<8, 2>(registers);
  default:
    return transposeAs<16, 2>(registers);
  }
}

/// `elementBits` is that of a transposing read, or 0.
Action readAction(Assembly &assembly, const Accesses &accesses, Transfer transfer,
                  unsigned elementBits) {
  RegisterRange to = takeLoaded(assembly, transfer.words() * accesses.offsets.size());
  return [=](Wave &wave) {
    accesses.run(wave, to, [&](unsigned i, const Places &places) {
      load(wave, transfer, places, to.first + i * transfer.words());
      return 0;
    });
    if (elementBits && wave.exec() != wave.allLanes)
      wave.fault("needs all lanes on, but EXEC is {0:x}", wave.exec());
    else if (elementBits)
      transpose(&wave.v(to.first), elementBits);
  };
}

Action writeAction(Assembly &assembly, const Accesses &accesses, Transfer transfer) {
  std::array<unsigned, 2> from{};
  for (unsigned i = 0; i < accesses.offsets.size(); ++i)
    from[i] = assembly.vector(1 + i, transfer.words());
  return [=](Wave &wave) {
    accesses.run(wave, {}, [&](unsigned i, const Places &places) {
      return store(wave, transfer, places, from[i]);
    });
  };
}

uint32_t takeOffset(Assembly &assembly, StringRef name) {
  return assembly.number(name).value_or(0);
}

Action decodeAtomic(Assembly &assembly, StringRef name) {
  auto [operation, type] = name.split("_rtn");
  const Atomic *atomic = Atomic::named((operation + type).str());
  if (!atomic)
    return {};
  bool returns = !type.empty();
  RegisterRange to = returns ? takeLoaded(assembly, atomic->bytes / 4) : RegisterRange();
  Accesses accesses{
      assembly.vector(returns), atomic->bytes, true, {takeOffset(assembly, "offset")}};
  return [=, data = assembly.vector(returns + 1, atomic->bytes / 4)](Wave &wave) {
    accesses.run(wave, to, [&](unsigned, const Places &places) {
      atomic->run(wave, places, data, to);
      return 0;
    });
  };
}

} // namespace

/// ds_read2st64_b32, which RDNA 3 spells ds_load_2addr_stride64_b32, and the like.
Action decodeLds(Assembly &assembly) {
  StringRef name = assembly.mnemonic.drop_front(strlen("ds_"));
  bool isWrite = name.consume_front("write") || name.consume_front("store");
  if (!isWrite && !name.consume_front("read") && !name.consume_front("load"))
    return decodeAtomic(assembly, name);
  bool isPaired = name.consume_front("2") || name.consume_front("_2addr");
  unsigned stride = name.consume_front("st64") || name.consume_front("_stride64") ? 64 : 1;
  auto [width, element] = name.substr(1).split("_tr_b");
  std::optional<Transfer> transfer = Transfer::named(width);
  unsigned elementBits = 0;
  if (!transfer || (!element.empty() && element.getAsInteger(10, elementBits)))
    return {};

  Accesses accesses{assembly.vector(isWrite ? 0 : 1), transfer->bytes, isWrite};
  if (isPaired)
    for (const char *offset : {"offset0", "offset1"})
      accesses.offsets.push_back(takeOffset(assembly, offset) * stride * transfer->bytes);
  else
    accesses.offsets.push_back(takeOffset(assembly, "offset"));
  return isWrite ? writeAction(assembly, accesses, *transfer)
                 : readAction(assembly, accesses, *transfer, elementBits);
}

} // namespace chert::emulator
