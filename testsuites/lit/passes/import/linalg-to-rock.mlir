// RUN: chert-opt %s --linalg-to-rock | FileCheck %s --implicit-check-not=linalg.
// RUN: chert-verify %s --arch gfx942

// CHECK-LABEL: @matmul_onto_a_start
// CHECK: rock.gemm {{.*}} : tensor<1x4x8xf16>, tensor<1x8x6xf16> -> tensor<1x4x6xf32>
// CHECK: rock.map %{{.*}}, %arg2
// CHECK: arith.addf
func.func @matmul_onto_a_start(%a: tensor<4x8xf16>, %b: tensor<8x6xf16>, %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x8xf16>, tensor<8x6xf16>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}

// Loops are sorted into batch, rows, columns and depth, and a factor may be an expression.
// CHECK-LABEL: @any_contraction
// CHECK: math.tanh
// CHECK: rock.gemm {{.*}} : tensor<2x3x20xf32>, tensor<2x20x7xf32> -> tensor<2x3x7xf32>
func.func @any_contraction(%a: tensor<4x3x2x5xf32>, %b: tensor<7x5x4x2xf32>) -> tensor<7x2x3xf32> {
  %zero = arith.constant dense<0.0> : tensor<7x2x3xf32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(g, m, n, k, l) -> (k, m, g, l)>, affine_map<(g, m, n, k, l) -> (n, l, k, g)>,
                       affine_map<(g, m, n, k, l) -> (n, g, m)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}
      ins(%a, %b : tensor<4x3x2x5xf32>, tensor<7x5x4x2xf32>) outs(%zero : tensor<7x2x3xf32>) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %t = math.tanh %x : f32
    %p = arith.mulf %t, %y : f32
    %s = arith.addf %p, %sum : f32
    linalg.yield %s : f32
  } -> tensor<7x2x3xf32>
  return %0 : tensor<7x2x3xf32>
}

// CHECK-LABEL: @convolution
// CHECK: rock.conv forward {{.*}} strides [2, 1] dilations [1, 2] padding [0, 0]
// CHECK-SAME: tensor<2x1x3x9x9xf32>, tensor<1x5x3x3x2xf32> -> tensor<2x1x5x4x7xf32>
func.func @convolution(%x: tensor<2x9x9x3xf32>, %w: tensor<3x2x3x5xf32>) -> tensor<2x4x7x5xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x4x7x5xf32>
  %0 = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %w : tensor<2x9x9x3xf32>, tensor<3x2x3x5xf32>) outs(%zero : tensor<2x4x7x5xf32>) -> tensor<2x4x7x5xf32>
  return %0 : tensor<2x4x7x5xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: rock.conv forward {{.*}} tensor<1x4x1x8xf32>, tensor<4x1x1x3xf32> -> tensor<1x4x1x6xf32>
func.func @depthwise(%x: tensor<1x8x4xf32>, %w: tensor<3x4xf32>) -> tensor<1x6x4xf32> {
  %zero = arith.constant dense<0.0> : tensor<1x6x4xf32>
  %0 = linalg.depthwise_conv_1d_nwc_wc ins(%x, %w : tensor<1x8x4xf32>, tensor<3x4xf32>)
      outs(%zero : tensor<1x6x4xf32>) -> tensor<1x6x4xf32>
  return %0 : tensor<1x6x4xf32>
}

// No matrix unit multiplies these types, but they may turn out to have been widened.
// CHECK-LABEL: @wide_integers
// CHECK: rock.gemm %{{.*}} : tensor<1x2x2xi32>, tensor<1x2x2xi32> -> tensor<1x2x2xi32>
func.func @wide_integers(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %zero = arith.constant dense<0> : tensor<2x2xi32>
  %0 = linalg.matmul ins(%a, %b : tensor<2x2xi32>, tensor<2x2xi32>) outs(%zero : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}

// CHECK-LABEL: @affine_extract
// CHECK-NEXT: rock.view %arg0 by (d0) -> (-d0 + 4)
// CHECK-NEXT: return
func.func @affine_extract(%x: tensor<5xf32>) -> tensor<5xf32> {
  %last = arith.constant 4 : index
  %empty = tensor.empty() : tensor<5xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%empty : tensor<5xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %j = arith.subi %last, %i : index
    %y = tensor.extract %x[%j] : tensor<5xf32>
    linalg.yield %y : f32
  } -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @slices_and_padding
// CHECK: rock.view %arg0 by (d0) -> (2, d0 * 2 + 1) : tensor<4x8xf32> to tensor<3xf32>
// CHECK-NEXT: rock.view %{{.*}} by (d0) -> (d0 - 2) : tensor<3xf32> to tensor<6xf32>
// CHECK-NEXT: return
func.func @slices_and_padding(%x: tensor<4x8xf32>) -> tensor<6xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.extract_slice %x[2, 1] [1, 3] [1, 2] : tensor<4x8xf32> to tensor<3xf32>
  %1 = tensor.pad %0 low[2] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<3xf32> to tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @resource
// CHECK: arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: rock.map
// CHECK: arith.mulf
func.func @resource(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  %0 = arith.mulf %x, %w : tensor<2xf32>
  return %0 : tensor<2xf32>
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-}
