// The first stage: from what users write to the rock dialect.
#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace chert {

/// The dialects of the source level, and what their conversions need.
void registerSourceDialects(mlir::DialectRegistry &registry);
void registerImportStagePasses();
/// Afterwards, functions hold only rock ops and `arith.constant`, on tensors.
void addImportStage(mlir::OpPassManager &pm);

} // namespace chert
