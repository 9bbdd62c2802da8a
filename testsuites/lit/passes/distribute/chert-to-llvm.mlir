// RUN: chert-opt %s --arch gfx942 --chert-to-llvm | FileCheck %s --implicit-check-not=scf. --implicit-check-not=vector.
// RUN: %{status} 2 chert-opt %s --chert-to-llvm 2>&1 | grep 'error: no chip is named: give --arch'

// The host's functions are no kernels, and stay.
// CHECK-LABEL: func.func @host
// CHECK-NEXT: arith.addi
func.func @host(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

// Loops become branches, and arith, math and vector ops become LLVM's.
// CHECK-LABEL: llvm.func @kernel
// CHECK-NOT: arith.
// CHECK: llvm.shufflevector
// CHECK: llvm.cond_br
// CHECK: llvm.intr.fma
// CHECK: llvm.store
module @chert.kernels {
  llvm.func @kernel(%out: !llvm.ptr<1>, %x: f32, %count: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %first = vector.broadcast %x : f32 to vector<4xf32>
    %last = scf.for %k = %c0 to %count step %c1 iter_args(%v = %first) -> vector<4xf32> : i32 {
      %next = math.fma %v, %v, %first : vector<4xf32>
      scf.yield %next : vector<4xf32>
    }
    llvm.store %last, %out : vector<4xf32>, !llvm.ptr<1>
    llvm.return
  }
}
