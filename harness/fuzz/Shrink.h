// Greedy searches for a smaller problem or graph. Neither knows what "fails" means.
#pragma once

#include "harness/problems/Problem.h"

namespace chert {

/// Resets options and lowers sizes for as long as `stillFails`, which sees only valid problems.
Problem shrinkProblem(Problem problem, llvm::function_ref<bool(const Problem &)> stillFails);

/// Drops functions, results, ops and perf_config fields, and lowers sizes. `stillFails` sees only
/// modules that verify, but why the others do not is reported to their context.
mlir::OwningOpRef<mlir::ModuleOp> shrinkGraph(mlir::ModuleOp module,
                                              llvm::function_ref<bool(mlir::ModuleOp)> stillFails);

/// Numbers from `min` up to just below `value`, the smallest first and ever closer together.
inline std::vector<int64_t> smallerNumbers(int64_t value, int64_t min) {
  std::vector<int64_t> numbers;
  for (int64_t step = value - min; step > 0; step /= 2)
    numbers.push_back(value - step);
  // A fault may need its size to stay a multiple of something.
  for (int64_t power = 2; power < value; power *= 2)
    if (power > min)
      numbers.push_back(power);
  llvm::sort(numbers);
  numbers.erase(llvm::unique(numbers), numbers.end());
  return numbers;
}

} // namespace chert
