#ifndef CHERT_ARITHMETIC_PASSES
#define CHERT_ARITHMETIC_PASSES

include "mlir/Pass/PassBase.td"

def ExpandArithmeticPass : Pass<"chert-expand-arithmetic", "::mlir::ModuleOp"> {
  let summary = "Rewrite the arithmetic that the chip's back end cannot select";
  let description = [{
    Conversions of small floats become the chip's instructions or bit operations, and `math`
    functions become the hardware's approximations and short series. No device library is needed.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"\"", "The chip, if not the module's rock.arch">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"];
}

#endif
