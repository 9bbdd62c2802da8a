// RUN: chert-opt %s --arch sm_90 --rock-repack-operands | FileCheck %s --implicit-check-not=rock.materialize
// Without TMA there is nothing to gain.
// RUN: chert-opt %s --arch gfx942 --rock-repack-operands | not grep rock.materialize

// TMA needs rows that start at multiples of 16 bytes. A's do not, so it is copied with longer rows.
// CHECK-LABEL: @odd_rows
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<1x1024x1024xf16>
// CHECK: %[[A:.*]] = rock.view %[[STORED]] {{.*}} to tensor<1x1024x1023xf16>
// CHECK: rock.gemm %[[A]], %arg1
func.func @odd_rows(%a: tensor<1x1024x1023xf16>, %b: tensor<1x1023x1024xf16>) -> tensor<1x1024x1024xf16> {
  %c = rock.gemm %a, %b : tensor<1x1024x1023xf16>, tensor<1x1023x1024xf16> -> tensor<1x1024x1024xf16>
  return %c : tensor<1x1024x1024xf16>
}

// These rows are aligned.
// CHECK-LABEL: @aligned
// CHECK-NEXT: rock.gemm %arg0, %arg0
func.func @aligned(%a: tensor<1x1024x1024xf16>) -> tensor<1x1024x1024xf16> {
  %c = rock.gemm %a, %a : tensor<1x1024x1024xf16>, tensor<1x1024x1024xf16> -> tensor<1x1024x1024xf16>
  return %c : tensor<1x1024x1024xf16>
}

// A small matmul would not repay another launch.
// CHECK-LABEL: @small
// CHECK-NEXT: rock.gemm %arg0, %arg0
func.func @small(%a: tensor<1x63x63xf16>) -> tensor<1x63x63xf16> {
  %c = rock.gemm %a, %a : tensor<1x63x63xf16>, tensor<1x63x63xf16> -> tensor<1x63x63xf16>
  return %c : tensor<1x63x63xf16>
}

// Rows of 48 bytes end within a sector. Only weights can be padded at no cost.
// CHECK-LABEL: @short_rows
// CHECK: %[[A:.*]] = rock.view %arg0 {{.*}} to tensor<1x4096x32xf16>
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<1x64x32xf16>
// CHECK: %[[B:.*]] = rock.view %[[STORED]] {{.*}} to tensor<1x32x64xf16>
// CHECK: rock.gemm %[[A]], %[[B]]
// CHECK: rock.gemm %arg0
func.func @short_rows(%a: tensor<1x4096x24xf16>, %w: tensor<64x24xf16> {chert.weight}, %x: tensor<64x24xf16>)
    -> (tensor<1x4096x64xf16>, tensor<1x4096x64xf16>) {
  %b = rock.view %w by (d0, d1, d2) -> (d2, d1) : tensor<64x24xf16> to tensor<1x24x64xf16>
  %c = rock.gemm %a, %b : tensor<1x4096x24xf16>, tensor<1x24x64xf16> -> tensor<1x4096x64xf16>
  %d = rock.view %x by (d0, d1, d2) -> (d2, d1) : tensor<64x24xf16> to tensor<1x24x64xf16>
  %e = rock.gemm %a, %d : tensor<1x4096x24xf16>, tensor<1x24x64xf16> -> tensor<1x4096x64xf16>
  return %c, %e : tensor<1x4096x64xf16>, tensor<1x4096x64xf16>
}
