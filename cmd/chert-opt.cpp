// Runs passes on MLIR. Its options are LLVM's, because MLIR's passes and debugging flags are.
#include "harness/Compile.h"
#include "harness/Session.h"
#include "harness/problems/CommandLine.h"
#include "harness/run/Input.h"
#include "support/Files.h"
#include "support/Tool.h"
#include "support/Version.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/Timing.h"
#include "mlir/Support/ToolUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace chert;
using namespace llvm;

namespace {

constexpr const char *overview = R"(runs passes on a problem; -c compiles it.

Example:
  chert-gen --operation gemm -t f16 -m 256 -n 256 -k 256 | chert-opt -c --arch gfx942 --remarks
)";

struct Options {
  cl::opt<std::string> input{cl::Positional, cl::desc("[input]"), cl::init("-")};
  cl::opt<std::string> output{"o", cl::desc("Output file"), cl::value_desc("file"), cl::init("-")};
  cl::opt<bool> compile{"c", cl::desc("After any other passes, run the whole kernel pipeline")};
  cl::opt<std::string> arch{"arch", cl::desc("The chip, such as gfx942 or sm_90")};
  cl::opt<std::string> perfConfig{"perf_config",
                                  cl::desc("The tuning configuration: tiles, schedule and split")};
  cl::opt<std::string> tuningDb{"tuning-db",
                                cl::desc("Take the perf_config from this tuning database"),
                                cl::value_desc("file")};
  cl::list<std::string> sizes{"size", cl::desc("Fix a symbolic dimension of an ONNX model"),
                              cl::value_desc("NAME=N")};
  cl::opt<bool> oneLaunch{"one-launch",
                          cl::desc("One kernel with every argument, and no workspace")};
  cl::opt<bool> remarks{"remarks", cl::desc("Explain the chosen tiles and any slower path")};
  cl::opt<bool> verifyEach{"verify-each", cl::desc("Verify the IR after each pass")};
  cl::opt<bool> split{"split-input-file", cl::desc("Take each part between '// -----' alone")};
  cl::opt<bool> verifyDiagnostics{"verify-diagnostics",
                                  cl::desc("Hold diagnostics against 'expected-*' comments")};
  cl::opt<bool> unregistered{"allow-unregistered-dialect", cl::desc("Accept unknown ops")};
  // rocmlir-driver's flags.
  cl::list<std::string> kernelPipeline{
      "kernel-pipeline", cl::CommaSeparated,
      cl::desc("rocMLIR's stages: full, gpu or binary is -c, and the earlier ones do nothing")};
  cl::alias pipeline{"pipeline", cl::aliasopt(kernelPipeline), cl::CommaSeparated};
  cl::list<std::string> hostPipeline{"host-pipeline", cl::CommaSeparated, cl::Hidden};
  cl::list<std::string> targets{"targets", cl::CommaSeparated, cl::Hidden};
  cl::alias dashedConfig{"perf-config", cl::aliasopt(perfConfig)};
  cl::alias verifyPasses{"verify-passes", cl::aliasopt(verifyEach)};
  cl::opt<bool> unverified{"disable-verify-passes", cl::Hidden};
  cl::opt<bool> exactMath{"disable-fast-math", cl::Hidden};
  cl::opt<bool> barePointers{"bare-ptr-memref-kernels", cl::Hidden};
  cl::opt<std::string> level{"gO", cl::Hidden}, debugOnly{"debug-only", cl::Hidden};
  mlir::PassPipelineCLParser passes{"", "Passes to run", "p"};
};

/// LLVM reads an unknown flag as a group of one-letter flags, so that -host-pipeline would be -h,
/// and it obeys --help before it has seen the other flags.
Error checkFlags(const Words &words) {
  auto &options = cl::getRegisteredOptions();
  for (size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    StringRef word = words[at], flag = word.split('=').first;
    if (!word.starts_with("-") || word == "-")
      continue;
    StringRef name = flag.drop_front(flag.starts_with("--") ? 2 : 1);
    cl::Option *option = options.lookup(name);
    if (!option && name != "h") {
      Words known;
      for (auto &entry : options)
        if (entry.second->getOptionHiddenFlag() == cl::NotHidden)
          known.push_back(entry.first.str());
      sort(known);
      return unknownFlag(flag, known);
    }
    if (Error error = checkHelpFlag(name, flag != word, ArrayRef(words).drop_front(at + 1)))
      return error;
    if (option && flag == word && option->getValueExpectedFlag() == cl::ValueRequired)
      ++at;
  }
  return Error::success();
}

/// rocMLIR's first stages leave the source as it is, since later tools judge by it. There is no
/// host code.
Error applyDriverFlags(Options &options) {
  constexpr StringRef early =
      "migraphx,migraphx-linalg,highlevel,partition,xmodel,mhal,runner,backend";
  constexpr StringRef late = "applicability,gpu,rocdl,triton,binary,full";
  for (StringRef stage : concat<std::string>(options.kernelPipeline, options.hostPipeline))
    if (!stage.empty() && !is_contained(split(early, ','), stage) &&
        !is_contained(split(late, ','), stage))
      return badInput("unknown stage '{0}'; rocMLIR's are {1},{2}", stage, early, late);
  for (StringRef stage : options.kernelPipeline)
    options.compile = options.compile || is_contained(split(late, ','), stage);
  if (options.targets.size() > 1)
    return badInput(
        "a program is for one chip, and -targets names {0}: chert-verify --arch sweeps them",
        options.targets.size());
  if (!options.targets.empty() && options.arch.empty())
    options.arch = options.targets[0];
  return Error::success();
}

Error transform(mlir::ModuleOp module, const Options &options) {
  LowerOptions lowering = defaultLowerOptions();
  lowering.verifyEach |= options.verifyEach;
  lowering.configure = [](mlir::PassManager &pm) {
    std::ignore = mlir::applyPassManagerCLOptions(pm);
    mlir::applyDefaultTimingPassManagerCLOptions(pm);
  };
  CompileOptions choices{options.arch, options.perfConfig, options.tuningDb, options.oneLaunch};
  if (Error error = options.compile ? prepare(module, choices) : applyOptions(module, choices))
    return error;

  if (options.passes.hasAnyOccurrences()) {
    auto pm = mlir::PassManager::on<mlir::ModuleOp>(module.getContext(),
                                                    mlir::PassManager::Nesting::Implicit);
    lowering.configure(pm);
    auto report = [&](const Twine &text) -> mlir::LogicalResult {
      return mlir::emitError(mlir::UnknownLoc::get(module.getContext()), text);
    };
    if (failed(options.passes.addToPipeline(pm, report)))
      return badInput("");
    if (Error error = runPasses(pm, module, lowering.verifyEach))
      return error;
  }
  return options.compile ? lowerTo(module, Level::Binary, lowering) : Error::success();
}

Error transformAndPrint(Expected<mlir::OwningOpRef<mlir::ModuleOp>> module, const Options &options,
                        raw_ostream &os) {
  if (Error error = module ? transform(**module, options) : module.takeError())
    return error;
  Expected<std::string> printed = printForNextTool(**module);
  if (printed)
    os << *printed;
  return printed.takeError();
}

Error process(StringRef text, StringRef name, const Options &options, raw_ostream &os) {
  Session session(errs(), options.remarks);
  session.context().allowUnregisteredDialects(options.unregistered);
  const MemoryBuffer &source = session.addSource(text, name);
  auto run = [&] { return transformAndPrint(session.parse(source), options, os); };
  if (!options.verifyDiagnostics)
    return run();

  mlir::SourceMgrDiagnosticVerifierHandler expected(session.sources(), &session.context());
  mlir::ScopedDiagnosticHandler hideRemarks(&session.context(), [&](mlir::Diagnostic &diagnostic) {
    return success(!options.remarks &&
                   diagnostic.getSeverity() == mlir::DiagnosticSeverity::Remark);
  });
  Failure failure = takeFailure(run());
  if (!failure.text.empty())
    return make_error<Failure>(failure);
  return failed(expected.verify()) ? fail(Status::Wrong, "") : Error::success();
}

/// Every part is tried, and the last failure counts.
Error processParts(StringRef text, StringRef name, const Options &options, raw_ostream &os) {
  SmallVector<StringRef> parts;
  text.split(parts, mlir::kDefaultSplitMarker, options.split ? -1 : 0);
  Error errors = Error::success();
  ListSeparator separator("// -----\n");
  for (StringRef part : parts) {
    os << separator;
    // Blank lines stand in for the earlier parts, so that locations are the file's.
    std::string padded(StringRef(text.data(), part.data() - text.data()).count('\n'), '\n');
    padded += part;
    errors = joinErrors(std::move(errors), process(padded, name, options, os));
  }
  return errors;
}

Error processInput(const Options &options) {
  Expected<Input> input = Input::readSource(options.input);
  if (!input)
    return input.takeError();
  if (Error error = input->checkFixable(options.sizes))
    return error;
  Reproducer reproducer = input->reproducer(options.input);
  // Nothing is written unless every part succeeds, so that the next stage fails too.
  std::string text;
  raw_string_ostream os(text);
  if (input->isModel()) {
    Session session(errs(), options.remarks);
    if (Error error =
            transformAndPrint(input->parse(session, {.flags = options.sizes}), options, os))
      return error;
  } else if (Error error = processParts(input->text, input->name, options, os)) {
    return error;
  }
  return writeOutput(options.output, [&](raw_ostream &out) {
    out << text;
    if (input->model)
      input->model->writeLink(out, !isTerminalOutput(options.output));
    return Error::success();
  });
}

} // namespace

int main(int argc, char **argv) {
  return runTool(argc, argv, [&]() -> Error {
    // LLVM's back ends bring hundreds of options that are of no use here.
    for (auto &entry : cl::getRegisteredOptions())
      if (!is_contained({"help", "help-hidden", "version"}, entry.second->ArgStr))
        entry.second->setHiddenFlag(cl::Hidden);
    registerPasses();
    mlir::registerAsmPrinterCLOptions();
    mlir::registerMLIRContextCLOptions();
    mlir::registerPassManagerCLOptions();
    mlir::registerDefaultTimingManagerCLOptions();
    Options options;
    cl::SetVersionPrinter([](raw_ostream &os) { os << versionText() << "\n"; });
    if (Error error = checkFlags(Words(argv + 1, argv + argc)))
      return error;
    if (!cl::ParseCommandLineOptions(argc, argv, overview, &errs()))
      return badInput("");
    if (Error error = applyDriverFlags(options))
      return error;

    return processInput(options);
  });
}
