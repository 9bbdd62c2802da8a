#include "harness/problems/CommandLine.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

using llvm::StringRef;

namespace chert {
namespace {

struct Spelling {
  const CLI::Option *option = nullptr;
  /// With the dashes that CLI11 wants.
  std::string flag;
};

Spelling findOption(llvm::ArrayRef<const CLI::Option *> options, StringRef name) {
  for (const CLI::Option *option : options) {
    if (llvm::is_contained(option->get_lnames(), name))
      return {option, "--" + name.str()};
    if (llvm::is_contained(option->get_snames(), name))
      return {option, "-" + name.str()};
  }
  return {};
}

Words longNames(llvm::ArrayRef<const CLI::Option *> options) {
  Words names;
  for (const CLI::Option *option : options)
    llvm::append_range(names, option->get_lnames());
  return names;
}

/// Problem lists give a boolean's value as a word of its own.
bool isBoolean(StringRef word) {
  return word.equals_insensitive("true") || word.equals_insensitive("false") || word == "0" ||
         word == "1";
}

llvm::Expected<Words> normalize(const CLI::App &app, llvm::ArrayRef<std::string> words) {
  std::vector<const CLI::Option *> options = app.get_options();
  Words result;
  while (!words.empty()) {
    StringRef word = words.front();
    if (word == "--") {
      llvm::append_range(result, words);
      break;
    }
    words = words.drop_front();
    if (!word.starts_with("-") || word == "-") {
      result.push_back(word.str());
      continue;
    }

    StringRef flag = word.split('=').first;
    StringRef name = flag.drop_front(flag.starts_with("--") ? 2 : 1);
    std::optional<std::string> value;
    if (flag != word)
      value = word.drop_front(flag.size() + 1).str();
    Spelling spelling = findOption(options, name);
    // As in -j4.
    if (!spelling.option && !value && name.size() > 1 &&
        llvm::all_of(name.drop_front(), llvm::isDigit)) {
      value = name.drop_front().str();
      name = name.take_front();
      spelling = findOption(options, name);
    }
    if (!spelling.option)
      return unknownFlag(flag, longNames(options));
    if (llvm::Error error = checkHelpFlag(name, value.has_value(), words))
      return error;

    bool needsValue = spelling.option->get_items_expected_min() > 0;
    if (!value && !words.empty() && (needsValue || isBoolean(words.front()))) {
      value = words.front();
      words = words.drop_front();
    }
    if (needsValue && !value)
      return badInput("{0} needs a value", flag);
    if (needsValue)
      llvm::append_values(result, spelling.flag, *value);
    else if (!value)
      result.push_back(spelling.flag);
    else if (spelling.option->get_lnames().empty())
      return badInput("{0} takes no value", flag);
    else
      result.push_back("--" + spelling.option->get_lnames().front() + "=" + *value);
  }
  return result;
}

} // namespace

llvm::Expected<bool> parseCommandLine(CLI::App &app, llvm::ArrayRef<std::string> words) {
  llvm::Expected<Words> normal = normalize(app, words);
  if (!normal)
    return normal.takeError();
  try {
    app.parse(Words(normal->rbegin(), normal->rend()));
  } catch (const CLI::Success &request) {
    std::ostringstream text;
    app.exit(request, text, text);
    llvm::outs() << text.str();
    return false;
  } catch (const CLI::Error &error) {
    return badInput("{0}", error.what());
  }
  return true;
}

llvm::Error unknownFlag(StringRef flag, llvm::ArrayRef<std::string> names) {
  Words known;
  for (const std::string &name : names)
    known.push_back((flag.starts_with("--") ? "--" : "-") + name);
  return badInput("unknown flag '{0}'{1}", flag, suggestion(flag, known));
}

llvm::Error checkHelpFlag(StringRef name, bool hasValue, llvm::ArrayRef<std::string> rest) {
  if (name != "h" && name != "help" && name != "version")
    return llvm::Error::success();
  if (!rest.empty() && !rest.front().empty())
    hasValue |= llvm::isDigit(rest.front()[0]) || (name == "h" && rest.front()[0] != '-');
  if (!hasValue)
    return llvm::Error::success();
  return badInput("-{0} prints {1}, and takes no value", name,
                  name == "version" ? "chert's version" : "the help");
}

Words splitWords(StringRef line) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

std::string suggestion(StringRef word, llvm::ArrayRef<std::string> candidates) {
  unsigned limit = std::min<size_t>((word.ltrim('-').size() + 2) / 3, 4);
  StringRef nearest;
  for (StringRef candidate : candidates) {
    unsigned distance = word.edit_distance_insensitive(candidate, true, limit + 1);
    if (distance < limit || (distance == limit && nearest.empty())) {
      nearest = candidate;
      limit = distance;
    }
  }
  return nearest.empty() ? "" : "; did you mean '" + nearest.str() + "'?";
}

} // namespace chert
