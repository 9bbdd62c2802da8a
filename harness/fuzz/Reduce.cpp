#include "harness/fuzz/Reduce.h"

#include "harness/fuzz/Shrink.h"
#include "harness/suites/Report.h"
#include "passes/Pipelines.h"
#include "support/Tool.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

std::string textOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

/// The first error that was printed, or else the first line.
StringRef headline(const TaskOutcome &outcome) {
  StringRef output = outcome.output;
  return (output.contains("error: ") ? output.split("error: ").second : output).split('\n').first;
}

/// The status, and how the first error begins. Words with digits, such as sizes and types, may
/// change.
std::string manner(const TaskOutcome &outcome) {
  constexpr size_t wordsCompared = 6;
  SmallVector<StringRef> words;
  if (StringRef(outcome.output).contains("error: "))
    llvm::SplitString(headline(outcome), words);
  llvm::erase_if(words, [](StringRef word) { return llvm::any_of(word, llvm::isDigit); });
  return std::to_string(int(outcome.status)) +
         llvm::join(ArrayRef(words).take_front(wordsCompared), " ");
}

/// Judges modules in a worker, and remembers the last one that failed as the first did.
class Trials {
public:
  Trials(const Judge &judge, const SweepOptions &options)
      : workers(
            [&judge](StringRef text, Workers::Post) -> Error {
              Session session;
              auto module = session.parse(text, "<trial>");
              return module ? judge(**module) : module.takeError();
            },
            std::chrono::seconds(options.timeoutSeconds)) {}

  Error begin(ModuleOp module) {
    if (Error error = run(module).moveInto(latest))
      return error;
    return latest.status == Status::Right ? badInput("nothing to reduce: the problem passes")
                                          : Error::success();
  }

  bool failsAlike(ModuleOp module) {
    std::optional<TaskOutcome> outcome = expectedToOptional(run(module));
    if (!outcome || manner(*outcome) != manner(latest))
      return false;
    latest = *outcome;
    return true;
  }

  TaskOutcome latest;
  size_t count = 0;

private:
  Expected<TaskOutcome> run(ModuleOp module) {
    if (Error error = workers.start(count++, textOf(module)))
      return error;
    for (;;)
      if (std::optional<TaskOutcome> outcome = workers.wait())
        return *outcome;
  }

  Workers workers;
};

/// The flags of a generated module, with the chip and the settings that it has now.
std::optional<Problem> problemOf(ModuleOp module) {
  auto flags = module->getAttrOfType<StringAttr>(problemAttrName);
  auto problem = flags ? expectedToOptional(parseProblem(splitWords(flags))) : std::nullopt;
  if (!problem || problem->kind >= ProblemKind::File)
    return std::nullopt;
  problem->arch = archOf(module);
  module.walk([&](Operation *op) {
    if (auto settings = op->getAttrOfType<StringAttr>("perf_config"))
      problem->perfConfig = settings.str();
  });
  return problem;
}

/// Text that lit cannot take for a directive.
std::string inert(StringRef text) {
  std::string line = printable(text);
  std::ranges::replace(line, ':', ';');
  return line;
}

} // namespace

Expected<std::string> reduce(ModuleOp module, const Judge &judge, const SweepOptions &options) {
  Trials trials(judge, options);
  if (Error error = trials.begin(module))
    return error;

  Session session(llvm::nulls());
  auto problemFails = [&](const Problem &problem) {
    auto generated = expectedToOptional(generate(problem, session));
    return generated && trials.failsAlike(**generated);
  };
  std::string origin;
  OwningOpRef<ModuleOp> smallest;
  // A generated module that has been edited since may not fail as its flags do.
  if (std::optional<Problem> problem = problemOf(module); problem && problemFails(*problem)) {
    *problem = shrinkProblem(*problem, problemFails);
    origin = "// From chert-gen " + shellLine(flagsOf(*problem)) + "\n";
    smallest = cantFail(generate(*problem, session));
  } else {
    OwningOpRef<ModuleOp> graph = module.clone();
    (*graph)->removeAttr(problemAttrName);
    ScopedDiagnosticHandler quiet(module.getContext(), [](Diagnostic &) {});
    smallest = shrinkGraph(*graph, [&](ModuleOp smaller) { return trials.failsAlike(smaller); });
  }
  note(llvm::formatv("reduced in {0} trials", trials.count));

  Words command{"chert-verify", "%s", "--arch", archOf(module)};
  llvm::append_range(command, options.verifyFlags);
  return llvm::formatv("// RUN: {0}\n{1}// It failed with status {2}: {3}\n{4}\n",
                       shellLine(command), origin, int(trials.latest.status),
                       inert(headline(trials.latest)), textOf(*smallest))
      .str();
}

} // namespace chert
