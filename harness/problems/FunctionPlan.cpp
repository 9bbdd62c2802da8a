#include "harness/problems/FunctionPlan.h"

#include "support/Failure.h"
#include <numeric>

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

/// The divisor of each flag that -dynamic names, or 0 if it cannot be read.
static std::map<StringRef, int64_t> dynamicFlags(const Problem &problem) {
  std::map<StringRef, int64_t> flags;
  for (StringRef list : problem.dynamic)
    for (StringRef entry : llvm::split(list, ',')) {
      int32_t divisor = 1;
      bool isBad = entry.contains(':') && (entry.split(':').second.getAsInteger(10, divisor) ||
                                           divisor < 1 || divisor > 1 << 16);
      flags[entry.split(':').first] = isBad ? 0 : divisor;
    }
  return flags;
}

Size sizeOf(const Problem &problem, StringRef flag, int64_t value, int64_t least, int64_t divisor) {
  int64_t given = dynamicFlags(problem)[flag];
  if (given == 0)
    return value;
  divisor = std::lcm(given, divisor);
  int64_t most =
      std::max<int64_t>(Symbol::usualMost, llvm::alignTo(std::max(value, least), divisor));
  return Size(Symbol{flag.str(), least, std::min(most, Symbol::largest), divisor, value});
}

/// A flag that has not become a symbol would silently stay static.
static Error checkDynamic(const Problem &problem, const FunctionPlan &plan) {
  std::set<Symbol> symbols;
  for (const PlannedTensor &tensor :
       llvm::concat<const PlannedTensor>(plan.arguments, plan.results))
    for (const Size &size : tensor.shape)
      size.collectSymbols(symbols);
  for (auto [flag, divisor] : dynamicFlags(problem))
    if (llvm::none_of(symbols, [name = flag](const Symbol &symbol) {
          return symbol.name == name && symbol.fault().empty();
        }))
      return badInput("-dynamic cannot take '{0}' here. It takes g, m, n and k; batchsize, in_h "
                      "and in_w; or g, seq_len_q and seq_len_k; each may have a :DIVISOR above 0",
                      flag);
  return Error::success();
}

Expected<FunctionPlan> planOf(const Problem &problem) {
  Expected<ProblemTypes> types = typesOf(problem);
  if (!types)
    return types.takeError();
  Expected<FunctionPlan> plan = planByKind(problem, *types);
  if (!plan)
    return plan;
  for (const PlannedTensor &tensor : llvm::concat<PlannedTensor>(plan->arguments, plan->results))
    if (Error error = checkElements(tensor.role, tensor.shape.typical()))
      return error;
  if (Error error = checkDynamic(problem, *plan))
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
