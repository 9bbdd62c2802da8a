#include "harness/estimate/EstimateReport.h"

#include "harness/run/Reports.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace chert::timing;

namespace chert {
namespace {

constexpr size_t shownInstructions = 5;

using Shares = SmallVector<Use>;

/// Of the waves' time, the largest first.
Shares activitiesOf(const Replay &replay) {
  Shares shares;
  for (auto [activity, cycles] : enumerate(replay.spent))
    shares.push_back({describe(Activity(activity)), cycles / sum_of(replay.spent)});
  std::ranges::stable_sort(shares, std::greater(), &Use::share);
  return shares;
}

/// The instructions that wait longest, each with its share of the waves' time.
SmallVector<std::pair<const emulator::Instruction *, double>> longestWaits(const LaunchModel &model,
                                                                           const Replay &replay) {
  SmallVector<std::pair<const emulator::Instruction *, double>> waits;
  for (auto [site, cycles] : zip_equal(model.sites, replay.stalls))
    if (cycles > 0)
      waits.emplace_back(site.instruction, cycles / sum_of(replay.spent));
  stable_sort(waits, [](const auto &a, const auto &b) { return a.second > b.second; });
  waits.truncate(std::min(waits.size(), shownInstructions));
  return waits;
}

std::string listed(const Shares &shares) {
  SmallVector<std::string> items;
  for (auto [name, share] : shares)
    if (share >= 0.005)
      items.push_back(formatv("{0} {1:P0}", name, share));
  return items.empty() ? "nothing much" : join(items, ", ");
}

json::Object byName(const Shares &shares) {
  json::Object fields;
  for (auto [name, share] : shares) {
    name.consume_front("the ");
    fields[join(split(name.lower(), ' '), "_")] = share;
  }
  return fields;
}

std::string nameOf(const LaunchModel &model) { return json::fixUTF8(model.launch().kernel.name); }

} // namespace

EstimateReport::EstimateReport(Estimation &estimation, std::optional<double> needed,
                               bool keepsTimeline)
    : gpu(estimation.gpu) {
  double executed = 0;
  for (const auto &model : estimation.launches) {
    entries.push_back({*model, model->estimate(keepsTimeline)});
    microseconds += entries.back().estimate.microseconds;
    executed += entries.back().estimate.matrixOperations;
  }
  operations = needed.value_or(executed);
}

double EstimateReport::rooflineShare() const {
  double executed = 0, matrix = 0, memory = 0;
  for (const Entry &entry : entries) {
    executed += entry.estimate.matrixOperations;
    matrix += entry.estimate.matrixMicroseconds;
    memory += entry.estimate.memoryMicroseconds;
  }
  // Without matrix instructions, the peak is two multiply-adds for each lane and cycle.
  constexpr double vectorOperations = 4 * 128;
  matrix = executed > 0
               ? matrix * operations / executed
               : operations / (vectorOperations * double(gpu.computeUnits) * gpu.gigahertz * 1000);
  return microseconds > 0 ? std::max(matrix, memory) / microseconds : 0;
}

void EstimateReport::print(raw_ostream &os) const {
  os << formatv("modelled{0}: {1} on {2} ({3}, {4} compute units), {5:P0} of the roofline\n",
                gpu.isCalibrated ? "" : ", uncalibrated",
                describeSpeed(Seconds(microseconds / 1e6), microseconds > 0 ? operations : 0),
                gpu.name, gpu.arch, gpu.computeUnits, rooflineShare());
  for (const auto &[model, estimate] : entries) {
    const emulator::Launch &launch = model.launch();
    os << formatv("\nkernel {0}: {1:f1} us modelled, bound by {2}\n", launch.kernel.name,
                  estimate.microseconds, estimate.bound);
    auto line = [&](StringRef label, const std::string &text) {
      os << formatv("  {0,-14}{1}\n", label, text);
    };
    line("clock", formatv("{0:f2} of {1:f2} GHz", estimate.gigahertz, gpu.gigahertz));
    line("workgroups",
         formatv("{0} of {1} threads, with an occupancy of {2}: {3:f2} rounds", estimate.workgroups,
                 launch.threads, estimate.occupancy,
                 double(estimate.workgroups) / double(estimate.occupancy * gpu.computeUnits)));
    line("resources", formatv("{0} registers, {1} spills, {2} bytes of LDS",
                              launch.kernel.registers, launch.kernel.spills, launch.ldsBytes));
    line("busy", listed(estimate.uses));
    line("waves' time", listed(activitiesOf(estimate.replay)));
    StringRef label = "longest waits";
    for (auto [instruction, share] : longestWaits(model, estimate.replay))
      line(std::exchange(label, ""),
           formatv("{0,5:P1}  {1:x}  {2}", share, instruction->address, instruction->text));
  }
}

json::Value EstimateReport::toJson() const {
  json::Array launches;
  for (const auto &[model, estimate] : entries) {
    json::Array waits;
    for (auto [instruction, share] : longestWaits(model, estimate.replay))
      waits.push_back(json::Object{
          {"address", instruction->address}, {"instruction", instruction->text}, {"share", share}});
    const emulator::Launch &launch = model.launch();
    launches.push_back(json::Object{{"kernel", nameOf(model)},
                                    {"microseconds", estimate.microseconds},
                                    {"bound", estimate.bound},
                                    {"gigahertz", estimate.gigahertz},
                                    {"workgroups", estimate.workgroups},
                                    {"occupancy", estimate.occupancy},
                                    {"registers", launch.kernel.registers},
                                    {"spills", launch.kernel.spills},
                                    {"lds_bytes", launch.ldsBytes},
                                    {"busy", byName(estimate.uses)},
                                    {"wave_time", byName(activitiesOf(estimate.replay))},
                                    {"longest_waits", std::move(waits)}});
  }
  return json::Object{{"version", 1},
                      {"modelled", true},
                      {"calibrated", gpu.isCalibrated},
                      {"gpu", gpu.name},
                      {"arch", gpu.arch},
                      {"compute_units", gpu.computeUnits},
                      {"microseconds", microseconds},
                      {"operations", operations},
                      {"roofline_share", rooflineShare()},
                      {"launches", std::move(launches)}};
}

/// A launch is a process and a wave a thread. A stall is named for its cause.
void EstimateReport::printTimeline(raw_ostream &os) const {
  json::OStream out(os);
  out.array([&] {
    double start = 0;
    for (auto [number, entry] : enumerate(entries)) {
      const auto &[model, estimate] = entry;
      out.value(json::Object{
          {"ph", "M"},
          {"pid", number},
          {"name", "process_name"},
          {"args", json::Object{{"name", nameOf(model) + ", modelled on one compute unit"}}}});
      double cycle = 1 / (1000 * estimate.gigahertz);
      for (const Interval &interval : estimate.replay.timeline) {
        StringRef text = model.sites[interval.site].instruction->text;
        bool issues = interval.activity == Activity::Issue;
        out.value(
            json::Object{{"ph", "X"},
                         {"pid", number},
                         {"tid", interval.wave},
                         {"ts", start + double(interval.begin) * cycle},
                         {"dur", double(interval.end - interval.begin) * cycle},
                         {"name", issues ? text.split(' ').first : describe(interval.activity)},
                         {"args", json::Object{{"instruction", text}}}});
      }
      start += estimate.microseconds;
    }
  });
}

} // namespace chert
