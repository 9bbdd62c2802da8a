#include "harness/pasted/Tidy.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "harness/pasted/Calls.h"
#include "passes/import/Functions.h"
#include "passes/import/Import.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {
namespace {

constexpr StringLiteral placeholderAttrName = "chert.placeholder";

/// MIGraphX's literals take only dense values. One whose data was left out is a placeholder until
/// the module has been verified.
void readResource(migraphx::LiteralOp literal) {
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(literal.getValueAttr());
  ShapedType type = resource ? resource.getType() : nullptr;
  if (!type || !type.hasStaticShape() || !type.getElementType().isIntOrFloat())
    return;
  if (resource.getData().empty()) {
    Attribute zero = Builder(literal).getZeroAttr(type.getElementType());
    literal.setValueAttr(DenseElementsAttr::get(type, zero));
    literal->setAttr(placeholderAttrName, UnitAttr::get(literal.getContext()));
  } else if (bool isSplat = false;
             DenseElementsAttr::isValidRawBuffer(type, resource.getData(), isSplat)) {
    literal.setValueAttr(DenseElementsAttr::getFromRawBuffer(type, resource.getData()));
  }
}

/// rocMLIR goes by a reshape's type, so its tests have `dims` that nobody kept up.
void mendStaleDims(migraphx::ReshapeOp reshape) {
  auto shapeOf = [](TypeRange types) {
    auto type = types.size() == 1 ? dyn_cast<migraphx::StridedType>(types[0]) : nullptr;
    return type && type.isStatic() ? std::optional(type.getShape()) : std::nullopt;
  };
  auto from = shapeOf(reshape->getOperandTypes()), to = shapeOf(reshape->getResultTypes());
  ArrayAttr given = reshape.getDimsAttr();
  if (!from || !to || !given || llvm::product_of(*from, 1.0) != llvm::product_of(*to, 1.0))
    return;
  ArrayAttr right = Builder(reshape).getI64ArrayAttr(*to);
  auto isLength = [](Attribute dim) {
    return isa<IntegerAttr>(dim) && cast<IntegerAttr>(dim).getValue().isStrictlyPositive();
  };
  if (given == right || !llvm::all_of(given, isLength))
    return;
  emitWarning(reshape.getLoc()) << "the dims " << given << " are stale: the result's type counts";
  reshape.setDimsAttr(right);
}

/// A log may hold several dumps of a module, and rocMLIR's harness has a copy of the kernels.
void unwrapModules(ModuleOp module) {
  modernizeAttributes(module);
  for (auto inner : llvm::make_early_inc_range(module.getOps<ModuleOp>())) {
    bool isCopy = inner.getName().value_or("").starts_with("__xmodule");
    bool isFirst = llvm::all_of(module.getOps(), llvm::IsaPred<ModuleOp>);
    if (!isFirst && !isCopy) {
      emitWarning(inner.getLoc(), "this further module is left out");
      inner.erase();
      continue;
    }
    for (NamedAttribute attribute : inner->getDiscardableAttrs())
      if (!module->hasAttr(attribute.getName()) && attribute.getName() != "mhal.module")
        module->setAttr(attribute.getName(), attribute.getValue());
    if (isFirst)
      module.getBody()->getOperations().splice(Block::iterator(inner),
                                               inner.getBody()->getOperations());
    inner.erase();
  }
}

class Tidier {
public:
  explicit Tidier(func::FuncOp function) : function(function), rewriter(function.getContext()) {}

  LogicalResult run() {
    if (!function.getBody().hasOneBlock())
      return success();
    if (failed(dropAssertions()))
      return failure();
    for (Operation &op : llvm::make_early_inc_range(function.front()))
      if (failed(visit(&op)))
        return failure();
    return success();
  }

private:
  /// An assertion gives no value, and a kernel has no way to report it. One that is certain to fail
  /// is an error now.
  LogicalResult dropAssertions() {
    SmallVector<cf::AssertOp> assertions;
    function.walk([&](cf::AssertOp op) { assertions.push_back(op); });
    for (cf::AssertOp assertion : assertions) {
      BackwardSliceOptions scalars([](Operation *op) {
        return op->getNumRegions() == 0 &&
               llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
      });
      scalars.omitBlockArguments = true;
      llvm::SetVector<Operation *> slice;
      std::ignore = getBackwardSlice(assertion, &slice, scalars);
      std::ignore = applyOpPatternsGreedily(
          slice.getArrayRef(), {},
          GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingOps));
      if (matchPattern(assertion.getArg(), m_Zero()))
        return assertion.emitError("this assertion fails: ") << assertion.getMsg();
      assertion.erase();
    }
    if (!assertions.empty())
      eraseDeadOps(function);
    return success();
  }

  LogicalResult visit(Operation *operation) {
    rewriter.setInsertionPoint(operation);
    if (operation->hasAttr(placeholderAttrName) || lacksData(operation))
      return makeArgument(operation);
    return llvm::TypeSwitch<Operation *, LogicalResult>(operation)
        .Case<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
            [&](auto load) { return readGlobal(load, load.getGlobal()); })
        .Case([&](linalg::PackOp op) {
          return lowered(op,
                         linalg::lowerPack(rewriter, op, /*lowerPadLikeWithInsertSlice=*/false));
        })
        .Case([&](linalg::UnPackOp op) { return lowered(op, linalg::lowerUnPack(rewriter, op)); })
        .Default([&](Operation *op) {
          if (op->getName().stripDialect() == "concat")
            dropEmptyParts(op);
          return success();
        });
  }

  static LogicalResult lowered(Operation *op, LogicalResult result) {
    return succeeded(result) ? result : op->emitOpError("needs tiles of static size");
  }

  static bool lacksData(Operation *op) {
    Attribute value;
    return op->getNumResults() == 1 && op->hasTrait<OpTrait::ConstantLike>() &&
           matchPattern(op, m_Constant(&value)) && isa<DenseResourceElementsAttr>(value) &&
           cast<DenseResourceElementsAttr>(value).getData().empty();
  }

  LogicalResult makeArgument(Operation *op) {
    unsigned number = function.getNumArguments();
    emitWarning(op->getLoc(), "the data of this constant is not in the file, so it becomes arg")
        << number;
    if (failed(function.insertArgument(number, op->getResult(0).getType(), {}, op->getLoc())))
      return failure();
    rewriter.replaceOp(op, function.getArgument(number));
    return success();
  }

  /// A store to a global is refused later, so a load gives the initial value.
  LogicalResult readGlobal(Operation *load, SymbolRefAttr name) {
    auto global = SymbolTable::lookupNearestSymbolFrom<ml_program::GlobalOp>(load, name);
    auto value = dyn_cast_if_present<TypedAttr>(global ? global.getValueAttr() : nullptr);
    if (!value || !arith::ConstantOp::isBuildableWith(value, load->getResult(0).getType()))
      return makeArgument(load);
    load->getContext()->loadDialect<arith::ArithDialect>();
    return visit(rewriter.replaceOpWithNewOp<arith::ConstantOp>(load, value));
  }

  static void dropEmptyParts(Operation *concat) {
    llvm::BitVector isEmpty;
    for (Type type : concat->getOperandTypes())
      isEmpty.push_back(isa<RankedTensorType>(type) &&
                        llvm::is_contained(cast<RankedTensorType>(type).getShape(), 0));
    if (!isEmpty.all())
      concat->eraseOperands(isEmpty);
  }

  func::FuncOp function;
  IRRewriter rewriter;
};

} // namespace

void registerPastedDialects(DialectRegistry &registry) {
  registry.insert<cf::ControlFlowDialect, ml_program::MLProgramDialect>();
  func::registerInlinerExtension(registry);
}

LogicalResult tidy(ModuleOp module, StringRef chosen) {
  module.walk(readResource);
  module.walk(mendStaleDims);
  if (failed(verify(module)))
    return failure();
  while (!module.getOps<ModuleOp>().empty())
    unwrapModules(module);
  if (failed(inlineCalls(module, chosen)) ||
      failed(forEachKernel(module, [](func::FuncOp function) { return Tidier(function).run(); })))
    return failure();
  for (auto global : llvm::make_early_inc_range(module.getOps<ml_program::GlobalOp>()))
    if (SymbolTable::symbolKnownUseEmpty(global, module))
      global.erase();
  return success();
}

} // namespace chert
