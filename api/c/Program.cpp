// Compiling and loading.
#include "api/c/Program.h"

#include "dialect/rock/Rock.h"
#include "harness/tensors/Buffers.h"
#include "harness/tuning/Database.h"
#include "support/Files.h"
#include "targets/runtime/Runtimes.h"

using namespace chert;
using namespace llvm;

namespace {

thread_local std::string lastMessage;

/// Opens the device, and has the module name its chip.
Error chooseDevice(chert_program &program, mlir::ModuleOp module) {
  std::optional<TargetId> target;
  if (std::string arch = archOf(module); !arch.empty())
    if (Error error = TargetId::parse(arch).moveInto(target))
      return error;
  if (program.kind != CHERT_GPU) {
    target = target.value_or(cantFail(TargetId::parse("gfx942")));
    if (program.kind == CHERT_EMULATOR)
      if (Error error = openDevice(*target, {DeviceChoice::Emulator}).moveInto(program.device))
        return error;
    return setArch(module, *target);
  }
  std::unique_ptr<Gpu> gpu;
  if (Error error = currentGpu(target).moveInto(gpu))
    return error;
  if (Error error =
          setArch(module, target ? *target : cantFail(TargetId::parse(archsOf(gpu->targetId)[0]))))
    return error;
  planFor(module, [&](const TargetId &) { return gpu->computeUnits; });
  program.device = std::move(gpu);
  return Error::success();
}

Error loadWeights(chert_function &function, const NamedTensors &tensors) {
  const chert_program &program = function.program;
  std::map<unsigned, ArrayRef<uint8_t>> images;
  for (auto [number, parameter] : enumerate(function.parameters)) {
    if (parameter.role != Role::Weight)
      function.passed.push_back(number);
    if (parameter.role != Role::Weight || !program.device)
      continue;
    if (!tensors.contains(parameter.chosen.name))
      return badInput("{0} is a weight, and the program is linked to no model",
                      parameter.chosen.title());
    Expected<HostTensor> tensor = findTensor(tensors, parameter.chosen.name, parameter.chosen);
    if (Error error = tensor
                          ? packed(parameter.chosen, *tensor).moveInto(function.weightBytes[number])
                          : tensor.takeError())
      return error;
    images[number] = function.weightBytes[number].array();
  }
  if (program.kind != CHERT_GPU || images.empty())
    return Error::success();
  Error error = static_cast<GpuExecutable &>(*program.executable)
                    .setUp(function.general, images)
                    .moveInto(function.weights);
  function.weightBytes.clear();
  return error;
}

Error load(chert_program &program, const Input &input, const chert_options &options) {
  std::vector<std::string> sizes(options.sizes ? 1 : 0, StringRef(options.sizes).str());
  if (Error error = input.checkFixable(sizes))
    return error;
  Session session;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  if (Error error = input.parse(session, {.flags = sizes}).moveInto(module))
    return error;
  CompileOptions choices{StringRef(options.arch).str(), StringRef(options.perf_config).str()};
  if (Error error = choices.arch.empty() ? checkOneChip(*module) : Error::success())
    return error;
  if (Error error = applyOptions(*module, choices))
    return error;
  if (Error error = chooseDevice(program, *module))
    return error;
  if (Error error = applyTunedConfig(*module, options.tuning_db))
    return error;
  if (Error error = Compiled::of(*module).moveInto(program.compiled))
    return error;
  if (Error error = printForNextTool(*module).moveInto(program.text))
    return error;

  const Source &source = program.compiled->source;
  for (auto [number, general, signature, sizes] :
       enumerate(program.compiled->general, source.signatures, source.sizes))
    program.functions.push_back({program, general, signature, sizes.general.requirements,
                                 to_vector(sizes.general.symbols()),
                                 hostParameters(source, number)});
  NamedTensors weights;
  if (program.device)
    if (Error error = joinErrors(
            input.complete(weights, *module),
            program.device->load(program.compiled->program.object).moveInto(program.executable)))
      return error;
  for (chert_function &function : program.functions)
    if (Error error = loadWeights(function, weights))
      return error;
  if (input.model && !input.model->path.empty())
    program.model = input.model;
  return Error::success();
}

chert_status loadFrom(function_ref<Expected<Input>()> read, const chert_options *options,
                      chert_program **program) {
  return statusOf([&] {
    if (!program)
      return badInput("loading needs a place for the program");
    *program = nullptr;
    chert_options given = options ? *options : chert_options{};
    if (!is_contained({CHERT_GPU, CHERT_EMULATOR, CHERT_NO_DEVICE}, given.device))
      return badInput("the device is none of chert_device");
    auto loaded = std::make_unique<chert_program>(given.device);
    Expected<Input> input = read();
    Error error = input ? load(*loaded, *input, given) : input.takeError();
    if (!error)
      *program = loaded.release();
    return error;
  });
}

} // namespace

chert_status chert::statusOf(function_ref<Error()> body) {
  Failure outcome = callForHost(body);
  lastMessage = std::move(outcome.text);
  return chert_status(outcome.status);
}

const char *chert_message() { return lastMessage.c_str(); }

chert_status chert_load(const char *text, size_t length, const chert_options *options,
                        chert_program **program) {
  auto read = [&]() -> Expected<Input> {
    if (!text)
      return badInput("chert_load needs a text");
    if (uint64_t most = onnx::ModelFile::sizeLimit({text, length}); length > most)
      return badInput("the text is over the limit of {0} MiB", most >> 20);
    return Input::ofSource(MemoryBuffer::getMemBufferCopy({text, length}, "<text>"));
  };
  return loadFrom(read, options, program);
}

chert_status chert_load_file(const char *path, const chert_options *options,
                             chert_program **program) {
  return loadFrom(
      [&] { return path ? Input::readSource(path) : badInput("chert_load_file needs a path"); },
      options, program);
}

void chert_free(chert_program *program) { delete program; }

const char *chert_text(const chert_program *program) {
  if (!program)
    return nullptr;
  // The link has a hash of all the weights, which few hosts should have to wait for.
  std::call_once(program->isLinked, [&] {
    raw_string_ostream os(program->text);
    if (auto model = std::move(program->model))
      model->writeLink(os, /*isBinary=*/false);
  });
  return program->text.c_str();
}

const chert_function *chert_function_at(const chert_program *program, size_t number) {
  return program && number < program->functions.size() ? &program->functions[number] : nullptr;
}
