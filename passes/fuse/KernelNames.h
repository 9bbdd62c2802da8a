// Names by which a profile or a fault's message tells the kernels of a function apart.
#pragma once

#include "mlir/IR/Operation.h"

#include <string>

namespace chert {

/// What a kernel's ops compute, in a few words: "gemm_add_max", "attention", "reduce_sum_rsqrt_mul"
/// or "copy".
std::string nameOfWork(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace chert
