// A tuning configuration for one matmul, and the text that users know as `perf_config`.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Chip.h"

namespace chert {

enum class Schedule : uint8_t {
  Single,      ///< One buffer in shared memory, and the next tile in registers.
  Double,      ///< Two buffers, which saves a barrier.
  Direct,      ///< Two or more, filled by asynchronous copies.
  PingPong,    ///< Two groups of waves alternate at the matrix units.
  Specialized, ///< A producer drives TMA, and consumer warpgroups share each tile.
};

/// Where the parts of a split are summed.
enum class Merge : uint8_t {
  Launch,  ///< In a launch of its own, which also has the epilogue.
  Cluster, ///< In the shared memory of a cluster that has one workgroup for each part.
};

/// A number that is 0 is left to the cost model.
struct TuningConfig {
  /// M, N and K. For attention: queries, keys and a chunk of the head.
  Triple tile{};
  /// Along M and N. Where an instruction takes a warpgroup, these count warpgroups.
  Pair waves{};
  /// The threads of a workgroup, for rocMLIR's forms that give these and not the waves.
  int64_t threads = 0;
  bool matrixOff = false;
  /// The M of the matrix instruction.
  int64_t instruction = 0;
  /// Into how many parts K, or attention's keys, are split.
  int64_t split = 0;
  std::optional<Merge> merge;
  /// The workgroups of stream-K. There is none if only `split` is given.
  int64_t streamK = 0;
  std::optional<Schedule> schedule;
  /// Buffers of the schedule `Direct`, or the most that a TMA pipeline takes.
  int64_t stages = 0;
  /// Workgroups that share their loads of one operand.
  int64_t cluster = 0;
  /// It was written for rocMLIR's kernels, and is adapted where chert's cannot follow it.
  bool isForeign = false;
  /// If the text is well formed but is meant for another compiler or vendor, this names that, and
  /// no other field is set.
  llvm::StringRef meantFor;

  static llvm::Expected<TuningConfig> parse(llvm::StringRef text, const Chip &chip);
  /// In chert's own form.
  std::string str() const;
};

/// No number in a configuration is larger.
constexpr int64_t largestConfigNumber = 4096;

} // namespace chert
