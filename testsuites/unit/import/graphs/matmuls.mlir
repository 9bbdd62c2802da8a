// Matmuls, convolutions and reductions, where compilers have gone wrong before.

func.func @padding_order(
    %x: !migraphx.shaped<1x1x2x2xf32, 4x4x2x1> {chert.values = dense<[[[[1.0, 2.0], [3.0, 4.0]]]]> : tensor<1x1x2x2xf32>},
    %w: !migraphx.shaped<1x1x1x1xf32, 1x1x1x1> {chert.values = dense<1.0> : tensor<1x1x1x1xf32>})
    -> (!migraphx.shaped<1x1x2x4xf32, 8x8x4x1> {test.expected = dense<[[[[0.0, 1.0, 2.0, 0.0], [0.0, 3.0, 4.0, 0.0]]]]> : tensor<1x1x2x4xf32>}) {
  %0 = migraphx.convolution %x, %w {dilation = [1, 1], group = 1, padding = [0, 1, 0, 1], stride = [1, 1]} : <1x1x2x2xf32, 4x4x2x1>, <1x1x1x1xf32, 1x1x1x1> -> <1x1x2x4xf32, 8x8x4x1>
  return %0 : !migraphx.shaped<1x1x2x4xf32, 8x8x4x1>
}

func.func @backwards_phases(
    %x: !migraphx.shaped<1x1x2x2xf32, 4x4x2x1> {chert.values = dense<1.0> : tensor<1x1x2x2xf32>},
    %w: !migraphx.shaped<1x1x2x2xf32, 4x4x2x1> {chert.values = dense<1.0> : tensor<1x1x2x2xf32>},
    %point: !migraphx.shaped<1x1x1x1xf32, 1x1x1x1> {chert.values = dense<1.0> : tensor<1x1x1x1xf32>})
    -> (!migraphx.shaped<1x1x4x4xf32, 16x16x4x1> {test.expected = dense<1.0> : tensor<1x1x4x4xf32>},
        !migraphx.shaped<1x1x3x3xf32, 9x9x3x1> {test.expected = dense<[[[[1.0, 0.0, 1.0], [0.0, 0.0, 0.0], [1.0, 0.0, 1.0]]]]> : tensor<1x1x3x3xf32>}) {
  %0 = migraphx.backwards_data_convolution %x, %w {dilation = [1, 1], group = 1, padding = [0, 0, 0, 0], stride = [2, 2]} : <1x1x2x2xf32, 4x4x2x1>, <1x1x2x2xf32, 4x4x2x1> -> <1x1x4x4xf32, 16x16x4x1>
  %1 = migraphx.backwards_data_convolution %x, %point {dilation = [1, 1], group = 1, padding = [0, 0, 0, 0], stride = [2, 2]} : <1x1x2x2xf32, 4x4x2x1>, <1x1x1x1xf32, 1x1x1x1> -> <1x1x3x3xf32, 9x9x3x1>
  return %0, %1 : !migraphx.shaped<1x1x4x4xf32, 16x16x4x1>, !migraphx.shaped<1x1x3x3xf32, 9x9x3x1>
}

func.func @prologue_leaves_tile_padding_zero(
    %a: !migraphx.shaped<3x5xf16, 5x1> {chert.values = dense<0.0> : tensor<3x5xf16>},
    %b: !migraphx.shaped<5x3xf16, 3x1> {chert.values = dense<0.0> : tensor<5x3xf16>})
    -> (!migraphx.shaped<3x3xf16, 3x1> {test.expected = dense<5.0> : tensor<3x3xf16>}) {
  %0 = migraphx.literal(dense<1.0> : tensor<1xf16>) : <3x5xf16, 5x1>
  %1 = migraphx.add %a, %0 : <3x5xf16, 5x1>, <3x5xf16, 5x1> -> <3x5xf16, 5x1>
  %2 = migraphx.literal(dense<1.0> : tensor<1xf16>) : <5x3xf16, 3x1>
  %3 = migraphx.add %b, %2 : <5x3xf16, 3x1>, <5x3xf16, 3x1> -> <5x3xf16, 3x1>
  %4 = migraphx.dot %1, %3 : <3x5xf16, 5x1>, <5x3xf16, 3x1> -> <3x3xf16, 3x1>
  return %4 : !migraphx.shaped<3x3xf16, 3x1>
}

func.func @prologue_leaves_image_padding_zero(
    %x: !migraphx.shaped<1x1x3x3xf16, 9x9x3x1> {chert.values = dense<0.0> : tensor<1x1x3x3xf16>},
    %w: !migraphx.shaped<1x1x3x3xf16, 9x9x3x1> {chert.values = dense<1.0> : tensor<1x1x3x3xf16>})
    -> (!migraphx.shaped<1x1x3x3xf16, 9x9x3x1> {test.expected = dense<[[[[4.0, 6.0, 4.0], [6.0, 9.0, 6.0], [4.0, 6.0, 4.0]]]]> : tensor<1x1x3x3xf16>}) {
  %0 = migraphx.literal(dense<1.0> : tensor<1xf16>) : <1x1x3x3xf16, 9x9x3x1>
  %1 = migraphx.add %x, %0 : <1x1x3x3xf16, 9x9x3x1>, <1x1x3x3xf16, 9x9x3x1> -> <1x1x3x3xf16, 9x9x3x1>
  %2 = migraphx.convolution %1, %w {dilation = [1, 1], group = 1, padding = [1, 1, 1, 1], stride = [1, 1]} : <1x1x3x3xf16, 9x9x3x1>, <1x1x3x3xf16, 9x9x3x1> -> <1x1x3x3xf16, 9x9x3x1>
  return %2 : !migraphx.shaped<1x1x3x3xf16, 9x9x3x1>
}

func.func @tile_padding_joins_no_maximum(
    %a: !migraphx.shaped<3x5xf32, 5x1> {chert.values = dense<1.0> : tensor<3x5xf32>},
    %b: !migraphx.shaped<5x3xf32, 3x1> {chert.values = dense<-1.0> : tensor<5x3xf32>})
    -> (!migraphx.shaped<3x1xf32, 1x1> {test.expected = dense<-5.0> : tensor<3x1xf32>}) {
  %0 = migraphx.dot %a, %b : <3x5xf32, 5x1>, <5x3xf32, 3x1> -> <3x3xf32, 3x1>
  %1 = migraphx.reduce_max %0 {axes = [1]} : <3x3xf32, 3x1> -> <3x1xf32, 1x1>
  return %1 : !migraphx.shaped<3x1xf32, 1x1>
}

func.func @bias_is_added_once(
    %a: !migraphx.shaped<16x256xf32, 256x1> {chert.values = dense<1.0> : tensor<16x256xf32>},
    %b: !migraphx.shaped<256x16xf32, 16x1> {chert.values = dense<1.0> : tensor<256x16xf32>})
    -> (!migraphx.shaped<16x16xf32, 16x1> {test.expected = dense<257.0> : tensor<16x16xf32>}) {
  %0 = migraphx.dot %a, %b {perf_config = "split=4"} : <16x256xf32, 256x1>, <256x16xf32, 16x1> -> <16x16xf32, 16x1>
  %1 = migraphx.literal(dense<1.0> : tensor<1xf32>) : <16x16xf32, 16x1>
  %2 = migraphx.add %0, %1 : <16x16xf32, 16x1>, <16x16xf32, 16x1> -> <16x16xf32, 16x1>
  return %2 : !migraphx.shaped<16x16xf32, 16x1>
}

func.func @relu_follows_the_whole_sum(
    %signs: !migraphx.shaped<16x2x128xf32, 0x1x0> {chert.values = dense<[[[1.0], [-1.0]]]> : tensor<1x2x1xf32>},
    %b: !migraphx.shaped<256x16xf32, 16x1> {chert.values = dense<1.0> : tensor<256x16xf32>})
    -> (!migraphx.shaped<16x16xf32, 16x1> {test.expected = dense<0.0> : tensor<16x16xf32>}) {
  %0 = migraphx.reshape %signs {dims = [16, 256]} : <16x2x128xf32, 0x1x0> -> <16x256xf32, 256x1>
  %1 = migraphx.dot %0, %b {perf_config = "split=4"} : <16x256xf32, 256x1>, <256x16xf32, 16x1> -> <16x16xf32, 16x1>
  %2 = migraphx.relu %1 : <16x16xf32, 16x1> -> <16x16xf32, 16x1>
  return %2 : !migraphx.shaped<16x16xf32, 16x1>
}

func.func @max_keeps_nan_in_an_epilogue(
    %a: !migraphx.shaped<1x2xf32, 2x1> {chert.values = dense<[[1.0, 0x7FC00000]]> : tensor<1x2xf32>},
    %b: !migraphx.shaped<2x1xf32, 1x1> {chert.values = dense<1.0> : tensor<2x1xf32>})
    -> (!migraphx.shaped<1x1xf32, 1x1> {test.expected = dense<0x7FC00000> : tensor<1x1xf32>},
        !migraphx.shaped<1x1xf32, 1x1> {test.expected = dense<0x7FC00000> : tensor<1x1xf32>}) {
  %0 = migraphx.dot %a, %b : <1x2xf32, 2x1>, <2x1xf32, 1x1> -> <1x1xf32, 1x1>
  %1 = migraphx.literal(dense<1.0> : tensor<1xf32>) : <1x1xf32, 1x1>
  %2 = migraphx.max %0, %1 : <1x1xf32, 1x1>, <1x1xf32, 1x1> -> <1x1xf32, 1x1>
  %3 = migraphx.max %1, %0 : <1x1xf32, 1x1>, <1x1xf32, 1x1> -> <1x1xf32, 1x1>
  return %2, %3 : !migraphx.shaped<1x1xf32, 1x1>, !migraphx.shaped<1x1xf32, 1x1>
}

// The f16 product would overflow.
func.func @sums_in_f32(
    %a: !migraphx.shaped<2x16xf16, 16x1> {chert.values = dense<256.0> : tensor<2x16xf16>})
    -> (!migraphx.shaped<2x2xf32, 2x1> {test.expected = dense<1048576.0> : tensor<2x2xf32>}) {
  %0 = migraphx.transpose %a {permutation = [1, 0]} : <2x16xf16, 16x1> -> <16x2xf16, 2x1>
  %1 = migraphx.dot %a, %0 : <2x16xf16, 16x1>, <16x2xf16, 2x1> -> <2x2xf16, 2x1>
  %2 = migraphx.convert %1 : <2x2xf16, 2x1> to <2x2xf32, 2x1>
  return %2 : !migraphx.shaped<2x2xf32, 2x1>
}

func.func @block_scales(
    %a: !migraphx.shaped<32x96xf4E2M1FN, 96x1> {chert.values = dense<1.0> : tensor<32x96xf4E2M1FN>},
    %s: !migraphx.shaped<32x3x32xf8E8M0FNU, 0x1x0> {chert.values = dense<[[[1.0], [2.0], [0.5]]]> : tensor<1x3x1xf8E8M0FNU>})
    -> (!migraphx.shaped<32x32xf32, 32x1> {test.expected = dense<168.0> : tensor<32x32xf32>}) {
  %0 = migraphx.reshape %s {dims = [32, 96]} : <32x3x32xf8E8M0FNU, 0x1x0> -> <32x96xf8E8M0FNU, 96x1>
  %1 = migraphx.transpose %a {permutation = [1, 0]} : <32x96xf4E2M1FN, 96x1> -> <96x32xf4E2M1FN, 32x1>
  %2 = migraphx.transpose %0 {permutation = [1, 0]} : <32x96xf8E8M0FNU, 96x1> -> <96x32xf8E8M0FNU, 32x1>
  %3 = migraphx.quant_dot %a scaled by %0, %1 scaled by %2 : <32x96xf4E2M1FN, 96x1> scaled by !migraphx.shaped<32x96xf8E8M0FNU, 96x1>, <96x32xf4E2M1FN, 32x1> scaled by !migraphx.shaped<96x32xf8E8M0FNU, 32x1> -> <32x32xf32, 32x1>
  return %3 : !migraphx.shaped<32x32xf32, 32x1>
}

func.func @scale_for_each_element(
    %a: !migraphx.shaped<1x3xf4E2M1FN, 3x1> {chert.values = dense<1.0> : tensor<1x3xf4E2M1FN>},
    %s: !migraphx.shaped<1x3xf32, 3x1> {chert.values = dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>})
    -> (!migraphx.shaped<1x1xf32, 1x1> {test.expected = dense<14.0> : tensor<1x1xf32>}) {
  %0 = migraphx.transpose %a {permutation = [1, 0]} : <1x3xf4E2M1FN, 3x1> -> <3x1xf4E2M1FN, 1x1>
  %1 = migraphx.transpose %s {permutation = [1, 0]} : <1x3xf32, 3x1> -> <3x1xf32, 1x1>
  %2 = migraphx.quant_dot %a scaled by %s, %0 scaled by %1 : <1x3xf4E2M1FN, 3x1> scaled by !migraphx.shaped<1x3xf32, 3x1>, <3x1xf4E2M1FN, 1x1> scaled by !migraphx.shaped<3x1xf32, 1x1> -> <1x1xf32, 1x1>
  return %2 : !migraphx.shaped<1x1xf32, 1x1>
}

func.func @int4_weights(
    %x: !migraphx.shaped<5x64xf16, 64x1>,
    %w: !migraphx.shaped<24x32xui8, 32x1>,
    %scale: !migraphx.shaped<24x2x32xf16, 2x1x0>)
    -> (!migraphx.shaped<5x24xf16, 24x1>) {
  %0 = migraphx.literal(dense<8> : tensor<1xui8>) : <24x64xui8, 64x1>
  %1 = migraphx.unpack %w {axis = 1} : <24x32xui8, 32x1> -> <24x64xui8, 64x1>
  %2 = migraphx.reshape %scale {dims = [24, 64]} : <24x2x32xf16, 2x1x0> -> <24x64xf16, 64x1>
  %3 = migraphx.dequantizelinear %1, %2, %0 : <24x64xui8, 64x1>, <24x64xf16, 64x1>, !migraphx.shaped<24x64xui8, 64x1> -> <24x64xf16, 64x1>
  %4 = migraphx.transpose %3 {permutation = [1, 0]} : <24x64xf16, 64x1> -> <64x24xf16, 24x1>
  %5 = migraphx.dot %x, %4 : <5x64xf16, 64x1>, <64x24xf16, 24x1> -> <5x24xf16, 24x1>
  return %5 : !migraphx.shaped<5x24xf16, 24x1>
}

func.func @broadcast_after_a_tiny_convolution(
    %x: !migraphx.shaped<1x12x1x1xf32, 12x1x1x1>,
    %w: !migraphx.shaped<12x12x1x1xf32, 12x1x1x1>,
    %y: !migraphx.shaped<1x12x3x3xf32, 108x9x3x1>)
    -> (!migraphx.shaped<1x12x3x3xf32, 108x9x3x1>) {
  %0 = migraphx.convolution %x, %w {dilation = [1, 1], group = 1, padding = [0, 0, 0, 0], stride = [1, 1]} : <1x12x1x1xf32, 12x1x1x1>, <12x12x1x1xf32, 12x1x1x1> -> <1x12x1x1xf32, 12x1x1x1>
  %1 = migraphx.multibroadcast %0 : <1x12x1x1xf32, 12x1x1x1> -> <1x12x3x3xf32, 108x9x3x1>
  %2 = migraphx.mul %1, %y : <1x12x3x3xf32, 108x9x3x1>, <1x12x3x3xf32, 108x9x3x1> -> <1x12x3x3xf32, 108x9x3x1>
  return %2 : !migraphx.shaped<1x12x3x3xf32, 108x9x3x1>
}

func.func @reductions(
    %x: !migraphx.shaped<3x7x5xf16, 35x5x1>)
    -> (!migraphx.shaped<1x7x1xf16, 7x1x1>,
        !migraphx.shaped<3x1x5xf16, 5x5x1>,
        !migraphx.shaped<3x7x5xf16, 35x5x1>) {
  %0 = migraphx.reduce_sum %x {axes = [0, 2]} : <3x7x5xf16, 35x5x1> -> <1x7x1xf16, 7x1x1>
  %1 = migraphx.reduce_mean %x {axes = [1]} : <3x7x5xf16, 35x5x1> -> <3x1x5xf16, 5x5x1>
  %2 = migraphx.softmax %x {axis = 1} : <3x7x5xf16, 35x5x1> -> <3x7x5xf16, 35x5x1>
  return %0, %1, %2 : !migraphx.shaped<1x7x1xf16, 7x1x1>, !migraphx.shaped<3x1x5xf16, 5x5x1>, !migraphx.shaped<3x7x5xf16, 35x5x1>
}

func.func @nothing_but_minus_infinity(
    %x: !migraphx.shaped<2x3xf32, 3x1> {chert.values = dense<0xFF800000> : tensor<2x3xf32>})
    -> (!migraphx.shaped<2x1xf32, 1x1> {test.expected = dense<0xFF800000> : tensor<2x1xf32>},
        !migraphx.shaped<2x3xf32, 3x1> {test.expected = dense<0.0> : tensor<2x3xf32>}) {
  %0 = migraphx.reduce_max %x {axes = [1]} : <2x3xf32, 3x1> -> <2x1xf32, 1x1>
  %1 = migraphx.softmax %x {axis = 1} : <2x3xf32, 3x1> -> <2x3xf32, 3x1>
  return %0, %1 : !migraphx.shaped<2x1xf32, 1x1>, !migraphx.shaped<2x3xf32, 3x1>
}
