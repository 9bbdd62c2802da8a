// RUN: chert-opt %s --chert-expand-arithmetic | FileCheck %s --implicit-check-not=arith.select
// RUN: not chert-opt %s --chert-expand-arithmetic=arch=gfx9000 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: unknown chip 'gfx9000'

module attributes {rock.arch = "sm_90"} {
  // CHECK-LABEL: @silu
  // CHECK: llvm.nvvm.ex2.approx.ftz
  // CHECK: llvm.nvvm.rcp.approx.ftz.f
  // CHECK-NOT: arith.divf
  func.func @silu(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %minus = arith.negf %x : f32
    %decay = math.exp %minus : f32
    %sum = arith.addf %one, %decay : f32
    %y = arith.divf %x, %sum : f32
    return %y : f32
  }

  // Beside the 1, erf needs no second polynomial for small arguments.
  // CHECK-LABEL: @gelu
  // CHECK-NOT: arith.divf
  // CHECK: llvm.nvvm.ex2.approx.ftz
  func.func @gelu(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %root = arith.constant 1.41421356 : f32
    %scaled = arith.divf %x, %root : f32
    %erf = math.erf %scaled : f32
    %y = arith.addf %erf, %one : f32
    return %y : f32
  }

  // CHECK-LABEL: @quotients
  // CHECK: arith.divf %arg0, %arg1 : f32
  // CHECK-NEXT: llvm.nvvm.rcp.approx.ftz.f
  // CHECK-NEXT: arith.mulf
  // CHECK-NEXT: llvm.nvvm.ex2.approx.ftz
  // CHECK-NEXT: return
  func.func @quotients(%x: f32, %y: f32) -> (f32, f32) {
    %exact = arith.divf %x, %y : f32
    %quick = arith.divf %x, %y fastmath<afn> : f32
    %power = math.exp2 %quick fastmath<afn> : f32
    return %exact, %power : f32, f32
  }

  // CHECK-LABEL: @missed_by_nvptx
  // CHECK: arith.cmpf olt, {{.*}} : f32
  // CHECK: arith.extsi {{.*}} : i1 to i32
  func.func @missed_by_nvptx(%x: bf16, %y: bf16) -> bf16 {
    %less = arith.cmpf olt, %x, %y : bf16
    %number = arith.sitofp %less : i1 to bf16
    return %number : bf16
  }
}
