// Writes a problem as MLIR, from rocmlir-gen's flags.
#include "harness/Compile.h"
#include "harness/pasted/Commands.h"
#include "harness/problems/Flags.h"
#include "harness/problems/ListLines.h"
#include "harness/problems/MIOpenDriver.h"
#include "harness/suites/Cases.h"
#include "support/Files.h"
#include "support/Tool.h"
#include "support/Version.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

using namespace chert;
using namespace llvm;

namespace {

constexpr const char *examples = R"(
Any flag takes one or two dashes. rocmlir-gen's flags for its test harness (-pv, -rand,
-RMS_threshold...) are accepted and change nothing.

Examples:
  chert-gen --arch gfx942 --operation gemm -t f16 -m 1000 -n 520 -k 769 | chert-verify
  chert-gen MIOpenDriver convfp16 -n 2 -c 16 -H 14 -W 14 -k 32 -y 3 -x 3 -p 1 -q 1 -F 1
  chert-gen --suite testsuites/e2e/pr-gemm.toml --arch gfx1100)";

/// How many candidates `--emit-tuning-space=quick` lists.
constexpr size_t quickCandidates = 16;

struct Options {
  std::string output = "-";
  Words suites;
  bool listArchs = false;
  std::string tuningSpace;
};

void printArchs(raw_ostream &os) {
  constexpr const char *row = "{0,-8} {1,4} {2,5} {3,10}  {4}\n";
  os << formatv(row, "chip", "wave", "units", "shared KiB", "capabilities");
  for (const Chip &chip : allChips()) {
    SmallVector<StringRef> names;
    for (unsigned i = 0; i < capabilityCount; ++i)
      if (chip.has(Capability(i)))
        names.push_back(capabilityName(Capability(i)));
    os << formatv(row, chip.name, chip.waveSize, chip.computeUnits, chip.sharedBytes / 1024,
                  join(names, " "));
  }
}

Error printCases(const Options &options, const Problem &given, raw_ostream &os) {
  CaseOptions choices{.defaultArch = [] { return cantFail(chooseArch("")).str(); },
                      .perfConfig = given.perfConfig};
  if (!given.arch.empty())
    append_range(choices.archs, to_vector_of<std::string>(split(given.arch, ',')));
  Expected<std::vector<Case>> cases = loadCases(options.suites, choices);
  if (!cases)
    return cases.takeError();
  std::map<StringRef, size_t> skips;
  std::string list;
  for (const Case &each : *cases)
    if (each.skipReason.empty())
      list += shellLine(flagsOf(each.problem)) + '\n';
    else
      ++skips[each.skipReason];
  if (list.size() > maxSuiteBytes || StringRef(list).count('\n') > maxCasesInFile)
    return badInput("a problem list holds at most {0} cases in {1} MiB: list fewer suites or chips",
                    maxCasesInFile, maxSuiteBytes >> 20);
  os << list;
  for (auto [reason, count] : skips)
    note(formatv("{0} left out: {1}", count, reason));
  return Error::success();
}

Error printProblem(const Options &options, Problem problem, raw_ostream &os) {
  if (problem.kind == ProblemKind::File && holdsCases(problem.file))
    return badInput("{0} holds many problems: --suite lists them, and chert-verify runs them",
                    problem.file);
  if (Error error = validate(problem))
    return error;
  if (problem.arch.empty() && problem.kind != ProblemKind::File)
    problem.arch = cantFail(chooseArch("")).str();
  Session session;
  auto module = generate(problem, session);
  if (!module)
    return module.takeError();
  if (options.tuningSpace.empty()) {
    Expected<std::string> text = printForNextTool(**module);
    if (text)
      os << *text << '\n';
    return text.takeError();
  }

  if (Error error = prepare(**module, {}))
    return error;
  Expected<Words> candidates = tuningSpace(**module);
  if (!candidates)
    return candidates.takeError();
  size_t count = options.tuningSpace == "quick" ? quickCandidates : candidates->size();
  for (const std::string &candidate : ArrayRef(*candidates).take_front(count))
    os << candidate << '\n';
  return Error::success();
}

/// Splits a problem line that was pasted as one quoted word, and joins `--emit-tuning-space quick`
/// into one word, since that flag's value is optional.
Words regroup(ArrayRef<char *> arguments) {
  Words words;
  // A tuning key starts with its chip.
  if (!arguments.empty() && arguments[0][0] != '-' && !sys::fs::exists(arguments[0]))
    if (auto keys = readPastedLine(join(to_vector_of<StringRef>(arguments), " "));
        keys && keys->size() == 1)
      return keys->front().flags;
  for (StringRef word : arguments)
    if (word.contains(" -") && isListLine(word) && !sys::fs::exists(word))
      append_range(words, splitWords(word));
    else if (!words.empty() && StringRef(words.back()).ltrim('-') == "emit-tuning-space" &&
             is_contained({"quick", "full", "exhaustive"}, word))
      words.back() += "=" + word.str();
    else
      words.push_back(word.str());
  return words;
}

Error run(ArrayRef<char *> arguments) {
  Options options;
  CLI::App app("Writes a GEMM, convolution or attention problem as MLIR.", "chert-gen");
  app.footer(examples);
  app.set_version_flag("--version", versionText());
  app.add_option("-o", options.output, "Output file");
  app.add_option("--suite", options.suites, "List the cases of suites or problem lists as flags");
  app.add_flag("--list-archs", options.listArchs, "List the chips and their capabilities");
  app.add_flag("--emit-tuning-space{full}", options.tuningSpace,
               "List the perf_configs that fit, best first; =quick for the first few")
      ->check(CLI::IsMember({"quick", "full", "exhaustive"}).description(""));
  addProblemFlags(app);

  Expected<Words> words = toGeneratorFlags(regroup(arguments));
  if (!words)
    return words.takeError();
  Expected<bool> proceed = parseCommandLine(app, *words);
  if (!proceed || !*proceed)
    return proceed.takeError();
  Expected<Problem> problem = problemFrom(app);
  if (!problem)
    return problem.takeError();
  return writeOutput(options.output, [&](raw_ostream &os) -> Error {
    if (options.listArchs) {
      printArchs(os);
      return Error::success();
    }
    return options.suites.empty() ? printProblem(options, *problem, os)
                                  : printCases(options, *problem, os);
  });
}

} // namespace

int main(int argc, char **argv) {
  return runTool(argc, argv, [&] { return run(ArrayRef(argv, argc).drop_front()); });
}
