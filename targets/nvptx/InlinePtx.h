// For the single instructions that MLIR and LLVM lack.
#pragma once

#include "targets/Emitter.h"

namespace chert::nvptx {

/// `$0`... are the results, then the inputs. The first `tied` inputs share the results' registers,
/// and are not numbered again. The instruction keeps its place among others with side effects.
llvm::SmallVector<mlir::Value> inlinePtx(Emitter &b, llvm::StringRef text, mlir::TypeRange results,
                                         mlir::ValueRange inputs, size_t tied = 0);

/// "{$first, ...}"
std::string registerList(size_t first, size_t count);

} // namespace chert::nvptx
