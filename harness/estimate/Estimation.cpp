#include "harness/estimate/Estimation.h"

#include "harness/reference/Inputs.h"
#include "passes/common/Module.h"

using namespace llvm;

namespace chert {
namespace {

/// Later launches may take their indices and bounds from one that is no longer than this, so it is
/// really run. Those that sort tokens or bound keys are.
constexpr double mostInstructionsToRun = 4e6;
/// A larger tensor of integers is taken for data.
constexpr int64_t mostIndices = 1 << 24;

bool mayHoldIndices(const Parameter &input) {
  return !input.type.isFloat() && (input.type->bits >= 16 || input.type->bits == 1) &&
         elementCount(input.shape) <= mostIndices;
}

bool hasMatrixWork(const timing::LaunchModel &model) {
  return any_of(model.sites,
                [](const timing::Site &site) { return site.port == timing::Port::Matrix; });
}

} // namespace

Error Estimation::load(StringRef elf, StringRef arch, int64_t computeUnits) {
  Expected<TargetId> target = TargetId::parse(arch);
  if (!target)
    return target.takeError();
  if (target->chip->vendor != Vendor::Amd)
    return badInput("--estimate models AMD's GPUs, and this is for {0}; --bench times it", arch);
  gpu =
      timing::Figures::of(*target->chip, computeUnits ? computeUnits : target->chip->computeUnits);
  return emulator::CodeObject::load(elf).moveInto(object);
}

Error Estimation::add(const ProgramFunction &function, ArrayRef<HostBuffer> buffers,
                      bool hasIndices, double effort) {
  if (Error error = Bytes::reserve(function.scratchBytes()).moveInto(memory.emplace_back()))
    return error;
  Expected<EmulatedMemory> mapped = EmulatedMemory::of(function, buffers, memory.back().array());
  if (!mapped)
    return mapped.takeError();
  std::map<std::tuple<StringRef, int64_t, SmallVector<int64_t>>,
           std::shared_ptr<timing::LaunchModel>>
      known;
  for (const Launch &launch : function.launches) {
    if (Error error = mapped->dispatchOf(*object, launch).moveInto(dispatches.emplace_back()))
      return error;
    const emulator::Dispatch &dispatch = dispatches.back()->dispatch;
    auto &model =
        known[{launch.kernel, launch.grid.value(), to_vector_of<int64_t>(launch.scalars.values())}];
    if (!model) {
      auto sampled =
          timing::LaunchModel::of(*object, dispatch, gpu, {mapped->placement.workspace, effort});
      if (!sampled)
        return sampled.takeError();
      model = std::make_shared<timing::LaunchModel>(std::move(*sampled));
    }
    if (!launch.isSetup)
      launches.push_back(model);
    if (hasIndices && &launch != &function.launches.back() && !hasMatrixWork(*model) &&
        model->instructions() <= mostInstructionsToRun * effort)
      if (Error error = object->run(dispatch, {emulator::AllowedHazards::All}).takeError())
        return error;
  }
  return Error::success();
}

Expected<Estimation> Estimation::of(const Program &program, const Source &source,
                                    NamedTensors given, uint64_t seed) {
  Estimation estimation;
  std::optional<Machine> machine =
      machineOf(*source.module.get().getOps<mlir::func::FuncOp>().begin());
  if (Error error =
          estimation.load(program.object, program.arch, machine ? machine->computeUnits : 0))
    return error;
  if (Error error = keepOnlyInputs(source, given))
    return error;
  // Up to so many kernels are each sampled in full.
  constexpr double fewKernels = 8;
  double effort = std::min(fewKernels / double(estimation.object->kernels().size()), 1.0);
  for (auto [function, signature] : zip_equal(program.functions, source.signatures)) {
    if (Error error = completeInputs(signature, seed, given, [&](const Parameter &input) {
          return given.contains(input.name) || mayHoldIndices(input);
        }))
      return error;
    std::vector<HostBuffer> buffers;
    for (const Parameter &parameter :
         concat<const Parameter>(signature.arguments, signature.results)) {
      Bytes &bytes = estimation.memory.emplace_back();
      if (Error error =
              Bytes::reserve(parameter.inPlaceOf ? 0 : parameter.bufferBytes).moveInto(bytes))
        return error;
      if (auto tensor = given.find(parameter.name); tensor != given.end())
        pack(parameter, tensor->second, bytes);
      buffers.push_back({parameter.name, bytes.array()});
    }
    if (Error error =
            estimation.add(function, buffers, any_of(signature.arguments, mayHoldIndices), effort))
      return error;
  }
  return estimation;
}

Expected<Estimation> Estimation::of(const ForeignKernel &kernel, int64_t computeUnits) {
  Estimation estimation;
  if (Error error = estimation.load(kernel.object, kernel.arch, computeUnits))
    return error;
  if (Error error = estimation.add({.launches = {kernel.launch}}, kernel.buffers, false, 1))
    return error;
  return estimation;
}

double Estimation::microseconds() {
  double total = 0;
  for (const auto &launch : launches)
    total += launch->microseconds(gpu.calibration);
  return total;
}

} // namespace chert
