// RUN: chert-opt %s --rock-hoist-scales --rock-narrow-operands | FileCheck %s

// The two scales meet before the sum does, and an infinite one becomes NaN.
// CHECK-LABEL: @rows_and_columns(
// CHECK-DAG: %[[S:.*]] = rock.view %arg2 by (d0, d1, d2) -> (d1) : tensor<24xf32> to tensor<1x24x40xf32>
// CHECK-DAG: %[[T:.*]] = rock.view %arg3 by (d0, d1, d2) -> (d2) : tensor<40xf32> to tensor<1x24x40xf32>
// CHECK: %[[SUMS:.*]] = rock.gemm %arg0, %arg1
// CHECK-NEXT: rock.map %[[SUMS]], %[[T]], %[[S]]
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: f32, %[[COLUMN:.*]]: f32, %[[ROW:.*]]: f32)
// CHECK-NEXT: %[[BOTH:.*]] = arith.mulf %[[COLUMN]], %[[ROW]]
// CHECK: %[[ZERO:.*]] = arith.mulf %[[BOTH]], %cst
// CHECK-NEXT: %[[SCALE:.*]] = arith.addf %[[BOTH]], %[[ZERO]]
// CHECK-NEXT: arith.mulf %[[SUM]], %[[SCALE]]
func.func @rows_and_columns(%x: tensor<1x24x64xf8E4M3FN>, %y: tensor<1x64x40xf8E4M3FN>,
    %s: tensor<24xf32>, %t: tensor<40xf32>)
    -> tensor<1x24x40xf32> {
  %rows = rock.view %s by (d0, d1, d2) -> (d1) : tensor<24xf32> to tensor<1x24x64xf32>
  %columns = rock.view %t by (d0, d1, d2) -> (d2) : tensor<40xf32> to tensor<1x64x40xf32>
  %a = rock.map %x, %rows : tensor<1x24x64xf8E4M3FN>, tensor<1x24x64xf32> -> tensor<1x24x64xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %b = rock.map %y, %columns : tensor<1x64x40xf8E4M3FN>, tensor<1x64x40xf32> -> tensor<1x64x40xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %f, %w : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// A row's norm, rounded to f16 in the source. The unscaled sums need f32.
// CHECK-LABEL: @divided_rows(
// CHECK: rock.gemm %arg0, %arg1 : {{.*}} -> tensor<1x24x40xf32>
// CHECK: arith.divf
// CHECK: arith.truncf {{.*}} to f16
func.func @divided_rows(%x: tensor<1x24x64xf16>, %y: tensor<1x64x40xf16>, %s: tensor<24xf32>)
    -> tensor<1x24x40xf16> {
  %rows = rock.view %s by (d0, d1, d2) -> (d1) : tensor<24xf32> to tensor<1x24x64xf32>
  %a = rock.map %x, %rows : tensor<1x24x64xf16>, tensor<1x24x64xf32> -> tensor<1x24x64xf16> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.divf %w, %f : f32
    %r = arith.truncf %p : f32 to f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %y : tensor<1x24x64xf16>, tensor<1x64x40xf16> -> tensor<1x24x40xf16>
  return %c : tensor<1x24x40xf16>
}

// CHECK-LABEL: @byte_weights(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xbf16>, tensor<1x64x40xbf16> -> tensor<1x24x40xf32>
// CHECK: arith.mulf
func.func @byte_weights(%x: tensor<1x24x64xbf16>, %y: tensor<1x64x40xi8>, %t: tensor<40xf32>)
    -> tensor<1x24x40xbf16> {
  %columns = rock.view %t by (d0, d1, d2) -> (d2) : tensor<40xf32> to tensor<1x64x40xf32>
  %b = rock.map %y, %columns : tensor<1x64x40xi8>, tensor<1x64x40xf32> -> tensor<1x64x40xbf16> {
  ^bb0(%e: i8, %f: f32):
    %w = arith.sitofp %e : i8 to f32
    %p = arith.mulf %w, %f : f32
    %r = arith.truncf %p : f32 to bf16
    rock.yield %r : bf16
  }
  %c = rock.gemm %x, %b : tensor<1x24x64xbf16>, tensor<1x64x40xbf16> -> tensor<1x24x40xbf16>
  return %c : tensor<1x24x40xbf16>
}

// CHECK-LABEL: @varies_along_k(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
// CHECK-NEXT: return
func.func @varies_along_k(%x: tensor<1x24x64xf16>, %y: tensor<1x64x40xf16>, %s: tensor<2xf32>)
    -> tensor<1x24x40xf32> {
  %blocks = rock.view %s by (d0, d1, d2) -> (d2 floordiv 32) : tensor<2xf32> to tensor<1x24x64xf32>
  %a = rock.map %x, %blocks : tensor<1x24x64xf16>, tensor<1x24x64xf32> -> tensor<1x24x64xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %b = rock.map %y : tensor<1x64x40xf16> -> tensor<1x64x40xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// A rounding to fp8 changes the values, so nothing moves across it.
// CHECK-LABEL: @quantised(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf8E4M3FN>, tensor<1x64x40xf8E4M3FN> -> tensor<1x24x40xf32>
// CHECK-NEXT: return
func.func @quantised(%x: tensor<1x24x64xf8E4M3FN>, %y: tensor<1x64x40xf8E4M3FN>, %s: tensor<24xf32>)
    -> tensor<1x24x40xf32> {
  %rows = rock.view %s by (d0, d1, d2) -> (d1) : tensor<24xf32> to tensor<1x24x64xf32>
  %a = rock.map %x, %rows : tensor<1x24x64xf8E4M3FN>, tensor<1x24x64xf32> -> tensor<1x24x64xf8E4M3FN> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    %r = arith.truncf %p : f32 to f8E4M3FN
    rock.yield %r : f8E4M3FN
  }
  %c = rock.gemm %a, %y : tensor<1x24x64xf8E4M3FN>, tensor<1x64x40xf8E4M3FN> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// Beside an operand of f32, no narrower instruction would serve.
// CHECK-LABEL: @other_is_wide(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
// CHECK-NEXT: return
func.func @other_is_wide(%x: tensor<1x24x64xf16>, %y: tensor<1x64x40xf32>, %s: tensor<24xf32>)
    -> tensor<1x24x40xf32> {
  %rows = rock.view %s by (d0, d1, d2) -> (d1) : tensor<24xf32> to tensor<1x24x64xf32>
  %a = rock.map %x, %rows : tensor<1x24x64xf16>, tensor<1x24x64xf32> -> tensor<1x24x64xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %y : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @filter_scales(
// CHECK: rock.view %arg2 by (d0, d1, d2, d3, d4) -> (d2)
// CHECK-NEXT: rock.conv forward %arg0, %arg1
func.func @filter_scales(%x: tensor<2x1x16x6x6xf16>, %y: tensor<1x8x16x3x3xf16>, %s: tensor<8xf32>)
    -> tensor<2x1x8x6x6xf32> {
  %each = rock.view %s by (d0, d1, d2, d3, d4) -> (d1) : tensor<8xf32> to tensor<1x8x16x3x3xf32>
  %a = rock.map %x : tensor<2x1x16x6x6xf16> -> tensor<2x1x16x6x6xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y, %each : tensor<1x8x16x3x3xf16>, tensor<1x8x16x3x3xf32> -> tensor<1x8x16x3x3xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %c = rock.conv forward %a, %b strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<2x1x16x6x6xf32>, tensor<1x8x16x3x3xf32> -> tensor<2x1x8x6x6xf32>
  return %c : tensor<2x1x8x6x6xf32>
}

// A constant stays one, and a scale for each key becomes an extra operand.
// CHECK-LABEL: @scores(
// CHECK-NEXT: %[[KEYS:.*]] = rock.view %arg3 by (d0, d1, d2) -> (d2) : tensor<72xf32> to tensor<2x40x72xf32>
// CHECK-NEXT: rock.attention %arg0, %arg1, %arg2 extras(%[[KEYS]]
// CHECK-NEXT: ^bb0(%[[SCORE:.*]]: f32, %{{.*}}: f32)
// CHECK-NEXT: arith.constant 7.5
// CHECK: %[[SCALED:.*]] = arith.mulf %[[SCORE]],
// CHECK-NEXT: rock.yield %[[SCALED]]
func.func @scores(%q: tensor<2x40x32xf16>, %k: tensor<2x32x72xf16>,
    %v: tensor<2x72x32xf16>, %s: tensor<72xf32>)
    -> tensor<2x40x32xf32> {
  %keys = rock.view %s by (d0, d1, d2) -> (d2) : tensor<72xf32> to tensor<2x32x72xf32>
  %a = rock.map %q : tensor<2x40x32xf16> -> tensor<2x40x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    %f = arith.constant 0.75 : f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %b = rock.map %k, %keys : tensor<2x32x72xf16>, tensor<2x32x72xf32> -> tensor<2x32x72xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %o = rock.attention %a, %b, %v
      : tensor<2x40x32xf32>, tensor<2x32x72xf32>, tensor<2x72x32xf16> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : tensor<2x40x32xf32>
}

// As a convolution's image is padded.
// CHECK-LABEL: @padded_along_k(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf16>
// CHECK: arith.divf
func.func @padded_along_k(%x: tensor<24x60xf16>, %y: tensor<1x64x40xf16>, %s: tensor<24xf32>)
    -> tensor<1x24x40xf32> {
  %rows = rock.view %s by (d0, d1) -> (d0) : tensor<24xf32> to tensor<24x60xf32>
  %scaled = rock.map %x, %rows : tensor<24x60xf16>, tensor<24x60xf32> -> tensor<24x60xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.divf %w, %f : f32
    rock.yield %p : f32
  }
  %a = rock.view %scaled by (d0, d1, d2) -> (d1, d2 - 2) : tensor<24x60xf32> to tensor<1x24x64xf32>
  %c = rock.gemm %a, %y : tensor<1x24x64xf32>, tensor<1x64x40xf16> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// The rows of padding have no divisor.
// CHECK-LABEL: @padded_rows(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf32>
// CHECK-NEXT: return
func.func @padded_rows(%x: tensor<20x64xf16>, %y: tensor<1x64x40xf16>, %s: tensor<20xf32>)
    -> tensor<1x24x40xf32> {
  %rows = rock.view %s by (d0, d1) -> (d0) : tensor<20xf32> to tensor<20x64xf32>
  %scaled = rock.map %x, %rows : tensor<20x64xf16>, tensor<20x64xf32> -> tensor<20x64xf32> {
  ^bb0(%e: f16, %f: f32):
    %w = arith.extf %e : f16 to f32
    %p = arith.divf %w, %f : f32
    rock.yield %p : f32
  }
  %a = rock.view %scaled by (d0, d1, d2) -> (d1 - 2, d2) : tensor<20x64xf32> to tensor<1x24x64xf32>
  %c = rock.gemm %a, %y : tensor<1x24x64xf32>, tensor<1x64x40xf16> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}
