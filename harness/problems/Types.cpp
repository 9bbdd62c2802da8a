#include "harness/problems/Types.h"

#include "support/Failure.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

constexpr NamedType knownTypes[] = {f32Type,         f16Type,           {"bf16", 16},
                                    i8Type,          i32Type,           {"f8E4M3FN", 8},
                                    {"f8E5M2", 8},   {"f8E4M3FNUZ", 8}, {"f8E5M2FNUZ", 8},
                                    {"f4E2M1FN", 4}, {"f8E8M0FNU", 8}};

Expected<NamedType> findType(StringRef spelling, bool ocp) {
  StringRef name = llvm::StringSwitch<StringRef>(spelling)
                       .Case("fp32", "f32")
                       .Case("fp16", "f16")
                       .Case("fp4", "f4E2M1FN")
                       .Case("fp8", ocp ? "f8E4M3FN" : "f8E4M3FNUZ")
                       .Case("bf8", ocp ? "f8E5M2" : "f8E5M2FNUZ")
                       .Default(spelling);
  Words known;
  for (const NamedType &type : knownTypes)
    if (known.emplace_back(type.name) == name)
      return type;
  return badInput("unknown type '{0}'; expected fp8, bf8, {1}", spelling, llvm::join(known, ", "));
}

NamedType usualResult(ProblemKind kind, NamedType a, NamedType b) {
  if (a.isInteger())
    return kind == ProblemKind::Attention ? f16Type : i32Type;
  return a == b && a.isWideFloat() ? a : f32Type;
}

} // namespace

mlir::Type NamedType::get(mlir::MLIRContext *context) const {
  return mlir::parseType(name, context);
}

Expected<ProblemTypes> typesOf(const Problem &problem) {
  bool ocp = problem.fp8Family == "ocp";
  if (problem.fp8Family == "arch" && !problem.arch.empty()) {
    Expected<TargetId> target = TargetId::parse(problem.arch);
    if (!target)
      return target.takeError();
    ocp = target->chip->has(Capability::Fp8Ocp);
  }
  ProblemTypes types;
  for (auto [spelling, type] : {std::pair{&problem.typeA, &types.a},
                                {&problem.typeB, &types.b},
                                {&problem.typeScaleA, &types.scaleA},
                                {&problem.typeScaleB, &types.scaleB},
                                {&problem.typeSoftmax, &types.softmax}})
    if (Error error = findType(*spelling, ocp).moveInto(*type))
      return error;
  types.result = usualResult(problem.kind, types.a, types.b);
  if (!problem.typeResult.empty())
    if (Error error = findType(problem.typeResult, ocp).moveInto(types.result))
      return error;
  if (types.a.isInteger() != types.b.isInteger() ||
      (types.result.isInteger() && !types.a.isInteger()))
    return badInput("cannot multiply {0} by {1} to give {2}", types.a.name, types.b.name,
                    types.result.name);
  return types;
}

} // namespace chert
