#include "targets/nvptx/InlinePtx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::nvptx {

static std::string constraintOf(Type type) {
  if (type.isF32())
    return "f";
  if (type.isInteger(1))
    return "b";
  return type.isInteger(16) ? "h" : type.isInteger(32) ? "r" : "l";
}

SmallVector<Value> inlinePtx(Emitter &b, StringRef text, TypeRange results, ValueRange inputs,
                             size_t tied) {
  SmallVector<std::string> constraints;
  for (Type type : results)
    constraints.push_back("=" + constraintOf(type));
  // Tied inputs come last, so that the others are numbered right after the results.
  SmallVector<Value> operands(inputs.drop_front(tied));
  for (Value input : operands)
    constraints.push_back(constraintOf(input.getType()));
  for (size_t i = 0; i < tied; ++i) {
    operands.push_back(inputs[i]);
    constraints.push_back(std::to_string(i));
  }
  SmallVector<Type> packed(results);
  if (results.size() > 1)
    packed = {LLVM::LLVMStructType::getLiteral(b.getContext(), packed)};
  auto op =
      LLVM::InlineAsmOp::create(b, packed, operands, text, llvm::join(constraints, ","),
                                /*has_side_effects=*/true, /*is_align_stack=*/false,
                                LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  if (results.size() <= 1)
    return op->getResults();
  SmallVector<Value> values;
  for (size_t i = 0; i < results.size(); ++i)
    values.push_back(LLVM::ExtractValueOp::create(b, op.getRes(), int64_t(i)));
  return values;
}

std::string registerList(size_t first, size_t count) {
  auto name = [](size_t number) { return "$" + std::to_string(number); };
  return "{" + llvm::join(llvm::map_range(llvm::seq(first, first + count), name), ", ") + "}";
}

} // namespace chert::nvptx
