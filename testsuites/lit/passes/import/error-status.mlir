// RUN: %{status} 2 chert-opt %s --rock-import 2>&1 | FileCheck %s

// CHECK: error-status.mlir:[[@LINE+1]]:20: error: argument 0 cannot have type {{.*}}: axes 0 and 1 overlap
func.func @overlap(%x: !migraphx.shaped<3x4xf32, 2x1>) {
  return
}
