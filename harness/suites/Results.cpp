#include "harness/suites/Results.h"

#include "support/Files.h"
#include "support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace chert {

constexpr int64_t resultsVersion = 1;
constexpr std::array<StringRef, 9> endingNames{
    "passed", "skipped", "wrong", "refused", "fault", "unchecked", "xfailed", "xpassed", "not_run"};

StringRef nameOf(Ending ending) { return endingNames[to_underlying(ending)]; }

Status statusOf(Ending ending) {
  using enum Status;
  constexpr std::array statuses{Right,    Right, Wrong, BadInput, Internal,
                                BadInput, Right, Wrong, BadInput};
  return statuses[to_underlying(ending)];
}

int gravity(Status status) { return std::array{0, 2, 1, 3}[to_underlying(status)]; }

std::string CaseResult::title() const { return printable(name + " on " + arch); }

std::string CaseResult::key() const { return printable(flags + " | " + join(runFlags, " ")); }

std::string CaseResult::cause() const {
  return ending == Ending::Unchecked ? printable(reason)
         : ending == Ending::UnexpectedPass
             ? "passed, but is expected to fail: " + printable(reason)
         : ending == Ending::Fault ? "fault in chert"
                                   : nameOf(ending).str();
}

static json::Value toJSON(const CaseResult &result) {
  json::Object fields = std::move(*toJSON(result.code).getAsObject());
  for (auto [name, text] : {std::pair<StringRef, StringRef>{"name", result.name},
                            {"arch", result.arch},
                            {"flags", result.flags},
                            {"command", result.command},
                            {"outcome", nameOf(result.ending)},
                            {"reason", result.reason},
                            {"output", result.output}})
    fields[name] = printable(text);
  fields["run_flags"] = json::Array(map_range(result.runFlags, printable));
  fields["seconds"] = result.seconds;
  fields["judged"] = result.isJudged;
  return fields;
}

static bool fromJSON(const json::Value &value, Ending &ending, json::Path path) {
  const auto *found = find(endingNames, value.getAsString().value_or(""));
  if (found == endingNames.end()) {
    path.report("expected an outcome such as \"passed\"");
    return false;
  }
  ending = Ending(found - endingNames.begin());
  return true;
}

static bool fromJSON(const json::Value &value, CaseResult &result, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("name", result.name) && fields.map("arch", result.arch) &&
         fields.map("flags", result.flags) && fields.map("run_flags", result.runFlags) &&
         fields.map("command", result.command) && fields.map("outcome", result.ending) &&
         fields.map("reason", result.reason) && fields.map("output", result.output) &&
         fields.map("seconds", result.seconds) && isTime(result.seconds, path.field("seconds")) &&
         fields.map("judged", result.isJudged) && fromJSON(value, result.code, path);
}

static bool fromJSON(const json::Value &value, Results &results, json::Path path) {
  json::ObjectMapper fields(value, path);
  int64_t version = 0;
  if (!fields || !fields.map("version", version))
    return false;
  if (version != resultsVersion) {
    path.field("version").report("this chert reads only version 1");
    return false;
  }
  return fields.map("cases", results.cases) && fields.map("chert", results.build) &&
         fields.map("seconds", results.seconds) && isTime(results.seconds, path.field("seconds")) &&
         fields.map("shards", results.shards);
}

bool Results::hasMagic(StringRef text) {
  std::string start = decodeText(text.take_front(1 << 12));
  StringRef rest = StringRef(start).ltrim();
  return rest.consume_front("{") && rest.ltrim().starts_with("\"");
}

Expected<Results> Results::parse(StringRef bytes, StringRef name) {
  constexpr int64_t deepest = 64;
  std::string text = decodeText(bytes);
  Expected<Results> results = !isModestJson(text, deepest) ? badInput("it nests too deep")
                                                           : json::parse<Results>(text, "the file");
  if (!results)
    return badInput("{0} is not what chert-verify --json writes: {1}", name,
                    toString(results.takeError()));
  return results;
}

Expected<Results> Results::read(ArrayRef<std::string> paths) {
  Results all;
  StringMap<size_t> places;
  for (const std::string &path : paths) {
    auto file = readInput(path, [](StringRef) { return uint64_t(4) << 30; });
    Expected<Results> one = file ? parse((*file)->getBuffer(), path) : file.takeError();
    if (!one)
      return one;
    all.build = one->build;
    all.seconds += one->seconds;
    append_range(all.shards, one->shards);
    for (CaseResult &each : one->cases) {
      size_t place =
          places.try_emplace(each.name + " " + each.key(), all.cases.size()).first->second;
      all.cases.resize(std::max(all.cases.size(), place + 1));
      all.cases[place] = std::move(each);
    }
  }
  return all;
}

void Results::writeJson(raw_ostream &os) const {
  json::OStream out(os, /*IndentSize=*/1);
  out.object([&] {
    out.attribute("version", resultsVersion);
    out.attribute("chert", printable(build));
    out.attribute("seconds", seconds);
    out.attribute("shards", json::Array(map_range(shards, printable)));
    out.attributeArray("cases", [&] {
      for (const CaseResult &each : cases)
        out.value(each);
    });
  });
  os << '\n';
}

void Results::writeJunit(raw_ostream &os) const {
  os << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
     << formatv(R"(<testsuite name="chert" tests="{0}" failures="{1}" errors="{2}" skipped="{3}")"
                " time=\"{4:f3}\">\n",
                cases.size(), failed(), count(Ending::Unchecked),
                count(Ending::Skipped) + count(Ending::ExpectedFailure), seconds);
  for (const CaseResult &each : cases) {
    os << formatv(R"(<testcase classname="{0}" name="{1}" time="{2:f3}">)",
                  escapeXml(StringRef(each.name).split('/').first), escapeXml(each.title()),
                  each.seconds)
       << formatv(R"(<properties><property name="flags" value="{0}"/></properties>)",
                  escapeXml(each.flags));
    std::string cause = escapeXml(each.cause()),
                details = escapeXml(each.command + "\n" + each.output);
    if (each.ending == Ending::Skipped)
      os << formatv(R"(<skipped message="{0}"/>)", escapeXml(each.reason));
    else if (each.ending == Ending::ExpectedFailure)
      os << formatv(R"(<skipped message="failed as expected: {0}"/>)", escapeXml(each.reason));
    else if (each.ending == Ending::Unchecked)
      os << formatv(R"(<error type="unchecked" message="{0}">{1}</error>)", cause, details);
    else if (each.fails())
      os << formatv(R"(<failure message="{0}">{1}</failure>)", cause, details);
    os << "</testcase>\n";
  }
  os << "</testsuite>\n</testsuites>\n";
}

size_t Results::count(Ending ending) const {
  return count_if(cases, [&](const CaseResult &each) { return each.ending == ending; });
}

std::string Results::missingShard() const {
  for (StringRef shard : shards) {
    size_t count = 0;
    to_integer(shard.split('/').second, count, 10);
    for (size_t number = 1; number <= count; ++number)
      if (std::string each = formatv("{0}/{1}", number, count); !is_contained(shards, each))
        return each;
  }
  return "";
}

size_t Results::failed() const {
  return count_if(cases, std::mem_fn(&CaseResult::fails)) - count(Ending::Unchecked);
}

std::string Results::summary() const {
  std::string text = formatv("{0} passed, {1} failed, {2} skipped", count(Ending::Passed), failed(),
                             count(Ending::Skipped));
  if (size_t unchecked = count(Ending::Unchecked))
    text += formatv(", {0} unchecked", unchecked);
  if (size_t expected = count(Ending::ExpectedFailure))
    text += formatv(", {0} failed as expected", expected);
  return text;
}

} // namespace chert
