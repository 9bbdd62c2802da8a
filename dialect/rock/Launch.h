// The custom syntax of rock.launch. It also reads version 1 of compiled programs, which has a
// string for the kernel and a dictionary for the launch.
#pragma once

#include "dialect/rock/Rock.h"

namespace chert::rock {

mlir::ParseResult parseKernel(mlir::OpAsmParser &parser, mlir::SymbolRefAttr &kernel);
void printKernel(mlir::OpAsmPrinter &printer, LaunchOp, mlir::SymbolRefAttr kernel);
mlir::ParseResult parseLaunch(mlir::OpAsmParser &parser, LaunchAttr &launch);
void printLaunch(mlir::OpAsmPrinter &printer, LaunchOp, LaunchAttr launch);

/// `@chert.kernels::@name`
mlir::SymbolRefAttr kernelSymbol(mlir::StringAttr name);

/// The value whose buffer a chain of `rock.overwrite` has written to.
mlir::Value beforeUpdates(mlir::Value value);
/// The same, also for what a launch writes as an update.
mlir::Value ownerOf(mlir::Value value);

} // namespace chert::rock
