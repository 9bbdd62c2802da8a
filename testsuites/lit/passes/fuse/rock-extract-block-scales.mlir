// RUN: chert-opt %s --arch gfx942 --rock-extract-block-scales | FileCheck %s

// Scales for 1x128 of A and 128x32 of B.
// CHECK-LABEL: @blocks(
// CHECK: rock.view %arg3 by (d0, d1, d2) -> (0, d1, d2 floordiv 32)
// CHECK: rock.gemm %arg0, %arg1 scales(%{{.*}} : tensor<1x40x3xf32>, %{{.*}} : tensor<1x3x72xf32>)
func.func @blocks(%x: tensor<1x40x384xf8E4M3FN>, %y: tensor<1x384x72xf8E4M3FN>,
    %s: tensor<1x40x3xf32>, %t: tensor<1x3x3xf32>) -> tensor<1x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 128) : tensor<1x40x3xf32> to tensor<1x40x384xf32>
  %a = rock.map %x, %aScales : tensor<1x40x384xf8E4M3FN>, tensor<1x40x384xf32> -> tensor<1x40x384xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 128, d2 floordiv 32) : tensor<1x3x3xf32> to tensor<1x384x72xf32>
  %b = rock.map %y, %bScales : tensor<1x384x72xf8E4M3FN>, tensor<1x384x72xf32> -> tensor<1x384x72xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %b : tensor<1x40x384xf32>, tensor<1x384x72xf32> -> tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// The shorter block counts.
// CHECK-LABEL: @unequal(
// CHECK: rock.gemm %arg0, %arg1 scales(%{{.*}} : tensor<2x40x4xf32>, %{{.*}} : tensor<2x4x72xf32>)
func.func @unequal(%x: tensor<2x40x256xf8E5M2>, %y: tensor<2x256x72xf8E5M2>,
    %s: tensor<2x40x4xf32>, %t: tensor<2x1x72xf32>) -> tensor<2x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 64) : tensor<2x40x4xf32> to tensor<2x40x256xf32>
  %a = rock.map %x, %aScales : tensor<2x40x256xf8E5M2>, tensor<2x40x256xf32> -> tensor<2x40x256xf32> {
  ^bb0(%e: f8E5M2, %f: f32):
    %w = arith.extf %e : f8E5M2 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 256, d2) : tensor<2x1x72xf32> to tensor<2x256x72xf32>
  %b = rock.map %y, %bScales : tensor<2x256x72xf8E5M2>, tensor<2x256x72xf32> -> tensor<2x256x72xf32> {
  ^bb0(%e: f8E5M2, %f: f32):
    %w = arith.extf %e : f8E5M2 to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %b : tensor<2x40x256xf32>, tensor<2x256x72xf32> -> tensor<2x40x72xf32>
  return %c : tensor<2x40x72xf32>
}

// The shortest block, with scales of f16.
// CHECK-LABEL: @short(
// CHECK: rock.gemm %arg0, %arg1 scales(%{{.*}} : tensor<1x40x5xf32>, %{{.*}} : tensor<1x5x72xf32>)
func.func @short(%x: tensor<1x40x160xf8E4M3FNUZ>, %y: tensor<1x160x72xf8E4M3FNUZ>,
    %s: tensor<1x40x5xf16>, %t: tensor<1x5x72xf16>) -> tensor<1x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 32) : tensor<1x40x5xf16> to tensor<1x40x160xf16>
  %a = rock.map %x, %aScales : tensor<1x40x160xf8E4M3FNUZ>, tensor<1x40x160xf16> -> tensor<1x40x160xf32> {
  ^bb0(%e: f8E4M3FNUZ, %f: f16):
    %w = arith.extf %e : f8E4M3FNUZ to f32
    %g = arith.extf %f : f16 to f32
    %p = arith.mulf %w, %g : f32
    rock.yield %p : f32
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 32, d2) : tensor<1x5x72xf16> to tensor<1x160x72xf16>
  %b = rock.map %y, %bScales : tensor<1x160x72xf8E4M3FNUZ>, tensor<1x160x72xf16> -> tensor<1x160x72xf32> {
  ^bb0(%e: f8E4M3FNUZ, %f: f16):
    %w = arith.extf %e : f8E4M3FNUZ to f32
    %g = arith.extf %f : f16 to f32
    %p = arith.mulf %w, %g : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %b : tensor<1x40x160xf32>, tensor<1x160x72xf32> -> tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// The source rounds to bf16, which a fused value need not be.
// CHECK-LABEL: @rounded(
// CHECK: rock.gemm %arg0, %arg1 scales(%{{.*}} : tensor<1x40x2xf32>, %{{.*}} : tensor<1x2x72xf32>)
func.func @rounded(%x: tensor<1x40x512xf8E4M3FN>, %y: tensor<1x512x72xf8E4M3FN>,
    %s: tensor<1x40x2xf32>, %t: tensor<1x2x1xf32>) -> tensor<1x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 256) : tensor<1x40x2xf32> to tensor<1x40x512xf32>
  %a = rock.map %x, %aScales : tensor<1x40x512xf8E4M3FN>, tensor<1x40x512xf32> -> tensor<1x40x512xbf16> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    %r = arith.truncf %p : f32 to bf16
    rock.yield %r : bf16
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 256, d2 floordiv 128) : tensor<1x2x1xf32> to tensor<1x512x72xf32>
  %b = rock.map %y, %bScales : tensor<1x512x72xf8E4M3FN>, tensor<1x512x72xf32> -> tensor<1x512x72xbf16> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    %r = arith.truncf %p : f32 to bf16
    rock.yield %r : bf16
  }
  %c = rock.gemm %a, %b : tensor<1x40x512xbf16>, tensor<1x512x72xbf16> -> tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// No instruction is this short.
// CHECK-LABEL: @too_short(
// CHECK: rock.gemm %{{[0-9]+}}, %{{[0-9]+}} : tensor<1x40x64xf32>
func.func @too_short(%x: tensor<1x40x64xf8E4M3FN>, %y: tensor<1x64x72xf8E4M3FN>,
    %s: tensor<1x40x4xf32>, %t: tensor<1x4x72xf32>) -> tensor<1x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 16) : tensor<1x40x4xf32> to tensor<1x40x64xf32>
  %a = rock.map %x, %aScales : tensor<1x40x64xf8E4M3FN>, tensor<1x40x64xf32> -> tensor<1x40x64xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 16, d2) : tensor<1x4x72xf32> to tensor<1x64x72xf32>
  %b = rock.map %y, %bScales : tensor<1x64x72xf8E4M3FN>, tensor<1x64x72xf32> -> tensor<1x64x72xf32> {
  ^bb0(%e: f8E4M3FN, %f: f32):
    %w = arith.extf %e : f8E4M3FN to f32
    %p = arith.mulf %w, %f : f32
    rock.yield %p : f32
  }
  %c = rock.gemm %a, %b : tensor<1x40x64xf32>, tensor<1x64x72xf32> -> tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// Exponents stay in the operands.
// CHECK-LABEL: @exponents(
// CHECK: rock.gemm %{{[0-9]+}}, %{{[0-9]+}} : tensor<1x40x256xbf16>
func.func @exponents(%x: tensor<1x40x256xf8E4M3FN>, %y: tensor<1x256x72xf8E4M3FN>,
    %s: tensor<1x40x2xf8E8M0FNU>, %t: tensor<1x2x72xf8E8M0FNU>) -> tensor<1x40x72xf32> {
  %aScales = rock.view %s by (d0, d1, d2) -> (d0, d1, d2 floordiv 128) : tensor<1x40x2xf8E8M0FNU> to tensor<1x40x256xf8E8M0FNU>
  %a = rock.map %x, %aScales : tensor<1x40x256xf8E4M3FN>, tensor<1x40x256xf8E8M0FNU> -> tensor<1x40x256xbf16> {
  ^bb0(%e: f8E4M3FN, %f: f8E8M0FNU):
    %w = arith.extf %e : f8E4M3FN to f32
    %g = arith.extf %f : f8E8M0FNU to f32
    %p = arith.mulf %w, %g : f32
    %r = arith.truncf %p : f32 to bf16
    rock.yield %r : bf16
  }
  %bScales = rock.view %t by (d0, d1, d2) -> (d0, d1 floordiv 128, d2) : tensor<1x2x72xf8E8M0FNU> to tensor<1x256x72xf8E8M0FNU>
  %b = rock.map %y, %bScales : tensor<1x256x72xf8E4M3FN>, tensor<1x256x72xf8E8M0FNU> -> tensor<1x256x72xbf16> {
  ^bb0(%e: f8E4M3FN, %f: f8E8M0FNU):
    %w = arith.extf %e : f8E4M3FN to f32
    %g = arith.extf %f : f8E8M0FNU to f32
    %p = arith.mulf %w, %g : f32
    %r = arith.truncf %p : f32 to bf16
    rock.yield %r : bf16
  }
  %c = rock.gemm %a, %b : tensor<1x40x256xbf16>, tensor<1x256x72xbf16> -> tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}
