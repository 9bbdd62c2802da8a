// What each operation tells the generator: the function's tensors, and how to build its body.
#pragma once

#include "dialect/rock/Size.h"
#include "harness/problems/Types.h"

#include "mlir/IR/Builders.h"

namespace chert {

/// An argument or a result.
struct PlannedTensor {
  /// For messages.
  llvm::StringRef role;
  NamedType type;
  /// As the body sees it.
  Sizes shape;
  /// Axis `i` in memory is axis `order[i]` of `shape`; empty if they are the same.
  llvm::SmallVector<int64_t> order;
  /// Fixed contents, unless empty.
  std::vector<int64_t> values;
};

/// A batch of matrices that may be stored transposed.
inline PlannedTensor matrices(llvm::StringRef role, NamedType type, Sizes shape, bool transposed) {
  PlannedTensor tensor{role, type, std::move(shape)};
  if (transposed)
    tensor.order = {0, 2, 1};
  return tensor;
}

struct FunctionPlan {
  using Values = llvm::SmallVector<mlir::Value>;

  std::string function;
  std::vector<PlannedTensor> arguments, results;
  /// Gets the arguments and the results' types, and gives the results. It may refer to the problem.
  std::function<Values(mlir::OpBuilder &, mlir::Location, mlir::ValueRange, mlir::TypeRange)> body;
};

/// Each of these checks the problem first.
llvm::Expected<FunctionPlan> planGemm(const Problem &problem, const ProblemTypes &types);
llvm::Expected<FunctionPlan> planGemmGemm(const Problem &problem, const ProblemTypes &types);
llvm::Expected<FunctionPlan> planConv(const Problem &problem, const ProblemTypes &types);
llvm::Expected<FunctionPlan> planConvGemm(const Problem &problem, const ProblemTypes &types);
llvm::Expected<FunctionPlan> planAttention(const Problem &problem, const ProblemTypes &types);

/// The plan of any generated kind.
llvm::Expected<FunctionPlan> planOf(const Problem &problem);

/// Fails, naming their flags, if some of these sizes were not given.
llvm::Error requireSizes(const Problem &problem,
                         llvm::ArrayRef<std::pair<llvm::StringRef, int64_t>> sizes);
/// The size that a flag gives, which is a symbol if -dynamic names the flag.
Size sizeOf(const Problem &problem, llvm::StringRef flag, int64_t value, int64_t least = 0,
            int64_t divisor = 1);
/// Fails unless both inputs have the same one of f32, f16 and bf16.
llvm::Error requireWideFloats(const Problem &problem, const ProblemTypes &types);
/// Fails if a tensor of this shape would be over the limit.
llvm::Error checkElements(llvm::StringRef role, llvm::ArrayRef<int64_t> shape);

} // namespace chert
