// A chip's instructions convert its own family alone, two elements at a time.
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx942 | FileCheck %s --check-prefixes=CHECK,FNUZ --implicit-check-not=call_intrinsic
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx1201 | FileCheck %s --check-prefixes=CHECK,OCP --implicit-check-not=call_intrinsic
// RUN: chert-opt %s --chert-expand-arithmetic=arch=sm_90 | FileCheck %s --check-prefixes=CHECK,PTX --implicit-check-not=call_intrinsic
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx1100 | FileCheck %s --implicit-check-not=call_intrinsic

// CHECK-LABEL: @ocp
// OCP-COUNT-2: call_intrinsic "llvm.amdgcn.cvt.pk.f32.fp8"
// OCP-COUNT-2: call_intrinsic "llvm.amdgcn.cvt.pk.bf8.f32"
// PTX-COUNT-2: call_intrinsic "llvm.nvvm.e4m3x2.to.f16x2.rn"
// PTX-COUNT-2: call_intrinsic "llvm.nvvm.ff.to.e5m2x2.rn"
// CHECK: arith.bitcast {{.*}} vector<4xi8> to vector<4xf8E5M2>
func.func @ocp(%x: vector<4xf8E4M3FN>) -> vector<4xf8E5M2> {
  %wide = arith.extf %x : vector<4xf8E4M3FN> to vector<4xf32>
  %y = arith.truncf %wide : vector<4xf32> to vector<4xf8E5M2>
  return %y : vector<4xf8E5M2>
}

// CHECK-LABEL: @fnuz
// FNUZ: call_intrinsic "llvm.amdgcn.cvt.pk.f32.fp8"
// CHECK: arith.negf {{.*}} : f32
// FNUZ: call_intrinsic "llvm.amdgcn.cvt.pk.fp8.f32"
// CHECK: arith.bitcast {{.*}} i8 to f8E4M3FNUZ
func.func @fnuz(%x: f8E4M3FNUZ) -> f8E4M3FNUZ {
  %y = arith.negf %x : f8E4M3FNUZ
  return %y : f8E4M3FNUZ
}
