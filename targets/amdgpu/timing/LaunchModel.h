// The modelled time of one launch on a whole GPU: rounds of workgroups over the dies, and the clock
// that the power limit leaves. docs/timing.md says what it knows and what it does not.
#pragma once

#include "targets/amdgpu/timing/ComputeUnit.h"

#include <map>

namespace chert::timing {

/// A part of the chip, and the share of the launch's time for which it is busy.
struct Use {
  llvm::StringRef unit;
  double share;
};

struct Estimate {
  double microseconds = 0, gigahertz = 0;
  /// Such as "the matrix units, at the power limit".
  std::string bound;
  /// The matrix units come first.
  llvm::SmallVector<Use> uses;
  uint64_t workgroups = 0;
  int64_t occupancy = 0;
  /// Of the workgroups on one compute unit.
  Replay replay;
  /// What it executes, and what that and its least traffic would take at the peak rates.
  double matrixOperations = 0, matrixMicroseconds = 0, memoryMicroseconds = 0;
};

class LaunchModel {
public:
  struct Options {
    /// The address of a buffer that earlier launches have written, or 0.
    uint64_t warmBuffer = 0;
    /// Scales how much is sampled.
    double effort = 1;
  };

  /// Samples the launch. The object and the dispatch must outlive the result.
  static llvm::Expected<LaunchModel> of(const emulator::CodeObject &object,
                                        const emulator::Dispatch &dispatch, const Figures &gpu,
                                        const Options &options);

  double microseconds(const Calibration &calibration);
  Estimate estimate(bool keepsTimeline = false);

  const emulator::Launch &launch() const { return sampler->launch; }
  /// About what all its waves execute.
  double instructions() const { return copies * sampleLength * double(script->waves.size()); }

  Figures gpu;
  std::vector<Site> sites;

private:
  llvm::Error sample(const Options &options);
  Conditions conditionsAt(double gigahertz, int64_t rounds) const;
  double cyclesAt(double gigahertz);
  double timeAt(double gigahertz);
  double sustainedClock();

  std::unique_ptr<emulator::Sampler> sampler;
  std::optional<Script> script;
  int64_t occupancy = 1, together = 1;
  double sampleLength = 1;
  /// The work of the whole launch and of the busiest compute unit, in samples.
  double copies = 1, longestShare = 1;
  /// By the two constants that a replay depends on, and a step of the clock.
  std::map<std::tuple<double, double, int>, double> replayed;
};

} // namespace chert::timing
