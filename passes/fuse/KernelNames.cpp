#include "passes/fuse/KernelNames.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

static bool isWindow(Value operand) {
  while (isa_and_present<ViewOp, MapOp>(operand.getDefiningOp())) {
    if (auto view = operand.getDefiningOp<ViewOp>(); view && overlaps(view))
      return true;
    operand = operand.getDefiningOp()->getOperand(0);
  }
  return false;
}

/// Empty for an op that only prepares or finishes the work.
static std::string mainWord(Operation *operation) {
  return llvm::TypeSwitch<Operation *, std::string>(operation)
      .Case([](GemmOp op) { return isWindow(op.getA()) || isWindow(op.getB()) ? "conv" : "gemm"; })
      .Case([](AttentionOp op) { return op.getNoSoftmax() ? "gemm_gemm" : "attention"; })
      .Case<ReduceOp, AllReduceOp, ReduceTilesOp>(
          [](auto op) { return "reduce_" + stringifyCombiner(op.getCombiner()).str(); })
      .Case<GatherOp, ScatterOp, PackOp>([](auto op) { return op->getName().stripDialect().str(); })
      .Default(std::string());
}

std::string nameOfWork(ArrayRef<Operation *> ops) {
  constexpr size_t mostWords = 4;
  // A function such as `exp` tells more than an addition does.
  SmallVector<std::string> main, functions, arithmetic, words;
  bool converts = false;
  for (Operation *op : ops) {
    main.push_back(mainWord(op));
    if (auto map = dyn_cast<MapOp>(op))
      for (Operation &scalar : map.getRegion().front()) {
        StringRef name = scalar.getName().stripDialect();
        if (isa<math::MathDialect>(scalar.getDialect()))
          functions.push_back(name.str());
        else if (llvm::is_contained({"add", "sub", "mul", "div", "max", "min"}, name.take_front(3)))
          arithmetic.push_back(name.take_front(3).str());
        converts |= isa<CastOpInterface>(scalar);
      }
  }
  for (const std::string &word : llvm::concat<std::string>(main, functions, arithmetic))
    if (!word.empty() && words.size() < mostWords && !llvm::is_contained(words, word))
      words.push_back(word);
  return !words.empty() ? llvm::join(words, "_") : converts ? "convert" : "copy";
}

} // namespace chert
