// AMD GPUs, through HIP's module calls.
#include "targets/runtime/Dispatches.h"
#include "targets/runtime/Runtimes.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;
namespace hip = chert::driver::hip;

namespace chert {
namespace {

class HipExecutable : public GpuExecutable {
public:
  HipExecutable(Gpu &gpu, Handle module, std::unique_ptr<std::string> image,
                std::unique_ptr<emulator::CodeObject> object)
      : GpuExecutable(gpu, {module}), image(std::move(image)), object(std::move(object)) {}

private:
  void enqueue(CallSequence &calls, Handle stream, const Launch &launch,
               const Placement &placement) override {
    auto arguments = packArguments(*object, launch, placement);
    if (!arguments)
      return calls.stop(arguments.takeError());
    size_t size = arguments->size();
    auto mark = [](hip::Extra value) { return reinterpret_cast<void *>(value); };
    std::array<void *, 5> extra{mark(hip::argumentBuffer), arguments->data(),
                                mark(hip::argumentSize), &size, mark(hip::end)};
    Handle function = kernelOf(calls, launch, [](Handle) {});
    const ForeignLaunch &more = launch.foreign;
    calls(hip::launch, function, placement.sizes.of(launch.grid), more.grid[0], more.grid[1],
          launch.block, more.block[0], more.block[1], launch.sharedBytes, stream, nullptr,
          extra.data());
  }

  /// HIP keeps a pointer to it.
  std::unique_ptr<std::string> image;
  std::unique_ptr<emulator::CodeObject> object;
};

class HipGpu : public Gpu {
public:
  HipGpu(const Driver &library, CallSequence &calls, int ordinal) : Gpu(library, calls, ordinal) {
    // From ROCm 6 on, the plain name still has the layout of ROCm 5.
    bool isRecent = library.find(hip::getPropertiesR0600.hip) != nullptr;
    std::vector<char> properties(hip::propertyBytes);
    calls(isRecent ? hip::getPropertiesR0600 : hip::getProperties, properties.data(), device);
    targetId = &properties[isRecent ? hip::archNameOffsetR0600 : hip::archNameOffset];
    computeUnits = attribute(calls, hip::multiprocessors);
    // HIP reports only the L2 cache, so assume the largest Infinity Cache that any chip has.
    cacheBytes = size_t(256) << 20;
  }

  Expected<std::unique_ptr<Executable>> load(StringRef elf) override {
    // HIP is given no length and trusts the ELF's headers, so they are checked first.
    auto object = emulator::CodeObject::load(elf);
    if (!object)
      return object.takeError();
    auto image = std::make_unique<std::string>(elf);
    CallSequence calls = begin();
    Handle module = nullptr;
    calls(hip::loadModule, &module, image->data());
    if (Error error = calls.finish())
      return error;
    return std::make_unique<HipExecutable>(*this, module, std::move(image), std::move(*object));
  }

private:
  void makeCurrent(CallSequence &calls) override { calls(hip::setDevice, device); }
};

} // namespace

Expected<Gpus> hipGpus() {
  // HIP is slow to load, and finds nothing without the kernel's driver (or WSL's).
  std::vector<const char *> names;
  if (sys::fs::exists("/dev/kfd") || sys::fs::exists("/dev/dxg"))
    names = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
             "/opt/rocm/lib/libamdhip64.so"};
  return listGpus<HipGpu>(Driver::start(Vendor::Amd, "CHERT_HIP_LIBRARY", names));
}

} // namespace chert
