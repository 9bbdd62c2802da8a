#include "targets/amdgpu/emulator/Emulator.h"

#include "targets/amdgpu/emulator/Sampler.h"
#include "targets/amdgpu/emulator/Workgroup.h"
#include "targets/amdgpu/emulator/hazards/Search.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

#include <mutex>

using namespace llvm;

namespace chert::emulator {
namespace {

/// Each thread takes the next workgroup until none is left, so that all those below a failed one
/// have been started, and the failure that is reported does not depend on timing.
Expected<Statistics> runWorkgroups(const Launch &launch) {
  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  Statistics total;
  std::optional<Failure> failure;
  uint64_t threads = std::min<uint64_t>(launch.workgroups, parallel::getThreadCount());
  parallelFor(0, threads, [&](size_t) {
    Workgroup group(launch);
    for (uint64_t number = next++; number < launch.workgroups && group.run(number);)
      number = next++;
    std::scoped_lock lock(mutex);
    total += group.statistics;
    if (group.failure && group.number == launch.firstFailure)
      failure = std::move(group.failure);
  });
  if (failure)
    return make_error<Failure>(std::move(*failure));
  return total;
}

class LoadedObject final : public CodeObject {
public:
  explicit LoadedObject(Image loaded) : image(std::move(loaded)) {
    for (const Kernel &kernel : image.kernels)
      codeByWaveSize.try_emplace(kernel.waveSize, image, kernel.waveSize);
  }

  StringRef arch() const override { return image.processor->name; }
  ArrayRef<Kernel> kernels() const override { return image.kernels; }

  ArrayRef<Hazard> hazards(const Kernel &kernel) const override {
    std::scoped_lock lock(mutex);
    auto [found, isNew] = hazardsByKernel.try_emplace(&kernel);
    if (isNew)
      found->second =
          findHazards(image, &kernel - image.kernels.data(), codeByWaveSize.at(kernel.waveSize));
    return found->second;
  }

  Expected<Statistics> run(const Dispatch &dispatch, const Options &options) const override {
    Expected<const Kernel &> found = kernel(dispatch.kernel);
    if (!found)
      return found.takeError();
    if (Error error = Launch::validate(image, *found, dispatch))
      return error;
    auto refused = filter_to_vector(hazards(*found), [&](const Hazard &hazard) {
      return options.allowedHazards <
             (hazard.isLatent ? AllowedHazards::Latent : AllowedHazards::All);
    });
    if (!refused.empty())
      return fail(Status::Wrong, "{0} (`chert-run --allow-hazards` runs it anyway)",
                  summarize(found->name, refused));
    Launch launch(image, &*found - image.kernels.data(), codeByWaveSize.at(found->waveSize),
                  dispatch, options);
    return runWorkgroups(launch);
  }

  Expected<std::unique_ptr<Sampler>> sample(const Dispatch &dispatch) const override {
    Expected<const Kernel &> found = kernel(dispatch.kernel);
    if (!found)
      return found.takeError();
    if (Error error = Launch::validate(image, *found, dispatch))
      return error;
    return std::make_unique<Sampler>(image, &*found - image.kernels.data(),
                                     codeByWaveSize.at(found->waveSize), dispatch);
  }

private:
  Image image;
  std::map<unsigned, Code> codeByWaveSize;
  mutable std::mutex mutex;
  mutable std::map<const Kernel *, std::vector<Hazard>> hazardsByKernel;
};

} // namespace

std::string summarize(StringRef kernel, ArrayRef<Hazard> hazards) {
  std::string text = formatv("kernel {0}: {1}", kernel, hazards.front().text);
  return hazards.size() == 1 ? text : formatv("{0}; and {1} more", text, hazards.size() - 1);
}

Expected<std::unique_ptr<CodeObject>> CodeObject::load(StringRef elf) {
  Expected<Image> image = Image::read(elf);
  if (!image)
    return image.takeError();
  return std::make_unique<LoadedObject>(std::move(*image));
}

Expected<const Kernel &> CodeObject::kernel(StringRef name) const {
  std::vector<StringRef> names;
  for (const Kernel &kernel : kernels()) {
    if (kernel.name == name)
      return kernel;
    names.emplace_back(kernel.name);
  }
  return badInput("the code object has no kernel '{0}'; it has: {1}", name, join(names, ", "));
}

} // namespace chert::emulator
