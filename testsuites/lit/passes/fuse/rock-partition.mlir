// RUN: chert-opt %s --rock-partition --split-input-file --verify-diagnostics | grep -v chert.source \
// RUN:   | FileCheck %s --implicit-check-not=rock.launch --implicit-check-not=func.func

// A matmul, the view that feeds it and its epilogue are one kernel.
// CHECK-LABEL: func.func @fused
// CHECK-NEXT: %[[Y:.*]] = rock.launch @chert.kernels::@fused(%arg0)
// CHECK-NEXT: return %[[Y]]
// CHECK: module @chert.kernels
// CHECK-NEXT: func.func @fused
// CHECK-NEXT: rock.view
// CHECK-NEXT: rock.gemm
// CHECK-NEXT: rock.map
!m = tensor<1x8x8xf32>
func.func @fused(%a: !m) -> !m {
  %b = rock.view %a by (g, k, n) -> (g, n, k) : !m to !m
  %c = rock.gemm %a, %b : !m, !m -> !m
  %y = rock.map %c : !m -> !m {
  ^bb0(%e: f32):
    %r = math.absf %e : f32
    rock.yield %r : f32
  }
  return %y : !m
}

// -----

// A matmul and a reduction are a kernel each. Kernels have names that any assembler takes.
// CHECK-LABEL: func.func @two.anchors
// CHECK-NEXT: %[[C:.*]] = rock.launch @chert.kernels::@two_anchors_gemm(%arg0)
// CHECK-NEXT: rock.launch @chert.kernels::@two_anchors_reduce_sum(%[[C]])
// CHECK: func.func @two_anchors_gemm(
// CHECK-NEXT: rock.gemm
// CHECK: func.func @two_anchors_reduce_sum(
// CHECK-NEXT: rock.reduce
!m = tensor<1x8x8xf32>
func.func @two.anchors(%a: !m) -> tensor<1x8x1xf32> {
  %c = rock.gemm %a, %a : !m, !m -> !m
  %y = rock.reduce sum %c : !m to tensor<1x8x1xf32>
  return %y : tensor<1x8x1xf32>
}

// -----

// A broadcast uses each element many times, and so is no epilogue.
// CHECK-LABEL: func.func @broadcast
// CHECK-NEXT: %[[SUMS:.*]] = rock.launch @chert.kernels::@broadcast_reduce_sum(%arg0)
// CHECK-NEXT: rock.launch @chert.kernels::@broadcast_copy(%[[SUMS]])
// CHECK: func.func @broadcast_reduce_sum(
// CHECK-NEXT: rock.reduce
// CHECK: func.func @broadcast_copy(
// CHECK-NEXT: rock.view
func.func @broadcast(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %sums = rock.reduce sum %x : tensor<8x8xf32> to tensor<8x1xf32>
  %y = rock.view %sums by (i, j) -> (i, 0) : tensor<8x1xf32> to tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

// Nothing is fused across a rock.materialize.
// CHECK-LABEL: func.func @stored
// CHECK-COUNT-2: rock.launch
// CHECK: func.func @stored_copy(
// CHECK-NEXT: %[[VIEW:.*]] = rock.view
// CHECK-NEXT: return %[[VIEW]]
// CHECK: func.func @stored_gemm(
// CHECK-NEXT: rock.gemm
!m = tensor<1x8x8xf32>
func.func @stored(%a: !m) -> !m {
  %view = rock.view %a by (g, k, n) -> (g, n, k) : !m to !m
  %b = rock.materialize %view : !m
  %c = rock.gemm %a, %b : !m, !m -> !m
  return %c : !m
}

// -----

func.func @not_imported(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{'arith.negf' op cannot be part of a kernel}}
  %y = arith.negf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// expected-error @+1 {{this name is for the kernels that are yet to be made}}
func.func private @chert.kernels()
