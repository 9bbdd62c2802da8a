// TOSA as other front ends write it.
// RUN: chert-opt %s --rock-import | FileCheck %s --implicit-check-not=tosa.
// RUN: chert-verify %s --arch gfx942

// CHECK-LABEL: @conv_bias_clamp
// CHECK: rock.gemm {{.*}} : tensor<1x25x27xf16>, tensor<1x27x8xf16> -> tensor<1x25x8xf32>
func.func @conv_bias_clamp(%x: tensor<1x9x9x3xf16>, %w: tensor<8x3x3x3xf16>, %bias: tensor<8xf16>) -> tensor<1x5x5x8xf16> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf16>} : () -> tensor<1xf16>
  %0 = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 2>}
      : (tensor<1x9x9x3xf16>, tensor<8x3x3x3xf16>, tensor<8xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x5x5x8xf16>
  %1 = tosa.clamp %0 {min_val = 0.0 : f16, max_val = 6.0 : f16} : (tensor<1x5x5x8xf16>) -> tensor<1x5x5x8xf16>
  return %1 : tensor<1x5x5x8xf16>
}

// The input's zero point costs one more matmul of bytes.
// CHECK-LABEL: @quantized_conv
// CHECK-COUNT-2: rock.gemm {{.*}} : tensor<1x16x36xi8>, tensor<1x36x8xi8> -> tensor<1x16x8xi32>
func.func @quantized_conv(%x: tensor<1x4x4x4xi8>, %w: tensor<8x3x3x4xi8>, %bias: tensor<8xi32>) -> tensor<1x4x4x8xi8> {
  %input_zero = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %w, %bias, %input_zero, %zero {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x4xi8>, tensor<8x3x3x4xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x8xi32>
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<40> : tensor<1xi8>} : () -> tensor<1xi8>
  %sum_zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %1 = tosa.rescale %0, %multiplier, %shift, %sum_zero, %input_zero {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x8xi8>
  return %1 : tensor<1x4x4x8xi8>
}

// CHECK-LABEL: @depthwise
// CHECK: rock.gemm {{.*}} : tensor<4x16x9xf32>, tensor<4x9x2xf32>
func.func @depthwise(%x: tensor<1x6x6x4xf32>, %w: tensor<3x3x4x2xf32>, %bias: tensor<8xf32>) -> tensor<1x4x4x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.depthwise_conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x6x6x4xf32>, tensor<3x3x4x2xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x8xf32>
  return %0 : tensor<1x4x4x8xf32>
}

// CHECK-LABEL: @transposed
// CHECK: rock.gemm
func.func @transposed(%x: tensor<1x3x3x4xf32>, %w: tensor<2x3x3x4xf32>, %bias: tensor<2xf32>) -> tensor<1x7x7x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.transpose_conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x3x3x4xf32>, tensor<2x3x3x4xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x7x7x2xf32>
  return %0 : tensor<1x7x7x2xf32>
}

// CHECK-LABEL: @pools
// CHECK: rock.reduce max
// CHECK: rock.reduce sum
func.func @pools(%x: tensor<1x5x5x2xf32>) -> tensor<1x3x3x4xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.max_pool2d %x {kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 2>}
      : (tensor<1x5x5x2xf32>) -> tensor<1x3x3x2xf32>
  %1 = tosa.avg_pool2d %x, %zero, %zero {acc_type = f32, kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 2>}
      : (tensor<1x5x5x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %2 = tosa.concat %0, %1 {axis = 3 : i32} : (tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>) -> tensor<1x3x3x4xf32>
  return %2 : tensor<1x3x3x4xf32>
}

// CHECK-LABEL: @unsigned(%arg0: tensor<2x4xi8>) -> tensor<2x4xi8>
// CHECK: arith.extui
func.func @unsigned(%x: tensor<2x4xui8>) -> tensor<2x4xi8> {
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
  %middle = "tosa.const"() {values = dense<128> : tensor<1xui8>} : () -> tensor<1xui8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.rescale %x, %multiplier, %shift, %middle, %zero {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x4xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xui8>, tensor<1xi8>) -> tensor<2x4xi8>
  %1 = tosa.reverse %0 {axis = 1 : i32} : (tensor<2x4xi8>) -> tensor<2x4xi8>
  return %1 : tensor<2x4xi8>
}
