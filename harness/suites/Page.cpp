#include "harness/suites/Page.h"

#include "support/Text.h"

#include <cmath>

using namespace llvm;

namespace chert {
namespace {

constexpr StringRef head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>chert: changes against the baseline</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em }
.bad { color: #d9480f } .good { color: #1c7ed6 } .same { color: #868e96 }
svg { width: 100%; font-size: 13px; fill: currentColor }
rect { fill: currentColor } line { stroke: #868e96; stroke-width: .5 }
details { border-top: 1px solid #868e9666; padding: .3em 0; overflow-wrap: anywhere }
pre { overflow-x: auto; font-size: 12px }
</style></head><body>
)";

/// A bar for each case from the slowest to the fastest, on a scale of ratios, so that twice and
/// half the time are equally far from no change.
void writeChart(const Difference &difference, raw_ostream &os) {
  constexpr double left = 60, width = 830, middle = 130, reach = 115, widestBar = 40;
  auto &ratios = difference.ratios;
  double threshold = std::log1p(difference.options.thresholdPercent / 100);
  double most = std::max({std::log(ratios.front().second), -std::log(ratios.back().second), 0.1});
  os << "<h2>Modelled time of each case, now over the baseline's</h2>\n"
     << R"(<svg viewBox="0 0 900 280" role="img" aria-label="A bar for each case's change">)";
  for (double share : {-1.0, -0.5, 0.0, 0.5, 1.0})
    os << formatv(R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>)"
                  R"(<text x="{3}" y="{2}" dy="4" text-anchor="end">{4:f2}x</text>)",
                  left, left + width, middle - share * reach, left - 6, std::exp(share * most));
  double step = std::min(width / double(ratios.size()), widestBar);
  for (auto [number, each] : enumerate(ratios)) {
    double change = std::log(each.second), height = std::abs(change) / most * reach;
    os << formatv(R"(<rect class="{0}" x="{1:f2}" y="{2:f1}" width="{3:f2}" height="{4:f1}">)"
                  "<title>{5}: {6:f2}x</title></rect>\n",
                  change > threshold    ? "bad"
                  : change < -threshold ? "good"
                                        : "same",
                  left + double(number) * step, change > 0 ? middle - height : middle,
                  std::max(step * 0.8, 1.0), std::max(height, 1.0), escapeXml(each.first->title()),
                  each.second);
  }
  os << formatv(R"(<text x="{0}" y="272">{1} cases, the slowest first. Above 1 is slower.</text>)",
                left, ratios.size())
     << "</svg>\n";
}

} // namespace

void writePage(const Difference &difference, raw_ostream &os) {
  bool passes = difference.status() == Status::Right;
  os << head
     << formatv("<h1 class=\"{0}\">{1}</h1>\n<p>{2}: {3}.</p>\n<p>Compared {4}.</p>\n",
                passes ? "good" : "bad",
                passes ? "Nothing fails against the baseline" : "This fails against the baseline",
                escapeXml(difference.after.build), difference.after.summary(),
                escapeXml(difference.overview()));
  if (!difference.ratios.empty())
    writeChart(difference, os);
  std::optional<ChangeKind> last;
  for (const Change &change : difference.changes) {
    if (std::exchange(last, change.kind) != change.kind)
      os << formatv("<h2 class=\"{0}\">{1}</h2>\n", change.kind < ChangeKind::Fix ? "bad" : "good",
                    difference.heading(change.kind));
    os << formatv("<details><summary><b>{0}</b>: {1}</summary><pre>{2}</pre></details>\n",
                  escapeXml(change.after->title()), escapeXml(change.describe()),
                  escapeXml(change.after->command + "\n" + change.after->output));
  }
  os << "</body></html>\n";
}

} // namespace chert
