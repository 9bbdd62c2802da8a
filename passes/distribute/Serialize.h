// From the thread level to what a driver loads.
#pragma once

#include "targets/Chip.h"

#include "mlir/IR/BuiltinOps.h"

namespace chert {

enum class Listing : uint8_t { Llvm, Assembly };

/// The LLVM dialect's translations, and the dialect of `gpu.binary`.
void registerBinaryDialects(mlir::DialectRegistry &registry);

/// Compiles kernels in the LLVM dialect as far as the listing asked for.
llvm::Expected<std::string> listKernels(mlir::ModuleOp kernels, const TargetId &id,
                                        Listing listing);

/// Gives a module at the binary level the kernels of a listing in place of its own. They must have
/// the same names and parameters. `name` is for errors.
llvm::Error replaceKernels(mlir::ModuleOp module, llvm::StringRef text, llvm::StringRef name,
                           Listing listing);

/// The object of a module at the binary level.
std::optional<llvm::StringRef> objectOf(mlir::ModuleOp module);

} // namespace chert
