// RUN: chert-opt %s --arch gfx942 --rock-cut-epilogues | FileCheck %s --implicit-check-not=rock.materialize

!m = tensor<1x64x64xf16>
!wide = tensor<1x64x64xf32>
!half = tensor<1x64x32xf16>

// The last map needs two columns at once. Its inputs are cheap to compute from one stored value.
// CHECK-LABEL: @rotary
// CHECK: %[[Q:.*]] = rock.gemm
// CHECK: %[[STORED:.*]] = rock.materialize %[[Q]]
// CHECK-COUNT-2: rock.view %[[STORED]]
func.func @rotary(%x: !m) -> !half {
  %q = rock.gemm %x, %x : !m, !m -> !m
  %low = rock.view %q by (g, i, j) -> (g, i, j) : !m to !half
  %a = rock.map %low : !half -> !half {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %high = rock.view %q by (g, i, j) -> (g, i, j + 32) : !m to !half
  %b = rock.map %high : !half -> !half {
  ^bb0(%e0: f16):
    %r = arith.negf %e0 : f16
    rock.yield %r : f16
  }
  %y = rock.map %a, %b : !half, !half -> !half {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !half
}

// The reader widens the value itself.
// CHECK-LABEL: @narrow
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<1x64x64xf16>
// CHECK: %[[WIDE:.*]] = rock.map %[[STORED]]
// CHECK: rock.reduce sum %[[WIDE]]
func.func @narrow(%x: !m) -> tensor<1x1x64xf32> {
  %y = rock.gemm %x, %x : !m, !m -> !m
  %wide = rock.map %y : !m -> !wide {
  ^bb0(%e0: f16):
    %r = arith.extf %e0 : f16 to f32
    rock.yield %r : f32
  }
  %sums = rock.reduce sum %wide : !wide to tensor<1x1x64xf32>
  return %sums : tensor<1x1x64xf32>
}

// Computing the sum again would read the residual a second time.
// CHECK-LABEL: @residual
// CHECK: %[[SUM:.*]] = rock.map
// CHECK: %[[STORED:.*]] = rock.materialize %[[SUM]]
// CHECK: rock.reduce sum %[[STORED]]
func.func @residual(%x: !m, %residual: !m) -> tensor<1x1x64xf16> {
  %y = rock.gemm %x, %x : !m, !m -> !m
  %sum = rock.map %y, %residual : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %sums = rock.reduce sum %sum : !m to tensor<1x1x64xf16>
  return %sums : tensor<1x1x64xf16>
}

// A broadcast would repeat the work, so the wider value is stored.
// CHECK-LABEL: @broadcast
// CHECK: rock.materialize {{.*}} : tensor<1x64x1xf32>
func.func @broadcast(%x: !m) -> !wide {
  %sums = rock.reduce sum %x : !m to tensor<1x64x1xf16>
  %wide = rock.map %sums : tensor<1x64x1xf16> -> tensor<1x64x1xf32> {
  ^bb0(%e0: f16):
    %r = arith.extf %e0 : f16 to f32
    rock.yield %r : f32
  }
  %all = rock.view %wide by (g, i, j) -> (g, i, 0) : tensor<1x64x1xf32> to !wide
  return %all : !wide
}

// Siblings read the stored value through the same view, and all their views precede the leader.
// CHECK-LABEL: @siblings
// CHECK: %[[STORED:.*]] = rock.materialize
// CHECK-COUNT-2: rock.view %[[STORED]]
// CHECK: %[[LEADER:.*]] = rock.gemm %[[SHARED:[0-9]+]],
// CHECK-NEXT: rock.sibling_gemm %[[SHARED]],
func.func @siblings(%x: !m) -> (!m, !half) {
  %p = rock.gemm %x, %x : !m, !m -> !m
  %turned = rock.view %p by (g, i, j) -> (g, j, i) : !m to !m
  %low = rock.view %p by (g, i, j) -> (g, i, j) : !m to !half
  %q = rock.gemm %turned, %x : !m, !m -> !m
  %k = "rock.sibling_gemm"(%turned, %low, %q) : (!m, !half, !m) -> !half
  return %q, %k : !m, !half
}
