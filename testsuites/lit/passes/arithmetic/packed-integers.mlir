// RUN: chert-opt %s --chert-expand-arithmetic=arch=sm_90 | FileCheck %s --check-prefixes=CHECK,PAIRS
// RUN: chert-opt %s --chert-expand-arithmetic=arch=gfx942 | FileCheck %s --check-prefixes=CHECK,SINGLE

!bytes = vector<4xi8>
!words = vector<4xi32>
!wide = vector<4xf32>

// Each pair of weights takes one permutation, and the rest is in f16.
// CHECK-LABEL: @nibbles
// CHECK-COUNT-2: call_intrinsic "llvm.{{nvvm.prmt|amdgcn.perm}}"
// CHECK-NOT: {{call_intrinsic|itofp}}
// CHECK: arith.subf {{.*}} vector<4xf16>
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.mulf {{.*}} vector<4xf16>
// CHECK-NEXT: return %[[PRODUCT]]
func.func @nibbles(%word: i32, %scales: vector<4xf16>) -> vector<4xf16> {
  %words = vector.broadcast %word : i32 to !words
  %shifts = arith.constant dense<[0, 4, 8, 12]> : !words
  %mask = arith.constant dense<15> : !words
  %shifted = arith.shrui %words, %shifts : !words
  %codes = arith.andi %shifted, %mask : !words
  %numbers = arith.uitofp %codes : !words to !wide
  %factors = arith.extf %scales : vector<4xf16> to !wide
  %product = arith.mulf %numbers, %factors : !wide
  %weights = arith.truncf %product : !wide to vector<4xf16>
  return %weights : vector<4xf16>
}

// Any zero point of 8 bits is exact in bf16, on a chip that computes in that type.
// CHECK-LABEL: @zero_points
// PAIRS: arith.subf {{.*}} vector<4xbf16>
// SINGLE: arith.subf {{.*}} vector<4xf32>
func.func @zero_points(%bytes: !bytes, %zeros: !bytes) -> vector<4xbf16> {
  %mask = arith.constant dense<15> : !bytes
  %codes = arith.andi %bytes, %mask : !bytes
  %x = arith.extui %codes : !bytes to !words
  %y = arith.extui %zeros : !bytes to !words
  %centred = arith.subi %x, %y : !words
  %numbers = arith.sitofp %centred : !words to !wide
  %weights = arith.truncf %numbers : !wide to vector<4xbf16>
  return %weights : vector<4xbf16>
}

// The difference of two bytes may not fit bf16, so it is computed in f32 and rounded once.
// CHECK-LABEL: @too_wide
// CHECK: arith.subf {{.*}} vector<4xf32>
// PAIRS-NEXT: arith.truncf
func.func @too_wide(%bytes: !bytes, %zeros: !bytes) -> vector<4xbf16> {
  %x = arith.extsi %bytes : !bytes to !words
  %y = arith.extui %zeros : !bytes to !words
  %centred = arith.subi %x, %y : !words
  %numbers = arith.sitofp %centred : !words to !wide
  %weights = arith.truncf %numbers : !wide to vector<4xbf16>
  return %weights : vector<4xbf16>
}

// A difference in i8 wraps, so it is the byte that is converted.
// CHECK-LABEL: @wraps
// CHECK: arith.subi {{.*}} vector<4xi8>
func.func @wraps(%bytes: !bytes, %zeros: !bytes) -> vector<4xf16> {
  %centred = arith.subi %bytes, %zeros : !bytes
  %numbers = arith.sitofp %centred : !bytes to !wide
  %weights = arith.truncf %numbers : !wide to vector<4xf16>
  return %weights : vector<4xf16>
}
