// RUN: chert-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{one stride for each length}}
func.func private @type(!migraphx.shaped<2x3xf32, 1>)

// -----

// expected-error @+1 {{holds and spans at most}}
func.func private @type(!migraphx.shaped<16777216x16777216x2xf32, 0x0x0>)

// -----

// expected-error @+1 {{holds and spans at most}}
func.func private @type(!migraphx.shaped<2x2xf32, 281474976710656x1>)

// -----

func.func @max_shapes(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<1x3xf32, 3x1>) {
  // expected-error @+1 {{needs operands of one shape}}
  %0 = migraphx.max %a, %b : <2x3xf32, 3x1>, <1x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @max_types(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x3xf16, 3x1>) {
  // expected-error @+1 {{requires the same element type}}
  %0 = migraphx.max %a, %b : <2x3xf32, 3x1>, <2x3xf16, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @max_signs(%a: !migraphx.shaped<2xsi8, 1>, %b: !migraphx.shaped<2xui8, 1>) {
  // expected-error @+1 {{requires the same element type}}
  %0 = migraphx.max %a, %b : <2xsi8, 1>, <2xui8, 1> -> <2xsi8, 1>
  return
}

// -----

func.func @max_bits(%a: !migraphx.shaped<2xi1, 1>, %b: !migraphx.shaped<2xi1, 1>) {
  // expected-error @+1 {{integer (not i1)}}
  %0 = migraphx.max %a, %b : <2xi1, 1>, <2xi1, 1> -> <2xi1, 1>
  return
}

// -----

func.func @max_complex(%a: !migraphx.shaped<2xcomplex<f32>, 1>, %b: !migraphx.shaped<2xcomplex<f32>, 1>) {
  // expected-error @+1 {{operand #0 must be}}
  %0 = migraphx.max %a, %b : <2xcomplex<f32>, 1>, <2xcomplex<f32>, 1> -> <2xcomplex<f32>, 1>
  return
}

// -----

func.func @add_shapes(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x2xf32, 2x1>) {
  // expected-error @+1 {{cannot broadcast [2, 2] to [2, 3]}}
  %0 = migraphx.add %a, %b : <2x3xf32, 3x1>, <2x2xf32, 2x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @unary_grows(%a: !migraphx.shaped<1x3xf32, 3x1>) {
  // expected-error @+1 {{gives shape [1, 3], but its result has [2, 3]}}
  %0 = migraphx.exp %a : <1x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @exp_integers(%a: !migraphx.shaped<2xsi8, 1>) {
  // expected-error @+1 {{operand #0 must be}}
  %0 = migraphx.exp %a : <2xsi8, 1> -> <2xsi8, 1>
  return
}

// -----

func.func @neg_unsigned(%a: !migraphx.shaped<2xui8, 1>) {
  // expected-error @+1 {{cannot negate unsigned}}
  %0 = migraphx.neg %a : <2xui8, 1> -> <2xui8, 1>
  return
}

// -----

func.func @where_condition(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x3xf32, 3x1>, %c: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{operand #0 must be}}
  %0 = migraphx.where %a, %b, %c : <2x3xf32, 3x1>, <2x3xf32, 3x1>, <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @convert_shape(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{cannot broadcast}}
  %0 = migraphx.convert %a : <2x3xf32, 3x1> to <3x2xf16, 2x1>
  return
}

// -----

func.func @quantize_scale(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x3xf16, 3x1>) {
  // expected-error @+1 {{{input, scale} have same element type}}
  %0 = migraphx.quantizelinear %a, %b : <2x3xf32, 3x1>, <2x3xf16, 3x1> -> <2x3xsi8, 3x1>
  return
}

// -----

func.func @dequantize_scale(%a: !migraphx.shaped<2x3xsi8, 3x1>, %b: !migraphx.shaped<2x3xf16, 3x1>) {
  // expected-error @+1 {{{scale, output} have same element type}}
  %0 = migraphx.dequantizelinear %a, %b : <2x3xsi8, 3x1>, <2x3xf16, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @unpack_length(%a: !migraphx.shaped<2x3xui8, 3x1>) {
  // expected-error @+1 {{gives shape [2, 6]}}
  %0 = migraphx.unpack %a {axis = 1} : <2x3xui8, 3x1> -> <2x3xui8, 3x1>
  return
}

// -----

func.func @unpack_axis(%a: !migraphx.shaped<2x3xui8, 3x1>) {
  // expected-error @+1 {{names axis -1}}
  %0 = migraphx.unpack %a {axis = -1} : <2x3xui8, 3x1> -> <2x6xui8, 6x1>
  return
}

// -----

func.func @transpose_twice(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{names axis 0 twice}}
  %0 = migraphx.transpose %a {permutation = [0, 0]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @transpose_short(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{a permutation of all 2 axes}}
  %0 = migraphx.transpose %a {permutation = [0]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @transpose_shape(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{gives shape [3, 2]}}
  %0 = migraphx.transpose %a {permutation = [1, 0]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @reshape_count(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{cannot make 5 elements of 6}}
  %0 = migraphx.reshape %a {dims = [5]} : <2x3xf32, 3x1> -> <5xf32, 1>
  return
}

// -----

func.func @reshape_unknowns(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{more than one -1}}
  %0 = migraphx.reshape %a {dims = [-1, -1]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @reshape_dims(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{gives shape [3, 2]}}
  %0 = migraphx.reshape %a {dims = [3, -1]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @slice_range(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{cannot take 1 to 4 from axis 1 of length 3}}
  %0 = migraphx.slice %a {axes = [1], starts = [1], ends = [4]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @slice_lists(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{a start and an end for each}}
  %0 = migraphx.slice %a {axes = [0, 1], starts = [0], ends = [2]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @broadcast_axis(%a: !migraphx.shaped<3xf32, 1>) {
  // expected-error @+1 {{cannot broadcast [3, 1] to [2, 3]}}
  %0 = migraphx.broadcast %a {axis = 0} : <3xf32, 1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @broadcast_beyond(%a: !migraphx.shaped<3xf32, 1>) {
  // expected-error @+1 {{names axis 5}}
  %0 = migraphx.broadcast %a {axis = 5} : <3xf32, 1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @multibroadcast_length(%a: !migraphx.shaped<2xf32, 1>) {
  // expected-error @+1 {{cannot broadcast [1, 2] to [2, 3]}}
  %0 = migraphx.multibroadcast %a : <2xf32, 1> -> <2x3xf32, 0x1>
  return
}

// -----

func.func @dot_depth(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{has K = 3 in A but 2 in B}}
  %0 = migraphx.dot %a, %b : <2x3xf32, 3x1>, <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @dot_rank(%a: !migraphx.shaped<3xf32, 1>, %b: !migraphx.shaped<3xf32, 1>) {
  // expected-error @+1 {{rank 2 or more}}
  %0 = migraphx.dot %a, %b : <3xf32, 1>, <3xf32, 1> -> <1xf32, 1>
  return
}

// -----

func.func @dot_batch(%a: !migraphx.shaped<1x2x2xf32, 4x2x1>, %b: !migraphx.shaped<3x2x2xf32, 4x2x1>) {
  // expected-error @+1 {{a batch of 1 in A but 3 in B}}
  %0 = migraphx.dot %a, %b : <1x2x2xf32, 4x2x1>, <3x2x2xf32, 4x2x1> -> <3x2x2xf32, 4x2x1>
  return
}

// -----

func.func @dot_result(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<3x2xf32, 2x1>) {
  // expected-error @+1 {{gives shape [2, 2]}}
  %0 = migraphx.dot %a, %b : <2x3xf32, 3x1>, <3x2xf32, 2x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @quant_dot_unsigned(%a: !migraphx.shaped<2x2xui8, 2x1>, %b: !migraphx.shaped<2x2xui8, 2x1>) {
  // expected-error @+1 {{operand #0 must be}}
  %0 = migraphx.quant_dot %a, %b : <2x2xui8, 2x1>, <2x2xui8, 2x1> -> <2x2xsi32, 2x1>
  return
}

// -----

func.func @quant_dot_kinds(%a: !migraphx.shaped<2x2xsi8, 2x1>, %b: !migraphx.shaped<2x2xf8E5M2, 2x1>) {
  // expected-error @+1 {{cannot multiply}}
  %0 = migraphx.quant_dot %a, %b : <2x2xsi8, 2x1>, <2x2xf8E5M2, 2x1> -> <2x2xf32, 2x1>
  return
}

// -----

func.func @quant_dot_unscaled(%a: !migraphx.shaped<2x2xf4E2M1FN, 2x1>, %b: !migraphx.shaped<2x2xf4E2M1FN, 2x1>) {
  // expected-error @+1 {{needs scales for fp4}}
  %0 = migraphx.quant_dot %a, %b : <2x2xf4E2M1FN, 2x1>, <2x2xf4E2M1FN, 2x1> -> <2x2xf32, 2x1>
  return
}

// -----

func.func @quant_dot_one_scale(%a: !migraphx.shaped<2x2xf4E2M1FN, 2x1>, %s: !migraphx.shaped<2x2xf32, 2x1>) {
  // expected-error @+1 {{both scales or neither}}
  %0 = migraphx.quant_dot %a scaled by %s, %a : <2x2xf4E2M1FN, 2x1> scaled by !migraphx.shaped<2x2xf32, 2x1>, <2x2xf4E2M1FN, 2x1> -> <2x2xf32, 2x1>
  return
}

// -----

func.func @conv_length(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{gives shape [1, 2, 4]}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 1, padding = [1, 0], stride = [1]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_channels(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{a filter for 8 channels, but an input with 4}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 2, padding = [0, 0], stride = [1]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_groups(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{cannot divide 2 filters into 4 groups}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 4, padding = [0, 0], stride = [1]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_stride(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{needs strides, dilations and a group count from 1}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 1, padding = [0, 0], stride = [0]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_padding_count(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{two paddings for each of its 1 spatial axes}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 1, padding = [0], stride = [1]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_negative_padding(%a: !migraphx.shaped<1x4x5xf32, 20x5x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{needs paddings from 0}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 1, padding = [-1, 1], stride = [1]} : <1x4x5xf32, 20x5x1>, <2x4x3xf32, 12x3x1> -> <1x2x3xf32, 6x3x1>
  return
}

// -----

func.func @conv_rank(%a: !migraphx.shaped<2x3xf32, 3x1>, %b: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{from 3 to 5}}
  %0 = migraphx.convolution %a, %b {dilation = [1], group = 1, padding = [0, 0], stride = [1]} : <2x3xf32, 3x1>, <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @backwards_length(%a: !migraphx.shaped<1x2x3xf32, 6x3x1>, %b: !migraphx.shaped<2x4x3xf32, 12x3x1>) {
  // expected-error @+1 {{gives shape [1, 4, 7]}}
  %0 = migraphx.backwards_data_convolution %a, %b {dilation = [1], group = 1, padding = [0, 0], stride = [2]} : <1x2x3xf32, 6x3x1>, <2x4x3xf32, 12x3x1> -> <1x4x5xf32, 20x5x1>
  return
}

// -----

func.func @reduce_keeps_axis(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{gives shape [2, 1]}}
  %0 = migraphx.reduce_sum %a {axes = [1]} : <2x3xf32, 3x1> -> <2xf32, 1>
  return
}

// -----

func.func @reduce_axis(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{names axis 2 of an input of rank 2}}
  %0 = migraphx.reduce_max %a {axes = [2]} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @softmax_axis(%a: !migraphx.shaped<2x3xf32, 3x1>) {
  // expected-error @+1 {{names axis 2}}
  %0 = migraphx.softmax %a {axis = 2} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return
}

// -----

func.func @literal_type() {
  // expected-error @+1 {{a value of 'f16' for a result of 'f32'}}
  %0 = migraphx.literal(dense<1.0> : tensor<1xf16>) : <1xf32, 0>
  return
}

// -----

func.func @literal_shape() {
  // expected-error @+1 {{gives shape [2]}}
  %0 = migraphx.literal(dense<[1, 2]> : tensor<2xsi32>) : <3xsi32, 1>
  return
}

// -----

func.func @literal_strides() {
  // expected-error @+1 {{needs row-major strides}}
  %0 = migraphx.literal(dense<[[1, 2], [3, 4]]> : tensor<2x2xsi32>) : <2x2xsi32, 1x2>
  return
}
