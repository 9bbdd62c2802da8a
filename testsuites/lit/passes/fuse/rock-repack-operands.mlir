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
