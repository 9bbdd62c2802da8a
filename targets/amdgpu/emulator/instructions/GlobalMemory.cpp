// Buffer, global, flat and scratch instructions, and scalar loads.
#include "targets/amdgpu/emulator/Workgroup.h"
#include "targets/amdgpu/emulator/instructions/Addressing.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"

using namespace llvm;

namespace chert::emulator {
namespace {

constexpr unsigned widestVectorAccess = 16;

/// Calls `use(piece, places, skipped bytes)` for the whole access, or else for each of its words.
template <typename Address, typename Use>
bool forEachPiece(Wave &wave, const Address &address, Transfer transfer, bool isWrite, Use use) {
  Transfer piece = address.straddles(wave, transfer.bytes) ? Transfer{4} : transfer;
  // A load may overwrite the registers that its address is in.
  std::array<Places, widestVectorAccess / 4> places;
  for (unsigned i = 0; i * piece.bytes < transfer.bytes; ++i)
    if (!address.locate(wave, i * piece.bytes, {piece.bytes, isWrite}, places[i]))
      return false;
  for (unsigned i = 0; i * piece.bytes < transfer.bytes; ++i)
    use(piece, places[i], i * piece.bytes);
  return true;
}

/// Only CDNA counts stores with loads.
void issueStore(Wave &wave) {
  if (!wave.group.launch.isa.isRdna)
    wave.issue(Queue::Vector);
}

template <typename Address>
Action loadAction(const Address &address, Transfer transfer, RegisterRange to) {
  return [=](Wave &wave) {
    wave.issue(Queue::Vector, to);
    forEachPiece(wave, address, transfer, false,
                 [&](Transfer piece, const Places &places, unsigned skipped) {
                   load(wave, piece, places, to.first + skipped / 4);
                 });
  };
}

template <typename Address>
Action storeAction(const Address &address, Transfer transfer, unsigned from) {
  return [=](Wave &wave) {
    issueStore(wave);
    forEachPiece(wave, address, transfer, true,
                 [&](Transfer piece, const Places &places, unsigned skipped) {
                   store(wave, piece, places, from + skipped / 4);
                 });
  };
}

/// One lane's part of a load into LDS. Anything under a word is extended to one.
void fillLane(std::byte *to, Transfer piece, const std::byte *from) {
  std::array<int32_t, widestVectorAccess / 4> words{};
  if (from && piece.bytes == widestVectorAccess) {
    std::memcpy(to, from, widestVectorAccess);
    return;
  }
  if (from)
    std::memcpy(words.data(), from, piece.bytes);
  if (piece.isSigned)
    words[0] = SignExtend32(words[0], 8 * piece.bytes);
  std::memcpy(to, words.data(), size_t(4) * piece.words());
}

/// The lanes land one after another, from M0 plus the instruction's offset.
template <typename Address>
Action loadToLdsAction(Assembly &assembly, const Address &address, Transfer transfer) {
  assembly.uses.insert(reg::m0);
  return [=](Wave &wave) {
    LdsAccess access{.lanes = wave.exec(), .bytes = 4 * transfer.words(), .isWrite = true};
    access.changed = access.lanes;
    access.ticket = wave.issue(Queue::Vector);
    uint32_t base = wave.s(reg::m0) + address.offset, step = std::bit_ceil(access.bytes);
    for (unsigned lane = 0; lane < maxLanes; ++lane)
      access.addresses[lane] = base + lane * step;
    Lds &lds = wave.group.lds;
    auto fill = [&](Transfer piece, const Places &places, unsigned skipped) {
      for (unsigned lane : LanesOf{access.lanes})
        fillLane(lds.data() + access.addresses[lane] + skipped, piece,
                 places.lanes >> lane & 1 ? places.at[lane] : nullptr);
    };
    if (lds.admit(wave, access) && forEachPiece(wave, address, transfer, false, fill))
      lds.record(wave, access);
  };
}

template <typename Address>
Action atomicAction(const Address &address, const Atomic &atomic, unsigned data, RegisterRange to) {
  return [=, &atomic](Wave &wave) {
    if (to.count)
      wave.issue(Queue::Vector, to);
    else
      issueStore(wave);
    if (Places places; address.locate(wave, 0, {atomic.bytes, true}, places))
      atomic.run(wave, places, data, to);
  };
}

Action decodeAtomic(Assembly &assembly, bool isBuffer, const Atomic &atomic) {
  bool returns = assembly.flag("glc") || assembly.flag("sc0") ||
                 assembly.take("th").value_or("").contains("RETURN");
  auto words = uint16_t(atomic.bytes / 4);
  RegisterRange to =
      returns ? RegisterRange{uint16_t(assembly.vector(0, words)), words} : RegisterRange();
  if (isBuffer)
    return atomicAction(BufferAddress(assembly, 1), atomic, assembly.vector(0, words), to);
  return atomicAction(FlatAddress(assembly, returns, returns + 2), atomic,
                      assembly.vector(returns + 1, words), to);
}

Action decodeTransfer(Assembly &assembly, bool isBuffer, StringRef verb, StringRef suffix) {
  bool isToLds = suffix.consume_front("lds_") || assembly.flag("lds");
  std::optional<Transfer> transfer = Transfer::named(suffix);
  if (!transfer || transfer->bytes > widestVectorAccess)
    return {};
  unsigned words = transfer->words();
  if (verb == "load" && isToLds)
    return isBuffer ? loadToLdsAction(assembly, BufferAddress(assembly, 0), *transfer)
                    : loadToLdsAction(assembly, FlatAddress(assembly, 0, 1), *transfer);
  if (verb == "load")
    return isBuffer
               ? loadAction(BufferAddress(assembly, 1), *transfer, takeLoaded(assembly, words))
               : loadAction(FlatAddress(assembly, 1, 2), *transfer, takeLoaded(assembly, words));
  if (verb == "store" && !isToLds)
    return isBuffer
               ? storeAction(BufferAddress(assembly, 1), *transfer, assembly.vector(0, words))
               : storeAction(FlatAddress(assembly, 0, 2), *transfer, assembly.vector(1, words));
  return {};
}

/// Compilers widen an aligned load of a byte or two to a word, so the last word need only start
/// inside its buffer. The rest of it is junk.
void loadUniform(Wave &wave, uint64_t address, Transfer transfer, unsigned first) {
  const Buffer &buffer = wave.group.launch.bufferNear(address);
  uint64_t available = buffer.address + buffer.bytes.size() - address;
  bool isWidened = transfer.bytes >= 4 && transfer.bytes - available < 4;
  unsigned bytes = isWidened ? available : transfer.bytes;
  const std::byte *from = locateUniform(wave, address, bytes);
  if (!from)
    return;
  wave.group.statistics.globalBytesRead += bytes;
  wave.s(first + transfer.words() - 1) = isWidened ? junk : 0;
  std::memcpy(&wave.s(first), from, bytes);
  if (transfer.isSigned)
    wave.s(first) = SignExtend32(wave.s(first), 8 * bytes);
}

} // namespace

Action decodeVectorMemory(Assembly &assembly) {
  auto [space, rest] = assembly.mnemonic.split('_');
  auto [verb, suffix] = rest.split('_');
  if (!is_contained({"buffer", "global", "flat", "scratch"}, space))
    return {};
  const Atomic *atomic = verb == "atomic" ? Atomic::named(suffix) : nullptr;
  Action action = atomic ? decodeAtomic(assembly, space == "buffer", *atomic)
                         : decodeTransfer(assembly, space == "buffer", verb, suffix);
  ignoreCachePolicy(assembly);
  return action;
}

Action decodeScalarMemory(Assembly &assembly) {
  StringRef suffix = assembly.mnemonic;
  bool isBuffer = suffix.consume_front("s_buffer_load_");
  std::optional<Transfer> named = Transfer::named(suffix.substr(isBuffer ? 0 : strlen("s_load_")));
  if (!named || !(isBuffer || suffix.starts_with("s_load_")))
    return {};
  ignoreCachePolicy(assembly);
  Transfer transfer = *named;
  // The third operand is a register, or else the immediate, which may be negative.
  Uniform offset(assembly, 2, assembly.operand(2).isScalar() ? Format::U32 : Format::U64);
  return
      [=, to = takeLoaded(assembly, transfer.words()), base = assembly.scalar(1, isBuffer ? 4 : 2),
       immediate = assembly.number("offset").value_or(0)](Wave &wave) {
        wave.issue(Queue::Scalar, to);
        uint64_t start = offset(wave) + immediate, alignment = std::min(transfer.bytes, 4U);
        if (!isBuffer) {
          loadUniform(wave, (wave.pair(base) + start) & -alignment, transfer, to.first);
          return;
        }
        Descriptor buffer(wave, base);
        for (unsigned word = 0; word < to.count; ++word, start += 4)
          if ((start & -alignment) + alignment <= buffer.records)
            loadUniform(wave, (buffer.base + start) & -alignment,
                        {unsigned(alignment), transfer.isSigned}, to.first + word);
          else
            wave.s(to.first + word) = 0;
      };
}

} // namespace chert::emulator
