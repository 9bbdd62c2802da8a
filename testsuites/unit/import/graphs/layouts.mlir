// Views, strides and gaps.

func.func @broadcast_survives_merging(
    %a: !migraphx.shaped<2x1x2x3xf16, 6x6x3x1> {chert.values = dense<[[[[1.0, 1.0, 1.0], [1.0, 1.0, 1.0]]], [[[2.0, 2.0, 2.0], [2.0, 2.0, 2.0]]]]> : tensor<2x1x2x3xf16>},
    %b: !migraphx.shaped<2x3x3x2xf16, 18x6x2x1> {chert.values = dense<1.0> : tensor<2x3x3x2xf16>})
    -> (!migraphx.shaped<2x3x2x2xf16, 12x4x2x1> {test.expected = dense<[[[[3.0, 3.0], [3.0, 3.0]], [[3.0, 3.0], [3.0, 3.0]], [[3.0, 3.0], [3.0, 3.0]]], [[[6.0, 6.0], [6.0, 6.0]], [[6.0, 6.0], [6.0, 6.0]], [[6.0, 6.0], [6.0, 6.0]]]]> : tensor<2x3x2x2xf16>}) {
  %0 = migraphx.multibroadcast %a : <2x1x2x3xf16, 6x6x3x1> -> <2x3x2x3xf16, 18x6x3x1>
  %1 = migraphx.dot %0, %b : <2x3x2x3xf16, 18x6x3x1>, <2x3x3x2xf16, 18x6x2x1> -> <2x3x2x2xf16, 12x4x2x1>
  return %1 : !migraphx.shaped<2x3x2x2xf16, 12x4x2x1>
}

func.func @channel_shuffle(
    %x: !migraphx.shaped<1x4x1x1xf32, 4x1x1x1> {chert.values = dense<[[[[0.0]], [[1.0]], [[2.0]], [[3.0]]]]> : tensor<1x4x1x1xf32>},
    %w: !migraphx.shaped<4x1x1x1xf32, 1x1x1x1> {chert.values = dense<1.0> : tensor<4x1x1x1xf32>})
    -> (!migraphx.shaped<1x4x1x1xf32, 4x1x1x1> {test.expected = dense<[[[[0.0]], [[2.0]], [[1.0]], [[3.0]]]]> : tensor<1x4x1x1xf32>}) {
  %0 = migraphx.reshape %x {dims = [2, 2]} : <1x4x1x1xf32, 4x1x1x1> -> <2x2xf32, 2x1>
  %1 = migraphx.transpose %0 {permutation = [1, 0]} : <2x2xf32, 2x1> -> <2x2xf32, 2x1>
  %2 = migraphx.reshape %1 {dims = [1, 4, 1, 1]} : <2x2xf32, 2x1> -> <1x4x1x1xf32, 4x1x1x1>
  %3 = migraphx.convolution %2, %w {dilation = [1, 1], group = 4, padding = [0, 0, 0, 0], stride = [1, 1]} : <1x4x1x1xf32, 4x1x1x1>, <4x1x1x1xf32, 1x1x1x1> -> <1x4x1x1xf32, 4x1x1x1>
  return %3 : !migraphx.shaped<1x4x1x1xf32, 4x1x1x1>
}

func.func @gaps_f16(
    %a: !migraphx.shaped<4x5x16xf16, 80x16x1> {chert.values = dense<1.0> : tensor<4x5x16xf16>},
    %b: !migraphx.shaped<4x16x24xf16, 384x24x1> {chert.values = dense<1.0> : tensor<4x16x24xf16>})
    -> (!migraphx.shaped<4x5x24xf16, 288x24x1> {test.expected = dense<16.0> : tensor<4x5x24xf16>}) {
  %0 = migraphx.dot %a, %b : <4x5x16xf16, 80x16x1>, <4x16x24xf16, 384x24x1> -> <4x5x24xf16, 288x24x1>
  return %0 : !migraphx.shaped<4x5x24xf16, 288x24x1>
}

func.func @gaps_si8(
    %a: !migraphx.shaped<4x5x16xsi8, 80x16x1> {chert.values = dense<1> : tensor<4x5x16xsi8>},
    %b: !migraphx.shaped<4x16x24xsi8, 384x24x1> {chert.values = dense<1> : tensor<4x16x24xsi8>})
    -> (!migraphx.shaped<4x5x24xsi32, 288x24x1> {test.expected = dense<16> : tensor<4x5x24xsi32>}) {
  %0 = migraphx.quant_dot %a, %b : <4x5x16xsi8, 80x16x1>, <4x16x24xsi8, 384x24x1> -> <4x5x24xsi32, 288x24x1>
  return %0 : !migraphx.shaped<4x5x24xsi32, 288x24x1>
}

func.func @quantized_convolution_with_gaps(
    %x: !migraphx.shaped<2x3x5x5xsi8, 75x25x5x1>,
    %w: !migraphx.shaped<4x3x2x2xsi8, 12x4x2x1>)
    -> (!migraphx.shaped<2x4x4x4xsi32, 160x1x40x5>) {
  %0 = migraphx.quant_convolution %x, %w {dilation = [1, 1], group = 1, padding = [0, 0, 0, 0], stride = [1, 1]} : <2x3x5x5xsi8, 75x25x5x1>, <4x3x2x2xsi8, 12x4x2x1> -> <2x4x4x4xsi32, 160x1x40x5>
  return %0 : !migraphx.shaped<2x4x4x4xsi32, 160x1x40x5>
}

func.func @views(
    %x: !migraphx.shaped<3x4x5xsi32, 1x24x4>,
    %v: !migraphx.shaped<2xsi32, 1>)
    -> (!migraphx.shaped<3x3x2xsi32, 1x8x4>,
        !migraphx.shaped<4x9xsi32, 9x1>) {
  %0 = migraphx.transpose %x {permutation = [2, 0, 1]} : <3x4x5xsi32, 1x24x4> -> <5x3x4xsi32, 12x4x1>
  %1 = migraphx.slice %0 {axes = [0, 2], starts = [1, 2], ends = [4, 4]} : <5x3x4xsi32, 12x4x1> -> <3x3x2xsi32, 6x2x1>
  %2 = migraphx.broadcast %v {axis = 2} : <2xsi32, 1> -> <3x3x2xsi32, 0x0x1>
  %3 = migraphx.add %1, %2 : <3x3x2xsi32, 6x2x1>, <3x3x2xsi32, 0x0x1> -> <3x3x2xsi32, 1x8x4>
  %4 = migraphx.multibroadcast %1 : <3x3x2xsi32, 6x2x1> -> <3x2x3x2xsi32, 6x0x2x1>
  %5 = migraphx.reshape %4 {dims = [4, 9]} : <3x2x3x2xsi32, 6x0x2x1> -> <4x9xsi32, 9x1>
  return %3, %5 : !migraphx.shaped<3x3x2xsi32, 1x8x4>, !migraphx.shaped<4x9xsi32, 9x1>
}

func.func @stride_one_on_a_unit_axis(
    %x: !migraphx.shaped<3x1xf32, 4x1> {chert.values = dense<[[1.0], [2.0], [3.0]]> : tensor<3x1xf32>})
    -> (!migraphx.shaped<3x1xf32, 2x1> {test.expected = dense<[[-1.0], [-2.0], [-3.0]]> : tensor<3x1xf32>}) {
  %0 = migraphx.neg %x : <3x1xf32, 4x1> -> <3x1xf32, 2x1>
  return %0 : !migraphx.shaped<3x1xf32, 2x1>
}

func.func @no_computation(
    %x: !migraphx.shaped<2x2xsi32, 1x2> {chert.values = dense<[[1, 2], [3, 4]]> : tensor<2x2xsi32>})
    -> (!migraphx.shaped<2x2xsi32, 1x2> {test.expected = dense<[[1, 2], [3, 4]]> : tensor<2x2xsi32>},
        !migraphx.shaped<2x2xsi32, 1x2>,
        !migraphx.shaped<3xsi32, 1> {test.expected = dense<[5, -1, 8]> : tensor<3xsi32>},
        !migraphx.shaped<3xsi32, 1> {test.expected = dense<[3, 4, 5]> : tensor<3xsi32>}) {
  %0 = migraphx.literal(dense<[5, -1, 8]> : tensor<3xsi32>) : <3xsi32, 1>
  %1 = migraphx.literal(dense<[3, 4, 5]> : tensor<3xsi32>) : <3xsi32, 1>
  return %x, %x, %0, %1 : !migraphx.shaped<2x2xsi32, 1x2>, !migraphx.shaped<2x2xsi32, 1x2>, !migraphx.shaped<3xsi32, 1>, !migraphx.shaped<3xsi32, 1>
}
