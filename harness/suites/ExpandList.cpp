// Problem lists: lines of flags, of MIOpenDriver's words, or of whatever was pasted around those.
#include "harness/pasted/Commands.h"
#include "harness/pasted/Text.h"
#include "harness/problems/ListLines.h"
#include "harness/suites/Expand.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;

namespace chert {
namespace {

struct Line {
  size_t number;
  std::string text;
};

/// Without blank lines and comments, and joined where one ends in a backslash. What follows lit's
/// `RUN:` is a line too.
std::vector<Line> linesOf(StringRef text) {
  std::vector<Line> lines;
  size_t number = 0;
  bool continues = false;
  for (StringRef line : split(text, '\n')) {
    ++number;
    line = line.trim();
    if (StringRef marked = line.ltrim("/#; \t"); marked.consume_front("RUN:"))
      line = marked.ltrim();
    if (line.empty() || line.starts_with("#") || line.starts_with("//"))
      continue;
    // A mail or a terminal may have wrapped a command without a backslash.
    continues |= !lines.empty() && line.starts_with("-") &&
                 (line.contains("| rocmlir-") || line.contains("| chert-"));
    if (!continues)
      lines.push_back({number});
    continues = line.consume_back("\\") || line.ends_with("|");
    lines.back().text.append(line).append(" ");
  }
  return lines;
}

class ListReader {
public:
  ListReader(StringRef text, StringRef path) : path(path), lines(linesOf(asTyped(text))) {
    // Where a command or a key has been pasted, the rest of the report may have come with it.
    isPasted = any_of(lines, [&](const Line &line) {
      return readPastedLine(line.text, path) || !driverCommand(line.text).empty();
    });
  }

  Error expand(const CaseOptions &options, std::vector<Case> &cases) const {
    uint64_t count = 0;
    SmallVector<size_t> others;
    std::set<std::string> ignored;
    for (const Line &line : lines) {
      std::vector<PastedProblem> problems = problemsOn(line);
      count += problems.size();
      if (problems.empty())
        others.push_back(line.number);
      for (const PastedProblem &each : problems)
        ignored.insert(each.ignored.begin(), each.ignored.end());
      if (Error error = checkCaseCount(path, count, cases.size(), options))
        return error;
    }
    noteLeftOut(path, others.empty() ? 0 : others[0], others.size(), "no problem");
    if (!ignored.empty())
      note(path + ": of the pasted commands, these are ignored: " + join(ignored, ", "));
    for (const Line &line : lines)
      for (size_t index = 0; const PastedProblem &each : problemsOn(line)) {
        Case model{formatv("{0}/{1}/{2}", sys::path::stem(path), line.number, ++index)};
        Error error = joinErrors(parseProblem(each.flags).moveInto(model.problem),
                                 RunSettings::parse(each.runFlags).moveInto(model.settings));
        if (error || (error = addCases(model, options, cases)))
          return locate(std::move(error), path, line.number);
      }
    return Error::success();
  }

private:
  std::vector<PastedProblem> problemsOn(const Line &line) const {
    if (auto pasted = readPastedLine(line.text, path))
      return *pasted;
    Words words = driverCommand(line.text);
    if (words.empty())
      words = wordsBeforeComment(line.text);
    if (isPasted && !describesProblem(words))
      return {};
    std::vector<PastedProblem> problems;
    for (Words &flags : expandListLine(words))
      problems.push_back({std::move(flags)});
    return problems;
  }

  StringRef path;
  std::vector<Line> lines;
  bool isPasted = false;
};

} // namespace

Error expandList(StringRef text, StringRef path, const CaseOptions &options,
                 std::vector<Case> &cases) {
  return ListReader(text, path).expand(options, cases);
}

bool isList(StringRef given) {
  std::string typed = asTyped(given);
  StringRef text = typed;
  // A listing ends with its problem, in comments.
  if (text.contains('\0') || text.contains("chert| ") || any_of(split(text, '\n'), startsFunction))
    return false;
  return any_of(linesOf(text), [](const Line &line) {
    return isListLine(line.text) || readPastedLine(line.text, "list.mlir");
  });
}

} // namespace chert
