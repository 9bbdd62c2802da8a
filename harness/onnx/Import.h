// An ONNX model as a source problem: one function in linalg, whose weights are its last arguments.
#pragma once

#include "harness/onnx/Model.h"
#include "harness/run/Sizes.h"

#include "mlir/IR/OwningOpRef.h"

namespace chert::onnx {

/// The sizes that `choice` tells become static, and the others are left to run time. `name` is the
/// file's, for messages.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> import(const Model &model, llvm::StringRef name,
                                                         const SizeChoice &choice,
                                                         mlir::MLIRContext &context);

} // namespace chert::onnx
