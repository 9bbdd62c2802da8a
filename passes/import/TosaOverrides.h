// chert's own lowerings of the TOSA ops that upstream's conversions or folders get wrong.
#pragma once

#include "mlir/IR/Operation.h"

namespace chert {

/// Replaces a TOSA op by linalg or a `tosa.custom` if it is one of those. Reports one that neither
/// can lower rightly.
mlir::LogicalResult overrideTosaOp(mlir::Operation *op);

} // namespace chert
