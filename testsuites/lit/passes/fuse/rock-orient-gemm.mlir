// RUN: chert-opt %s --arch sm_90 --rock-orient-gemm | FileCheck %s
// RUN: chert-opt %s --arch gfx942 --rock-orient-gemm | FileCheck %s --check-prefix=NO-TMA

// 4 rows would fill little of an instruction's 64, so A B is computed as the transpose of Bt At.
// CHECK-LABEL: @few_rows
// CHECK-DAG: %[[BT:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d2, d1)
// CHECK-DAG: %[[AT:.*]] = rock.view %arg0 by (d0, d1, d2) -> (0, d2, d1)
// CHECK: %[[CT:.*]] = rock.gemm %[[BT]], %[[AT]] {{.*}} -> tensor<1x512x4xf16>
// CHECK: rock.view %[[CT]] by (d0, d1, d2) -> (0, d2, d1)
// NO-TMA-LABEL: @few_rows
// NO-TMA-NEXT: rock.gemm %arg0, %arg1
func.func @few_rows(%a: tensor<1x4x64xf16>, %b: tensor<1x64x512xf16>) -> tensor<1x4x512xf16> {
  %c = rock.gemm %a, %b : tensor<1x4x64xf16>, tensor<1x64x512xf16> -> tensor<1x4x512xf16>
  return %c : tensor<1x4x512xf16>
}

// A 1x1 convolution of 2 images in NCHW: each image becomes a batch, and its pixels the columns.
// CHECK-LABEL: @contiguous_rows
// CHECK: rock.gemm {{.*}} -> tensor<2x128x256xf16>
func.func @contiguous_rows(%x: tensor<2x64x256xf16>, %w: tensor<1x64x128xf16>) -> tensor<1x512x128xf16> {
  %a = rock.view %x by (g, m, k) -> (m floordiv 256, k, m mod 256) : tensor<2x64x256xf16> to tensor<1x512x64xf16>
  %c = rock.gemm %a, %w : tensor<1x512x64xf16>, tensor<1x64x128xf16> -> tensor<1x512x128xf16>
  return %c : tensor<1x512x128xf16>
}

// Enough rows, each of them contiguous along K.
// CHECK-LABEL: @ordinary
// CHECK-NEXT: rock.gemm %arg0, %arg1
func.func @ordinary(%a: tensor<1x128x64xf16>, %b: tensor<1x64x512xf16>) -> tensor<1x128x512xf16> {
  %c = rock.gemm %a, %b : tensor<1x128x64xf16>, tensor<1x64x512xf16> -> tensor<1x128x512xf16>
  return %c : tensor<1x128x512xf16>
}
