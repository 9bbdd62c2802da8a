#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "passes/import/Functions.h"
#include "passes/import/Passes.h"
#include "passes/import/TosaCustom.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_TOSATOLINALGONTENSORSPASS
#include "passes/import/Passes.h.inc"

namespace {

/// MLIR's parser recurses on brackets, and no op's attributes are nearly so long.
constexpr size_t longestAttributes = 1024;

OpPassManager conversions() {
  OpPassManager pm(ModuleOp::getOperationName());
  pm.addPass(createMIGraphXToLinalgPass());
  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(tosa::createTosaOptionalDecompositionsPass());
  function.addPass(tosa::createTosaToLinalgNamed());
  function.addPass(tosa::createTosaToLinalg());
  function.addPass(createTosaToArithPass({.includeApplyRescale = true}));
  function.addPass(createTosaToTensorPass());
  function.addPass(createCanonicalizerPass());
  return pm;
}

/// Replaces an op on signless tensors by the migraphx op of that name, between casts.
LogicalResult replaceByGraphOp(Operation *op, StringRef name, NamedAttrList attributes) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  OperationState state(op->getLoc(), ("migraphx." + name).str());
  if (!state.name.isRegistered())
    return op->emitOpError("names no migraphx op: ") << name;
  auto signs = dyn_cast_if_present<DenseBoolArrayAttr>(attributes.erase(unsignedAttrName));
  SmallVector<Type> types;
  for (Value value : llvm::concat<Value>(op->getOperands(), ValueRange(op->getResults()))) {
    auto tensor = cast<RankedTensorType>(value.getType());
    Type element = tensor.getElementType();
    if (signs && std::ssize(types) < signs.size() && signs[types.size()] && element.isInteger())
      element = b.getIntegerType(element.getIntOrFloatBitWidth(), /*isSigned=*/false);
    types.push_back(
        migraphx::StridedType::get(tensor.getShape(), computeStrides(tensor.getShape()), element));
  }
  auto convert = [&](Value x, Type type) {
    return UnrealizedConversionCastOp::create(b, type, x).getResult(0);
  };
  for (auto [operand, type] : llvm::zip(op->getOperands(), types))
    state.addOperands(convert(operand, type));
  state.addTypes(types.back());
  state.addAttributes(attributes);
  Operation *graphOp = b.create(state);
  op->getResult(0).replaceAllUsesWith(convert(graphOp->getResult(0), op->getResult(0).getType()));
  op->erase();
  return verify(graphOp);
}

LogicalResult replaceCustom(tosa::CustomOp op) {
  if (op.getNumResults() != 1)
    return op.emitOpError("needs one result");
  if (op.getDomainName() == rockDomain && op.getOperatorName() == expandStridesOperator &&
      op.getNumOperands() == 1) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value gaps = rock::UnwrittenOp::create(b, op.getType(0));
    auto expand = rock::ExpandStridesOp::create(b, gaps.getType(), op.getOperand(0), gaps);
    op->replaceAllUsesWith(expand);
    op.erase();
    return verify(expand);
  }
  if (op.getDomainName() != graphDomain)
    return op.emitOpError("is of an unknown kind: ")
           << op.getDomainName() << "." << op.getOperatorName();
  DictionaryAttr attributes;
  if (op.getImplementationAttrs().size() <= longestAttributes) {
    // The parser's own message would point into the string, not into the file.
    ScopedDiagnosticHandler quiet(op.getContext(), [](Diagnostic &) { return success(); });
    attributes = dyn_cast_if_present<DictionaryAttr>(
        parseAttribute(op.getImplementationAttrs(), op.getContext()));
  }
  if (!attributes)
    return op.emitOpError("needs a dictionary as its implementation_attrs");
  return replaceByGraphOp(op, op.getOperatorName(), attributes);
}

/// Does what upstream's conversions would refuse, lose or get wrong.
LogicalResult prepare(func::FuncOp function) {
  if (failed(verifyStaticGraph(function)))
    return failure();
  Builder b(function);
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (auto custom = dyn_cast<tosa::CustomOp>(op)) {
      if (failed(replaceCustom(custom)))
        return failure();
    } else if (auto max = dyn_cast<tosa::ReduceMaxOp>(op);
               max && max.getType().getElementType().isFloat() &&
               max.getNanMode() == tosa::NanPropagationMode::PROPAGATE) {
      // Upstream starts from the least finite number, which hides a row of minus infinity.
      NamedAttrList axes;
      axes.set("axes", b.getI64ArrayAttr(max.getAxis()));
      if (failed(replaceByGraphOp(max, "reduce_max", axes)))
        return failure();
    } else if (auto config = op.getAttrOfType<StringAttr>(perfConfigAttrName)) {
      // Only the location outlives a conversion.
      op.setLoc(b.getFusedLoc(op.getLoc(), config));
    }
  }
  return success();
}

void restorePerfConfig(Operation *op) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(op->getLoc());
  if (fused && op->getNumRegions() == 1 && op->getNumOperands() > 2)
    op->setAttr(perfConfigAttrName, fused.getMetadata());
}

struct TosaToLinalgOnTensors : impl::TosaToLinalgOnTensorsPassBase<TosaToLinalgOnTensors> {
  void runOnOperation() override {
    if (!getContext().getLoadedDialect<tosa::TosaDialect>())
      return;
    OpPassManager pm = conversions();
    if (failed(forEachKernel(getOperation(), prepare)) || failed(runPipeline(pm, getOperation())))
      return signalPassFailure();
    getOperation().walk(restorePerfConfig);
  }
};

} // namespace

void registerTosaSource(DialectRegistry &registry) {
  registry.insert<tosa::TosaDialect>();
  registry.addExtension(+[](MLIRContext *context, tosa::TosaDialect *) {
    DialectRegistry needed;
    needed.insert<migraphx::MIGraphXDialect>();
    conversions().getDependentDialects(needed);
    for (StringRef name : needed.getDialectNames())
      needed.getDialectAllocator(name)(context);
  });
}

} // namespace chert
