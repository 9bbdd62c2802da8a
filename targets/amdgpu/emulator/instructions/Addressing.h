// From the addresses that a kernel computes to host memory. Nothing reaches host memory but through
// these checks, or those of `Lds::admit`.
#pragma once

#include "targets/amdgpu/emulator/instructions/Memory.h"

namespace chert::emulator {

using Addresses = std::array<uint64_t, maxLanes>;

/// What each lane does at its address.
struct Request {
  unsigned bytes;
  bool isWrite;
};

/// For a scalar load. Null after a fault.
const std::byte *locateUniform(Wave &wave, uint64_t address, unsigned bytes);

/// A buffer descriptor, as four scalar registers hold it.
struct Descriptor {
  Descriptor(Wave &wave, unsigned first);

  uint64_t base;
  uint32_t stride;
  uint32_t records;
  uint32_t flags;
  bool isSwizzled;
};

/// The operands that say where a buffer instruction goes.
class BufferAddress {
public:
  /// They start at `position`.
  BufferAddress(Assembly &assembly, unsigned position);

  /// Whether some lane's access is partly in range. Hardware then checks each of its words.
  bool straddles(Wave &wave, unsigned bytes) const;
  /// Lanes that are out of range get no place. The access starts `skipped` bytes in.
  bool locate(Wave &wave, unsigned skipped, Request request, Places &places) const;

  uint32_t offset;

private:
  /// The active lanes for which the first `reach` bytes from their offset are in range.
  uint64_t inRange(Wave &wave, const Descriptor &buffer, uint32_t skipped, uint64_t reach) const;
  bool isModelled(Wave &wave, const Descriptor &buffer) const;

  std::optional<unsigned> offsets;
  unsigned descriptor;
  Uniform scalarOffset;
};

/// The operands that say where a global, flat or scratch instruction goes.
class FlatAddress {
public:
  FlatAddress(Assembly &assembly, unsigned vectorPosition, unsigned scalarPosition);

  bool straddles(Wave &, unsigned) const { return false; }
  bool locate(Wave &wave, unsigned skipped, Request request, Places &places) const;

  int64_t offset;

private:
  RegisterRange vector;
  Uniform base;
  bool (*locateIn)(Wave &, const Addresses &, Request, Places &);
};

} // namespace chert::emulator
