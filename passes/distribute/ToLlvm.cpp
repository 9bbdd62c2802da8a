#include "passes/common/Module.h"
#include "passes/distribute/Passes.h"
#include "targets/Target.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_TOLLVMPASS
#include "passes/distribute/Passes.h.inc"

namespace {

struct ToLlvm : impl::ToLlvmPassBase<ToLlvm> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, cf::ControlFlowDialect>();
  }

  void runOnOperation() override {
    ModuleOp kernels = kernelsOf(getOperation());
    std::optional<Machine> machine = machineOf(getOperation());
    if (!machine)
      return signalPassFailure();
    if (!kernels)
      return;
    LLVMTypeConverter types(&getContext());
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    LLVMConversionTarget legal(getContext());
    legal.addLegalOp<ModuleOp>();
    legal.addIllegalOp<UnrealizedConversionCastOp>();
    Target::of(machine->chip).populateLowering(patterns, legal);
    // No pattern here is ever undone, and keeping the means to would double the time.
    // Folding is left to LLVM: MLIR's folds of vector bitcasts make malformed constants.
    ConversionConfig config{.allowPatternRollback = false,
                            .foldingMode = DialectConversionFoldingMode::Never};
    if (failed(applyFullConversion(kernels, legal, std::move(patterns), config))) {
      std::ignore = reportInternal(kernels, "the kernels cannot be lowered to the LLVM dialect");
      signalPassFailure();
    }
  }
};

} // namespace
} // namespace chert
