#include "targets/amdgpu/emulator/instructions/Addressing.h"

#include "targets/amdgpu/emulator/Probe.h"
#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/Workgroup.h"

using namespace llvm;

namespace chert::emulator {
namespace {

const char *verb(Request request) { return request.isWrite ? "writes" : "reads"; }

bool holds(const Buffer &buffer, uint64_t address, Request request) {
  return buffer.bytes.size() >= request.bytes && !(request.isWrite && buffer.isReadOnly) &&
         address - buffer.address <= buffer.bytes.size() - request.bytes;
}

std::string describe(const Buffer &buffer) {
  return formatv("{0} ({1} bytes at {2:x})", buffer.name.empty() ? "a buffer" : buffer.name,
                 buffer.bytes.size(), buffer.address);
}

/// Says where a refused access lies, by the nearest buffer.
std::string explain(const Launch &launch, uint64_t address, Request request) {
  constexpr uint64_t near = uint64_t(1) << 33;
  const Buffer &below = launch.bufferNear(address);
  const Buffer &above = launch.bufferNear(SaturatingAdd(address, near));
  uint64_t end = below.address + below.bytes.size();
  if (holds(below, address, {request.bytes, false}))
    return "in " + describe(below) + ", which is read-only";
  if (address >> 32 && above.address > address && (address >= end) &&
      above.address - address < address - end)
    return formatv("out of bounds: {0} bytes before {1}", above.address - address, describe(above));
  if (address >= below.address && address - below.address < below.bytes.size() + near)
    return formatv("out of bounds: at offset {0} of {1}", address - below.address, describe(below));
  return "out of bounds: no buffer is near";
}

/// Places all lanes as if they were in `buffer`, and gives those that are not.
CHERT_VECTORIZED uint64_t place(const Buffer &buffer, const Addresses &addresses, unsigned bytes,
                                unsigned count, Places &places) {
  using Chunk = Vector<uint64_t, 8>;
  uint64_t last = buffer.bytes.size() - bytes, outside = 0;
  for (unsigned first = 0; first < count; first += 8) {
    Chunk offsets;
    std::memcpy(&offsets, &addresses[first], sizeof offsets);
    offsets -= buffer.address;
    auto isOutside = __builtin_convertvector(offsets > last, Vector<bool, 8>);
    outside |= uint64_t(__builtin_bit_cast(uint8_t, isOutside)) << first;
    offsets += reinterpret_cast<uintptr_t>(buffer.bytes.data());
    std::memcpy(static_cast<void *>(&places.at[first]), &offsets, sizeof offsets);
  }
  return outside;
}

/// `base` plus a 32-bit sum of each lane and `offset`.
CHERT_VECTORIZED void spread(Addresses &__restrict addresses, uint64_t base, const Lanes &low,
                             uint32_t offset) {
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    addresses[lane] = base + (low[lane] + offset);
}

CHERT_VECTORIZED void join(Addresses &__restrict addresses, uint64_t base, const Lanes &low,
                           const Lanes &high) {
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    addresses[lane] = base + (low[lane] | uint64_t(high[lane]) << 32);
}

CHERT_VECTORIZED uint64_t lanesUpTo(const Lanes &offsets, uint32_t offset, uint32_t last) {
  uint64_t lanes = 0;
  for (unsigned first = 0; first < maxLanes; first += rowLanes)
    lanes |= uint64_t(ballot(__builtin_bit_cast(Row, rowAt(offsets, first) + offset <= last)))
             << first;
  return lanes;
}

constexpr Lanes zeros{};

/// Each of these finds the places of the lanes in `places.lanes`, and counts their bytes; or it
/// faults the wave and gives false.
bool locateGlobal(Wave &wave, const Addresses &addresses, Request request, Places &places) {
  const Launch &launch = wave.group.launch;
  Statistics &statistics = wave.group.statistics;
  (request.isWrite ? statistics.globalBytesWritten : statistics.globalBytesRead) +=
      uint64_t(request.bytes) * std::popcount(places.lanes);
  // As a rule all lanes are in the buffer of the first.
  uint64_t left = places.lanes;
  if (left) {
    uint64_t first = addresses[std::countr_zero(left)];
    if (const Buffer &buffer = launch.bufferNear(first); holds(buffer, first, request))
      left &= place(buffer, addresses, request.bytes, wave.size, places);
  }
  for (unsigned lane : LanesOf{left}) {
    uint64_t address = addresses[lane];
    const Buffer &buffer = launch.bufferNear(address);
    if (!holds(buffer, address, request)) {
      wave.fault("{0} {1} bytes at address {2:x} in lane {3}, {4}", verb(request), request.bytes,
                 address, lane, explain(launch, address, request));
      return false;
    }
    places.at[lane] = &buffer.bytes[address - buffer.address];
  }
  Probe *probe = wave.group.probe;
  return !probe || probe->seeGlobal(addresses, request, places);
}

bool locateScratch(Wave &wave, const Addresses &addresses, Request request, Places &places) {
  wave.group.statistics.scratchBytes += uint64_t(request.bytes) * std::popcount(places.lanes);
  size_t words = wave.scratch.size() / wave.size;
  for (unsigned lane : LanesOf{places.lanes}) {
    auto address = uint32_t(addresses[lane]);
    if (uint64_t(address) + request.bytes > 4 * words) {
      wave.fault("{0} {1} bytes at scratch address {2:x} in lane {3}, out of bounds: each lane has "
                 "{4} bytes",
                 verb(request), request.bytes, address, lane, 4 * words);
      return false;
    }
    places.at[lane] = reinterpret_cast<std::byte *>(&wave.scratch[lane * words]) + address;
  }
  return true;
}

bool locateLds(Wave &wave, const Addresses &addresses, Request request, Places &places) {
  Lds &lds = wave.group.lds;
  LdsAccess access{.lanes = places.lanes, .bytes = request.bytes, .isWrite = request.isWrite};
  access.changed = access.lanes;
  access.ticket = wave.issue(Queue::Lds);
  copy(addresses, access.addresses.begin());
  if (!lds.admit(wave, access))
    return false;
  lds.record(wave, access);
  for (unsigned lane : LanesOf{places.lanes})
    places.at[lane] = lds.data() + access.addresses[lane];
  return true;
}

/// Each lane's address says which memory it means.
bool locateFlat(Wave &wave, const Addresses &addresses, Request request, Places &places) {
  uint64_t all = places.lanes, inLds = 0, inScratch = 0;
  for (unsigned lane : LanesOf{all}) {
    inLds |= uint64_t(addresses[lane] - ldsAperture <= UINT32_MAX) << lane;
    inScratch |= uint64_t(addresses[lane] - scratchAperture <= UINT32_MAX) << lane;
  }
  auto locate = [&](auto in, uint64_t lanes) {
    places.lanes = lanes;
    return !lanes || in(wave, addresses, request, places);
  };
  // Global memory goes first, since it gives a place to every lane.
  bool isLocated = locate(locateGlobal, all & ~inLds & ~inScratch) && locate(locateLds, inLds) &&
                   locate(locateScratch, inScratch);
  places.lanes = all;
  return isLocated;
}

} // namespace

const std::byte *locateUniform(Wave &wave, uint64_t address, unsigned bytes) {
  const Launch &launch = wave.group.launch;
  const Buffer &buffer = launch.bufferNear(address);
  if (holds(buffer, address, {bytes, false}))
    return &buffer.bytes[address - buffer.address];
  wave.fault("reads {0} bytes at address {1:x}, {2}", bytes, address,
             explain(launch, address, {bytes, false}));
  return nullptr;
}

Descriptor::Descriptor(Wave &wave, unsigned first)
    : base(wave.pair(first) & maskTrailingOnes<uint64_t>(48)),
      stride(wave.s(first + 1) >> 16 & 0x3FFF), records(wave.s(first + 2)),
      flags(wave.s(first + 3)), isSwizzled(wave.s(first + 1) >> 30) {}

BufferAddress::BufferAddress(Assembly &assembly, unsigned position)
    : offset(assembly.number("offset").value_or(0)), descriptor(assembly.scalar(position + 1, 4)),
      scalarOffset(assembly, position + 2) {
  if (assembly.flag("offen"))
    offsets = assembly.vector(position);
}

uint64_t BufferAddress::inRange(Wave &wave, const Descriptor &buffer, uint32_t skipped,
                                uint64_t reach) const {
  if (reach > buffer.records)
    return 0;
  return wave.exec() &
         lanesUpTo(offsets ? wave.v(*offsets) : zeros, offset + skipped, buffer.records - reach);
}

bool BufferAddress::straddles(Wave &wave, unsigned bytes) const {
  Descriptor buffer(wave, descriptor);
  // The last word may be in range alone, where the offset wraps.
  return bytes > 4 && (inRange(wave, buffer, 0, 4) | inRange(wave, buffer, bytes - 4, 4)) !=
                          inRange(wave, buffer, 0, bytes);
}

bool BufferAddress::isModelled(Wave &wave, const Descriptor &buffer) const {
  bool isRdna = wave.group.launch.isa.isRdna;
  constexpr uint32_t addsLane = 1 << 23, checksBytes = 3;
  uint32_t format = buffer.flags >> (isRdna ? 12 : 15) & (isRdna ? 0x7F : 0xF);
  if (!format)
    wave.fault("has a descriptor with no format (flags {0:x}), which unbinds its buffer",
               buffer.flags);
  // With no index, which no modelled instruction has, a stride has no effect.
  else if (buffer.isSwizzled || buffer.flags & addsLane ||
           (isRdna && (buffer.flags >> 28 & 3) != checksBytes))
    wave.refuse("only raw buffers, with a range in bytes, are modelled");
  return wave.state == Wave::State::Running;
}

bool BufferAddress::locate(Wave &wave, unsigned skipped, Request request, Places &places) const {
  Descriptor buffer(wave, descriptor);
  const Lanes &lanes = offsets ? wave.v(*offsets) : zeros;
  uint64_t shared = scalarOffset(wave);
  Addresses addresses;
  places.lanes = wave.exec();
  if (buffer.base == scratchAddress) {
    // The scalar offset counts the bytes of all lanes together.
    spread(addresses, shared / wave.size, lanes, offset + skipped);
    return locateScratch(wave, addresses, request, places);
  }
  if (places.lanes && !isModelled(wave, buffer))
    return false;
  places.lanes = inRange(wave, buffer, skipped, request.bytes);
  spread(addresses, buffer.base + shared, lanes, offset + skipped);
  if (!locateGlobal(wave, addresses, request, places))
    return false;
  // Chips differ on whether the scalar offset counts towards the range.
  if (uint64_t disputed = places.lanes & ~inRange(wave, buffer, skipped, shared + request.bytes)) {
    unsigned lane = std::countr_zero(disputed);
    wave.fault("{0} address {1:x} in lane {2}, which only its scalar offset takes out of the "
               "descriptor's {3} bytes: chips differ on that",
               verb(request), addresses[lane], lane, buffer.records);
    return false;
  }
  return true;
}

FlatAddress::FlatAddress(Assembly &assembly, unsigned vectorPosition, unsigned scalarPosition)
    : offset(assembly.number("offset").value_or(0)) {
  bool isScratch = assembly.mnemonic.starts_with("scratch_");
  locateIn = isScratch                                ? locateScratch
             : assembly.mnemonic.starts_with("flat_") ? locateFlat
                                                      : locateGlobal;
  if (const Operand &operand = assembly.operand(vectorPosition); !operand.isNone())
    vector = {uint16_t(assembly.vector(vectorPosition)), operand.registers.count};
  if (scalarPosition < assembly.operands.size())
    base = Uniform(assembly, scalarPosition, isScratch ? Format::U32 : Format::U64);
}

bool FlatAddress::locate(Wave &wave, unsigned, Request request, Places &places) const {
  Addresses addresses;
  join(addresses, base(wave) + offset, vector.count ? wave.v(vector.first) : zeros,
       vector.count > 1 ? wave.v(vector.first + 1) : zeros);
  places.lanes = wave.exec();
  return locateIn(wave, addresses, request, places);
}

} // namespace chert::emulator
