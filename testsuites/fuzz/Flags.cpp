// A line of flags is refused, or gives a module that verifies and flags that parse back.
#include "harness/problems/Problem.h"
#include "support/Check.h"

#include "mlir/IR/Verifier.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::optional<Problem> problem = expectedToOptional(parseProblem(splitWords({data, size})));
  if (!problem || problem->kind == ProblemKind::File)
    return 0;
  Session session(llvm::nulls());
  if (auto module = expectedToOptional(generate(*problem, session))) {
    check(succeeded(mlir::verify(**module)), "a generated module verifies");
    std::optional<Problem> again = expectedToOptional(parseProblem(flagsOf(*problem)));
    check(again && flagsOf(*again) == flagsOf(*problem), "printed flags parse back");
  }
  return 0;
}
