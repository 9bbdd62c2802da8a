// What has changed between two sweeps, and which of that counts as a failure.
#pragma once

#include "harness/suites/Results.h"

namespace chert {

/// From worst to best.
enum class ChangeKind : uint8_t { NewFailure, OldFailure, Spill, Slowdown, Fix, Speedup };

struct Change {
  ChangeKind kind;
  /// `before` is null for a case that the baseline did not run.
  const CaseResult *before, *after;

  /// Such as "12.0 to 15.0 us modelled (+25%)". It is safe to show.
  std::string describe() const;
};

struct BaselineOptions {
  /// A smaller change of the modelled time is not listed.
  double thresholdPercent = 5;
  std::vector<ChangeKind> failOn{ChangeKind::NewFailure, ChangeKind::OldFailure, ChangeKind::Spill,
                                 ChangeKind::Slowdown};
};

/// It points into both sweeps.
struct Difference {
  /// Fails if they have no case in common, since nothing could then be found.
  static llvm::Expected<Difference> of(const Results &before, const Results &after,
                                       const BaselineOptions &options);

  /// Such as "2 new failures, which make the status non-zero".
  std::string heading(ChangeKind kind) const;
  llvm::ArrayRef<Change> all(ChangeKind kind) const;
  /// How many cases were compared, and how their code and their time have moved.
  std::string overview() const;
  void print(llvm::raw_ostream &os) const;
  Status status() const;

  const Results &before, &after;
  BaselineOptions options;
  /// The worst first.
  std::vector<Change> changes;
  /// For each case that has a modelled time in both: now over then.
  std::vector<std::pair<const CaseResult *, double>> ratios;
  size_t common = 0, newCode = 0, added = 0, gone = 0;
};

} // namespace chert
