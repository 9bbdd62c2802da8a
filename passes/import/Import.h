// The first stage: from what users write to the rock dialect.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace chert {

/// Two fused matmuls keep whole rows of the result in registers. Past this many columns, two
/// kernels are faster.
constexpr int64_t widestChain = 512;

/// The dialects of the source level, and what their conversions need.
void registerSourceDialects(mlir::DialectRegistry &registry);
/// Respells `arch`, `mhal.arch`, `num_cu` and their like as `rock.arch`..., on the module and its
/// functions, and drops the empty names and zero counts that MIGraphX prints for "not known".
void modernizeAttributes(mlir::ModuleOp module);

} // namespace chert
