#include "targets/Device.h"

#include "support/Failure.h"
#include "targets/runtime/Runtimes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <array>

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace chert {
namespace {

Expected<Gpus> findGpus(Vendor vendor) { return vendor == Vendor::Amd ? hipGpus() : cudaGpus(); }

/// A setting that the code leaves out may be on or off in the device.
bool runs(const Gpu &gpu, const TargetId &target) {
  SmallVector<StringRef> fields;
  StringRef(gpu.targetId).split(fields, ':');
  return fields[0] == target.chip->name &&
         all_of(target.settings, [&](StringRef setting) { return is_contained(fields, setting); });
}

void printLocalArchs(raw_ostream &os) {
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia})
    if (std::optional<Gpus> gpus = expectedToOptional(findGpus(vendor)))
      for (const std::unique_ptr<Gpu> &gpu : *gpus)
        for (const Chip &chip : allChips())
          if (runs(*gpu, {&chip}))
            os << chip.name << ' ';
}

SmallVector<std::string> askChildForArchs() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    return {};
  pid_t child = fork();
  if (child == 0) {
    raw_fd_ostream os(ends[1], /*shouldClose=*/false, /*unbuffered=*/true);
    printLocalArchs(os);
    _exit(0);
  }
  close(ends[1]);
  SmallString<64> answer;
  consumeError(sys::fs::readNativeFileToEOF(ends[0], answer));
  close(ends[0]);
  if (child > 0)
    waitpid(child, nullptr, 0);
  SmallVector<StringRef> names;
  SplitString(answer, names);
  return to_vector_of<std::string>(names);
}

} // namespace

Expected<std::unique_ptr<Device>> openDevice(const TargetId &target, const DeviceOptions &options) {
  bool mayEmulate = target.chip->vendor == Vendor::Amd && options.choice != DeviceChoice::Gpu;
  if (options.choice == DeviceChoice::Emulator) {
    if (!mayEmulate)
      return badInput("the emulator runs code for AMD chips, not for {0}", target.str());
    return makeEmulator(options);
  }

  Expected<Gpus> gpus = findGpus(target.chip->vendor);
  if (!gpus)
    return gpus.takeError();
  for (std::unique_ptr<Gpu> &gpu : *gpus)
    if (runs(*gpu, target))
      return std::move(gpu);
  if (mayEmulate)
    return makeEmulator(options);
  std::string others = join(map_range(*gpus, [](auto &gpu) { return gpu->name(); }), ", ");
  return badInput("this needs a {0} GPU, and this machine has {1}", target.str(),
                  others.empty() ? "none" : "only " + others);
}

ArrayRef<std::string> localArchs() {
  static const SmallVector<std::string> archs = askChildForArchs();
  return archs;
}

} // namespace chert
