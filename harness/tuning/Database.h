// The best settings found for each problem on each chip, in a text file that only grows.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace chert {

struct TuningKey {
  std::string chip;
  /// A hash of all that the module computes, whatever its names, comments and settings.
  std::string problem;

  /// The module is at the source level, and names its chip.
  static TuningKey of(mlir::ModuleOp module);
};

/// Stands for "no perf_config": with several products, the default may be one for each.
constexpr llvm::StringLiteral defaultSettings = "default";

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

/// The perf_config of the last entry for `key`. A file that does not exist has none.
llvm::Expected<std::optional<std::string>> findTuned(llvm::StringRef path, const TuningKey &key);

/// Adds a line under a lock, so that runs side by side, or one that is killed, lose no other.
llvm::Error recordTuned(llvm::StringRef path, const TuningEntry &entry);

/// Gives a module that has no settings of its own those of the database, if it has any.
llvm::Error applyTunedSettings(mlir::ModuleOp module, llvm::StringRef flag);

/// Removes every perf_config, and says whether there was one.
bool clearSettings(mlir::ModuleOp module);

} // namespace chert
