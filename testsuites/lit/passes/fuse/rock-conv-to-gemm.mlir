// RUN: chert-opt %s --rock-conv-to-gemm | FileCheck %s --implicit-check-not=rock.conv
// RUN: chert-opt %s --chert-record-source --rock-conv-to-gemm | chert-verify --arch gfx942

!image = tensor<1x1x4x10xf32>
!filter = tensor<1x6x4x3xf32>
!output = tensor<1x1x6x5xf32>

// M is 5 pixels, N is 6 filters, and K is 3 taps of 4 channels. The matmul inherits the perf_config.
// CHECK-LABEL: @forward
// CHECK: %[[WINDOWS:.*]] = rock.view %arg0 by (d0, d1, d2) -> (0, 0, d2 mod 4, d1 * 2 + d2 floordiv 4 - 1)
// CHECK: rock.gemm %[[WINDOWS]], %{{.*}} {perf_config = "split=1"} : tensor<1x5x12xf32>, tensor<1x12x6xf32>
func.func @forward(%x: !image, %w: !filter) -> !output {
  %y = rock.conv forward %x, %w strides [2] dilations [1] padding [1] {perf_config = "split=1"} : !image, !filter -> !output
  return %y : !output
}

// Each of the stride's 2 phases is a batch, and sums over only 2 taps of 6 filters.
// CHECK-LABEL: @backward_data
// CHECK: rock.gemm {{.*}} : tensor<2x5x12xf32>, tensor<2x12x4xf32>
func.func @backward_data(%y: !output, %w: !filter) -> !image {
  %x = rock.conv backward_data %y, %w strides [2] dilations [1] padding [1] : !output, !filter -> !image
  return %x : !image
}

// K runs over the 5 pixels.
// CHECK-LABEL: @backward_weight
// CHECK: rock.gemm {{.*}} : tensor<1x6x5xf32>, tensor<1x5x12xf32>
func.func @backward_weight(%y: !output, %x: !image) -> !filter {
  %w = rock.conv backward_weight %y, %x strides [2] dilations [1] padding [1] : !output, !image -> !filter
  return %w : !filter
}

// A matmul stays as it is.
// CHECK-LABEL: @matmul
// CHECK-NEXT: rock.gemm %arg0, %arg0
// CHECK-NEXT: return
func.func @matmul(%a: tensor<1x4x4xf32>) -> tensor<1x4x4xf32> {
  %c = rock.gemm %a, %a : tensor<1x4x4xf32>, tensor<1x4x4xf32> -> tensor<1x4x4xf32>
  return %c : tensor<1x4x4xf32>
}
