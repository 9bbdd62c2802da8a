// NVIDIA GPUs, through the CUDA driver, which also compiles the PTX.
#include "targets/PtxParts.h"
#include "targets/runtime/Runtimes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

using namespace llvm;
namespace cuda = chert::driver::cuda;

namespace chert {
namespace {

cuda::Descriptor encode(CallSequence &calls, const TensorMap &map, const Placement &placement) {
  Address base = placement.addressOf(map.base);
  auto type = map.elementBytes == 8 ? cuda::u64 : cuda::TensorType(Log2_64(map.elementBytes));
  auto swizzle = cuda::Swizzle(bit_width(uint64_t(map.swizzleBytes / 32)));
  auto sizes = to_vector_of<uint64_t>(placement.sizes.of(map.sizes)),
       strides = to_vector_of<uint64_t>(placement.sizes.of(map.strides));
  auto box = to_vector_of<unsigned>(map.box), steps = to_vector_of<unsigned>(map.elementStrides);
  auto lower = to_vector_of<int>(placement.sizes.of(map.lowerCorner)),
       upper = to_vector_of<int>(placement.sizes.of(map.upperCorner));
  steps.resize(sizes.size(), 1);

  cuda::Descriptor descriptor{};
  if (lower.empty())
    calls(cuda::encodeTiled, &descriptor, type, sizes.size(), base, sizes.data(), strides.data(),
          box.data(), steps.data(), cuda::noInterleave, swizzle, cuda::promote128Bytes,
          cuda::fillWithZero);
  else
    calls(cuda::encodeIm2col, &descriptor, type, sizes.size(), base, sizes.data(), strides.data(),
          lower.data(), upper.data(), box[0], box[1], steps.data(), cuda::noInterleave, swizzle,
          cuda::promote128Bytes, cuda::fillWithZero);
  return descriptor;
}

class CudaExecutable : public GpuExecutable {
public:
  using GpuExecutable::GpuExecutable;

private:
  void enqueue(CallSequence &calls, Handle stream, const Launch &launch,
               const Placement &placement) override {
    SmallVector<Address> pointers = placement.pointersOf(launch);
    SmallVector<cuda::Descriptor, 4> descriptors;
    for (const TensorMap &map : launch.tensorMaps)
      descriptors.push_back(encode(calls, map, placement));
    SmallVector<void *, 16> parameters;
    SmallVector<int64_t> scalars = placement.sizes.of(launch.scalars);
    append_range(parameters, make_pointer_range(pointers));
    append_range(parameters, make_pointer_range(scalars));
    append_range(parameters, make_pointer_range(descriptors));

    SmallVector<cuda::LaunchAttribute, 2> attributes;
    if (launch.cluster > 1)
      attributes.push_back({cuda::clusterSize, {unsigned(launch.cluster), 1, 1}});
    if (launch.mayStartEarly)
      attributes.push_back({cuda::programmaticSerialization, {1}});
    cuda::LaunchConfig config{.grid = {unsigned(placement.sizes.of(launch.grid)), 1, 1},
                              .block = {unsigned(launch.block), 1, 1},
                              .sharedBytes = unsigned(launch.sharedBytes),
                              .stream = stream,
                              .attributes = attributes.data(),
                              .attributeCount = unsigned(attributes.size())};

    Handle function = kernelOf(calls, launch, [&](Handle kernel) {
      calls(cuda::setFunctionAttribute, kernel, cuda::dynamicSharedLimit, launch.sharedBytes);
    });
    calls(cuda::launch, &config, function, parameters.data(), nullptr);
  }
};

class CudaGpu : public Gpu {
public:
  CudaGpu(const Driver &library, CallSequence &calls, int ordinal) : Gpu(library, calls, ordinal) {
    int major = attribute(calls, cuda::majorVersion);
    targetId = formatv("sm_{0}{1}", major, attribute(calls, cuda::minorVersion));
    computeUnits = attribute(calls, cuda::multiprocessors);
    cacheBytes = attribute(calls, cuda::cacheBytes);
  }

  /// The driver assembles a text on one thread, so each part becomes a library of its own. Plain
  /// modules would not do: it loads those one at a time.
  Expected<std::unique_ptr<Executable>> load(StringRef ptx) override {
    auto parts = to_vector(split(ptx, ptxPartMark));
    std::string header = (ptx.split(ptxHeaderEnd).first + ptxHeaderEnd).str();
    std::vector<Handle> libraries(parts.size()), modules(parts.size());
    std::vector<std::optional<Failure>> failures(parts.size());
    DefaultThreadPool pool;
    for (size_t i = 1; i < parts.size(); ++i)
      pool.async(
          [&, i] { failures[i] = assemble(header + parts[i].str(), libraries[i], modules[i]); });
    failures[0] = assemble(parts[0].str(), libraries[0], modules[0]);
    pool.wait();
    StringMap<Handle> homes;
    for (auto [part, module] : zip_equal(parts, modules))
      for (StringRef entry : drop_begin(split(part, ".entry ")))
        homes[entry.split('(').first] = module;
    auto loaded = std::make_unique<CudaExecutable>(*this, libraries, homes);
    for (const std::optional<Failure> &failure : failures)
      if (failure)
        return make_error<Failure>(*failure);
    return loaded;
  }

private:
  std::optional<Failure> assemble(const std::string &ptx, Handle &library, Handle &module) {
    std::vector<char> log(16 << 10);
    std::array options{cuda::errorLog, cuda::errorLogBytes};
    std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
    CallSequence calls = begin();
    calls(cuda::loadLibrary, &library, ptx.c_str(), options.data(), values.data(), options.size(),
          nullptr, nullptr, 0);
    calls(cuda::getModule, &module, library);
    if (calls.ok())
      return std::nullopt;
    Failure failure = takeFailure(calls.finish());
    return Failure(failure.status, StringRef(failure.text + "\n" + log.data()).rtrim().str());
  }

  /// The context is kept until the process ends, because making one takes far longer than a run.
  void makeCurrent(CallSequence &calls) override {
    std::scoped_lock lock(mutex);
    if (!context)
      calls(cuda::retainContext, &context, device);
    calls(cuda::setContext, context);
  }

  std::mutex mutex;
  Handle context = nullptr;
};

} // namespace

Expected<Gpus> cudaGpus() {
  return listGpus<CudaGpu>(Driver::start(Vendor::Nvidia, "CHERT_CUDA_LIBRARY", {"libcuda.so.1"}));
}

} // namespace chert
