// RUN: chert-opt %s --chert-record-source --split-input-file | FileCheck %s
// RUN: chert-opt %s --chert-record-source --split-input-file --mlir-elide-elementsattrs-if-larger=1 | FileCheck %s

// The module gets its own text, whole whatever the printer's flags, and the version of the format.
// CHECK: module attributes {chert.source = "{{.*}}func.func @first{{.*}}dense<[3, 1, 4]>{{.*}}", chert.version = 2 : i64}
func.func @first() -> tensor<3xi32> {
  %digits = arith.constant dense<[3, 1, 4]> : tensor<3xi32>
  return %digits : tensor<3xi32>
}

// -----

// A later dump keeps the problem that it came from.
// CHECK: module attributes {chert.source = "the problem", chert.version
module attributes {chert.source = "the problem"} {
  func.func @later() {
    return
  }
}
