#include "targets/Device.h"

#include "support/Failure.h"
#include "support/Tool.h"
#include "targets/runtime/Runtimes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

#include <array>
#include <mutex>

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace chert {
namespace {

unsigned gpuSlot = 0;

Expected<Gpus> findGpus(Vendor vendor) { return vendor == Vendor::Amd ? hipGpus() : cudaGpus(); }

/// An `sramecc` or `xnack` mode that the code leaves open may be on or off in the device.
bool runs(StringRef gpu, const TargetId &target) {
  SmallVector<StringRef> fields;
  gpu.split(fields, ':');
  return fields[0] == target.chip->name &&
         all_of(target.settings, [&](StringRef setting) { return is_contained(fields, setting); });
}

/// The driver compiles PTX for any later GPU too, unless it has one chip's own instructions. That
/// GPU must have as much shared memory.
bool runsEarlierCode(StringRef gpu, const Chip &chip) {
  auto generation = [](StringRef name) {
    int number = 0;
    return name.consume_front("sm_") && to_integer(name, number) ? number : 0;
  };
  const Chip *known = find_if(allChips(), [&](const Chip &row) { return row.name == gpu; });
  return chip.vendor == Vendor::Nvidia && !chip.has(Capability::Wgmma) &&
         generation(gpu) > generation(chip.name) &&
         (known == allChips().end() || known->sharedBytes >= chip.sharedBytes);
}

/// This process's choice among GPUs with these target ids.
std::optional<size_t> chooseGpu(ArrayRef<std::string> gpus, const TargetId &target) {
  auto matches =
      filter_to_vector(seq(gpus.size()), [&](size_t index) { return runs(gpus[index], target); });
  if (matches.empty())
    matches = filter_to_vector(
        seq(gpus.size()), [&](size_t index) { return runsEarlierCode(gpus[index], *target.chip); });
  return matches.empty() ? std::nullopt : std::optional(matches[gpuSlot % matches.size()]);
}

void noteOnce(const std::string &text) {
  static std::mutex mutex;
  static StringSet<> said;
  std::scoped_lock lock(mutex);
  if (said.insert(text).second)
    note(text);
}

/// What one vendor's driver reports.
struct Inventory {
  std::vector<std::string> targetIds;
  std::vector<int64_t> computeUnits;
  /// Why the driver is unusable, or empty.
  std::string failure;
};

/// A line "TARGET UNITS" for each GPU, or "!" and the failure.
void printInventory(Vendor vendor, raw_ostream &os) {
  Expected<Gpus> gpus = findGpus(vendor);
  if (!gpus) {
    os << '!' << toString(gpus.takeError());
    return;
  }
  for (const std::unique_ptr<Gpu> &gpu : *gpus)
    os << gpu->targetId << ' ' << gpu->computeUnits << '\n';
}

Inventory parseInventory(StringRef text) {
  if (text.consume_front("!"))
    return {.failure = text.str()};
  Inventory inventory;
  for (StringRef line : split(text, '\n'))
    if (int64_t units = 0; to_integer(line.split(' ').second, units)) {
      inventory.targetIds.push_back(line.split(' ').first.str());
      inventory.computeUnits.push_back(units);
    }
  return inventory;
}

Inventory askChild(Vendor vendor) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    return {};
  pid_t child = fork();
  if (child == 0) {
    raw_fd_ostream os(ends[1], /*shouldClose=*/false, /*unbuffered=*/true);
    printInventory(vendor, os);
    _exit(0);
  }
  close(ends[1]);
  SmallString<64> answer;
  consumeError(sys::fs::readNativeFileToEOF(ends[0], answer));
  close(ends[0]);
  if (child > 0)
    waitpid(child, nullptr, 0);
  return parseInventory(answer);
}

/// Starting a driver is slow, so each is asked only when its own chips matter.
const Inventory &inventoryOf(Vendor vendor) {
  if (vendor == Vendor::Amd) {
    static const Inventory amd = askChild(vendor);
    return amd;
  }
  static const Inventory nvidia = askChild(vendor);
  return nvidia;
}

std::vector<std::string> findLocalArchs() {
  std::vector<std::string> archs;
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia}) {
    const Inventory &inventory = inventoryOf(vendor);
    if (!inventory.failure.empty())
      noteOnce(inventory.failure);
    for (const std::string &gpu : inventory.targetIds)
      append_range(archs, archsOf(gpu));
  }
  return archs;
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
  if (mayEmulate && gpus.errorIsA<BrokenLibrary>()) {
    noteOnce(toString(gpus.takeError()));
    return makeEmulator(options);
  }
  if (!gpus)
    return gpus.takeError();
  if (auto chosen =
          chooseGpu(map_to_vector(*gpus, [](auto &gpu) { return gpu->targetId; }), target))
    return std::move((*gpus)[*chosen]);
  if (mayEmulate)
    return makeEmulator(options);
  std::string others = join(map_range(*gpus, [](auto &gpu) { return gpu->name(); }), ", ");
  return badInput("this needs a {0} GPU, and this machine has {1}", target.str(),
                  others.empty() ? "none" : "only " + others);
}

std::vector<std::string> archsOf(StringRef gpu) {
  std::vector<std::string> archs;
  for (const Chip &chip : allChips())
    if (runs(gpu, {&chip}))
      archs.push_back(chip.name.str());
  for (const Chip &chip : reverse(allChips()))
    if (runsEarlierCode(gpu, chip))
      archs.push_back(chip.name.str());
  return archs;
}

Expected<std::unique_ptr<Gpu>> currentGpu(const std::optional<TargetId> &target) {
  for (Vendor vendor : {Vendor::Amd, Vendor::Nvidia}) {
    Expected<Gpus> gpus = !target || target->chip->vendor == vendor ? findGpus(vendor) : Gpus();
    if (!gpus)
      return gpus.takeError();
    auto current = find_if(*gpus, [](auto &gpu) { return gpu->isCurrent(); });
    if (current == gpus->end())
      continue;
    if (target ? !chooseGpu((*current)->targetId, *target) : archsOf((*current)->targetId).empty())
      return badInput("the current GPU is {0}, which does not run {1} code", (*current)->name(),
                      target ? target->str() : "chert's");
    return std::move(*current);
  }
  return badInput("this needs a {0}GPU, and this machine has none",
                  target ? target->str() + " " : "");
}

void setGpuSlot(unsigned slot) { gpuSlot = slot; }

ArrayRef<std::string> localArchs() {
  static const std::vector<std::string> archs = findLocalArchs();
  return archs;
}

std::optional<int64_t> localComputeUnits(const TargetId &target) {
  const Inventory &inventory = inventoryOf(target.chip->vendor);
  std::optional<size_t> chosen = chooseGpu(inventory.targetIds, target);
  return chosen ? std::optional(inventory.computeUnits[*chosen]) : std::nullopt;
}

} // namespace chert
