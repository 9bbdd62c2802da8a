// RUN: chert-opt %s --arch sm_90 --rock-store-operands | FileCheck %s --implicit-check-not=rock.materialize
// RUN: chert-opt %s --arch gfx942 --rock-store-operands | FileCheck %s --implicit-check-not=rock.materialize

!small = tensor<1x64x64xf16>
!large = tensor<1x4096x4096xf16>

// Every column of tiles would compute the map again. It is stored once for both operands, and the
// view stays fused.
// CHECK-LABEL: @large
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: %[[STORED:.*]] = rock.materialize %[[MAP]]
// CHECK: %[[B:.*]] = rock.view %[[STORED]]
// CHECK: rock.gemm %[[STORED]], %[[B]]
func.func @large(%x: !large) -> !large {
  %a = rock.map %x : !large -> !large {
  ^bb0(%e0: f16):
    %r = math.tanh %e0 : f16
    rock.yield %r : f16
  }
  %b = rock.view %a by (g, k, n) -> (g, n, k) : !large to !large
  %c = rock.gemm %a, %b : !large, !large -> !large
  return %c : !large
}

// A launch would take longer than the whole matmul.
// CHECK-LABEL: @small
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: rock.gemm %[[MAP]], %arg0
func.func @small(%x: !small) -> !small {
  %a = rock.map %x : !small -> !small {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %x : !small, !small -> !small
  return %c : !small
}

// With few rows each weight is used once, and storing them would only add traffic.
// CHECK-LABEL: @few_rows
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: rock.gemm %arg0, %[[MAP]]
!weights = tensor<1x8192x8192xf16>
!bytes = tensor<1x8192x8192xi8>
!rows = tensor<1x16x8192xf16>
func.func @few_rows(%x: !rows, %codes: !bytes) -> !rows {
  %turned = rock.view %codes by (g, k, n) -> (g, n, k) : !bytes to !bytes
  %w = rock.map %turned : !bytes -> !weights {
  ^bb0(%e: i8):
    %r = arith.sitofp %e : i8 to f16
    rock.yield %r : f16
  }
  %c = rock.gemm %x, %w : !rows, !weights -> !rows
  return %c : !rows
}

// An epilogue stores it at no cost, and goes on from the value in its registers.
// CHECK-LABEL: @epilogue
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: %[[STORED:.*]] = rock.materialize %[[MAP]]
// CHECK: rock.map %[[MAP]]
// CHECK: rock.gemm %[[STORED]], %arg0
func.func @epilogue(%x: !small) -> (!small, !small) {
  %square = rock.gemm %x, %x : !small, !small -> !small
  %a = rock.map %square : !small -> !small {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %more = rock.map %a : !small -> !small {
  ^bb0(%e0: f16):
    %r = math.sqrt %e0 : f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %x : !small, !small -> !small
  return %c, %more : !small, !small
}

// The first matmul's columns are the second's K, so they stay contiguous, whatever lies between.
// CHECK-LABEL: @channels_last
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: %[[TURNED:.*]] = rock.view %[[MAP]] by (d0, d1) -> (d1, d0)
// CHECK: rock.materialize %[[TURNED]]
!planes = tensor<64x64xf16>
func.func @channels_last(%x: !small) -> !small {
  %square = rock.gemm %x, %x : !small, !small -> !small
  %planes = rock.view %square by (c, p) -> (0, p, c) : !small to !planes
  %y = rock.map %planes : !planes -> !planes {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %a = rock.view %y by (g, p, c) -> (c, p) : !planes to !small
  %c = rock.gemm %a, %x : !small, !small -> !small
  return %c : !small
}

// A result's buffer serves as the operand's.
// CHECK-LABEL: @returned
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<4096xf16>
// CHECK: %[[A:.*]] = rock.view %[[STORED]]
// CHECK: %[[C:.*]] = rock.gemm %[[A]], %arg0
// CHECK: return %[[C]], %[[STORED]]
func.func @returned(%x: !small) -> (!small, tensor<4096xf16>) {
  %a = rock.map %x : !small -> !small {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %x : !small, !small -> !small
  %flat = rock.view %a by (i) -> (0, i floordiv 64, i mod 64) : !small to tensor<4096xf16>
  return %c, %flat : !small, tensor<4096xf16>
}
