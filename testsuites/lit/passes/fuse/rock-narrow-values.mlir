// RUN: chert-opt %s --rock-narrow-values | FileCheck %s

// CHECK-LABEL: @halves(
// CHECK-NEXT: rock.attention %arg0, %arg1, %arg2
func.func @halves(%q: tensor<2x40x32xf16>, %k: tensor<2x32x72xf16>, %v: tensor<2x72x32xf16>)
    -> tensor<80x32xf16> {
  %c = rock.map %v : tensor<2x72x32xf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %q, %k, %c
      : tensor<2x40x32xf16>, tensor<2x32x72xf16>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  %rows = rock.view %o by (d0, d1) -> (d0 floordiv 40, d0 mod 40, d1) : tensor<2x40x32xf32> to tensor<80x32xf32>
  %r = rock.map %rows : tensor<80x32xf32> -> tensor<80x32xf16> {
  ^bb0(%e: f32):
    %w = arith.truncf %e : f32 to f16
    rock.yield %w : f16
  }
  return %r : tensor<80x32xf16>
}

// CHECK-LABEL: @bfloats(
// CHECK-NEXT: rock.attention %arg0, %arg1, %arg2
func.func @bfloats(%q: tensor<2x40x32xbf16>, %k: tensor<2x32x72xbf16>, %v: tensor<2x72x32xbf16>)
    -> tensor<80x32xbf16> {
  %c = rock.map %v : tensor<2x72x32xbf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %q, %k, %c
      : tensor<2x40x32xbf16>, tensor<2x32x72xbf16>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  %rows = rock.view %o by (d0, d1) -> (d0 floordiv 40, d0 mod 40, d1) : tensor<2x40x32xf32> to tensor<80x32xf32>
  %r = rock.map %rows : tensor<80x32xf32> -> tensor<80x32xbf16> {
  ^bb0(%e: f32):
    %w = arith.truncf %e : f32 to bf16
    rock.yield %w : bf16
  }
  return %r : tensor<80x32xbf16>
}

// Probabilities of bf16 would cost this result 3 bits.
// CHECK-LABEL: @finer_result(
// CHECK: %[[V:.*]] = rock.map %arg2
// CHECK: rock.attention %arg0, %arg1, %[[V]]
func.func @finer_result(%q: tensor<2x40x32xbf16>, %k: tensor<2x32x72xbf16>, %v: tensor<2x72x32xbf16>)
    -> tensor<80x32xf16> {
  %c = rock.map %v : tensor<2x72x32xbf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %q, %k, %c
      : tensor<2x40x32xbf16>, tensor<2x32x72xbf16>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  %rows = rock.view %o by (d0, d1) -> (d0 floordiv 40, d0 mod 40, d1) : tensor<2x40x32xf32> to tensor<80x32xf32>
  %r = rock.map %rows : tensor<80x32xf32> -> tensor<80x32xf16> {
  ^bb0(%e: f32):
    %w = arith.truncf %e : f32 to f16
    rock.yield %w : f16
  }
  return %r : tensor<80x32xf16>
}

// CHECK-LABEL: @also_unrounded(
// CHECK: %[[V:.*]] = rock.map %arg2
// CHECK: rock.attention %arg0, %arg1, %[[V]]
func.func @also_unrounded(%q: tensor<2x40x32xf16>, %k: tensor<2x32x72xf16>, %v: tensor<2x72x32xf16>)
    -> (tensor<80x32xf16>, tensor<2x40x32xf32>) {
  %c = rock.map %v : tensor<2x72x32xf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %q, %k, %c
      : tensor<2x40x32xf16>, tensor<2x32x72xf16>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  %rows = rock.view %o by (d0, d1) -> (d0 floordiv 40, d0 mod 40, d1) : tensor<2x40x32xf32> to tensor<80x32xf32>
  %r = rock.map %rows : tensor<80x32xf32> -> tensor<80x32xf16> {
  ^bb0(%e: f32):
    %w = arith.truncf %e : f32 to f16
    rock.yield %w : f16
  }
  return %r, %o : tensor<80x32xf16>, tensor<2x40x32xf32>
}

// Without a softmax, f16 might not hold what is multiplied.
// CHECK-LABEL: @chain(
// CHECK: %[[V:.*]] = rock.map %arg2
// CHECK: rock.attention %arg0, %arg1, %[[V]]
func.func @chain(%q: tensor<2x40x32xf16>, %k: tensor<2x32x72xf16>, %v: tensor<2x72x32xf16>)
    -> tensor<80x32xf16> {
  %c = rock.map %v : tensor<2x72x32xf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %q, %k, %c {no_softmax}
      : tensor<2x40x32xf16>, tensor<2x32x72xf16>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  %rows = rock.view %o by (d0, d1) -> (d0 floordiv 40, d0 mod 40, d1) : tensor<2x40x32xf32> to tensor<80x32xf32>
  %r = rock.map %rows : tensor<80x32xf32> -> tensor<80x32xf16> {
  ^bb0(%e: f32):
    %w = arith.truncf %e : f32 to f16
    rock.yield %w : f16
  }
  return %r : tensor<80x32xf16>
}
