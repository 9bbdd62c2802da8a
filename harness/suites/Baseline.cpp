#include "harness/suites/Baseline.h"

#include "support/Text.h"

#include "llvm/ADT/StringMap.h"
#include <cmath>

using namespace llvm;

namespace chert {
namespace {

using enum ChangeKind;

std::optional<double> ratioOf(const CaseResult &before, const CaseResult &after) {
  double then = before.code.modelledMicroseconds.value_or(0);
  double now = after.code.modelledMicroseconds.value_or(0);
  return then > 0 && now > 0 ? std::optional(now / then) : std::nullopt;
}

int64_t addedSpills(const CaseResult &before, const CaseResult &after) {
  std::optional<int64_t> then = before.code.spills(), now = after.code.spills();
  return then && now ? *now - *then : 0;
}

/// Within its kind, the largest comes first.
double sizeOf(const Change &change) {
  if (change.kind == Spill)
    return double(addedSpills(*change.before, *change.after));
  if (change.kind == Slowdown || change.kind == Speedup)
    return std::abs(std::log(*ratioOf(*change.before, *change.after)));
  return gravity(statusOf(change.after->ending));
}

} // namespace

std::string Change::describe() const {
  if (kind == Fix)
    return "was " + nameOf(before->ending).str();
  if (kind == NewFailure || kind == OldFailure)
    return after->cause() + (before ? "" : ", and the baseline did not run it");
  const CodeFacts &then = before->code, &now = after->code;
  std::string text =
      kind == Spill ? formatv("{0} to {1} spilled registers", *then.spills(), *now.spills()).str()
                    : formatv("{0:f1} to {1:f1} us modelled ({2})", *then.modelledMicroseconds,
                              *now.modelledMicroseconds,
                              format("%+.0f%%", 100 * (*ratioOf(*before, *after) - 1)));
  if (then.perfConfig != now.perfConfig)
    text += printable(", with " + now.perfConfig + " for " + then.perfConfig);
  return text;
}

Expected<Difference> Difference::of(const Results &before, const Results &after,
                                    const BaselineOptions &options) {
  StringMap<const CaseResult *> known;
  for (const CaseResult &each : before.cases)
    if (each.ending != Ending::Skipped && each.ending != Ending::NotRun)
      known[each.key()] = &each;
  Difference found{before, after, options};
  for (const CaseResult &now : after.cases) {
    if (now.ending == Ending::Skipped)
      continue;
    const CaseResult *then = known.lookup(now.key());
    auto add = [&](ChangeKind kind) { found.changes.push_back({kind, then, &now}); };
    // A refusal that has become a wrong result is news.
    if (now.fails())
      add(then && then->ending == now.ending ? OldFailure : NewFailure);
    ++(then ? found.common : found.added);
    if (!then)
      continue;
    if (then->fails() && now.ending == Ending::Passed && (now.isJudged || !then->isJudged))
      add(Fix);
    found.newCode += size_t(then->code.hash != now.code.hash);
    if (addedSpills(*then, now) > 0)
      add(Spill);
    if (std::optional<double> ratio = ratioOf(*then, now)) {
      found.ratios.emplace_back(&now, *ratio);
      if (std::max(*ratio, 1 / *ratio) > 1 + options.thresholdPercent / 100)
        add(*ratio > 1 ? Slowdown : Speedup);
    }
  }
  for (const CaseResult &now : after.cases)
    if (now.ending != Ending::Skipped)
      known.erase(now.key());
  found.gone = known.size();
  if (found.common == 0)
    return badInput(
        "the baseline has none of these cases. They are matched by their flags, so give "
        "both sweeps the same chips and the same paths");
  stable_sort(found.changes, [](const Change &a, const Change &b) {
    return a.kind != b.kind ? a.kind < b.kind : sizeOf(a) > sizeOf(b);
  });
  stable_sort(found.ratios, [](const auto &a, const auto &b) { return a.second > b.second; });
  return found;
}

ArrayRef<Change> Difference::all(ChangeKind kind) const {
  return ArrayRef(changes)
      .drop_while([&](const Change &each) { return each.kind != kind; })
      .take_while([&](const Change &each) { return each.kind == kind; });
}

std::string Difference::heading(ChangeKind kind) const {
  constexpr std::array names{"new failures", "failures that the baseline has too",
                             "new spills",   "slower",
                             "fixed",        "faster"};
  StringRef effect = is_contained(options.failOn, kind) ? ", which make the status non-zero"
                     : kind < Fix                       ? ", which leave the status alone"
                                                        : "";
  return formatv("{0}: {1}{2}", names[to_underlying(kind)], all(kind).size(), effect);
}

std::string Difference::overview() const {
  std::string text = formatv("against {0}: {1} cases in common, {2} with other code; {3} are new, "
                             "and {4} of its own did not run",
                             printable(before.build), common, newCode, added, gone);
  double logs = 0;
  for (double ratio : make_second_range(ratios))
    logs += std::log(ratio);
  if (!ratios.empty())
    text +=
        formatv("; modelled time {0}, as a geometric mean over {1}",
                format("%+.1f%%", 100 * std::expm1(logs / double(ratios.size()))), ratios.size());
  return text;
}

void Difference::print(raw_ostream &os) const {
  // The good news is only counted.
  os << overview() << '\n';
  for (ChangeKind kind : {NewFailure, OldFailure, Spill, Slowdown, Fix, Speedup}) {
    if (all(kind).empty())
      continue;
    os << heading(kind) << '\n';
    for (const Change &change : all(kind).take_front(kind < Fix ? SIZE_MAX : 0))
      os << "  " << change.after->title() << ": " << change.describe() << "\n    "
         << printable(change.after->command) << '\n';
  }
}

Status Difference::status() const {
  Status gravest = Status::Right;
  for (const Change &change : changes) {
    Status own = change.kind < Spill ? statusOf(change.after->ending) : Status::Wrong;
    if (is_contained(options.failOn, change.kind) && gravity(own) > gravity(gravest))
      gravest = own;
  }
  return gravest;
}

} // namespace chert
