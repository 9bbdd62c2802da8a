#include "passes/import/Import.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace chert {

void registerSourceDialects(mlir::DialectRegistry &registry) {
  registry.insert<migraphx::MIGraphXDialect, rock::RockDialect, mlir::arith::ArithDialect,
                  mlir::func::FuncDialect, mlir::math::MathDialect>();
}

void registerImportStagePasses() {}

void addImportStage(mlir::OpPassManager &pm) {}

} // namespace chert
