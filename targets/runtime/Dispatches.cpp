#include "targets/runtime/Dispatches.h"

#include "llvm/Support/Endian.h"

using namespace llvm;

namespace chert {

Expected<EmulatedMemory> EmulatedMemory::of(const ProgramFunction &function,
                                            ArrayRef<HostBuffer> buffers,
                                            MutableArrayRef<uint8_t> scratch) {
  if (buffers.size() >= emulator::bufferSlots)
    return badInput("the emulator takes at most {0} buffers", emulator::bufferSlots - 1);
  EmulatedMemory memory;
  uint64_t slot = 0;
  auto map = [&](const HostBuffer &buffer) {
    MutableArrayRef<uint8_t> bytes = buffer.contents();
    Address address = emulator::bufferAddress(slot) + buffer.misalignment;
    slot += 1 + (bytes.size() >> 35);
    size_t word = buffer.isAddedTo ? 4 : 1, before = address % word;
    memory.mapped.push_back({address - before,
                             {reinterpret_cast<std::byte *>(bytes.data()) - before,
                              alignTo(before + bytes.size(), word)},
                             buffer.name,
                             buffer.isReadOnly});
    return address;
  };
  memory.placement.buffers = map_to_vector(buffers, map);
  memory.placement.setScratch(map({"the workspace", scratch}), function);
  return memory;
}

Expected<std::unique_ptr<OwnedDispatch>>
EmulatedMemory::dispatchOf(const emulator::CodeObject &object, const Launch &launch) const {
  auto owned = std::make_unique<OwnedDispatch>();
  if (Error error = packArguments(object, launch, placement).moveInto(owned->arguments))
    return error;
  auto xyz = [](int64_t x, std::array<int64_t, 2> yz) {
    return std::array{uint32_t(x), uint32_t(yz[0]), uint32_t(yz[1])};
  };
  owned->dispatch = {.kernel = launch.kernel,
                     .grid = xyz(launch.grid.value(), launch.foreign.grid),
                     .block = xyz(launch.block, launch.foreign.block),
                     .dynamicLdsBytes = uint32_t(launch.sharedBytes),
                     .packedArguments = owned->arguments,
                     .buffers = mapped};
  return owned;
}

Expected<std::vector<std::byte>> packArguments(const emulator::CodeObject &object,
                                               const Launch &launch, const Placement &placement) {
  SmallVector<Address> pointers = placement.pointersOf(launch);
  StringRef name = launch.kernel;
  Expected<const emulator::Kernel &> kernel = object.kernel(name);
  if (!kernel)
    return kernel.takeError();
  if (std::vector<std::byte> block = launch.foreign.arguments; !block.empty()) {
    for (auto [pointer, offset] : zip_equal(pointers, launch.foreign.pointerOffsets))
      support::endian::write64le(&block[offset], pointer);
    return block;
  }
  auto slots = to_vector(make_filter_range(kernel->arguments, [](const emulator::Argument &slot) {
    return slot.isPointer && slot.size == sizeof(Address);
  }));
  if (pointers.size() > slots.size())
    return badInput("{0} takes {1} pointers, and {2} buffers were given", name, slots.size(),
                    pointers.size());
  std::vector<std::byte> segment(kernel->argumentBytes);
  for (auto [pointer, slot] : zip_first(pointers, slots))
    support::endian::write64le(&segment[slot.offset], pointer);
  if (!launch.scalars.empty() &&
      (pointers.size() + launch.scalars.size()) * sizeof(Address) > segment.size())
    return badInput("{0} takes fewer scalars than its launch has", name);
  for (auto [number, scalar] : enumerate(placement.sizes.of(launch.scalars)))
    support::endian::write64le(&segment[(pointers.size() + number) * sizeof(Address)], scalar);
  return segment;
}

} // namespace chert
