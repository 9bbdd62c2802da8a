// The scaling instructions are a capability, not a version: gfx1100 and gfx1201 are "above" gfx950.
// DEFINE: %{generic} = FileCheck %s --check-prefix=GENERIC --implicit-check-not=scalef32 --implicit-check-not=arith.scaling
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx950 | FileCheck %s
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx908 | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx90a | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx942 | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx1030 | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx1100 | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx1201 | %{generic}
// RUN: chert-opt %s --chert-expand-arithmetic=arch=sm_90 | %{generic}

// An instruction has one scale, and here each element has its own.
// CHECK-LABEL: @extend
// CHECK-COUNT-8: llvm.amdgcn.cvt.scalef32.pk.bf16.fp4
// CHECK-NOT: call_intrinsic
// GENERIC-LABEL: @extend
// GENERIC: arith.mulf
func.func @extend(%x: vector<8xf4E2M1FN>, %scales: vector<8xf8E8M0FNU>) -> vector<8xbf16> {
  %y = arith.scaling_extf %x, %scales : vector<8xf4E2M1FN>, vector<8xf8E8M0FNU> to vector<8xbf16>
  return %y : vector<8xbf16>
}

// CHECK-LABEL: @truncate
// CHECK: llvm.amdgcn.cvt.scalef32.pk.fp8.f32
// GENERIC-LABEL: @truncate
// GENERIC: arith.mulf
func.func @truncate(%x: f32, %scale: f32) -> f8E4M3FN {
  %y = arith.scaling_truncf %x, %scale : f32, f32 to f8E4M3FN
  return %y : f8E4M3FN
}
