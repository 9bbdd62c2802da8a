#include "harness/pasted/Commands.h"

#include "harness/problems/MIOpenDriver.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace chert {
namespace {

/// The commands between a shell's operators, without their redirections.
std::vector<Words> splitStages(StringRef line) {
  std::vector<Words> stages;
  size_t start = 0;
  char quote = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    char c = at < line.size() ? line[at] : '\0';
    if (at == line.size() || (!quote && StringRef("|;&").contains(c))) {
      Words &words = stages.emplace_back(splitWords(line.slice(start, at)));
      auto endsIt = [](StringRef word) {
        return word.starts_with(">") || word.starts_with("2>") || word.starts_with("#");
      };
      words.erase(find_if(words, endsIt), words.end());
      erase(words, "<");
      start = at + 1;
    } else if (c == '\\' && quote != '\'' && at + 1 < line.size()) {
      ++at;
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
    }
  }
  return stages;
}

/// Such as "gen" for "./bin/rocmlir-gen", or empty.
StringRef toolOf(StringRef word) {
  StringRef name = sys::path::filename(word.trim('`'));
  name.consume_back(".exe");
  bool isOurs = name.consume_front("rocmlir-") || name.consume_front("chert-");
  return isOurs && is_contained({"gen", "driver", "opt", "translate", "run", "verify"}, name) ? name
                                                                                              : "";
}

/// The last value of one of these flags.
std::optional<std::string> valueOf(ArrayRef<std::string> words, ArrayRef<StringRef> names) {
  std::optional<std::string> found;
  for (auto [at, word] : enumerate(words)) {
    auto [flag, value] = StringRef(word).split('=');
    if (flag.starts_with("-") && is_contained(names, flag.ltrim('-')))
      found = flag != word || at + 1 == words.size() ? value.str() : words[at + 1];
  }
  return found;
}

class Pipeline {
public:
  explicit Pipeline(StringRef litFile) : litFile(litFile) {}

  void add(Words words) {
    std::ranges::replace(words, "%s", litFile.str());
    words = withoutSubstitutions(words);
    auto tool = find_if(words, [](StringRef word) { return !toolOf(word).empty(); });
    // A log may mention a tool. A command gives it a flag or a file.
    bool isTool = tool != words.end() && (tool + 1 == words.end() || isArgument(tool[1]));
    hasTool |= isTool && (tool + 1 != words.end() || !problem.flags.empty());
    mustFail |= isTool && tool != words.begin() && tool[-1] == "not";
    if (isTool && toolOf(*tool) == "gen")
      return addGenerator(ArrayRef(words).drop_front(tool - words.begin() + 1));
    if (auto file = find_if(words, isSource); problem.flags.empty() && file != words.end())
      problem.flags.push_back(*file);
    if (isTool)
      addSettings(words, toolOf(*tool) == "run" || toolOf(*tool) == "verify");
  }

  std::optional<std::vector<PastedProblem>> finish() {
    if (!hasTool)
      return std::nullopt;
    if (mustFail || problem.flags.empty())
      return std::vector<PastedProblem>();
    append_range(problem.flags, settings);
    return std::vector{problem};
  }

private:
  static bool isSource(StringRef word) { return word.ends_with(".mlir"); }
  static bool isArgument(StringRef word) {
    return word.starts_with("-") || word.contains('.') || !driverType(word).empty() ||
           isDriverProgram(word);
  }

  /// A second generator only adds a harness to what the first wrote.
  void addGenerator(ArrayRef<std::string> words) {
    bool isLater = !problem.flags.empty();
    for (size_t at = 0; at < words.size(); ++at)
      if (words[at] == "-o")
        ++at;
      else if (words[at] != "-" && !(isLater && isSource(words[at])))
        problem.flags.push_back(words[at]);
  }

  void addSettings(ArrayRef<std::string> words, bool runs) {
    if (auto arch = valueOf(words, {"arch", "targets"}); arch && !arch->empty())
      append_values(settings, "--arch", StringRef(*arch).split(',').first.str());
    if (auto config = valueOf(words, {"perf_config", "perf-config"}))
      append_values(settings, "--perf_config", *config);
    if (is_contained(words, "--one-launch"))
      problem.runFlags.push_back("--one-launch");
    for (size_t at = 0; runs && at < words.size(); ++at)
      if (StringRef(words[at]).split('=').first == "--size")
        append_values(settings, "--size", *valueOf(words.drop_front(at).take_front(2), {"size"}));
    for (StringRef name : {"seed", "inputs"})
      if (auto value = runs ? valueOf(words, name) : std::nullopt)
        problem.runFlags.push_back(("--" + name + "=" + *value).str());
  }

  StringRef litFile;
  PastedProblem problem;
  Words settings;
  bool hasTool = false, mustFail = false;
};

/// A key is a chip, up to two counts and a problem. In a tuning file a perf_config follows it.
std::optional<PastedProblem> readKey(ArrayRef<std::string> words) {
  static const Regex chip("(^|[=:])(gfx[0-9a-f]+(:[a-z]+[+-])*)$");
  static const Regex config("^((gemm|attn):.*|(v[0-9]:)?[0-9]+(,-?[0-9]+){5,})$");
  SmallVector<StringRef> parts;
  const auto *start = find_if(words, [&](StringRef word) { return chip.match(word, &parts); });
  if (start == words.end() || any_of(ArrayRef(words.begin(), start + 1),
                                     [](StringRef word) { return word.starts_with("-"); }))
    return std::nullopt;
  PastedProblem key{{"--arch", parts[2].str()}};
  words = ArrayRef(start + 1, words.end());
  auto counts = words.take_while([](StringRef word) { return all_of(word, isDigit); });
  words = words.drop_front(counts.size());
  if (words.empty() || (words.front() != "-t" && driverType(words.front()).empty()))
    return std::nullopt;
  if (!counts.empty())
    append_values(key.flags, "--num_cu", counts.front());
  Words problem;
  for (StringRef word : words) {
    bool isConfig = config.match(word) && !StringRef(problem.back()).starts_with("-");
    if (isConfig)
      append_values(key.flags, "--perf_config", word.str());
    if (isConfig || word == "-fusion_reduce")
      break;
    problem.push_back(word.str());
  }
  key.flags.insert(key.flags.begin(), problem.begin(), problem.end());
  return key;
}

/// MIGraphX's problem cache is JSON, with many keys on a line and `\t` in them.
std::vector<PastedProblem> readKeys(StringRef line) {
  std::vector<PastedProblem> keys;
  if (!line.contains("gfx"))
    return keys;
  for (StringRef piece : split(line, '"'))
    if (std::optional<PastedProblem> key = readKey(splitWords(join(split(piece, "\\t"), " "))))
      keys.push_back(*key);
  return keys;
}

} // namespace

Words withoutSubstitutions(ArrayRef<std::string> words) {
  Words kept;
  for (StringRef word : words)
    if (word.consume_back("%arch") || word.consume_back("$ARCH") || word.consume_back("${ARCH}"))
      kept.push_back(word.str());
    else if (word == "%t" || word.starts_with("%t."))
      kept.push_back("-");
    else if (!is_contained({"%pv", "%random_data", "%constrained_float_range_random_data",
                            "%rocmlir_gen_flags", "%bf16_reduce_rtol_flag"},
                           word))
      kept.push_back(word.str());
  return kept;
}

std::optional<std::vector<PastedProblem>> readPastedLine(StringRef line, StringRef litFile) {
  if (line.contains("rocmlir-") || line.contains("chert-")) {
    Pipeline pipeline(litFile);
    for (Words &stage : splitStages(line))
      pipeline.add(std::move(stage));
    if (auto problems = pipeline.finish())
      return problems;
  }
  std::vector<PastedProblem> keys = readKeys(line);
  return keys.empty() ? std::nullopt : std::optional(keys);
}

} // namespace chert
