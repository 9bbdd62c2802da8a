// RUN: chert-opt %s --arch sm_90 --rock-group-gemms | FileCheck %s --implicit-check-not=rock.sibling_gemm
// RUN: chert-opt %s --arch gfx942 --rock-group-gemms | FileCheck %s --implicit-check-not=rock.sibling_gemm
// RUN: chert-opt %s --arch gfx942 --chert-fuse --chert-tile | grep -v chert.source | FileCheck %s --check-prefix=TILES

!m = tensor<1x256x256xf16>
!narrow = tensor<1x256x128xf16>

// CHECK-LABEL: @gated
// CHECK: %[[GATE:.*]] = rock.gemm %arg0, %arg1
// CHECK: %[[UP:.*]] = rock.sibling_gemm same_tile %arg0, %arg2 beside %[[GATE]]
// CHECK: rock.map %{{.*}}, %[[UP]]
// TILES-LABEL: tile.kernel @gated
// TILES: scf.for
// TILES: %[[A:.*]] = tile.stage
// TILES-COUNT-2: tile.stage
// TILES-COUNT-2: tile.dot %[[A]]
// TILES: tile.store
// TILES-NOT: tile.store
func.func @gated(%x: !m, %v: !m, %w: !m) -> !m {
  %gate = rock.gemm %x, %v : !m, !m -> !m
  %open = rock.map %gate : !m -> !m {
  ^bb0(%e0: f16):
    %r = math.tanh %e0 : f16
    rock.yield %r : f16
  }
  %up = rock.gemm %x, %w : !m, !m -> !m
  %y = rock.map %open, %up : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !m
}

// A sibling's weights move above its leader.
// CHECK-LABEL: @projections
// CHECK: %[[SLICE:.*]] = rock.view
// CHECK: %[[Q:.*]] = rock.gemm %arg0, %arg1
// CHECK: rock.sibling_gemm %arg0, %arg2 beside %[[Q]]
// CHECK: rock.sibling_gemm %arg0, %[[SLICE]] beside %[[Q]]
// TILES-LABEL: tile.kernel @projections
// TILES: scf.if
// TILES-COUNT-3: scf.for
// TILES-COUNT-3: tile.store
func.func @projections(%x: !m, %wq: !m, %wk: !narrow, %w: !m) -> (!m, !narrow, !narrow) {
  %q = rock.gemm %x, %wq : !m, !m -> !m
  %k = rock.gemm %x, %wk : !m, !narrow -> !narrow
  %wv = rock.view %w by (g, k, n) -> (g, k, n + 128) : !m to !narrow
  %v = rock.gemm %x, %wv : !m, !narrow -> !narrow
  return %q, %k, %v : !m, !narrow, !narrow
}

// CHECK-LABEL: @shared_rhs
// CHECK: rock.sibling_gemm %arg2, %arg0
func.func @shared_rhs(%x: !m, %v: !m, %w: !m) -> (!m, !m) {
  %first = rock.gemm %v, %x : !m, !m -> !m
  %second = rock.gemm %w, %x : !m, !m -> !m
  return %first, %second : !m, !m
}

// CHECK-LABEL: @dependent
func.func @dependent(%x: !m, %w: !m) -> !m {
  %first = rock.gemm %x, %w : !m, !m -> !m
  %second = rock.gemm %x, %first : !m, !m -> !m
  return %second : !m
}

// The second's epilogue reads other tiles of the first.
// CHECK-LABEL: @crossed
func.func @crossed(%x: !m, %v: !m, %w: !m) -> !m {
  %first = rock.gemm %x, %v : !m, !m -> !m
  %turned = rock.view %first by (g, i, j) -> (g, j, i) : !m to !m
  %second = rock.gemm %x, %w : !m, !m -> !m
  %y = rock.map %turned, %second : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !m
}

// A tuning configuration that one kernel cannot meet still holds for two.
// CHECK-LABEL: @configured
func.func @configured(%x: !m, %v: !m, %w: !m) -> !m {
  %gate = rock.gemm %x, %v {perf_config = "tile=64x16x32"} : !m, !m -> !m
  %up = rock.gemm %x, %w {perf_config = "tile=64x16x32"} : !m, !m -> !m
  %y = rock.map %gate, %up : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !m
}
