// RUN: chert-opt %s --arch gfx942 --rock-pack-weights | FileCheck %s --implicit-check-not=rock.materialize
// TMA takes either order.
// RUN: chert-opt %s --arch sm_90 --rock-pack-weights | not grep rock.materialize

!a = tensor<1x256x128xf16>
!b = tensor<1x128x512xf16>
!c = tensor<1x256x512xf16>

// CHECK-LABEL: @n_last
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<1x512x128xf16>
// CHECK: %[[B:.*]] = rock.view %[[STORED]] {{.*}} to tensor<1x128x512xf16>
// CHECK: rock.gemm %arg0, %[[B]]
func.func @n_last(%a: !a, %b: !b {chert.weight}) -> !c {
  %c = rock.gemm %a, %b : !a, !b -> !c
  return %c : !c
}

// CHECK-LABEL: @k_last
// CHECK-NEXT: %[[B:.*]] = rock.view %arg1
// CHECK-NEXT: rock.gemm %arg0, %[[B]]
func.func @k_last(%a: !a, %w: tensor<512x128xf16> {chert.weight}) -> !c {
  %b = rock.view %w by (d0, d1, d2) -> (d2, d1) : tensor<512x128xf16> to !b
  %c = rock.gemm %a, %b : !a, !b -> !c
  return %c : !c
}

// CHECK-LABEL: @no_weight
// CHECK-NEXT: rock.gemm %arg0, %arg1
func.func @no_weight(%a: !a, %b: !b) -> !c {
  %c = rock.gemm %a, %b : !a, !b -> !c
  return %c : !c
}
