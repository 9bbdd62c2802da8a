// RUN: chert-opt %s --arch gfx942 --rock-expand-depthwise | FileCheck %s --implicit-check-not=rock.gemm
// RUN: chert-opt %s --arch gfx942 --chert-record-source --rock-expand-depthwise | chert-verify

// Three taps become a product and two multiply-adds, element by element.
// CHECK-LABEL: @few_taps
// CHECK: arith.mulf
// CHECK-COUNT-2: math.fma
// CHECK-NOT: {{math.fma|rock.reduce}}
func.func @few_taps(%x: tensor<4x10xf32>, %w: tensor<4x3x1xf32>) -> tensor<4x8x1xf32> {
  %windows = rock.view %x by (g, pixel, tap) -> (g, pixel + tap) : tensor<4x10xf32> to tensor<4x8x3xf32>
  %y = rock.gemm %windows, %w : tensor<4x8x3xf32>, tensor<4x3x1xf32> -> tensor<4x8x1xf32>
  return %y : tensor<4x8x1xf32>
}

// Sixty become a reduction.
// CHECK-LABEL: @many_taps
// CHECK: arith.mulf
// CHECK: rock.reduce sum {{.*}} : tensor<4x8x1x60xf32> to tensor<4x8x1x1xf32>
func.func @many_taps(%x: tensor<4x67xf32>, %w: tensor<4x60x1xf32>) -> tensor<4x8x1xf32> {
  %windows = rock.view %x by (g, pixel, tap) -> (g, pixel + tap) : tensor<4x67xf32> to tensor<4x8x60xf32>
  %y = rock.gemm %windows, %w : tensor<4x8x60xf32>, tensor<4x60x1xf32> -> tensor<4x8x1xf32>
  return %y : tensor<4x8x1xf32>
}

// A matrix that is no window stays with the matrix instructions.
// CHECK-LABEL: @no_window
// CHECK-NEXT: rock.gemm
func.func @no_window(%a: tensor<4x8x3xf32>, %w: tensor<4x3x1xf32>) -> tensor<4x8x1xf32> {
  %y = rock.gemm %a, %w : tensor<4x8x3xf32>, tensor<4x3x1xf32> -> tensor<4x8x1xf32>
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
