// What the timing model says of a program: for people, as JSON, and as a timeline.
#pragma once

#include "harness/estimate/Estimation.h"

#include "llvm/Support/JSON.h"

namespace chert {

class EstimateReport {
public:
  /// `operations` are those that the problem needs. If unknown, those that are executed count.
  EstimateReport(Estimation &estimation, std::optional<double> operations, bool keepsTimeline);

  void print(llvm::raw_ostream &os) const;
  /// docs/timing.md lists the fields.
  llvm::json::Value toJson() const;
  /// In Chrome's trace format, which Perfetto opens.
  void printTimeline(llvm::raw_ostream &os) const;

private:
  struct Entry {
    const timing::LaunchModel &model;
    timing::Estimate estimate;
  };

  double rooflineShare() const;

  const timing::Figures &gpu;
  std::vector<Entry> entries;
  double microseconds = 0, operations;
};

} // namespace chert
