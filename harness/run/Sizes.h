// Chooses the sizes of one run. The program takes them as they come, and the reference gets a copy
// of the source in which they are static.
#pragma once

#include "harness/tensors/HostTensor.h"
#include "passes/import/SizeInference.h"
#include "targets/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// On a module: a list of `NAME=N`, for the sizes that nothing else gives.
constexpr llvm::StringLiteral chosenSizesAttrName = "chert.size";
/// On a module: such a list of the sizes that its model had, and that are now static.
constexpr llvm::StringLiteral fixedSizesAttrName = "chert.fixed_sizes";

/// In the order in which they count. Any other size is the typical one.
struct SizeChoice {
  const NamedTensors *inputs = nullptr;
  /// Each is `NAME=N`.
  llvm::ArrayRef<std::string> flags;
};

struct ChosenSizes {
  FunctionSizes general;
  Size::Values values;
};

llvm::Expected<Size::Values> parseSizeFlags(llvm::ArrayRef<std::string> flags);

/// Makes every function static, and gives the sizes of each that has a body. Fails if a size breaks
/// its declaration, or disagrees with another.
llvm::Expected<std::vector<ChosenSizes>> fixSizes(mlir::ModuleOp source, const SizeChoice &choice);

/// Fails if a size breaks its declaration, or makes one of the requirements negative.
llvm::Error checkSizes(const SizeValues &sizes, const Sizes &requirements);

/// The logical shape of an argument or a result, from the size of each `?` that takes memory.
Sizes shapeWith(mlir::Type written, const Sizes &sizes);

} // namespace chert
