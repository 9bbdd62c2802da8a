// The emulator as a device. Kernels work on the host's buffers in place.
#include "targets/runtime/Runtimes.h"

#include "support/Tool.h"

#include "llvm/Support/Endian.h"

using namespace llvm;

namespace chert {
namespace {

class EmulatedExecutable : public Executable {
public:
  EmulatedExecutable(std::unique_ptr<emulator::CodeObject> object, const DeviceOptions &options)
      : object(std::move(object)), options(options) {
    this->options.emulation.statistics = options.statistics != nullptr;
  }

  Error run(const ProgramFunction &function, ArrayRef<HostBuffer> buffers) override {
    if (buffers.size() >= emulator::bufferSlots)
      return badInput("the emulator takes at most {0} buffers", emulator::bufferSlots - 1);
    emulator::Dispatch dispatch;
    uint64_t slot = 0;
    auto map = [&](const HostBuffer &buffer) {
      MutableArrayRef<uint8_t> bytes = buffer.contents();
      Address address = emulator::bufferAddress(slot);
      slot += 1 + (bytes.size() >> 35);
      dispatch.buffers.push_back({address,
                                  {reinterpret_cast<std::byte *>(bytes.data()), bytes.size()},
                                  buffer.name,
                                  buffer.isReadOnly});
      return address;
    };
    std::vector<uint8_t> workspace(function.workspaceBytes.value(), workspaceMarker);
    Placement placement{map_to_vector(buffers, map), map({"the workspace", workspace})};

    for (const Launch &launch : function.launches) {
      auto arguments = packArguments(*object, launch, placement.pointersOf(launch));
      if (!arguments)
        return arguments.takeError();
      dispatch.kernel = launch.kernel;
      dispatch.grid[0] = launch.grid.value();
      dispatch.block[0] = launch.block;
      dispatch.dynamicLdsBytes = launch.sharedBytes;
      dispatch.packedArguments = *arguments;
      Expected<emulator::Statistics> statistics = object->run(dispatch, options.emulation);
      if (!statistics)
        return statistics.takeError();
      // An element that a later launch fails to write must not pass for the value that lay there.
      for (const auto &[offset, bytes] : launch.freedWorkspace)
        std::fill_n(workspace.begin() + offset.value(), bytes.value(), workspaceMarker);
      if (auto allowed = object->hazards(cantFail(object->kernel(launch.kernel))); !allowed.empty())
        note("a chip may give other results: " + summarize(launch.kernel, allowed));
      if (options.statistics)
        statistics->print(*options.statistics << "kernel " << launch.kernel << "\n");
    }
    return Error::success();
  }

private:
  std::unique_ptr<emulator::CodeObject> object;
  DeviceOptions options;
};

class Emulator : public Device {
public:
  explicit Emulator(const DeviceOptions &options) : options(options) {}

  std::string name() const override { return "the emulator"; }

  Expected<std::unique_ptr<Executable>> load(StringRef elf) override {
    auto object = emulator::CodeObject::load(elf);
    if (!object)
      return object.takeError();
    return std::make_unique<EmulatedExecutable>(std::move(*object), options);
  }

  Expected<std::unique_ptr<ResidentBuffers>> keep(ArrayRef<HostBuffer>) override {
    return badInput("timing needs a GPU: the emulator's time says nothing of a chip's");
  }

private:
  DeviceOptions options;
};

} // namespace

std::unique_ptr<Device> makeEmulator(const DeviceOptions &options) {
  return std::make_unique<Emulator>(options);
}

Expected<std::vector<std::byte>> packArguments(const emulator::CodeObject &object,
                                               const Launch &launch, ArrayRef<Address> pointers) {
  StringRef name = launch.kernel;
  Expected<const emulator::Kernel &> kernel = object.kernel(name);
  if (!kernel)
    return kernel.takeError();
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
  for (auto [number, scalar] : enumerate(launch.scalars.values()))
    support::endian::write64le(&segment[(pointers.size() + number) * sizeof(Address)], scalar);
  return segment;
}

} // namespace chert
