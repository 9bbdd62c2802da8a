// The best perf_config found for each problem on each chip, in a text file that only grows.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace chert {

struct TuningKey {
  std::string chip;
  /// A hash of all that the module computes, whatever its names, comments and perf_configs.
  std::string problem;

  /// The module is at the source level, and names its chip.
  static TuningKey of(mlir::ModuleOp module);
};

/// Stands for "no perf_config": with several matmuls, the default may be one for each.
constexpr llvm::StringLiteral defaultConfig = "default";

/// The device of an entry starts so if the timing model chose it.
constexpr llvm::StringLiteral modelledDevice = "modelled";

struct TuningEntry {
  TuningKey key;
  std::string perfConfig;
  /// The rest is for people.
  double microseconds = 0;
  std::string device;
  std::string description;
};

/// `flag`, else the file that CHERT_TUNING_DB names, else empty.
std::string tuningDatabasePath(llvm::StringRef flag);

struct TunedLine {
  std::string perfConfig;
  /// From 1.
  size_t number;
  bool isModelled;
};

/// The last entry for `key`, else for `fallback`; one that was measured goes before any that was
/// modelled. A file that does not exist has none. A line that
/// cannot be read is an error; one that is cut short or for an unknown chip gets a warning.
llvm::Expected<std::optional<TunedLine>> findTuned(llvm::StringRef path, const TuningKey &key,
                                                   const TuningKey &fallback = {});

/// Whether the line's perf_config still compiles for the module. Warns of one that is stale.
bool stillApplies(const TunedLine &line, llvm::StringRef path, mlir::ModuleOp module);

/// Fails unless `path` is a regular file or does not exist yet.
llvm::Error checkAppendable(llvm::StringRef path);
/// Adds a line under a lock, so that runs side by side, or one that is killed, lose no other.
llvm::Error recordTuned(llvm::StringRef path, const TuningEntry &entry);

/// Gives a module that has no perf_config of its own the database's, if that has a usable one.
llvm::Error applyTunedConfig(mlir::ModuleOp module, llvm::StringRef flag);

/// Removes every perf_config, and says whether there was one.
bool clearPerfConfigs(mlir::ModuleOp module);

} // namespace chert
