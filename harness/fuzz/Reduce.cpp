#include "harness/fuzz/Reduce.h"

#include "dialect/rock/Rock.h"
#include "harness/fuzz/Shrink.h"
#include "harness/suites/Workers.h"
#include "passes/Pipelines.h"
#include "passes/common/Source.h"
#include "support/Text.h"
#include "support/Tool.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

/// The line that says what failed: a wrong result's verdict, else the first error or the verdict of
/// a result that could not be checked. Notes and the verdicts of right results come before it.
StringRef failingLine(const TaskOutcome &outcome) {
  auto lines = llvm::to_vector(llvm::split(outcome.output, '\n'));
  auto firstWith = [&](std::initializer_list<StringRef> marks) {
    auto *found = llvm::find_if(lines, [&](StringRef line) {
      return llvm::any_of(marks, [&](StringRef mark) { return line.contains(mark); });
    });
    return found == lines.end() ? StringRef() : *found;
  };
  StringRef wrong = outcome.status == Status::Wrong ? firstWith({": FAILED"}) : "";
  return wrong.empty() ? firstWith({"error: ", ": unchecked"}) : wrong;
}

/// Without the tool's name or the location.
StringRef headline(const TaskOutcome &outcome) {
  StringRef line = failingLine(outcome);
  return line.contains("error: ") ? line.split("error: ").second : line;
}

/// What two failures must share to count as the same: the status, and a few words of the headline.
/// Words with digits, such as sizes and types, may change as the problem shrinks.
std::string failureKind(const TaskOutcome &outcome) {
  StringRef line = failingLine(outcome);
  bool isVerdict = !line.contains("error: ");
  SmallVector<StringRef> words;
  llvm::SplitString(isVerdict ? line.split(", ").second.split(';').first : headline(outcome),
                    words);
  llvm::erase_if(words, [](StringRef word) { return llvm::any_of(word, llvm::isDigit); });
  // A verdict begins with counts, which read otherwise once the result is too small to be sampled.
  ArrayRef<StringRef> kept =
      isVerdict ? ArrayRef(words).take_back(2) : ArrayRef(words).take_front(6);
  return std::to_string(int(outcome.status)) + llvm::join(kept, " ");
}

/// Judges modules in a worker, and remembers the last one that failed as the first did.
class Trials {
public:
  Trials(const Judge &judge, const SweepOptions &options)
      : workers(
            [&judge](StringRef text, Workers::Post) -> Error {
              Session session;
              auto module = session.parse(text, "<trial>");
              return module ? judge(**module, {}) : module.takeError();
            },
            std::chrono::seconds(options.timeoutSeconds)) {}

  Error begin(ModuleOp module, StringRef subject) {
    if (Error error = run(module).moveInto(latest))
      return error;
    return latest.status == Status::Right ? badInput("nothing to reduce: {0} passes", subject)
                                          : Error::success();
  }

  bool failsAlike(ModuleOp module) {
    std::optional<TaskOutcome> outcome = expectedToOptional(run(module));
    if (!outcome || failureKind(*outcome) != failureKind(latest))
      return false;
    latest = *outcome;
    return true;
  }

  Expected<TaskOutcome> run(ModuleOp module) {
    if (Error error = workers.start(count++, wholeText(module)))
      return error;
    for (;;)
      if (std::optional<TaskOutcome> outcome = workers.wait())
        return *outcome;
  }

  TaskOutcome latest;
  size_t count = 0;

private:
  Workers workers;
};

/// The flags of a generated module, with the chip and the perf_config that it has now.
std::optional<Problem> problemOf(ModuleOp module) {
  auto flags = module->getAttrOfType<StringAttr>(problemAttrName);
  auto problem = flags ? expectedToOptional(parseProblem(splitWords(flags))) : std::nullopt;
  if (!problem || problem->kind >= ProblemKind::File)
    return std::nullopt;
  problem->arch = archOf(module);
  if (auto units = module->getAttrOfType<IntegerAttr>(rock::computeUnitsAttrName))
    problem->computeUnits = units.getValue().getSExtValue();
  module.walk([&](Operation *op) {
    if (auto config = op->getAttrOfType<StringAttr>("perf_config"))
      problem->perfConfig = config.str();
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

Expected<bool> passes(ModuleOp module, const Judge &judge, const SweepOptions &options) {
  Expected<TaskOutcome> outcome = Trials(judge, options).run(module);
  return outcome ? Expected<bool>(outcome->status == Status::Right) : outcome.takeError();
}

Expected<std::string> reduce(ModuleOp module, const Judge &judge, const SweepOptions &options,
                             StringRef subject) {
  Trials trials(judge, options);
  if (Error error = trials.begin(module, subject))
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
  return llvm::formatv("// RUN: {0}\n{1}// It failed with status {2}: {3}\n{4}", shellLine(command),
                       origin, int(trials.latest.status), inert(headline(trials.latest)),
                       wholeText(*smallest))
      .str();
}

} // namespace chert
