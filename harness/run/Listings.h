// Assembly or LLVM IR with its problem in comments after it, so that it can be edited and judged.
#pragma once

#include "passes/Pipelines.h"

namespace chert {

struct KernelListing {
  /// Nothing if the text is no listing.
  static std::optional<KernelListing> read(llvm::StringRef text);
  static llvm::Expected<std::string> write(mlir::ModuleOp module, Listing kind,
                                           const LowerOptions &options);

  Listing kind;
  std::string kernels;
  /// MLIR, on the lines that it had.
  std::string problem;
};

} // namespace chert
