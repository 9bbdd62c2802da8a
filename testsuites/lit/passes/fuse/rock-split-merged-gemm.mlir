// RUN: chert-opt %s --arch gfx942 --rock-split-merged-gemm | FileCheck %s --implicit-check-not=rock.gemm

!m = tensor<1x64x64xf16>
!half = tensor<1x64x32xf16>

// CHECK-LABEL: @halves
// CHECK-DAG: %[[LOW:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d1, d2) :
// CHECK-DAG: %[[HIGH:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d1, d2 + 32)
// CHECK-DAG: %[[GATE:.*]] = rock.gemm %arg0, %[[LOW]]
// CHECK-DAG: %[[UP:.*]] = rock.gemm %arg0, %[[HIGH]]
// CHECK-DAG: %[[BIAS:.*]] = rock.view %arg2 by (d0, d1, d2) -> (0, d1, d2 + 32)
// CHECK-DAG: rock.map %[[UP]], %[[BIAS]]
func.func @halves(%x: !m, %w: !m, %bias: !m) -> !half {
  %c = rock.gemm %x, %w : !m, !m -> !m
  %both = rock.map %c, %bias : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %gate = rock.view %both by (g, i, j) -> (g, i, j) : !m to !half
  %up = rock.view %both by (g, i, j) -> (g, i, j + 32) : !m to !half
  %y = rock.map %gate, %up : !half, !half -> !half {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !half
}

// CHECK-LABEL: @interleaved
// CHECK-DAG: %[[EVEN:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d2 * 2, d1)
// CHECK-DAG: %[[ODD:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d2 * 2 + 1, d1)
// CHECK-DAG: rock.gemm %arg0, %[[EVEN]]
// CHECK-DAG: rock.gemm %arg0, %[[ODD]]
func.func @interleaved(%x: !m, %w: !m) -> !half {
  %b = rock.view %w by (g, k, n) -> (g, n, k) : !m to !m
  %c = rock.gemm %x, %b : !m, !m -> !m
  %gate = rock.view %c by (g, i, j) -> (g, i, 2 * j) : !m to !half
  %up = rock.view %c by (g, i, j) -> (g, i, 2 * j + 1) : !m to !half
  %y = rock.map %gate, %up : !half, !half -> !half {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !half
}

// Every other column of these weights would be loaded one element at a time.
// CHECK-LABEL: @strided
// CHECK: rock.gemm %arg0, %arg1
func.func @strided(%x: !m, %w: !m) -> !half {
  %c = rock.gemm %x, %w : !m, !m -> !m
  %gate = rock.view %c by (g, i, j) -> (g, i, 2 * j) : !m to !half
  %up = rock.view %c by (g, i, j) -> (g, i, 2 * j + 1) : !m to !half
  %y = rock.map %gate, %up : !half, !half -> !half {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !half
}

// Slices that never meet already fit the epilogue.
// CHECK-LABEL: @apart
// CHECK: rock.gemm %arg0, %arg1
func.func @apart(%x: !m, %w: !m) -> (!half, !half) {
  %c = rock.gemm %x, %w : !m, !m -> !m
  %low = rock.view %c by (g, i, j) -> (g, i, j) : !m to !half
  %high = rock.view %c by (g, i, j) -> (g, i, j + 32) : !m to !half
  return %low, %high : !half, !half
}
