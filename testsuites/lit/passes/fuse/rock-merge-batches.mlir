// RUN: chert-opt %s --arch gfx942 --rock-merge-batches | FileCheck %s

// Four batches of 8 rows with one B are one matmul of 32 rows.
// CHECK-LABEL: @shared_b
// CHECK: %[[ROWS:.*]] = rock.view %arg0 by (d0, d1, d2) -> (d1 floordiv 8, d1 mod 8, d2)
// CHECK: %[[C:.*]] = rock.gemm %[[ROWS]], %{{.*}} : tensor<1x32x16xf16>, tensor<1x16x64xf16>
// CHECK: rock.view %[[C]] by (d0, d1, d2) -> (0, d0 * 8 + d1, d2)
func.func @shared_b(%a: tensor<4x8x16xf16>, %w: tensor<16x64xf16>) -> tensor<4x8x64xf16> {
  %b = rock.view %w by (g, k, n) -> (k, n) : tensor<16x64xf16> to tensor<4x16x64xf16>
  %c = rock.gemm %a, %b : tensor<4x8x16xf16>, tensor<4x16x64xf16> -> tensor<4x8x64xf16>
  return %c : tensor<4x8x64xf16>
}

// Here each batch has its own B.
// CHECK-LABEL: @own_b
// CHECK-NEXT: rock.gemm %arg0, %arg1
func.func @own_b(%a: tensor<4x8x16xf16>, %b: tensor<4x16x64xf16>) -> tensor<4x8x64xf16> {
  %c = rock.gemm %a, %b : tensor<4x8x16xf16>, tensor<4x16x64xf16> -> tensor<4x8x64xf16>
  return %c : tensor<4x8x64xf16>
}

// Tall batches fill their tiles alone.
// CHECK-LABEL: @tall
// CHECK: rock.gemm %arg0, {{.*}} -> tensor<4x4096x64xf16>
func.func @tall(%a: tensor<4x4096x16xf16>, %w: tensor<16x64xf16>) -> tensor<4x4096x64xf16> {
  %b = rock.view %w by (g, k, n) -> (k, n) : tensor<16x64xf16> to tensor<4x16x64xf16>
  %c = rock.gemm %a, %b : tensor<4x4096x16xf16>, tensor<4x16x64xf16> -> tensor<4x4096x64xf16>
  return %c : tensor<4x4096x64xf16>
}
