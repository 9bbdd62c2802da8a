#include "harness/run/Runner.h"

#include "harness/reference/Inputs.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace chert {

Error keepOnlyInputs(const Source &source, NamedTensors &tensors) {
  std::vector<std::string> inputs;
  StringSet<> known;
  for (const Signature &signature : source.signatures) {
    for (const Parameter &argument : signature.arguments) {
      known.insert(argument.name);
      if (!argument.isWeight)
        inputs.push_back(argument.title());
    }
    for (const Parameter &result : signature.results) {
      tensors.erase(result.name);
      if (result.accumulates())
        known.insert(inputs.emplace_back(result.initialName));
    }
  }
  for (const std::string &name : make_first_range(tensors))
    if (!known.contains(name))
      return badInput("the problem has no input '{0}'; it has {1}", name, join(inputs, ", "));
  return Error::success();
}

std::vector<HostBuffer> onHost(const Signature &signature, ArrayRef<Buffer> buffers) {
  std::vector<HostBuffer> images;
  for (auto [parameter, buffer] :
       zip_equal(concat<const Parameter>(signature.arguments, signature.results), buffers))
    images.push_back({parameter.name, buffer.whole.array(), Buffer::guardBytes, !buffer.isResult,
                      /*misalignment=*/0, parameter.isZeroed, parameter.isWeight});
  return images;
}

/// A program for one launch is tried on the pointers that its host may give it.
static std::vector<HostBuffer> leastAligned(const Signature &signature, ArrayRef<Buffer> buffers) {
  std::vector<HostBuffer> images = onHost(signature, buffers);
  size_t elements = 0;
  for (auto [parameter, image] :
       zip_equal(concat<const Parameter>(signature.arguments, signature.results), images))
    if (signature.isOneLaunch)
      image.misalignment = ++elements * divideCeil(parameter.type.deviceBits(), 8) % 16;
  return images;
}

Expected<Device &> Runner::deviceFor(StringRef arch) {
  if (auto open = devices.find(arch); open != devices.end())
    return *open->second;
  Expected<TargetId> target = TargetId::parse(arch);
  if (!target)
    return target.takeError();
  auto device = openDevice(*target, options);
  if (!device)
    return device.takeError();
  note("running " + arch + " code on " + (*device)->name());
  return *devices.emplace(arch, std::move(*device)).first->second;
}

Expected<Runner::Loaded> Runner::run(const Compiled &compiled, NamedTensors given, uint64_t seed) {
  Expected<Device &> device = deviceFor(compiled.program.arch);
  if (!device)
    return device.takeError();
  auto executable = device->load(compiled.program.object);
  if (!executable)
    return executable.takeError();
  Expected<RunFile> run = startRun(compiled.source, std::move(given), seed);
  if (!run)
    return run.takeError();
  run->notes["device"] = device->name();
  if (Error error = execute(**executable, compiled.program, compiled.source, *run))
    return error;
  return Loaded{std::move(*executable), std::move(*run)};
}

Expected<RunFile> startRun(const Source &source, NamedTensors given, uint64_t seed) {
  if (Error error = keepOnlyInputs(source, given))
    return error;
  RunFile run{.notes = {{"seed", utostr(seed)}}, .tensors = std::move(given)};
  for (const Signature &signature : source.signatures) {
    if (any_of(signature.arguments, [&](const Parameter &argument) {
          return argument.isWeight && !argument.ownName.empty() &&
                 !run.tensors.contains(argument.name);
        }))
      warn("the model's weights are not at hand, so they are drawn at random");
    if (Error error = completeInputs(signature, seed, run.tensors))
      return error;
    for (const Parameter &each : concat<const Parameter>(signature.arguments, signature.results))
      if (!each.ownName.empty())
        run.notes[ownNameNote(each.name)] = each.ownName;
  }
  return run;
}

Error execute(Executable &executable, const Program &program, const Source &source, RunFile &run) {
  run.source = program.source;
  run.arch = program.arch;
  run.notes["perf_config"] = program.functions.front().perfConfig;
  for (auto [function, signature] : zip_equal(program.functions, source.signatures))
    if (Error error = runOnMarkedBuffers(signature, run, [&](ArrayRef<Buffer> buffers) {
          return executable.run(function, leastAligned(signature, buffers));
        }))
      return error;
  return Error::success();
}

Error judgeRun(const Source &source, const RunFile &run, const VerdictOptions &options,
               raw_ostream &os) {
  std::vector<Verdict> all;
  for (const Signature &signature : source.signatures) {
    Expected<std::vector<Verdict>> verdicts = judge(signature, run, options);
    if (!verdicts)
      return verdicts.takeError();
    for (const Verdict &verdict : *verdicts)
      verdict.print(os);
    append_range(all, *verdicts);
  }
  os.flush();
  return errorOf(all);
}

} // namespace chert
