#include "harness/pasted/Commands.h"

#include "harness/problems/MIOpenDriver.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace chert {
namespace {

/// The commands between a shell's operators or Markdown's backticks.
/// A redirection to a file becomes `-o FILE`.
std::vector<Words> splitStages(StringRef line) {
  std::vector<Words> stages;
  size_t start = 0;
  char quote = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    char c = at < line.size() ? line[at] : '\0';
    if (at == line.size() || (!quote && StringRef("|;&`").contains(c))) {
      Words &words = stages.emplace_back(wordsBeforeComment(line.slice(start, at)));
      auto arrow = find_if(words, [](StringRef word) { return word.ltrim("12").starts_with(">"); });
      if (arrow != words.end()) {
        std::string file = join(arrow, words.end(), " ");
        words.erase(arrow, words.end());
        append_values(words, "-o",
                      StringRef(file).split('>').second.ltrim("> ").split(' ').first.str());
      }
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
  StringRef name = sys::path::filename(word);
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

void dropOutputs(Words &words) {
  for (auto flag = find(words, "-o"); flag != words.end(); flag = find(words, "-o"))
    words.erase(flag, flag + 1 == words.end() ? flag + 1 : flag + 2);
}

/// The stages of a line, which may be those of several pipelines.
class Pipelines {
public:
  explicit Pipelines(StringRef litFile) : litFile(litFile) {}

  void add(Words words) {
    std::ranges::replace(words, "%s", litFile.str());
    words = withoutSubstitutions(words);
    std::optional<std::string> output = valueOf(words, {"o"});
    dropOutputs(words);
    auto tool = find_if(words, [](StringRef word) { return !toolOf(word).empty(); });
    // A log may mention a tool. A command starts with it, or gives it a flag or a file.
    if (tool != words.end() &&
        (tool + 1 == words.end() ? !sources.empty()
                                 : isArgument(tool[1]) || *tool == "chert-verify"))
      addTool(toolOf(*tool), ArrayRef(words).drop_front(tool - words.begin() + 1),
              tool != words.begin() && tool[-1] == "not");
    else if (is_contained(words, "cat") || is_contained(words, "sed"))
      addReader(words);
    if (output)
      written.push_back(*output);
  }

  std::optional<std::vector<PastedProblem>> finish() {
    endPipeline();
    return hasTool ? std::optional(problems) : std::nullopt;
  }

private:
  static bool isSource(StringRef word) { return word.ends_with(".mlir"); }
  static bool isArgument(StringRef word) {
    return word.starts_with("-") || word.contains('.') || isDriverSyntax(word.str());
  }
  bool isPassedOn(StringRef word) const { return word == "-" || is_contained(written, word); }

  /// The files of a tool that does not generate: MLIR, or for `chert-verify` any word that is no
  /// flag's.
  std::vector<Words> filesIn(ArrayRef<std::string> words, bool takesAny) const {
    std::vector<Words> files;
    for (auto [at, word] : enumerate(words)) {
      StringRef before = at == 0 ? "" : StringRef(words[at - 1]);
      bool isValue = before.starts_with("-") && !before.contains('=') &&
                     !is_contained({"--one-launch", "--compile-only", "--hazards", "-v"}, before);
      if ((isSource(word) || (takesAny && !isValue && !word.starts_with("-"))) && !isPassedOn(word))
        files.push_back({word});
    }
    return files;
  }

  void begin(std::vector<Words> next) {
    if (next.empty())
      return;
    endPipeline();
    sources = std::move(next);
  }

  void addReader(ArrayRef<std::string> words) {
    begin(filesIn(words, /*takesAny=*/false));
    if (is_contained(words, "sed") && none_of(words, [](StringRef w) { return w.contains("##"); }))
      current.ignored.emplace_back("sed");
  }

  void addTool(StringRef tool, ArrayRef<std::string> words, bool isNegated) {
    hasTool = true;
    auto passedOn = [&](StringRef word) { return isPassedOn(word); };
    if (tool != "gen") {
      begin(filesIn(words, tool == "verify"));
      addSettings(words, tool == "run" || tool == "verify");
    } else if (sources.empty() || none_of(words, passedOn)) {
      begin({words.vec()});
    } else {
      // A second generator only adds a harness to what came before.
      append_range(current.flags, make_filter_range(words, std::not_fn(passedOn)));
    }
    mustFail |= isNegated;
  }

  void addSettings(ArrayRef<std::string> words, bool runs) {
    if (auto given = valueOf(words, {"arch", "targets"}); given && !given->empty())
      archs = splitWords(join(split(*given, ','), " "));
    if (auto config = valueOf(words, {"perf_config", "perf-config"}))
      append_values(current.flags, "--perf_config", *config);
    if (is_contained(words, "--one-launch"))
      current.runFlags.emplace_back("--one-launch");
    if (!runs)
      return;
    for (size_t at = 0; at < words.size(); ++at) {
      StringRef flag = StringRef(words[at]).split('=').first;
      std::string value = valueOf(words.drop_front(at).take_front(2), flag.ltrim('-')).value_or("");
      if (flag == "--size")
        append_values(current.flags, "--size", value);
      else if (is_contained({"--seed", "--inputs", "--expect"}, flag))
        current.runFlags.push_back((flag + "=" + value).str());
      else if (is_contained({"--device", "--tuning-db", "--compile-only", "--hazards"}, flag))
        current.ignored.push_back(flag.str());
    }
  }

  void endPipeline() {
    if (mustFail)
      sources.clear();
    for (const Words &source : sources)
      for (const std::string &arch : archs.empty() ? Words{""} : archs) {
        Words &flags = problems.emplace_back(current).flags;
        flags.insert(flags.begin(), source.begin(), source.end());
        if (!arch.empty())
          append_values(flags, "--arch", arch);
      }
    sources.clear();
    archs.clear();
    current = {};
    mustFail = false;
  }

  StringRef litFile;
  std::vector<PastedProblem> problems;
  Words written;
  bool hasTool = false;

  /// Of the pipeline so far: the generator's flags or the files, and what later stages add to each.
  std::vector<Words> sources;
  Words archs;
  PastedProblem current;
  bool mustFail = false;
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
    // The problem ends at a word that is neither a flag nor a flag's value.
    if (!problem.empty() && !word.starts_with("-") && !StringRef(problem.back()).starts_with("-")) {
      if (config.match(word))
        append_values(key.flags, "--perf_config", word.str());
      break;
    }
    if (word == "-fusion_reduce")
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
  SmallVector<StringRef> pieces;
  SplitString(line, pieces, "\"`|");
  for (StringRef piece : pieces)
    if (std::optional<PastedProblem> key = readKey(splitWords(join(split(piece, "\\t"), " "))))
      keys.push_back(*key);
  return keys;
}

} // namespace

Words wordsBeforeComment(StringRef line) {
  Words words = splitWords(line);
  words.erase(find_if(words, [](StringRef word) { return word.starts_with("#"); }), words.end());
  return words;
}

Words driverCommand(StringRef line) {
  for (Words &words : line.contains("MIOpenDriver") ? splitStages(line) : std::vector<Words>()) {
    auto program = find_if(words, isDriverProgram);
    if (program == words.end() || program + 1 == words.end())
      continue;
    // Flags before it are the generator's if they start the line, and else a profiler's or a log's.
    if (!StringRef(words.front()).starts_with("-"))
      words.erase(words.begin(), program);
    dropOutputs(words);
    return words;
  }
  return {};
}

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
    Pipelines pipeline(litFile);
    for (Words &stage : splitStages(line))
      pipeline.add(std::move(stage));
    if (auto problems = pipeline.finish())
      return problems;
  }
  std::vector<PastedProblem> keys = readKeys(line);
  return keys.empty() ? std::nullopt : std::optional(keys);
}

} // namespace chert
