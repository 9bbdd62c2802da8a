// Compiling and loading.
#include "api/c/Program.h"

#include "dialect/rock/Rock.h"
#include "harness/tuning/Database.h"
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

Error load(chert_program &program, StringRef text, const chert_options &options) {
  if (text.size() > mlirSizeLimit(text))
    return badInput("the text is over the limit of {0} MiB", mlirSizeLimit(text) >> 20);
  Session session;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  if (Error error = session.parse(text, "<text>").moveInto(module))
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
  return program.device
             ? program.device->load(program.compiled->program.object).moveInto(program.executable)
             : Error::success();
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
  return statusOf([&] {
    if (program)
      *program = nullptr;
    if (!text || !program)
      return badInput("chert_load needs a text, and a place for the program");
    chert_options given = options ? *options : chert_options{};
    if (!is_contained({CHERT_GPU, CHERT_EMULATOR, CHERT_NO_DEVICE}, given.device))
      return badInput("the device is none of chert_device");
    auto loaded = std::make_unique<chert_program>(given.device);
    Error error = load(*loaded, {text, length}, given);
    if (!error)
      *program = loaded.release();
    return error;
  });
}

void chert_free(chert_program *program) { delete program; }

const char *chert_text(const chert_program *program) {
  return program ? program->text.c_str() : nullptr;
}

const chert_function *chert_function_at(const chert_program *program, size_t number) {
  return program && number < program->functions.size() ? &program->functions[number] : nullptr;
}
