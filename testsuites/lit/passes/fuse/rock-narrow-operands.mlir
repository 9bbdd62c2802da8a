// RUN: chert-opt %s --rock-narrow-operands | FileCheck %s

// Views stay, and so does their padding.
// CHECK-LABEL: @views(
// CHECK-NEXT: %[[A:.*]] = rock.view %arg0 by (d0, d1, d2) -> (d2 - 2, d1) : tensor<60x24xf16>
// CHECK-NEXT: rock.gemm %[[A]], %arg1 : tensor<1x24x64xf16>, tensor<1x64x40xf16> -> tensor<1x24x40xf32>
func.func @views(%x: tensor<60x24xf16>, %y: tensor<1x64x40xf16>)
    -> tensor<1x24x40xf32> {
  %wide = rock.map %x : tensor<60x24xf16> -> tensor<60x24xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %a = rock.view %wide by (d0, d1, d2) -> (d2 - 2, d1) : tensor<60x24xf32> to tensor<1x24x64xf32>
  %b = rock.map %y : tensor<1x64x40xf16> -> tensor<1x64x40xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @two_kinds_of_fp8(
// CHECK-NEXT: rock.gemm %arg0, %arg1
func.func @two_kinds_of_fp8(%x: tensor<1x24x64xf8E4M3FN>, %y: tensor<1x64x40xf8E5M2>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xf8E4M3FN> -> tensor<1x24x64xf32> {
  ^bb0(%e: f8E4M3FN):
    %w = arith.extf %e : f8E4M3FN to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xf8E5M2> -> tensor<1x64x40xf32> {
  ^bb0(%e: f8E5M2):
    %w = arith.extf %e : f8E5M2 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @bytes(
// CHECK-NEXT: rock.gemm %arg0, %arg1 : {{.*}} -> tensor<1x24x40xf32>
func.func @bytes(%x: tensor<1x24x64xi8>, %y: tensor<1x64x40xi8>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xi8> -> tensor<1x24x64xf32> {
  ^bb0(%e: i8):
    %w = arith.sitofp %e : i8 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xi8> -> tensor<1x64x40xf32> {
  ^bb0(%e: i8):
    %w = arith.sitofp %e : i8 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @integers(
// CHECK-NEXT: rock.gemm %arg0, %arg1 : {{.*}} -> tensor<1x24x40xi32>
func.func @integers(%x: tensor<1x24x64xi8>, %y: tensor<1x64x40xi8>)
    -> tensor<1x24x40xi32> {
  %a = rock.map %x : tensor<1x24x64xi8> -> tensor<1x24x64xi32> {
  ^bb0(%e: i8):
    %w = arith.extsi %e : i8 to i32
    rock.yield %w : i32
  }
  %b = rock.map %y : tensor<1x64x40xi8> -> tensor<1x64x40xi32> {
  ^bb0(%e: i8):
    %w = arith.extsi %e : i8 to i32
    rock.yield %w : i32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xi32>, tensor<1x64x40xi32> -> tensor<1x24x40xi32>
  return %c : tensor<1x24x40xi32>
}

// Matrix instructions take bytes as signed, but f16 holds unsigned ones.
// CHECK-LABEL: @unsigned_bytes(
// CHECK: arith.extui
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf16>, tensor<1x64x40xf16> -> tensor<1x24x40xf32>
func.func @unsigned_bytes(%x: tensor<1x24x64xi8>, %y: tensor<1x64x40xi8>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xi8> -> tensor<1x24x64xf32> {
  ^bb0(%e: i8):
    %w = arith.uitofp %e : i8 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xi8> -> tensor<1x64x40xf32> {
  ^bb0(%e: i8):
    %w = arith.sitofp %e : i8 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @unsigned_integers(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xi32>, tensor<1x64x40xi32> -> tensor<1x24x40xi32>
func.func @unsigned_integers(%x: tensor<1x24x64xi8>, %y: tensor<1x64x40xi8>)
    -> tensor<1x24x40xi32> {
  %a = rock.map %x : tensor<1x24x64xi8> -> tensor<1x24x64xi32> {
  ^bb0(%e: i8):
    %w = arith.extui %e : i8 to i32
    rock.yield %w : i32
  }
  %b = rock.map %y : tensor<1x64x40xi8> -> tensor<1x64x40xi32> {
  ^bb0(%e: i8):
    %w = arith.extsi %e : i8 to i32
    rock.yield %w : i32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xi32>, tensor<1x64x40xi32> -> tensor<1x24x40xi32>
  return %c : tensor<1x24x40xi32>
}

// CHECK-LABEL: @bytes_by_bf16(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xbf16>, tensor<1x64x40xbf16> -> tensor<1x24x40xf32>
func.func @bytes_by_bf16(%x: tensor<1x24x64xbf16>, %y: tensor<1x64x40xi8>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xbf16> -> tensor<1x24x64xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xi8> -> tensor<1x64x40xf32> {
  ^bb0(%e: i8):
    %w = arith.sitofp %e : i8 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// Neither type holds the other.
// CHECK-LABEL: @f16_by_bf16(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
func.func @f16_by_bf16(%x: tensor<1x24x64xf16>, %y: tensor<1x64x40xbf16>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xf16> -> tensor<1x24x64xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xbf16> -> tensor<1x64x40xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// These sums are in f64.
// CHECK-LABEL: @doubles(
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf64>, tensor<1x64x40xf64> -> tensor<1x24x40xf64>
func.func @doubles(%x: tensor<1x24x64xf16>, %y: tensor<1x64x40xf16>)
    -> tensor<1x24x40xf64> {
  %a = rock.map %x : tensor<1x24x64xf16> -> tensor<1x24x64xf64> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f64
    rock.yield %w : f64
  }
  %b = rock.map %y : tensor<1x64x40xf16> -> tensor<1x64x40xf64> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f64
    rock.yield %w : f64
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf64>, tensor<1x64x40xf64> -> tensor<1x24x40xf64>
  return %c : tensor<1x24x40xf64>
}

// What computes the narrow value stays, its rounding too.
// CHECK-LABEL: @rounded_first(
// CHECK: %[[HALF:.*]] = arith.truncf
// CHECK-NEXT: rock.yield %[[HALF]]
// CHECK: rock.gemm {{.*}} : tensor<1x24x64xf16>, tensor<1x64x40xf16> -> tensor<1x24x40xf32>
func.func @rounded_first(%x: tensor<1x24x64xf32>, %y: tensor<1x64x40xf16>)
    -> tensor<1x24x40xf32> {
  %a = rock.map %x : tensor<1x24x64xf32> -> tensor<1x24x64xf32> {
  ^bb0(%e: f32):
    %half = arith.truncf %e : f32 to f16
    %w = arith.extf %half : f16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x40xf16> -> tensor<1x64x40xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %b : tensor<1x24x64xf32>, tensor<1x64x40xf32> -> tensor<1x24x40xf32>
  return %c : tensor<1x24x40xf32>
}

// CHECK-LABEL: @convolution(
// CHECK-NEXT: rock.conv forward %arg0, %arg1
func.func @convolution(%x: tensor<2x1x16x6x6xbf16>, %y: tensor<1x8x16x3x3xbf16>)
    -> tensor<2x1x8x6x6xf32> {
  %a = rock.map %x : tensor<2x1x16x6x6xbf16> -> tensor<2x1x16x6x6xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x8x16x3x3xbf16> -> tensor<1x8x16x3x3xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %c = rock.conv forward %a, %b strides [1, 1] dilations [1, 1] padding [1, 1]
      : tensor<2x1x16x6x6xf32>, tensor<1x8x16x3x3xf32> -> tensor<2x1x8x6x6xf32>
  return %c : tensor<2x1x8x6x6xf32>
}

// Narrower values would round the probabilities.
// CHECK-LABEL: @attention(
// CHECK: %[[V:.*]] = rock.map %arg2
// CHECK: rock.attention %arg0, %arg1, %[[V]]
func.func @attention(%q: tensor<2x40x32xf16>, %k: tensor<2x32x72xf16>, %v: tensor<2x72x32xf16>)
    -> tensor<2x40x32xf32> {
  %a = rock.map %q : tensor<2x40x32xf16> -> tensor<2x40x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %b = rock.map %k : tensor<2x32x72xf16> -> tensor<2x32x72xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %c = rock.map %v : tensor<2x72x32xf16> -> tensor<2x72x32xf32> {
  ^bb0(%e: f16):
    %w = arith.extf %e : f16 to f32
    rock.yield %w : f32
  }
  %o = rock.attention %a, %b, %c
      : tensor<2x40x32xf32>, tensor<2x32x72xf32>, tensor<2x72x32xf32> -> tensor<2x40x32xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : tensor<2x40x32xf32>
}

// A byte less a zero point is exact in f16. bf16 holds it only if both have the same signedness.
// CHECK-LABEL: @zero_points(
// CHECK: rock.gemm {{.*}} : tensor<1x64x64xf16>, tensor<1x64x64xf16> -> tensor<1x64x64xf32>
// CHECK: rock.gemm {{.*}} : tensor<1x64x64xf32>, tensor<1x64x64xf32> -> tensor<1x64x64xf32>
func.func @zero_points(%x: tensor<1x64x64xi8>, %zeros: tensor<1x64x64xi8>, %y: tensor<1x64x64xbf16>)
    -> (tensor<1x64x64xf32>, tensor<1x64x64xf32>) {
  %a = rock.map %x, %zeros : tensor<1x64x64xi8>, tensor<1x64x64xi8> -> tensor<1x64x64xf32> {
  ^bb0(%code: i8, %zero: i8):
    %p = arith.extsi %code : i8 to i32
    %q = arith.extui %zero : i8 to i32
    %difference = arith.subi %p, %q : i32
    %w = arith.sitofp %difference : i32 to f32
    rock.yield %w : f32
  }
  %b = rock.map %y : tensor<1x64x64xbf16> -> tensor<1x64x64xf32> {
  ^bb0(%e: bf16):
    %w = arith.extf %e : bf16 to f32
    rock.yield %w : f32
  }
  %c = rock.gemm %a, %a : tensor<1x64x64xf32>, tensor<1x64x64xf32> -> tensor<1x64x64xf32>
  %d = rock.gemm %a, %b : tensor<1x64x64xf32>, tensor<1x64x64xf32> -> tensor<1x64x64xf32>
  return %c, %d : tensor<1x64x64xf32>, tensor<1x64x64xf32>
}
