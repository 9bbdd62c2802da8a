// RUN: chert-opt %s --canonicalize | FileCheck %s
// RUN: chert-opt < %s --arch amdgcn-amd-amdhsa:gfx90a:xnack- | FileCheck %s --check-prefix=ARCH
// RUN: chert-opt %s --cse --mlir-print-ir-before-all 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=DUMP

// The options outlive the linker, which resets them.
// RUN: chert-opt %s -c --arch gfx942 --mlir-print-op-generic -o %t | count 0
// RUN: FileCheck %s --check-prefix=GENERIC < %t
// GENERIC: "gpu.binary"

// CHECK-NOT: rock.arch
// CHECK: func.func @same
// CHECK-NEXT: return %arg0
// ARCH: rock.arch = "gfx90a:xnack-"
// DUMP: IR Dump Before CSE
func.func @same(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = arith.constant dense<0> : tensor<4xi32>
  %sum = arith.addi %x, %zero : tensor<4xi32>
  return %sum : tensor<4xi32>
}
