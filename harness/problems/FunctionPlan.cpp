#include "harness/problems/FunctionPlan.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {

static Expected<FunctionPlan> planByKind(const Problem &problem, const ProblemTypes &types) {
  switch (problem.kind) {
  case ProblemKind::Gemm:
    return planGemm(problem, types);
  case ProblemKind::GemmGemm:
    return planGemmGemm(problem, types);
  case ProblemKind::ConvGemm:
    return planConvGemm(problem, types);
  case ProblemKind::Attention:
    return planAttention(problem, types);
  default:
    return planConv(problem, types);
  }
}

Expected<FunctionPlan> planOf(const Problem &problem) {
  Expected<ProblemTypes> types = typesOf(problem);
  if (!types)
    return types.takeError();
  Expected<FunctionPlan> plan = planByKind(problem, *types);
  if (plan)
    for (const PlannedTensor &tensor : llvm::concat<PlannedTensor>(plan->arguments, plan->results))
      if (Error error = checkElements(tensor.role, tensor.shape))
        return error;
  return plan;
}

Error requireSizes(const Problem &problem, ArrayRef<std::pair<StringRef, int64_t>> sizes) {
  Words missing;
  for (auto [flag, size] : sizes)
    if (size <= 0)
      missing.push_back("-" + flag.str());
  if (missing.empty())
    return Error::success();
  return badInput("--operation {0} needs {1}", nameOf(problem.kind), llvm::join(missing, ", "));
}

Error requireWideFloats(const Problem &problem, const ProblemTypes &types) {
  if (types.a == types.b && types.a.isWideFloat())
    return Error::success();
  return badInput("--operation {0} takes inputs of one type, f32, f16{1}; not {2} with {3}",
                  nameOf(problem.kind),
                  problem.kind == ProblemKind::Attention ? ", bf16 or i8" : " or bf16",
                  types.a.name, types.b.name);
}

Error checkElements(StringRef role, ArrayRef<int64_t> shape) {
  uint64_t elements = 1;
  for (int64_t size : shape)
    elements = llvm::SaturatingMultiply<uint64_t>(elements, size);
  if (elements <= maxTensorElements)
    return Error::success();
  return badInput("{0} would be {1:$[x]}, which is over the limit of 2^{2} elements", role,
                  llvm::iterator_range(shape), llvm::Log2_64(maxTensorElements));
}

} // namespace chert
