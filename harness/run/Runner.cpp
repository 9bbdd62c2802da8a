#include "harness/run/Runner.h"

#include "harness/reference/Inputs.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace chert {
namespace {

/// Results are dropped, since they are to be computed again. A misspelt name would otherwise
/// quietly give way to random data.
Error keepOnlyInputs(const Source &source, NamedTensors &tensors) {
  std::vector<std::string> inputs;
  for (const Signature &signature : source.signatures) {
    for (const Parameter &argument : signature.arguments)
      inputs.push_back(argument.name);
    for (const Parameter &result : signature.results) {
      tensors.erase(result.name);
      if (result.accumulates())
        inputs.push_back(result.initialName);
    }
  }
  StringSet<> known(from_range, inputs);
  for (const std::string &name : make_first_range(tensors))
    if (!known.contains(name))
      return badInput("the problem has no input '{0}'; it has {1}", name, join(inputs, ", "));
  return Error::success();
}

} // namespace

std::vector<HostBuffer> onHost(const Signature &signature, ArrayRef<Buffer> buffers) {
  std::vector<HostBuffer> images;
  for (auto [parameter, buffer] :
       zip_equal(concat<const Parameter>(signature.arguments, signature.results), buffers))
    images.push_back({parameter.name, buffer.whole.array(), Buffer::guardBytes, !buffer.isResult});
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
  for (const Signature &signature : source.signatures)
    if (Error error = completeInputs(signature, seed, given))
      return error;
  return RunFile{.notes = {{"seed", utostr(seed)}}, .tensors = std::move(given)};
}

Error execute(Executable &executable, const Program &program, const Source &source, RunFile &run) {
  run.source = program.source;
  run.arch = program.arch;
  run.notes["perf_config"] = program.functions.front().perfConfig;
  for (auto [function, signature] : zip_equal(program.functions, source.signatures))
    if (Error error = runOnMarkedBuffers(signature, run, [&](ArrayRef<Buffer> buffers) {
          return executable.run(function, onHost(signature, buffers));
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

Expected<RunFile> runCodeObject(Runner &runner, StringRef object, Launch launch,
                                const NamedTensors &tensors) {
  auto loaded = emulator::CodeObject::load(object);
  if (!loaded)
    return loaded.takeError();
  if (launch.kernel.empty() && (*loaded)->kernels().size() == 1)
    launch.kernel = (*loaded)->kernels().front().name;

  RunFile run{.arch = (*loaded)->arch().str()};
  std::vector<HostBuffer> buffers;
  std::vector<Bytes> copies;
  for (unsigned index = 0; index < tensors.size(); ++index) {
    std::string name = "arg" + utostr(index);
    auto given = tensors.find(name);
    if (given == tensors.end())
      return badInput("the {0} inputs must be arg0 to arg{1}, but there is no {2}", tensors.size(),
                      tensors.size() - 1, name);
    Expected<Bytes> stored = storedBytes(given->second);
    Expected<Bytes> copy = stored ? Bytes::allocate(stored->size()) : stored.takeError();
    if (!copy)
      return copy.takeError();
    llvm::copy(stored->array(), copy->data());
    buffers.push_back({name, copy->array()});
    copies.push_back(*copy);
    launch.buffers.push_back({index});
  }

  Expected<Device &> device = runner.deviceFor(run.arch);
  if (!device)
    return device.takeError();
  run.notes["device"] = device->name();
  auto executable = device->load(object);
  if (!executable)
    return executable.takeError();
  if (Error error = (*executable)->run({.launches = {launch}}, buffers))
    return error;
  for (auto [buffer, bytes] : zip_equal(buffers, copies)) {
    const HostTensor &given = tensors.at(buffer.name);
    Expected<HostTensor> tensor = fromStoredBytes(given.type, given.shape, bytes);
    if (!tensor)
      return tensor.takeError();
    run.tensors.emplace(buffer.name, std::move(*tensor));
  }
  return run;
}

} // namespace chert
