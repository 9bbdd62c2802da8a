#include "harness/suites/Suite.h"

#include "harness/suites/Toml.h"
#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

using llvm::Error;
using llvm::StringRef;

namespace chert {
namespace {

constexpr int64_t suiteVersion = 1;
/// toml++ recurses on the parts of a dotted key, with no limit of its own.
constexpr size_t maxDotsInLine = 200;

/// Reads on after a mistake, and keeps the first.
class SuiteReader {
public:
  std::optional<SuiteText> mistake;

  Suite read(const toml::table &root) {
    allow(root, "version config needs only except axes test directory prefix suffix axis suite "
                "require xfail seed inputs");
    if (const toml::node *version = root.get("version");
        version && version->value_or(0) != suiteVersion)
      complain(*version, llvm::formatv("this chert reads suites of version {0}", suiteVersion));
    Suite suite{settingsOf(root),       textAt(root, "prefix"), textAt(root, "suffix"),
                textAt(root, "config"), filterOf(root),         axesOf(root)};
    addTests(root, suite);
    for (const toml::table *group : tablesAt(root, "suite")) {
      allow(*group, "name test");
      addTests(*group, suite);
    }
    // These keep a type from the chips that lack it, and chert runs every type everywhere.
    for (const toml::table *requirement : tablesAt(root, "require"))
      allow(*requirement, "feature match");
    if (suite.tests.empty())
      complain(root, "the suite has no [[test]] or [[suite.test]]");
    return suite;
  }

private:
  template <typename Located>
  void complain(const Located &where, const std::string &message) {
    if (!mistake)
      mistake = {message, where.source().begin.line};
  }

  void allow(const toml::table &table, StringRef keys) {
    Words known = splitWords(keys);
    for (const auto &[key, value] : table)
      if (!llvm::is_contained(known, key.str()))
        complain(key,
                 llvm::formatv("unknown key '{0}'{1}", key.str(), suggestion(key.str(), known)));
  }

  /// The elements of an array, or the one value that stands in its place.
  static std::vector<const toml::node *> itemsOf(const toml::node *node) {
    std::vector<const toml::node *> items;
    if (node && node->is_array())
      for (const toml::node &item : *node->as_array())
        items.push_back(&item);
    else if (node)
      items.push_back(node);
    return items;
  }

  std::vector<const toml::table *> tablesAt(const toml::table &table, StringRef key) {
    std::vector<const toml::table *> tables;
    for (const toml::node *item : itemsOf(table.get(key)))
      if (item->is_table())
        tables.push_back(item->as_table());
      else
        complain(*item, llvm::formatv("'{0}' must be a table", key));
    return tables;
  }

  SuiteText textOf(const toml::node &node) {
    SuiteText result{node.value_or(""), node.source().begin.line};
    if (node.is_boolean())
      result.text = llvm::toStringRef(node.value_or(false));
    else if (node.is_integer())
      result.text = std::to_string(node.as_integer()->get());
    else if (!node.is_string())
      complain(node, "expected a string, a whole number or a boolean");
    return result;
  }

  SuiteText textAt(const toml::table &table, StringRef key, bool required = false) {
    if (const toml::node *node = table.get(key))
      return textOf(*node);
    if (required)
      complain(table, llvm::formatv("'{0}' is missing", key));
    return {"", table.source().begin.line};
  }

  Words wordsAt(const toml::table &table, StringRef key, Error (*check)(StringRef) = nullptr) {
    Words words;
    for (const toml::node *item : itemsOf(table.get(key))) {
      words.push_back(textOf(*item).text);
      if (Error error = check ? check(words.back()) : Error::success())
        complain(*item, toString(std::move(error)));
    }
    return words;
  }

  ChipFilter filterOf(const toml::table &table) {
    return {wordsAt(table, "needs", checkNeed), wordsAt(table, "only", checkChipPattern),
            wordsAt(table, "except", checkChipPattern)};
  }

  /// A reason, or a table of one and the chips that it holds for.
  ExpectedFailure xfailOf(const toml::table &parent) {
    const toml::node *node = parent.get("xfail");
    if (!node)
      return {};
    const toml::table *table = node->as_table();
    if (table)
      allow(*table, "reason needs only except");
    const toml::node *reason = table ? table->get("reason") : node;
    ExpectedFailure xfail{reason ? reason->value_or("") : "",
                          table ? filterOf(*table) : ChipFilter()};
    if (StringRef(xfail.reason).trim().empty())
      complain(*node, "xfail needs a reason, as in xfail = \"why it fails\"");
    return xfail;
  }

  CaseSettings settingsOf(const toml::table &table) {
    CaseSettings settings{xfailOf(table), std::nullopt, textAt(table, "inputs")};
    if (const toml::node *seed = table.get("seed");
        seed && seed->is_integer() && seed->value_or<int64_t>(0) >= 0)
      settings.seed = seed->as_integer()->get();
    else if (seed)
      complain(*seed, "a seed is a whole number from 0");
    return settings;
  }

  Axis axisOf(const toml::node &where, std::string name, const toml::node *values) {
    Axis axis{std::move(name)};
    for (const toml::node *item : itemsOf(values)) {
      const toml::table *table = item->as_table();
      if (table)
        allow(*table, "value needs only except xfail");
      axis.values.push_back(
          table ? AxisValue{textAt(*table, "value", true), filterOf(*table), xfailOf(*table)}
                : AxisValue{textOf(*item)});
    }
    if (axis.values.empty())
      complain(where, llvm::formatv("axis '{0}' has no values", axis.name));
    return axis;
  }

  std::vector<Axis> axesOf(const toml::table &table) {
    std::vector<Axis> axes;
    for (const toml::table *axis : tablesAt(table, "axis")) {
      allow(*axis, "name values prefix when");
      axes.push_back(axisOf(*axis, textAt(*axis, "name", true).text, axis->get("values")));
      axes.back().prefix = textAt(*axis, "prefix").text;
    }
    // A table comes sorted by key, but axes count in the order written.
    std::map<toml::source_position, Axis> written;
    for (const toml::table *named : tablesAt(table, "axes"))
      for (const auto &[name, values] : *named)
        written[name.source().begin] = axisOf(values, std::string(name.str()), &values);
    llvm::append_range(axes, llvm::make_second_range(written));
    return axes;
  }

  void addTests(const toml::table &parent, Suite &suite) {
    for (const toml::table *table : tablesAt(parent, "test")) {
      allow(*table, "name config file needs only except axes axis exclude xfail seed inputs");
      SuiteTest test{settingsOf(*table),       textAt(*table, "name").text,
                     textAt(*table, "config"), textAt(*table, "file"),
                     filterOf(*table),         axesOf(*table)};
      for (const toml::table *match : tablesAt(*table, "exclude")) {
        allow(*match, "name values");
        test.exclude.push_back({textAt(*match, "name", true), wordsAt(*match, "values")});
      }
      suite.tests.push_back(std::move(test));
    }
  }
};

} // namespace

llvm::Expected<Suite> parseSuite(StringRef text, StringRef path) {
  size_t number = 0;
  for (StringRef line : llvm::split(text, '\n'))
    if (++number; !line.ltrim().starts_with("#") && line.count('.') > maxDotsInLine)
      return badInput("{0}:{1}: over the limit of {2} dots in a line", path, number, maxDotsInLine);
  try {
    SuiteReader reader;
    Suite suite = reader.read(toml::parse(std::string_view(text)));
    if (reader.mistake)
      return badInput("{0}:{1}: {2}", path, reader.mistake->line, reader.mistake->text);
    return suite;
  } catch (const toml::parse_error &error) {
    return badInput("{0}:{1}: {2}", path, error.source().begin.line, error.description());
  }
}

} // namespace chert
