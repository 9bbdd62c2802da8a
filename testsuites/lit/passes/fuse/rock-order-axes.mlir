// RUN: chert-opt %s --rock-order-axes | FileCheck %s

!image = tensor<2x1x8x6x6xf32>
!filter = tensor<1x8x8x1x1xf32>

// Between two convolutions, the map gets its channels last. The result keeps its order.
// CHECK-LABEL: @between
// CHECK: %[[FIRST:.*]] = rock.conv forward %arg0, %arg1
// CHECK: %[[LAST:.*]] = rock.view %[[FIRST]] {{.*}} to tensor<2x6x6x8xf32>
// CHECK: %[[MAP:.*]] = rock.map %[[LAST]] : tensor<2x6x6x8xf32> -> tensor<2x6x6x8xf32>
// CHECK: %[[BACK:.*]] = rock.view %[[MAP]] {{.*}} to tensor<2x1x8x6x6xf32>
// CHECK: %[[SECOND:.*]] = rock.conv forward %[[BACK]], %arg1
// CHECK: rock.map %[[SECOND]] : tensor<2x1x8x6x6xf32> -> tensor<2x1x8x6x6xf32>
func.func @between(%x: !image, %w: !filter) -> !image {
  %0 = rock.conv forward %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !filter -> !image
  %1 = rock.map %0 : !image -> !image {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  %2 = rock.conv forward %1, %w strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !filter -> !image
  %3 = rock.map %2 : !image -> !image {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  return %3 : !image
}

// GroupNorm joins four channels with the pixels. They are taken apart.
// CHECK-LABEL: @groups
// CHECK: rock.reduce sum {{.*}} : tensor<2x36x2x4xf32> to tensor<2x1x2x1xf32>
func.func @groups(%x: !image, %w: !filter) -> tensor<2x2x1xf32> {
  %0 = rock.conv forward %x, %w strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !filter -> !image
  %1 = rock.view %0 by (d0, d1, d2) -> (d0, 0, d1 * 4 + d2 floordiv 36, (d2 floordiv 6) mod 6, d2 mod 6)
      : !image to tensor<2x2x144xf32>
  %2 = rock.reduce sum %1 : tensor<2x2x144xf32> to tensor<2x2x1xf32>
  return %2 : tensor<2x2x1xf32>
}

// A map of an argument keeps the argument's order.
// CHECK-LABEL: @before
// CHECK-NEXT: rock.map %arg0 : tensor<2x1x8x6x6xf32> -> tensor<2x1x8x6x6xf32>
func.func @before(%x: !image, %w: !filter) -> !image {
  %0 = rock.map %x : !image -> !image {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  %1 = rock.conv forward %0, %w strides [1, 1] dilations [1, 1] padding [0, 0] : !image, !filter -> !image
  return %1 : !image
}

// The rows are those of a [3, 5] transposed. The matmul takes them in their order in memory.
// CHECK-LABEL: @rows
// CHECK: %[[SORTED:.*]] = rock.view {{.*}} -> (d1 floordiv 5, d1 mod 5, d2)
// CHECK: %[[PRODUCT:.*]] = rock.gemm %[[SORTED]], %arg1
// CHECK: %[[RESTORED:.*]] = rock.view %[[PRODUCT]] {{.*}} -> (0, d1 floordiv 3 + (d1 mod 3) * 5, d2)
// CHECK: return %[[RESTORED]]
func.func @rows(%x: tensor<3x5x8xf32>, %w: tensor<1x8x4xf32>) -> tensor<1x15x4xf32> {
  %0 = rock.map %x : tensor<3x5x8xf32> -> tensor<3x5x8xf32> {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  %1 = rock.view %0 by (d0, d1, d2) -> (d1 mod 3, d1 floordiv 3, d2) : tensor<3x5x8xf32> to tensor<1x15x8xf32>
  %2 = rock.gemm %1, %w : tensor<1x15x8xf32>, tensor<1x8x4xf32> -> tensor<1x15x4xf32>
  return %2 : tensor<1x15x4xf32>
}
