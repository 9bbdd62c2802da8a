// Every pointwise op. A result with `test.expected` must be exactly that.

func.func @unary(
    %x: !migraphx.shaped<3x5xf32, 5x1> {chert.range = [-4, 4]},
    %positive: !migraphx.shaped<3x5xf16, 5x1> {chert.range = [0.25, 8.0]})
    -> (!migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf32, 5x1>,
        !migraphx.shaped<3x5xf16, 5x1>,
        !migraphx.shaped<3x5xf16, 5x1>,
        !migraphx.shaped<3x5xf16, 5x1>,
        !migraphx.shaped<3x5xf16, 5x1>) {
  %0 = migraphx.abs %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %1 = migraphx.ceil %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %2 = migraphx.erf %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %3 = migraphx.exp %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %4 = migraphx.floor %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %5 = migraphx.neg %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %6 = migraphx.relu %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %7 = migraphx.sigmoid %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %8 = migraphx.tanh %x : <3x5xf32, 5x1> -> <3x5xf32, 5x1>
  %9 = migraphx.log %positive : <3x5xf16, 5x1> -> <3x5xf16, 5x1>
  %10 = migraphx.recip %positive : <3x5xf16, 5x1> -> <3x5xf16, 5x1>
  %11 = migraphx.rsqrt %positive : <3x5xf16, 5x1> -> <3x5xf16, 5x1>
  %12 = migraphx.sqrt %positive : <3x5xf16, 5x1> -> <3x5xf16, 5x1>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12 : !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf32, 5x1>, !migraphx.shaped<3x5xf16, 5x1>, !migraphx.shaped<3x5xf16, 5x1>, !migraphx.shaped<3x5xf16, 5x1>, !migraphx.shaped<3x5xf16, 5x1>
}

// An axis of length 1 stretches.
func.func @binary(
    %x: !migraphx.shaped<3x5xbf16, 5x1> {chert.range = [0.5, 2.0]},
    %y: !migraphx.shaped<1x5xbf16, 5x1> {chert.range = [0.5, 2.0]})
    -> (!migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>,
        !migraphx.shaped<3x5xbf16, 5x1>) {
  %0 = migraphx.add %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %1 = migraphx.sub %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %2 = migraphx.mul %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %3 = migraphx.div %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %4 = migraphx.pow %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %5 = migraphx.greater %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %6 = migraphx.greater_or_equal %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  %7 = migraphx.equal %x, %y : <3x5xbf16, 5x1>, <1x5xbf16, 5x1> -> <3x5xbf16, 5x1>
  return %0, %1, %2, %3, %4, %5, %6, %7 : !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>, !migraphx.shaped<3x5xbf16, 5x1>
}

// NaN on either side is the result, and +0 is above -0.
func.func @max_of_floats(
    %x: !migraphx.shaped<5xf32, 1> {chert.values = dense<[0x7FC00000, 1.0, -0.0, 0.0, 0xFF800000]> : tensor<5xf32>},
    %y: !migraphx.shaped<5xf32, 1> {chert.values = dense<[1.0, 0x7FC00000, 0.0, -0.0, -3.0]> : tensor<5xf32>})
    -> (!migraphx.shaped<5xf32, 1> {test.expected = dense<[0x7FC00000, 0x7FC00000, 0.0, 0.0, -3.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0x7FC00000, 1.0, 0.0, 0.0, 0.0]> : tensor<5xf32>}) {
  %0 = migraphx.max %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %1 = migraphx.relu %x : <5xf32, 1> -> <5xf32, 1>
  return %0, %1 : !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>
}

func.func @leaky_relu(
    %x: !migraphx.shaped<4xf16, 1> {chert.values = dense<[-8.0, -1.0, 0.0, 3.0]> : tensor<4xf16>})
    -> (!migraphx.shaped<4xf16, 1> {test.expected = dense<[-2.0, -0.25, 0.0, 3.0]> : tensor<4xf16>},
        !migraphx.shaped<4xf16, 1> {test.expected = dense<[-2.0, -0.25, 0.0, 3.0]> : tensor<4xf16>}) {
  %0 = migraphx.literal(dense<0.25> : tensor<1xf16>) : <4xf16, 1>
  %1 = migraphx.mul %x, %0 : <4xf16, 1>, <4xf16, 1> -> <4xf16, 1>
  %2 = migraphx.max %x, %1 : <4xf16, 1>, <4xf16, 1> -> <4xf16, 1>
  %3 = migraphx.literal(dense<0.0> : tensor<1xf16>) : <4xf16, 1>
  %4 = migraphx.greater %x, %3 : <4xf16, 1>, <4xf16, 1> -> <4xf16, 1>
  %5 = migraphx.convert %4 : <4xf16, 1> to <4xsi8, 1>
  %6 = migraphx.where %5, %x, %1 : <4xsi8, 1>, <4xf16, 1>, <4xf16, 1> -> <4xf16, 1>
  return %2, %6 : !migraphx.shaped<4xf16, 1>, !migraphx.shaped<4xf16, 1>
}

func.func @unsigned(
    %x: !migraphx.shaped<3xui8, 1> {chert.values = dense<[255, 200, 7]> : tensor<3xui8>},
    %y: !migraphx.shaped<3xui8, 1> {chert.values = dense<[1, 100, 0]> : tensor<3xui8>})
    -> (!migraphx.shaped<3xui8, 1> {test.expected = dense<[255, 200, 7]> : tensor<3xui8>},
        !migraphx.shaped<3xui8, 1> {test.expected = dense<[1, 1, 1]> : tensor<3xui8>},
        !migraphx.shaped<3xui8, 1> {test.expected = dense<[255, 2, 0]> : tensor<3xui8>},
        !migraphx.shaped<3xui8, 1> {test.expected = dense<[210, 200, 7]> : tensor<3xui8>},
        !migraphx.shaped<3xui8, 1> {test.expected = dense<[255, 200, 7]> : tensor<3xui8>},
        !migraphx.shaped<1xui8, 1> {test.expected = dense<255> : tensor<1xui8>},
        !migraphx.shaped<1xui8, 1> {test.expected = dense<154> : tensor<1xui8>}) {
  %0 = migraphx.max %x, %y : <3xui8, 1>, <3xui8, 1> -> <3xui8, 1>
  %1 = migraphx.greater %x, %y : <3xui8, 1>, <3xui8, 1> -> <3xui8, 1>
  %2 = migraphx.div %x, %y : <3xui8, 1>, <3xui8, 1> -> <3xui8, 1>
  %3 = migraphx.literal(dense<210> : tensor<1xui8>) : <3xui8, 1>
  %4 = migraphx.clip %x, %y, %3 : <3xui8, 1>, <3xui8, 1>, <3xui8, 1> -> <3xui8, 1>
  %5 = migraphx.relu %x : <3xui8, 1> -> <3xui8, 1>
  %6 = migraphx.abs %5 : <3xui8, 1> -> <3xui8, 1>
  %7 = migraphx.reduce_max %x {axes = [0]} : <3xui8, 1> -> <1xui8, 1>
  %8 = migraphx.reduce_mean %x {axes = [0]} : <3xui8, 1> -> <1xui8, 1>
  return %0, %1, %2, %4, %6, %7, %8 : !migraphx.shaped<3xui8, 1>, !migraphx.shaped<3xui8, 1>, !migraphx.shaped<3xui8, 1>, !migraphx.shaped<3xui8, 1>, !migraphx.shaped<3xui8, 1>, !migraphx.shaped<1xui8, 1>, !migraphx.shaped<1xui8, 1>
}

func.func @signed(
    %x: !migraphx.shaped<4xsi8, 1> {chert.values = dense<[-128, -7, 5, 3]> : tensor<4xsi8>},
    %y: !migraphx.shaped<4xsi8, 1> {chert.values = dense<[-1, 2, 0, 3]> : tensor<4xsi8>})
    -> (!migraphx.shaped<4xsi8, 1> {test.expected = dense<[-1, 2, 5, 3]> : tensor<4xsi8>},
        !migraphx.shaped<4xsi8, 1> {test.expected = dense<[-128, -3, 0, 1]> : tensor<4xsi8>},
        !migraphx.shaped<4xsi8, 1> {test.expected = dense<[-128, 7, -5, -3]> : tensor<4xsi8>},
        !migraphx.shaped<4xsi8, 1> {test.expected = dense<[0, 49, 1, 27]> : tensor<4xsi8>},
        !migraphx.shaped<4xsi8, 1> {test.expected = dense<[-128, -14, 0, 9]> : tensor<4xsi8>},
        !migraphx.shaped<1xsi8, 1> {test.expected = dense<-31> : tensor<1xsi8>}) {
  %0 = migraphx.max %x, %y : <4xsi8, 1>, <4xsi8, 1> -> <4xsi8, 1>
  %1 = migraphx.div %x, %y : <4xsi8, 1>, <4xsi8, 1> -> <4xsi8, 1>
  %2 = migraphx.neg %x : <4xsi8, 1> -> <4xsi8, 1>
  %3 = migraphx.pow %x, %y : <4xsi8, 1>, <4xsi8, 1> -> <4xsi8, 1>
  %4 = migraphx.mul %x, %y : <4xsi8, 1>, <4xsi8, 1> -> <4xsi8, 1>
  %5 = migraphx.reduce_mean %x {axes = [0]} : <4xsi8, 1> -> <1xsi8, 1>
  return %0, %1, %2, %3, %4, %5 : !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<1xsi8, 1>
}

func.func @broadcast_max(
    %x: !migraphx.shaped<2x2xui32, 2x1> {chert.values = dense<[[1, 4000000000], [3000000000, 2]]> : tensor<2x2xui32>},
    %y: !migraphx.shaped<2x2xui32, 0x1> {chert.values = dense<[[5, 6]]> : tensor<1x2xui32>})
    -> (!migraphx.shaped<2x2xui32, 2x1> {test.expected = dense<[[5, 4000000000], [3000000000, 6]]> : tensor<2x2xui32>}) {
  %0 = migraphx.max %x, %y : <2x2xui32, 2x1>, <2x2xui32, 0x1> -> <2x2xui32, 2x1>
  return %0 : !migraphx.shaped<2x2xui32, 2x1>
}

func.func @small_floats(
    %x: !migraphx.shaped<2xf8E4M3FN, 1> {chert.values = dense<[448.0, 1.5]> : tensor<2xf8E4M3FN>})
    -> (!migraphx.shaped<2xf8E4M3FN, 1> {test.expected = dense<[448.0, 3.0]> : tensor<2xf8E4M3FN>}) {
  %0 = migraphx.add %x, %x : <2xf8E4M3FN, 1>, <2xf8E4M3FN, 1> -> <2xf8E4M3FN, 1>
  return %0 : !migraphx.shaped<2xf8E4M3FN, 1>
}

func.func @doubles(
    %x: !migraphx.shaped<2xf64, 1> {chert.values = dense<[1.0000000001, -2.0]> : tensor<2xf64>})
    -> (!migraphx.shaped<2xf64, 1>,
        !migraphx.shaped<2xsi64, 1> {test.expected = dense<[1, -2]> : tensor<2xsi64>}) {
  %0 = migraphx.literal(dense<1.0> : tensor<1xf64>) : <2xf64, 1>
  %1 = migraphx.sub %x, %0 : <2xf64, 1>, <2xf64, 1> -> <2xf64, 1>
  %2 = migraphx.relu %1 : <2xf64, 1> -> <2xf64, 1>
  %3 = migraphx.convert %x : <2xf64, 1> to <2xsi64, 1>
  return %2, %3 : !migraphx.shaped<2xf64, 1>, !migraphx.shaped<2xsi64, 1>
}

func.func @rank_zero(
    %x: !migraphx.shaped<f32> {chert.values = dense<3.0> : tensor<f32>})
    -> (!migraphx.shaped<f32> {test.expected = dense<9.0> : tensor<f32>}) {
  %0 = migraphx.mul %x, %x : <f32>, <f32> -> <f32>
  return %0 : !migraphx.shaped<f32>
}

func.func @circular_and_hyperbolic(
    %x: !migraphx.shaped<4xf32, 1> {chert.values = dense<[-0.75, 0.0, 0.25, 0.9]> : tensor<4xf32>},
    %y: !migraphx.shaped<4xf16, 1> {chert.values = dense<[1.0, 1.5, 3.0, 9.0]> : tensor<4xf16>})
    -> (!migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf16, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf16, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>,
        !migraphx.shaped<4xf32, 1>) {
  %0 = migraphx.acos %x : <4xf32, 1> -> <4xf32, 1>
  %1 = migraphx.acosh %y : <4xf16, 1> -> <4xf16, 1>
  %2 = migraphx.asin %x : <4xf32, 1> -> <4xf32, 1>
  %3 = migraphx.asinh %x : <4xf32, 1> -> <4xf32, 1>
  %4 = migraphx.atan %x : <4xf32, 1> -> <4xf32, 1>
  %5 = migraphx.atanh %x : <4xf32, 1> -> <4xf32, 1>
  %6 = migraphx.cos %x : <4xf32, 1> -> <4xf32, 1>
  %7 = migraphx.cosh %x : <4xf32, 1> -> <4xf32, 1>
  %8 = migraphx.log2 %y : <4xf16, 1> -> <4xf16, 1>
  %9 = migraphx.sin %x : <4xf32, 1> -> <4xf32, 1>
  %10 = migraphx.sinh %x : <4xf32, 1> -> <4xf32, 1>
  %11 = migraphx.tan %x : <4xf32, 1> -> <4xf32, 1>
  %12 = migraphx.elu %x {alpha = 0.5 : f32} : <4xf32, 1> -> <4xf32, 1>
  %13 = migraphx.elu %x : <4xf32, 1> -> <4xf32, 1>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13 : !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf16, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf16, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>, !migraphx.shaped<4xf32, 1>
}

func.func @tests_of_floats(
    %x: !migraphx.shaped<5xf32, 1> {chert.values = dense<[0x7FC00000, -2.5, 0.0, 0x7F800000, 3.5]> : tensor<5xf32>},
    %y: !migraphx.shaped<5xf32, 1> {chert.values = dense<[1.0, 0.0, -0.0, 2.0, 4.0]> : tensor<5xf32>})
    -> (!migraphx.shaped<5xf32, 1> {test.expected = dense<[0.0, 1.0, 0.0, 0.0, 1.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0x7FC00000, -2.5, -0.0, 2.0, 3.5]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0.0, 0.0, 1.0, 0.0, 0.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[1.0, 0.0, 0.0, 1.0, 1.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[1.0, 1.0, 0.0, 1.0, 1.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0.0, 1.0, 0.0, 0.0, 0.0]> : tensor<5xf32>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0.0, -1.0, 0.0, 1.0, 1.0]> : tensor<5xf32>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[1, 0, 0, 0, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[0, 0, 0, 1, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xf32, 1> {test.expected = dense<[0x7FC00000, -2.0, 0.0, 0x7F800000, 4.0]> : tensor<5xf32>},
        !migraphx.shaped<5xsi32, 1> {test.expected = dense<[0x3F800000, 0, -2147483648, 0x40000000, 0x40800000]> : tensor<5xsi32>}) {
  %0 = migraphx.less %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %1 = migraphx.min %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %2 = migraphx.not %x : <5xf32, 1> -> <5xf32, 1>
  %3 = migraphx.logical_and %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %4 = migraphx.logical_or %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %5 = migraphx.logical_xor %x, %y : <5xf32, 1>, <5xf32, 1> -> <5xf32, 1>
  %6 = migraphx.sign %x : <5xf32, 1> -> <5xf32, 1>
  %7 = migraphx.isnan %x : <5xf32, 1> -> <5xsi8, 1>
  %8 = migraphx.isinf %x : <5xf32, 1> -> <5xsi8, 1>
  %9 = migraphx.nearbyint %x : <5xf32, 1> -> <5xf32, 1>
  %10 = migraphx.bit_cast %y : <5xf32, 1> -> <5xsi32, 1>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10 : !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xf32, 1>, !migraphx.shaped<5xsi32, 1>
}

func.func @remainders_of_floats(
    %x: !migraphx.shaped<5xf16, 1> {chert.values = dense<[7.5, -7.5, 7.5, -7.5, 6.0]> : tensor<5xf16>},
    %y: !migraphx.shaped<5xf16, 1> {chert.values = dense<[2.0, 2.0, -2.0, -2.0, -3.0]> : tensor<5xf16>})
    -> (!migraphx.shaped<5xf16, 1> {test.expected = dense<[1.5, -1.5, 1.5, -1.5, 0.0]> : tensor<5xf16>},
        !migraphx.shaped<5xf16, 1> {test.expected = dense<[1.5, 0.5, -0.5, -1.5, 0.0]> : tensor<5xf16>},
        !migraphx.shaped<5xf16, 1> {test.expected = dense<[30.25, 90.25, 90.25, 30.25, 81.0]> : tensor<5xf16>},
        !migraphx.shaped<5xf16, 1> {test.expected = dense<[7.5, -15.0, 7.5, 15.0, 6.0]> : tensor<5xf16>}) {
  %0 = migraphx.fmod %x, %y : <5xf16, 1>, <5xf16, 1> -> <5xf16, 1>
  %1 = migraphx.mod %x, %y : <5xf16, 1>, <5xf16, 1> -> <5xf16, 1>
  %2 = migraphx.sqdiff %x, %y : <5xf16, 1>, <5xf16, 1> -> <5xf16, 1>
  %3 = migraphx.prelu %x, %y : <5xf16, 1>, <5xf16, 1> -> <5xf16, 1>
  return %0, %1, %2, %3 : !migraphx.shaped<5xf16, 1>, !migraphx.shaped<5xf16, 1>, !migraphx.shaped<5xf16, 1>, !migraphx.shaped<5xf16, 1>
}

func.func @remainders_of_integers(
    %x: !migraphx.shaped<5xsi8, 1> {chert.values = dense<[7, -7, 7, -128, 5]> : tensor<5xsi8>},
    %y: !migraphx.shaped<5xsi8, 1> {chert.values = dense<[3, 3, -3, -1, 0]> : tensor<5xsi8>},
    %u: !migraphx.shaped<5xui8, 1> {chert.values = dense<[200, 0, 7, 255, 5]> : tensor<5xui8>})
    -> (!migraphx.shaped<5xsi8, 1> {test.expected = dense<[1, -1, 1, 0, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[1, 2, -2, 0, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[3, 1, 5, -128, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[1, -1, 1, -1, 1]> : tensor<5xsi8>},
        !migraphx.shaped<5xui8, 1> {test.expected = dense<[1, 0, 1, 1, 1]> : tensor<5xui8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[0, 0, 0, 0, 0]> : tensor<5xsi8>},
        !migraphx.shaped<5xsi8, 1> {test.expected = dense<[-56, 0, 7, -1, 5]> : tensor<5xsi8>}) {
  %0 = migraphx.fmod %x, %y : <5xsi8, 1>, <5xsi8, 1> -> <5xsi8, 1>
  %1 = migraphx.mod %x, %y : <5xsi8, 1>, <5xsi8, 1> -> <5xsi8, 1>
  %2 = migraphx.bitwise_and %x, %y : <5xsi8, 1>, <5xsi8, 1> -> <5xsi8, 1>
  %3 = migraphx.sign %x : <5xsi8, 1> -> <5xsi8, 1>
  %4 = migraphx.sign %u : <5xui8, 1> -> <5xui8, 1>
  %5 = migraphx.isnan %x : <5xsi8, 1> -> <5xsi8, 1>
  %6 = migraphx.bit_cast %u : <5xui8, 1> -> <5xsi8, 1>
  return %0, %1, %2, %3, %4, %5, %6 : !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xui8, 1>, !migraphx.shaped<5xsi8, 1>, !migraphx.shaped<5xsi8, 1>
}
