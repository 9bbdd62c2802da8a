// Crosses each test of a suite with its axes.
#include "harness/pasted/Commands.h"
#include "harness/problems/Template.h"
#include "harness/suites/Expand.h"
#include "harness/suites/Suite.h"
#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

/// Some of a case's flags, and where they were written.
struct Fragment {
  Words words;
  size_t line = 0;
};

Fragment flagsIn(StringRef text, size_t line) {
  return {withoutSubstitutions(splitWords(text)), line};
}

constexpr StringRef shellOperators = "|;&<>`$()";

/// What follows the name of the last command in the prefix.
Fragment flagsInPrefix(const SuiteText &prefix) {
  StringRef command = prefix.text;
  Fragment fragment =
      flagsIn(command.substr(command.find_last_of(shellOperators) + 1), prefix.line);
  Words &words = fragment.words;
  words.erase(words.begin(), llvm::find_if(words, [](StringRef w) { return w.starts_with("-"); }));
  return fragment;
}

/// What comes before the next command, or a redirection such as `2>&1`, in the suffix.
Fragment flagsInSuffix(const SuiteText &suffix) {
  StringRef text = suffix.text;
  return flagsIn(text.take_front(std::min(text.find_first_of(shellOperators), text.find(" 2>"))),
                 suffix.line);
}

/// A value holds flags of its own, fills the placeholder of the axis's name, or is given to the
/// flag of that name.
Fragment flagsOfValue(const Axis &axis, const AxisValue &value, StringRef mlir) {
  if (axis.prefix.empty() && hasPlaceholder(mlir, axis.name))
    return {{"-D", axis.name + "=" + value.text}, value.line};
  StringRef text = StringRef(value.text).trim();
  if (!axis.prefix.empty() || text.empty() || text.starts_with("-") || text.starts_with("%"))
    return flagsIn(axis.prefix + value.text, value.line);
  return {{"--" + axis.name + "=" + value.text}, value.line};
}

class TestExpander {
public:
  TestExpander(const Suite &suite, const SuiteTest &test, StringRef path)
      : suite(suite), test(test), path(path) {
    for (const Axis &axis : llvm::concat<const Axis>(suite.axes, test.axes))
      axes.push_back(&axis);
  }

  uint64_t count() const {
    uint64_t product = 1;
    for (const Axis *axis : axes)
      product = llvm::SaturatingMultiply<uint64_t>(product, axis->values.size());
    return product;
  }

  Error expand(const std::string &name, const CaseOptions &options, std::vector<Case> &cases) {
    if (Error error = prepare())
      return error;
    llvm::StringMap<size_t> numbers;
    for (uint64_t index = 0; index < count(); ++index) {
      choose(index);
      Expected<Problem> problem = parseChoice();
      if (!problem)
        return problem.takeError();
      Expected<std::vector<Case>> onChips = casesOnChips(*problem, options);
      if (!onChips)
        return locate(onChips.takeError(), path, test.config.line);
      for (Case &each : *onChips) {
        const Chip &chip = *cantFail(TargetId::parse(each.problem.arch)).chip;
        if (isDroppedByRocmlir(chip))
          continue;
        each.name = llvm::formatv("{0}/{1}", name, ++numbers[each.problem.arch]);
        each.skipReason = whyNot(chip);
        each.xfail = whyItFails(chip);
        each.settings = settings;
        if (Error error = each.skipReason.empty() ? validate(each.problem) : Error::success())
          return blame(std::move(error));
        cases.push_back(std::move(each));
      }
    }
    return Error::success();
  }

private:
  Error prepare() {
    Words names;
    for (const Axis *axis : axes)
      names.push_back(axis->name);
    for (const AxisMatch &match : test.exclude)
      if (!llvm::is_contained(names, match.axis.text))
        return badInput("{0}:{1}: there is no axis '{2}'{3}", path, match.axis.line,
                        match.axis.text, suggestion(match.axis.text, names));

    before = {flagsInPrefix(suite.prefix), flagsIn(suite.config.text, suite.config.line),
              flagsIn(test.config.text, test.config.line)};
    after = flagsInSuffix(suite.suffix);
    settings.seed = test.seed ? test.seed : suite.seed;
    if (const SuiteText &inputs = test.inputs.text.empty() ? suite.inputs : test.inputs;
        !inputs.text.empty()) {
      settings.inputs = beside(inputs.text);
      if (!llvm::sys::fs::is_regular_file(settings.inputs))
        return badInput("{0}:{1}: there is no file {2}", path, inputs.line, settings.inputs);
    }
    if (test.file.text.empty())
      return Error::success();
    before.push_back({{beside(test.file.text)}, test.file.line});
    auto buffer = readInput(before.back().words.front());
    if (!buffer)
      return locate(buffer.takeError(), path, test.file.line);
    mlir = (*buffer)->getBuffer();
    return Error::success();
  }

  std::string beside(StringRef name) const {
    llvm::SmallString<128> file;
    if (llvm::sys::path::is_relative(name))
      file = llvm::sys::path::parent_path(path);
    llvm::sys::path::append(file, name);
    return (file.starts_with("-") ? "./" + file : "" + file).str();
  }

  /// The last axis varies fastest.
  void choose(uint64_t index) {
    chosen.resize(axes.size());
    for (size_t i = axes.size(); i-- > 0; index /= axes[i]->values.size())
      chosen[i] = &axes[i]->values[index % axes[i]->values.size()];
    fragments = before;
    for (auto [axis, value] : llvm::zip(axes, chosen))
      fragments.push_back(flagsOfValue(*axis, *value, mlir));
    fragments.push_back(after);
  }

  /// The case without one fragment, if `without` is set.
  Expected<Problem> parseFragments(const Fragment *without = nullptr) const {
    Words words;
    for (const Fragment &fragment : fragments)
      if (&fragment != without)
        llvm::append_range(words, fragment.words);
    return parseProblem(words);
  }

  Expected<Problem> parseChoice() const {
    Expected<Problem> problem = parseFragments();
    if (!problem)
      return blame(problem.takeError());
    return problem;
  }

  /// Locates an error at the fragment without which it goes away, else at the test.
  Error blame(Error error) const {
    std::string message = toString(std::move(error));
    size_t line = test.config.line;
    for (const Fragment &fragment : fragments) {
      Expected<Problem> problem = parseFragments(&fragment);
      std::string other = toString(problem ? validate(*problem) : problem.takeError());
      bool isQuoted = llvm::any_of(fragment.words, [&](StringRef word) {
        auto [flag, value] = word.split('=');
        return StringRef(message).contains("'" + flag.str() + "'") ||
               (!value.empty() && StringRef(message).contains("'" + value.str() + "'"));
      });
      if (other != message && (isQuoted || other.empty()))
        line = fragment.line;
      if (other != message && isQuoted)
        break;
    }
    return badInput("{0}:{1}: {2}", path, line, message);
  }

  /// rocMLIR's script drops these by position, before it numbers the cases.
  bool isDroppedByRocmlir(const Chip &chip) const {
    if (suite.prefix.text.empty() || chosen.size() < 3)
      return false;
    StringRef first = chosen[0]->text;
    StringRef third = chosen[2]->text;
    return (third.contains("i8") && first.contains("conv_bwd_")) ||
           (third.contains("bf16") && chip.name.starts_with("gfx11"));
  }

  std::string whyNot(const Chip &chip) const {
    auto holds = [&](const AxisMatch &match) {
      return llvm::any_of(llvm::seq(axes.size()), [&](size_t i) {
        return axes[i]->name == match.axis.text &&
               llvm::is_contained(match.values, chosen[i]->text);
      });
    };
    if (!test.exclude.empty() && llvm::all_of(test.exclude, holds))
      return "excluded by the suite";
    std::vector<const ChipFilter *> filters{&suite.filter, &test.filter};
    for (const AxisValue *value : chosen)
      filters.push_back(&value->filter);
    for (const ChipFilter *filter : filters)
      if (std::string reason = filter->whyNot(chip); !reason.empty())
        return reason;
    return "";
  }

  std::string whyItFails(const Chip &chip) const {
    std::vector<const ExpectedFailure *> marks{&suite.xfail, &test.xfail};
    for (const AxisValue *value : chosen)
      marks.push_back(&value->xfail);
    for (const ExpectedFailure *mark : llvm::reverse(marks))
      if (!mark->reason.empty() && mark->chips.whyNot(chip).empty())
        return mark->reason;
    return "";
  }

  const Suite &suite;
  const SuiteTest &test;
  RunSettings settings;
  StringRef path;
  std::vector<const Axis *> axes;
  std::string mlir;
  std::vector<Fragment> before;
  Fragment after;

  /// Of the current case.
  std::vector<const AxisValue *> chosen;
  std::vector<Fragment> fragments;
};

} // namespace

Error expandSuite(StringRef text, StringRef path, const CaseOptions &options,
                  std::vector<Case> &cases) {
  Expected<Suite> suite = parseSuite(text, path);
  if (!suite)
    return suite.takeError();
  uint64_t count = 0;
  for (const SuiteTest &test : suite->tests)
    count = llvm::SaturatingAdd(count, TestExpander(*suite, test, path).count());
  if (Error error = checkCaseCount(path, count, cases.size(), options))
    return error;

  for (auto [index, test] : llvm::enumerate(suite->tests)) {
    std::string name = llvm::sys::path::stem(path).str() + "/" +
                       (test.name.empty() ? std::to_string(index + 1) : test.name);
    if (Error error = TestExpander(*suite, test, path).expand(name, options, cases))
      return error;
  }
  return Error::success();
}

} // namespace chert
