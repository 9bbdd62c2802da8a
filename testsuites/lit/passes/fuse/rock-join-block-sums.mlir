// RUN: chert-opt %s --arch gfx942 --rock-join-block-sums | FileCheck %s

// The views that cut K into blocks cancel.
// CHECK-LABEL: @blocks(
// CHECK-NEXT: %[[S:.*]] = rock.view %arg2 by (d0, d1, d2) -> (d1, d2)
// CHECK-NEXT: %[[A:.*]] = rock.view %arg0 by (d0, d1, d2) -> (d1, d2)
// CHECK-NEXT: %[[T:.*]] = rock.view %arg3 by (d0, d1, d2) -> (d2 floordiv 32, d1)
// CHECK-NEXT: %[[B:.*]] = rock.view %arg1 by (d0, d1, d2) -> (d2, d1)
// CHECK-NEXT: %[[C:.*]] = rock.gemm %[[A]], %[[B]] scales(%[[S]] : tensor<1x40x3xf32>, %[[T]] : tensor<1x3x72xf32>)
// CHECK-NEXT: return %[[C]]
func.func @blocks(%x: tensor<40x192xf8E4M3FN>, %y: tensor<72x192xf8E4M3FN>,
    %s: tensor<40x3xf32>, %t: tensor<3x3xf32>) -> tensor<1x40x72xf32> {
  %a = rock.view %x by (d0, d1, d2) -> (d1, d0 * 64 + d2) : tensor<40x192xf8E4M3FN> to tensor<3x40x64xf8E4M3FN>
  %b = rock.view %y by (d0, d1, d2) -> (d2, d0 * 64 + d1) : tensor<72x192xf8E4M3FN> to tensor<3x64x72xf8E4M3FN>
  %sums = rock.gemm %a, %b : tensor<3x40x64xf8E4M3FN>, tensor<3x64x72xf8E4M3FN> -> tensor<3x40x72xf32>
  %first = rock.view %s by (d0, d1, d2) -> (d1, d0) : tensor<40x3xf32> to tensor<3x40x72xf32>
  %second = rock.view %t by (d0, d1, d2) -> (d2 floordiv 32, d0) : tensor<3x3xf32> to tensor<3x40x72xf32>
  %terms = rock.map %sums, %first, %second : tensor<3x40x72xf32>, tensor<3x40x72xf32>, tensor<3x40x72xf32> -> tensor<3x40x72xf32> {
  ^bb0(%sum: f32, %f: f32, %g: f32):
    %once = arith.mulf %sum, %f : f32
    %twice = arith.mulf %g, %once : f32
    rock.yield %twice : f32
  }
  %c = rock.reduce sum %terms : tensor<3x40x72xf32> to tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// This factor belongs to neither operand.
// CHECK-LABEL: @of_each_element(
// CHECK-NOT: scales
// CHECK: rock.reduce
func.func @of_each_element(%x: tensor<40x192xf8E4M3FN>, %y: tensor<72x192xf8E4M3FN>,
    %s: tensor<40x72xf32>, %t: tensor<3x3xf32>) -> tensor<1x40x72xf32> {
  %a = rock.view %x by (d0, d1, d2) -> (d1, d0 * 64 + d2) : tensor<40x192xf8E4M3FN> to tensor<3x40x64xf8E4M3FN>
  %b = rock.view %y by (d0, d1, d2) -> (d2, d0 * 64 + d1) : tensor<72x192xf8E4M3FN> to tensor<3x64x72xf8E4M3FN>
  %sums = rock.gemm %a, %b : tensor<3x40x64xf8E4M3FN>, tensor<3x64x72xf8E4M3FN> -> tensor<3x40x72xf32>
  %first = rock.view %s by (d0, d1, d2) -> (d1, d2) : tensor<40x72xf32> to tensor<3x40x72xf32>
  %second = rock.view %t by (d0, d1, d2) -> (d2 floordiv 32, d0) : tensor<3x3xf32> to tensor<3x40x72xf32>
  %terms = rock.map %sums, %first, %second : tensor<3x40x72xf32>, tensor<3x40x72xf32>, tensor<3x40x72xf32> -> tensor<3x40x72xf32> {
  ^bb0(%sum: f32, %f: f32, %g: f32):
    %once = arith.mulf %sum, %f : f32
    %twice = arith.mulf %g, %once : f32
    rock.yield %twice : f32
  }
  %c = rock.reduce sum %terms : tensor<3x40x72xf32> to tensor<1x40x72xf32>
  return %c : tensor<1x40x72xf32>
}

// The sums of the blocks are needed anyway.
// CHECK-LABEL: @also_returned(
// CHECK-NOT: scales
// CHECK: rock.reduce
func.func @also_returned(%x: tensor<40x192xf8E4M3FN>, %y: tensor<72x192xf8E4M3FN>,
    %s: tensor<40x3xf32>, %t: tensor<3x3xf32>) -> (tensor<1x40x72xf32>, tensor<3x40x72xf32>) {
  %a = rock.view %x by (d0, d1, d2) -> (d1, d0 * 64 + d2) : tensor<40x192xf8E4M3FN> to tensor<3x40x64xf8E4M3FN>
  %b = rock.view %y by (d0, d1, d2) -> (d2, d0 * 64 + d1) : tensor<72x192xf8E4M3FN> to tensor<3x64x72xf8E4M3FN>
  %sums = rock.gemm %a, %b : tensor<3x40x64xf8E4M3FN>, tensor<3x64x72xf8E4M3FN> -> tensor<3x40x72xf32>
  %first = rock.view %s by (d0, d1, d2) -> (d1, d0) : tensor<40x3xf32> to tensor<3x40x72xf32>
  %second = rock.view %t by (d0, d1, d2) -> (d2 floordiv 32, d0) : tensor<3x3xf32> to tensor<3x40x72xf32>
  %terms = rock.map %sums, %first, %second : tensor<3x40x72xf32>, tensor<3x40x72xf32>, tensor<3x40x72xf32> -> tensor<3x40x72xf32> {
  ^bb0(%sum: f32, %f: f32, %g: f32):
    %once = arith.mulf %sum, %f : f32
    %twice = arith.mulf %g, %once : f32
    rock.yield %twice : f32
  }
  %c = rock.reduce sum %terms : tensor<3x40x72xf32> to tensor<1x40x72xf32>
  return %c, %sums : tensor<1x40x72xf32>, tensor<3x40x72xf32>
}
