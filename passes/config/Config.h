// The settings of one product, and the text form that users know as `perf_config`.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Chip.h"

namespace chert {

enum class Schedule : uint8_t {
  Single,      ///< One tile in shared memory, and the next in registers.
  Double,      ///< Two in shared memory, which saves a barrier.
  Direct,      ///< Two, filled by loads that bypass the registers.
  PingPong,    ///< Two halves of the workgroup take turns at the matrix units.
  Specialized, ///< A producer drives the copy engine, and consumers share each tile.
};

/// A number that is 0 is left to the cost model.
struct Config {
  /// M, N and K. For attention: queries, keys and a chunk of the head.
  Triple tile{};
  /// Along M and N. Where an instruction takes several waves, these count such teams.
  Pair waves{};
  /// The product of the two times the wave size, for the forms that give only that.
  int64_t threads = 0;
  bool matrixOff = false;
  /// The M of the matrix instruction.
  int64_t instruction = 0;
  /// Into how many parts the sum over K, or over the keys, is cut.
  int64_t split = 0;
  std::optional<Schedule> schedule;
  /// Workgroups that share their loads of B.
  int64_t cluster = 0;
  /// rocMLIR's settings mean something on AMD chips alone, and those of its Triton port nowhere.
  enum class Author : uint8_t { Chert, Rocmlir, TritonPort } author = Author::Chert;

  static llvm::Expected<Config> parse(llvm::StringRef text, const Chip &chip);
  /// In chert's own form.
  std::string str() const;
};

/// No setting is larger.
constexpr int64_t largestSetting = 4096;

llvm::Expected<Config> parseRocmlirConfig(llvm::StringRef text, const Chip &chip);

} // namespace chert
