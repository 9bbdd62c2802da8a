#include "targets/amdgpu/emulator/Lds.h"

#include "targets/amdgpu/emulator/Banks.h"
#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/Workgroup.h"

using namespace llvm;

namespace chert::emulator {
namespace {

/// Accesses by one wave between two barriers that are checked for races.
constexpr uint32_t maxLogged = 8192;
constexpr unsigned widestAccess = 16;

/// A writer is noted as its wave's index plus one, or as this if there were several.
constexpr uint8_t severalWriters = 0xFF;

const char *verb(const LdsAccess &access) { return access.isWrite ? "writes" : "reads"; }

struct Extent {
  uint32_t lowest;
  uint32_t highest;
};

CHERT_VECTORIZED Extent extent(const LdsAccess &access) {
  Row low = UINT32_MAX, high = 0;
  for (unsigned first = 0; first < maxLanes; first += rowLanes) {
    const Row &row = rowAt(access.addresses, first);
    blend(low, __builtin_elementwise_min(low, row), access.lanes >> first);
    blend(high, __builtin_elementwise_max(high, row), access.lanes >> first);
  }
  return {__builtin_reduce_min(low), __builtin_reduce_max(high)};
}

/// The lanes that touch bytes which another wave wrote. A write also notes its own wave. Only the
/// access's own bytes are touched, so that one lane's load never waits on its neighbour's store.
template <unsigned Bytes>
uint64_t meetWriters(uint8_t *writers, const LdsAccess &access) {
  using Tags = Vector<uint8_t, Bytes>;
  const Tags own = uint8_t(access.wave + 1);
  uint64_t met = 0;
  for (unsigned lane : LanesOf{access.lanes}) {
    uint8_t *place = writers + access.addresses[lane];
    Tags tags = 0;
    std::memcpy(&tags, place, Bytes);
    auto foreign = (tags != 0) & (tags != own);
    met |= uint64_t(__builtin_reduce_or(foreign) != 0) << lane;
    if (access.isWrite) {
      tags = foreign ? Tags(severalWriters) : own;
      std::memcpy(place, &tags, Bytes);
    }
  }
  return met;
}

uint64_t meetWriters(uint8_t *writers, const LdsAccess &access) {
  switch (access.bytes) {
  case 1:
    return meetWriters<1>(writers, access);
  case 2:
    return meetWriters<2>(writers, access);
  case 4:
    return meetWriters<4>(writers, access);
  case 8:
    return meetWriters<8>(writers, access);
  case 12:
    return meetWriters<12>(writers, access);
  default:
    return meetWriters<widestAccess>(writers, access);
  }
}

bool touches(const LdsAccess &access, uint32_t byte) {
  if (byte >= access.begin && byte < access.end)
    for (unsigned lane : LanesOf{access.lanes})
      if (access.touches(lane, byte))
        return true;
  return false;
}

} // namespace

Lds::Lds(uint32_t bytes) : size(bytes), words(divideCeil(bytes, 4)), writers(bytes) {}

void Lds::reset() {
  fill(words, junk);
  log.clear();
  fills.clear();
  logged = {};
}

bool Lds::admit(Wave &wave, LdsAccess &access) {
  access.wave = wave.index;
  access.instruction = wave.current;
  if (!access.lanes)
    return true;
  auto [lowest, highest] = extent(access);
  if (uint64_t(highest) + access.bytes > size) {
    for (unsigned lane : LanesOf{access.lanes})
      if (uint64_t(access.addresses[lane]) + access.bytes > size)
        wave.fault("{0} {1} bytes at LDS address {2:x} in lane {3}, out of bounds: the workgroup "
                   "has {4} bytes",
                   verb(access), access.bytes, access.addresses[lane], lane, size);
    return false;
  }
  access.begin = lowest;
  access.end = highest + access.bytes;
  return fills.empty() || checkFills(wave, access);
}

bool Lds::checkFills(Wave &wave, const LdsAccess &access) {
  const Progress &progress = wave.scoreboard.progress();
  erase_if(fills, [&](const Fill &f) { return f.wave == wave.index && progress.covers(f.ticket); });
  // One direct load may follow another, since they complete in order.
  if (access.ticket.queue == Queue::Vector)
    return true;
  for (const Fill &fill : fills) {
    if (fill.wave != wave.index || fill.end <= access.begin || access.end <= fill.begin)
      continue;
    for (unsigned lane : LanesOf{access.lanes}) {
      uint32_t address = access.addresses[lane];
      if (address < fill.end && fill.begin < address + access.bytes) {
        wave.fault("{0} LDS address {1:x} in lane {2} before its load, {3}, was waited for",
                   verb(access), address, lane, fill.instruction->describe());
        return false;
      }
    }
  }
  return true;
}

void Lds::record(Wave &wave, const LdsAccess &access) {
  Workgroup &group = wave.group;
  if (group.launch.options.statistics)
    countLdsAccess(group.statistics, group.launch.isa, access);
  if (!access.lanes)
    return;
  if (access.ticket.queue == Queue::Vector)
    fills.push_back({access.begin, access.end, wave.index, access.ticket, wave.current});
  if (group.waves.size() > 1 && logged[wave.index] < maxLogged) {
    ++logged[wave.index];
    log.push_back(access);
  }
}

void Lds::endInterval(ArrayRef<Wave> waves, std::vector<Race> &races) {
  findRaces(races);
  erase_if(log, [&](const LdsAccess &access) {
    const std::optional<Progress> &progress = waves[access.wave].signalled;
    return progress && progress->covers(access.ticket);
  });
  for (LdsAccess &access : log)
    access.isCarried = true;
  logged = {};
}

void Lds::findRaces(std::vector<Race> &races) {
  // One report for each instruction says enough, and each takes a search through the log.
  auto report = [&](const LdsAccess &access, uint64_t lanes) {
    if (!lanes || any_of(races, [&](const Race &r) { return r.access == access.instruction; }))
      return;
    for (unsigned lane : LanesOf{lanes})
      if (std::optional<Race> race = explain(access, lane))
        return races.push_back(std::move(*race));
  };
  uint32_t begin = size, end = 0;
  for (const LdsAccess &write : log) {
    if (!write.isWrite)
      continue;
    begin = std::min(begin, write.begin);
    end = std::max(end, write.end);
    report(write, meetWriters(writers.data(), write) & write.changed);
  }
  for (const LdsAccess &read : log)
    if (!read.isWrite && read.begin < end && begin < read.end)
      report(read, meetWriters(writers.data(), read));
  if (begin < end)
    std::memset(&writers[begin], 0, end - begin);
}

/// Finds the other wave's write that `lane` met.
std::optional<Race> Lds::explain(const LdsAccess &access, unsigned lane) const {
  for (uint32_t byte = access.addresses[lane]; access.touches(lane, byte); ++byte) {
    auto write = find_if(log, [&](const LdsAccess &other) {
      return other.isWrite && other.wave != access.wave && touches(other, byte);
    });
    if (write == log.end())
      continue;
    const LdsAccess &early = access.isCarried ? access : *write;
    std::string cause = "no barrier comes between them";
    if (early.isCarried)
      cause = formatv("wave {0} did not wait for its access before the barrier", early.wave);
    return Race{access.instruction, write->instruction,
                formatv("wave {0}: {1} {2} LDS address {3:x} in lane {4}, in a race with wave {5}, "
                        "whose {6} writes it: {7}",
                        access.wave, access.instruction->describe(), verb(access), byte, lane,
                        write->wave, write->instruction->describe(), cause)};
  }
  return std::nullopt;
}

} // namespace chert::emulator
