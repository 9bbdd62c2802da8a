#include "passes/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  chert::registerDialects(registry);
  chert::registerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "chert-opt", registry));
}
