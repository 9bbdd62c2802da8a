#include "harness/run/Input.h"

#include "harness/onnx/Import.h"
#include "harness/tuning/Database.h"
#include "support/Failure.h"
#include "support/Files.h"
#include "support/Tool.h"

using namespace llvm;
using mlir::ModuleOp;
using mlir::OwningOpRef;

namespace chert {
namespace {

/// Whether the launches name only buffers that exist. A compiled program is text, and may have been
/// edited.
bool fits(const ProgramFunction &function, const Signature &signature) {
  auto exists = [&](const BufferRef &ref) {
    return !ref.argument || *ref.argument < signature.arguments.size() + signature.results.size();
  };
  return function.name == signature.name && function.workspaceBytes.isAtLeast(0) &&
         all_of(function.launches, [&](const Launch &launch) {
           return all_of(launch.buffers, exists) &&
                  all_of(launch.tensorMaps, [&](const TensorMap &map) { return exists(map.base); });
         });
}

} // namespace

Expected<Input> Input::read(StringRef path) {
  auto buffer = readInput(path, sizeLimit);
  return buffer ? of(std::move(*buffer)) : buffer.takeError();
}

uint64_t Input::sizeLimit(StringRef start) {
  return RunFile::hasMagic(start) ? UINT64_MAX : onnx::ModelFile::sizeLimit(start);
}

Expected<Input> Input::of(std::shared_ptr<MemoryBuffer> buffer) {
  std::string name = buffer->getBufferIdentifier().str();
  if (!RunFile::hasMagic(buffer->getBuffer()) || onnx::ModelFile::isIn(*buffer)) {
    Expected<Input> input = ofSource(buffer);
    if (input && (input->listing = KernelListing::read(input->text)))
      input->text = input->listing->problem;
    return input;
  }

  Expected<RunFile> run = RunFile::parse(std::move(buffer));
  if (!run)
    return badInput("{0}: {1}", name, toString(run.takeError()));
  if (run->source.empty())
    return badInput("{0} holds tensors but no problem; give it to chert-run as --inputs", name);
  return Input{name, run->source, std::move(*run)};
}

Expected<Input> Input::readSource(StringRef path) {
  auto buffer = readInput(path, onnx::ModelFile::sizeLimit);
  return buffer ? ofSource(std::move(*buffer)) : buffer.takeError();
}

Expected<Input> Input::ofSource(std::shared_ptr<MemoryBuffer> buffer) {
  auto model = onnx::ModelFile::find(buffer);
  if (!model)
    return model.takeError();
  StringRef text = *model ? (*model)->text.value_or("") : buffer->getBuffer();
  return Input{.name = buffer->getBufferIdentifier().str(), .text = text.str(), .model = *model};
}

Expected<OwningOpRef<ModuleOp>> Input::parse(Session &session, const SizeChoice &sizes) const {
  return isModel() ? onnx::import(cantFail(model->open()), name, sizes, session.context())
                   : session.parse(text, name);
}

Expected<OwningOpRef<ModuleOp>> Input::toModule(Session &session, CompileOptions options,
                                                const SizeChoice &sizes) const {
  auto module = parse(session, sizes);
  if (!module)
    return module;
  if (run) {
    if (options.arch.empty())
      options.arch = run->arch;
    Expected<TargetId> target = TargetId::parse(options.arch);
    if (!target)
      return target.takeError();
    // A perf_config for one chip may not fit another.
    if (target->chip->name != StringRef(run->arch).split(':').first && clearPerfConfigs(**module))
      note("the run's perf_config was for " + run->arch + ", and is left out");
  }
  if (listing) {
    // Its launches are those that the problem has as it stands, with no tuning database.
    if (Error error = lowerTo(**module, Level::Binary))
      return error;
    if (Error error = replaceKernels(**module, listing->kernels, name, listing->kind))
      return error;
  }
  if (Error error = prepare(**module, options))
    return error;
  return module;
}

Expected<OwningOpRef<ModuleOp>> Input::toSource(Session &session, const CompileOptions &options,
                                                const SizeChoice &sizes) const {
  if (isModel())
    return toModule(session, options, sizes);
  auto module = session.parse(text, name);
  if (!module)
    return module;
  if (listing)
    return badInput("{0} is a listing, which cannot be compiled anew: give its problem", name);
  if (levelOf(**module) == Level::Source)
    return toModule(session, options);
  return Input{"<source>", sourceOf(**module)}.toModule(session, options);
}

Error Input::complete(NamedTensors &tensors, ModuleOp module) const {
  if (Error error = usePlainNames(module, tensors))
    return error;
  Expected<NamedTensors> own = model ? model->weightsOf(module)
                               : run ? run->tensors
                                     : NamedTensors();
  if (own)
    tensors.merge(*own);
  return own.takeError();
}

Error Input::checkFixable(ArrayRef<std::string> sizes) const {
  if (sizes.empty() || isModel())
    return Error::success();
  return badInput("--size fixes the sizes of an ONNX model; those of MLIR are chosen when it runs");
}

Reproducer Input::reproducer(StringRef word) const {
  std::vector<std::string> command = commandWithout(word);
  if (!isModel() || model->path.empty())
    return {isModel() ? cantFail(model->open()).bytes : StringRef(text), command};
  command.push_back(model->path);
  return {"", command};
}

Expected<Source> Source::parse(StringRef text, const SizeChoice &choice) {
  Source source{std::make_unique<Session>()};
  if (Error error = source.session->parse(text, "<source>").moveInto(source.module))
    return error;
  if (any_of(source.module->getOps<mlir::func::FuncOp>(), isDynamic))
    source.fixed = source.module->clone();
  ModuleOp own = source.fixed ? *source.fixed : *source.module;
  if (Error error = fixSizes(own, choice).moveInto(source.sizes))
    return error;
  if (Error error = signaturesOf(own).moveInto(source.signatures))
    return error;
  return source;
}

Expected<Program> Source::fit(Program program) const {
  for (auto [function, own] : zip(program.functions, sizes)) {
    if (Error error = function.at(own.values).moveInto(function))
      return error;
    if (function.scratchBytes() > maxTensorBytes)
      return badInput("the workspace takes {0} bytes; the limit is {1} GiB",
                      function.scratchBytes(), maxTensorBytes >> 30);
  }
  if (!std::ranges::equal(program.functions, signatures, fits))
    return badInput("the program's launches do not fit the functions of its source problem");
  return program;
}

Expected<Compiled> Compiled::of(ModuleOp module, const SizeChoice &choice) {
  Expected<Program> program = compile(module, defaultLowerOptions());
  if (!program)
    return program.takeError();
  Expected<Source> source = Source::parse(program->source, choice);
  if (!source)
    return source.takeError();
  std::vector<ProgramFunction> general = program->functions;
  Expected<Program> fixed = source->fit(std::move(*program));
  if (!fixed)
    return fixed.takeError();
  for (auto [function, signature] : zip_equal(fixed->functions, source->signatures))
    for (auto [number, result] : enumerate(signature.results))
      result.isZeroed = is_contained(function.zeroedResults, number);
  return Compiled{std::move(*fixed), std::move(*source), std::move(general)};
}

} // namespace chert
