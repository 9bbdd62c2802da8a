// Attributes that an op does not declare are obeyed, refused or harmless, never silently lost.
// RUN: env CHERT_VERIFY_EACH=0 chert-opt %s --rock-import --split-input-file --verify-diagnostics | FileCheck %s

func.func @old_unsigned(%x: !migraphx.shaped<2xi8, 1>) {
  // expected-error @+1 {{does not take 'isUnsigned', which would change its values: give the operand an unsigned type}}
  %0 = migraphx.unpack %x {axis = 0, isUnsigned = true} : <2xi8, 1> -> <4xi8, 1>
  return
}

// -----

func.func @generic_form(%x: !migraphx.shaped<2xi8, 1>) {
  // expected-error @+1 {{does not take 'isUnsigned'}}
  %0 = "migraphx.unpack"(%x) <{axis = 0, isUnsigned = true}> : (!migraphx.shaped<2xi8, 1>) -> !migraphx.shaped<4xi8, 1>
  return
}

// -----

func.func @zero_extend(%x: !migraphx.shaped<2xi8, 1>) {
  // expected-error @+1 {{does not take 'zeroExtend'}}
  %0 = migraphx.convert %x {zeroExtend} : <2xi8, 1> to <2xf32, 1>
  return
}

// -----

func.func @inside_custom(%x: tensor<2xi8>) {
  // expected-error @+1 {{does not take 'zeroExtend'}}
  %0 = tosa.custom %x {domain_name = "migraphx", implementation_attrs = "{zeroExtend}", operator_name = "convert"} : (tensor<2xi8>) -> tensor<2xf32>
  return
}

// -----

!m = !migraphx.shaped<2x2xf32, 2x1>
func.func @scaled(%x: !m) {
  // expected-error @+1 {{does not take 'alpha'}}
  %0 = migraphx.dot %x, %x {alpha = 0.5} : !m, !m -> !m
  return
}

// -----

func.func @transposed(%x: tensor<1x2x2xf32>, %z: tensor<1xf32>) {
  // expected-error @+1 {{does not take 'transpose_b'}}
  %0 = tosa.matmul %x, %x, %z, %z {transpose_a = false, transpose_b = true} : (tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2xf32>
  return
}

// -----

func.func @misspelt(%x: tensor<1x5x1xf32>, %w: tensor<1x1x1xf32>, %y: tensor<1x3x1xf32>) {
  // expected-error @+1 {{does not take 'stride'}}
  %0 = linalg.conv_1d_nwc_wcf {stride = dense<2> : tensor<1xi64>} ins(%x, %w : tensor<1x5x1xf32>, tensor<1x1x1xf32>) outs(%y : tensor<1x3x1xf32>) -> tensor<1x3x1xf32>
  return
}

// -----

func.func @groups_left_out(%x: tensor<1x1x1x4xf32>, %w: tensor<2x1x1x2xf32>, %z: tensor<1xf32>) {
  // expected-error @+1 {{cannot divide 4 channels among 2 filters of 2 channels with 'group' = 1}}
  %0 = tosa.conv2d %x, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x1x4xf32>, tensor<2x1x1x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x2xf32>
  return
}

// -----

func.func @groups_transposed(%x: tensor<1x1x1x4xf32>, %w: tensor<2x1x1x2xf32>, %z: tensor<1xf32>) {
  // expected-error @+1 {{does not take 'group'}}
  %0 = tosa.transpose_conv2d %x, %w, %z, %z, %z {acc_type = f32, group = 2, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x1x4xf32>, tensor<2x1x1x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x2xf32>
  return
}

// -----

// CHECK-LABEL: @groups_in_generic_form
// CHECK: rock.gemm {{.*}} {perf_config = "split=1"} : tensor<2x{{.*}}xf16>, tensor<2x{{.*}}xf16>
func.func @groups_in_generic_form(%x: tensor<1x5x5x8xf16>, %w: tensor<6x3x3x4xf16>, %bias: tensor<6xf16>) -> tensor<1x3x3x6xf16> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %0 = "tosa.conv2d"(%x, %w, %bias, %z, %z) <{acc_type = f32, dilation = array<i64: 1, 1>, group = 2, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> {perf_config = "split=1"}
      : (tensor<1x5x5x8xf16>, tensor<6x3x3x4xf16>, tensor<6xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x3x3x6xf16>
  return %0 : tensor<1x3x3x6xf16>
}

// -----

!x = !migraphx.shaped<1x1x4xf32, 4x4x1>
func.func @same_padding(%x: !x, %w: !migraphx.shaped<1x1x3xf32, 3x3x1>) {
  %0 = migraphx.convolution %x, %w {dilation = [1], group = 1, padding = [1, 1], padding_mode = 1, stride = [1]} : !x, <1x1x3xf32, 3x3x1> -> !x
  // expected-error @+1 {{has a 'padding_mode' that its padding does not spell out}}
  %1 = migraphx.convolution %x, %w {dilation = [1], group = 1, padding = [2, 0], padding_mode = 1, stride = [1]} : !x, <1x1x3xf32, 3x3x1> -> !x
  return
}

// -----

// CHECK-LABEL: @harmless
func.func @harmless(%x: !migraphx.shaped<2xui8, 1> {mhal.read_access}) {
  %0 = migraphx.unpack %x {axis = 0, isUnsigned = true, acme.hint = 1, out_dyn_dims = []} : <2xui8, 1> -> <4xui8, 1>
  // expected-warning @+1 {{'migraphx.convert' has no attribute 'colour', so it is ignored}}
  %1 = migraphx.convert %0 {colour = 3, target_type = 2, zeroExtend} : <4xui8, 1> to <4xf32, 1>
  return
}

// -----

// expected-error @+1 {{argument 0 does not take 'chert.value'}}
func.func @misspelt_own(%x: tensor<2xf32> {chert.value = 1.0}) {
  return
}

// -----

// expected-error @+1 {{argument 0 does not take 'rock.accumulate'}}
func.func @misplaced_own(%x: tensor<2xf32> {rock.accumulate}) {
  return
}

// -----

// expected-error @+1 {{'rock.accumulate' takes no value}}
func.func @not_accumulated(%x: tensor<2xf32>) -> (tensor<2xf32> {rock.accumulate = false}) {
  return %x : tensor<2xf32>
}

// -----

// expected-error @+1 {{'rock.num_cu' must be a whole number}}
func.func @quoted_count() attributes {num_cu = "104"} {
  return
}

// -----

// TOSA's verifier lets this through, and upstream's conversion makes invalid IR of it.
func.func @invalid_afterwards(%x: tensor<1x2x2x4xf32>, %w: tensor<1x1x3x1xf32>) -> tensor<1x2x2x3xf32> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  // expected-error @+1 {{inferred input/output operand #1 has shape's dimension #2 to be 4, but found 3}}
  %0 = tosa.depthwise_conv2d %x, %w, %z, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x2x4xf32>, tensor<1x1x3x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x3xf32>
  return %0 : tensor<1x2x2x3xf32>
}

// -----

func.func @unsigned_tosa(%x: tensor<2xui8>) -> tensor<2xui8> {
  // expected-error @+1 {{is not defined on unsigned integers}}
  %0 = tosa.abs %x : (tensor<2xui8>) -> tensor<2xui8>
  return %0 : tensor<2xui8>
}
