// The emulator as a device. Kernels work on the host's buffers in place.
#include "targets/runtime/Runtimes.h"

#include "support/Tool.h"
#include "targets/runtime/Dispatches.h"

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
    std::vector<uint8_t> workspace(function.scratchBytes(), workspaceMarker);
    Expected<EmulatedMemory> memory = EmulatedMemory::of(function, buffers, workspace);
    if (!memory)
      return memory.takeError();
    for (const Launch &launch : function.launches) {
      auto owned = memory->dispatchOf(*object, launch);
      if (!owned)
        return owned.takeError();
      Expected<emulator::Statistics> statistics =
          object->run((*owned)->dispatch, options.emulation);
      if (!statistics)
        return statistics.takeError();
      // An element that a later launch fails to write must not pass for the value that lay there.
      for (const auto &[offset, bytes] : launch.freedWorkspace)
        std::fill_n(workspace.begin() + offset.value(), bytes.value(), workspaceMarker);
      if (auto allowed = object->hazards(cantFail(object->kernel(launch.kernel))); !allowed.empty())
        note("a chip may give other results: " + summarize(launch.kernel, allowed));
      for (const std::string &race : make_second_range(statistics->races))
        warn(race);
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

} // namespace chert
