// RUN: chert-opt %s --arch gfx942 --rock-fold-scales | FileCheck %s --check-prefixes=CHECK,FOLDED
// RUN: chert-opt %s --arch gfx950 --rock-fold-scales | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: chert-opt %s --rock-fold-scales --verify-diagnostics

!a = tensor<1x16x128xf4E2M1FN>
!b = tensor<1x128x16xf4E2M1FN>
!c = tensor<1x16x16xf32>

// gfx950 has an instruction for one exponent to 32 elements. Elsewhere bf16 holds the products exactly.
// CHECK-LABEL: @exponents
// NATIVE-NEXT: rock.gemm %arg0, %arg1 scales(%arg2
// FOLDED: %[[EACH:.*]] = rock.view %arg2 by (d0, d1, d2) -> (0, d1, d2 floordiv 32)
// FOLDED: rock.map %arg0, %[[EACH]]
// FOLDED: arith.mulf
// FOLDED: rock.gemm %{{[0-9]+}}, %{{[0-9]+}} : tensor<1x16x128xbf16>, tensor<1x128x16xbf16>
// expected-error @+1 {{no chip is named: give --arch}}
func.func @exponents(%a: !a, %b: !b, %s: tensor<1x16x4xf8E8M0FNU>, %t: tensor<1x4x16xf8E8M0FNU>) -> !c {
  %c = rock.gemm %a, %b scales(%s : tensor<1x16x4xf8E8M0FNU>, %t : tensor<1x4x16xf8E8M0FNU>) : !a, !b -> !c
  return %c : !c
}

// No chip takes scales of f32, and their products need f32.
// CHECK-LABEL: @floats
// CHECK: rock.gemm %{{[0-9]+}}, %{{[0-9]+}} : tensor<1x16x128xf32>, tensor<1x128x16xf32>
func.func @floats(%a: !a, %b: !b, %s: tensor<1x16x4xf32>, %t: tensor<1x4x16xf32>) -> !c {
  %c = rock.gemm %a, %b scales(%s : tensor<1x16x4xf32>, %t : tensor<1x4x16xf32>) : !a, !b -> !c
  return %c : !c
}
