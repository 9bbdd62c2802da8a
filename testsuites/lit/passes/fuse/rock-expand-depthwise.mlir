// RUN: chert-opt %s --arch gfx942 --rock-expand-depthwise | FileCheck %s --implicit-check-not=rock.gemm
// RUN: chert-opt %s --arch gfx942 --chert-record-source --rock-expand-depthwise | chert-verify

// CHECK-LABEL: @few_taps
// CHECK: arith.mulf
// CHECK: rock.reduce sum {{.*}} : tensor<4x8x1x3xf32> to tensor<4x8x1x1xf32>
func.func @few_taps(%x: tensor<4x10xf32>, %w: tensor<4x3x1xf32>) -> tensor<4x8x1xf32> {
  %windows = rock.view %x by (g, pixel, tap) -> (g, pixel + tap) : tensor<4x10xf32> to tensor<4x8x3xf32>
  %y = rock.gemm %windows, %w : tensor<4x8x3xf32>, tensor<4x3x1xf32> -> tensor<4x8x1xf32>
  return %y : tensor<4x8x1xf32>
}

// Each group keeps to its own channels, so a NaN in one cannot reach another.
// CHECK-LABEL: @few_filters
// CHECK: rock.reduce sum {{.*}} : tensor<4x8x4x12xf32> to tensor<4x8x4x1xf32>
func.func @few_filters(%x: tensor<4x40xf32>, %w: tensor<4x12x4xf32>) -> tensor<4x8x4xf32> {
  %windows = rock.view %x by (g, pixel, k) -> (g, pixel * 4 + k) : tensor<4x40xf32> to tensor<4x8x12xf32>
  %y = rock.gemm %windows, %w : tensor<4x8x12xf32>, tensor<4x12x4xf32> -> tensor<4x8x4xf32>
  return %y : tensor<4x8x4xf32>
}

// CHECK-LABEL: @many_filters
// CHECK: rock.gemm
func.func @many_filters(%x: tensor<4x40xf32>, %w: tensor<4x12x32xf32>) -> tensor<4x8x32xf32> {
  %windows = rock.view %x by (g, pixel, k) -> (g, pixel * 4 + k) : tensor<4x40xf32> to tensor<4x8x12xf32>
  %y = rock.gemm %windows, %w : tensor<4x8x12xf32>, tensor<4x12x32xf32> -> tensor<4x8x32xf32>
  return %y : tensor<4x8x32xf32>
}

// A matrix that is no window stays with the matrix instructions.
// CHECK-LABEL: @no_window
// CHECK-NEXT: rock.gemm
func.func @no_window(%a: tensor<4x8x30xf32>, %w: tensor<4x30x1xf32>) -> tensor<4x8x1xf32> {
  %y = rock.gemm %a, %w : tensor<4x8x30xf32>, tensor<4x30x1xf32> -> tensor<4x8x1xf32>
  return %y : tensor<4x8x1xf32>
}

// So does a matmul that the user has tuned.
// CHECK-LABEL: @tuned
// CHECK: rock.gemm
func.func @tuned(%x: tensor<4x10xf32>, %w: tensor<4x3x1xf32>) -> tensor<4x8x1xf32> {
  %windows = rock.view %x by (g, pixel, tap) -> (g, pixel + tap) : tensor<4x10xf32> to tensor<4x8x3xf32>
  %y = rock.gemm %windows, %w {perf_config = "split=1"} : tensor<4x8x3xf32>, tensor<4x3x1xf32> -> tensor<4x8x1xf32>
  return %y : tensor<4x8x1xf32>
}

// A weighted sum of a few rows has nothing for a matrix instruction to reuse.
// CHECK-LABEL: @few_rows
// CHECK: rock.reduce
func.func @few_rows(%shares: tensor<4x1x6xf32>, %rows: tensor<4x6x40xf32>) -> tensor<4x1x40xf32> {
  %y = rock.gemm %shares, %rows : tensor<4x1x6xf32>, tensor<4x6x40xf32> -> tensor<4x1x40xf32>
  return %y : tensor<4x1x40xf32>
}
