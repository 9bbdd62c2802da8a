// Conversions and quantisation.

func.func @floats_saturate(
    %x: !migraphx.shaped<6xf32, 1> {chert.values = dense<[0x7FC00000, 0x7F800000, -3000000000.0, -2.75, 300.5, 1.0e+06]> : tensor<6xf32>})
    -> (!migraphx.shaped<6xsi8, 1> {test.expected = dense<[0, 127, -128, -2, 127, 127]> : tensor<6xsi8>},
        !migraphx.shaped<6xui8, 1> {test.expected = dense<[0, 255, 0, 0, 255, 255]> : tensor<6xui8>},
        !migraphx.shaped<6xsi32, 1> {test.expected = dense<[0, 2147483647, -2147483648, -2, 300, 1000000]> : tensor<6xsi32>},
        !migraphx.shaped<6xui32, 1> {test.expected = dense<[0, 4294967295, 0, 0, 300, 1000000]> : tensor<6xui32>},
        !migraphx.shaped<6xf16, 1> {test.expected = dense<[0x7E00, 0x7C00, -65504.0, -2.75, 300.5, 65504.0]> : tensor<6xf16>}) {
  %0 = migraphx.convert %x : <6xf32, 1> to <6xsi8, 1>
  %1 = migraphx.convert %x : <6xf32, 1> to <6xui8, 1>
  %2 = migraphx.convert %x : <6xf32, 1> to <6xsi32, 1>
  %3 = migraphx.convert %x : <6xf32, 1> to <6xui32, 1>
  %4 = migraphx.convert %x : <6xf32, 1> to <6xf16, 1>
  return %0, %1, %2, %3, %4 : !migraphx.shaped<6xsi8, 1>, !migraphx.shaped<6xui8, 1>, !migraphx.shaped<6xsi32, 1>, !migraphx.shaped<6xui32, 1>, !migraphx.shaped<6xf16, 1>
}

func.func @integers_saturate(
    %x: !migraphx.shaped<3xsi32, 1> {chert.values = dense<[-70000, 200, 70000]> : tensor<3xsi32>},
    %u: !migraphx.shaped<2xui32, 1> {chert.values = dense<[4000000000, 200]> : tensor<2xui32>})
    -> (!migraphx.shaped<3xsi8, 1> {test.expected = dense<[-128, 127, 127]> : tensor<3xsi8>},
        !migraphx.shaped<3xui8, 1> {test.expected = dense<[0, 200, 255]> : tensor<3xui8>},
        !migraphx.shaped<3xui32, 1> {test.expected = dense<[0, 200, 70000]> : tensor<3xui32>},
        !migraphx.shaped<3xf16, 1> {test.expected = dense<[-65504.0, 200.0, 65504.0]> : tensor<3xf16>},
        !migraphx.shaped<2xsi32, 1> {test.expected = dense<[2147483647, 200]> : tensor<2xsi32>},
        !migraphx.shaped<2xf32, 1> {test.expected = dense<[4.0e+09, 200.0]> : tensor<2xf32>}) {
  %0 = migraphx.convert %x : <3xsi32, 1> to <3xsi8, 1>
  %1 = migraphx.convert %x : <3xsi32, 1> to <3xui8, 1>
  %2 = migraphx.convert %x : <3xsi32, 1> to <3xui32, 1>
  %3 = migraphx.convert %x : <3xsi32, 1> to <3xf16, 1>
  %4 = migraphx.convert %u : <2xui32, 1> to <2xsi32, 1>
  %5 = migraphx.convert %u : <2xui32, 1> to <2xf32, 1>
  return %0, %1, %2, %3, %4, %5 : !migraphx.shaped<3xsi8, 1>, !migraphx.shaped<3xui8, 1>, !migraphx.shaped<3xui32, 1>, !migraphx.shaped<3xf16, 1>, !migraphx.shaped<2xsi32, 1>, !migraphx.shaped<2xf32, 1>
}

// The first is 1.0625 + 2^-20, which would tie and fall to 1 if it went through f16.
func.func @narrowing_rounds_once(
    %x: !migraphx.shaped<2xf32, 1> {chert.values = dense<[0x3F880008, 1000.0]> : tensor<2xf32>})
    -> (!migraphx.shaped<2xf8E4M3FN, 1> {test.expected = dense<[1.125, 448.0]> : tensor<2xf8E4M3FN>},
        !migraphx.shaped<2xf8E4M3FNUZ, 1> {test.expected = dense<[1.125, 240.0]> : tensor<2xf8E4M3FNUZ>}) {
  %0 = migraphx.convert %x : <2xf32, 1> to <2xf8E4M3FN, 1>
  %1 = migraphx.convert %x : <2xf32, 1> to <2xf8E4M3FNUZ, 1>
  return %0, %1 : !migraphx.shaped<2xf8E4M3FN, 1>, !migraphx.shaped<2xf8E4M3FNUZ, 1>
}

func.func @unsigned_quantization(
    %q: !migraphx.shaped<1xui8, 1> {chert.values = dense<200> : tensor<1xui8>},
    %x: !migraphx.shaped<1xf32, 1> {chert.values = dense<300.0> : tensor<1xf32>})
    -> (!migraphx.shaped<1xf32, 1> {test.expected = dense<200.0> : tensor<1xf32>},
        !migraphx.shaped<1xui8, 1> {test.expected = dense<255> : tensor<1xui8>}) {
  %0 = migraphx.literal(dense<1.0> : tensor<1xf32>) : <1xf32, 1>
  %1 = migraphx.dequantizelinear %q, %0 : <1xui8, 1>, <1xf32, 1> -> <1xf32, 1>
  %2 = migraphx.literal(dense<0> : tensor<1xui8>) : <1xui8, 1>
  %3 = migraphx.quantizelinear %x, %0, %2 : <1xf32, 1>, <1xf32, 1>, !migraphx.shaped<1xui8, 1> -> <1xui8, 1>
  return %1, %3 : !migraphx.shaped<1xf32, 1>, !migraphx.shaped<1xui8, 1>
}

func.func @zero_point_does_not_wrap(
    %q: !migraphx.shaped<1xsi8, 1> {chert.values = dense<-128> : tensor<1xsi8>},
    %zero: !migraphx.shaped<1xsi8, 1> {chert.values = dense<127> : tensor<1xsi8>})
    -> (!migraphx.shaped<1xf32, 1> {test.expected = dense<-255.0> : tensor<1xf32>}) {
  %0 = migraphx.literal(dense<1.0> : tensor<1xf32>) : <1xf32, 1>
  %1 = migraphx.dequantizelinear %q, %0, %zero : <1xsi8, 1>, <1xf32, 1>, !migraphx.shaped<1xsi8, 1> -> <1xf32, 1>
  return %1 : !migraphx.shaped<1xf32, 1>
}

func.func @quantize(
    %x: !migraphx.shaped<4xf32, 1> {chert.values = dense<[1.25, 3.75, -500.0, 5.0e+09]> : tensor<4xf32>})
    -> (!migraphx.shaped<4xsi8, 1> {test.expected = dense<[11, 12, -128, 127]> : tensor<4xsi8>},
        !migraphx.shaped<4xsi32, 1> {test.expected = dense<[16777218, 16777219, 16776967, 2147483647]> : tensor<4xsi32>},
        !migraphx.shaped<4xf8E5M2, 1> {test.expected = dense<[0.625, 2.0, -256.0, 57344.0]> : tensor<4xf8E5M2>}) {
  %0 = migraphx.literal(dense<2.0> : tensor<1xf32>) : <4xf32, 1>
  %1 = migraphx.literal(dense<10> : tensor<1xsi8>) : <4xsi8, 1>
  %2 = migraphx.quantizelinear %x, %0, %1 : <4xf32, 1>, <4xf32, 1>, !migraphx.shaped<4xsi8, 1> -> <4xsi8, 1>
  %3 = migraphx.literal(dense<16777217> : tensor<1xsi32>) : <4xsi32, 1>
  %4 = migraphx.quantizelinear %x, %0, %3 : <4xf32, 1>, <4xf32, 1>, !migraphx.shaped<4xsi32, 1> -> <4xsi32, 1>
  %5 = migraphx.quantizelinear %x, %0 : <4xf32, 1>, <4xf32, 1> -> <4xf8E5M2, 1>
  return %2, %4, %5 : !migraphx.shaped<4xsi8, 1>, !migraphx.shaped<4xsi32, 1>, !migraphx.shaped<4xf8E5M2, 1>
}

// The bytes are 0xF1 and 0x78.
func.func @unpack(
    %u: !migraphx.shaped<2x1xui8, 1x1> {chert.values = dense<[[241], [120]]> : tensor<2x1xui8>},
    %s: !migraphx.shaped<1x2xsi8, 2x1> {chert.values = dense<[[-15, 120]]> : tensor<1x2xsi8>})
    -> (!migraphx.shaped<2x2xui8, 2x1> {test.expected = dense<[[1, 15], [8, 7]]> : tensor<2x2xui8>},
        !migraphx.shaped<2x2xsi8, 2x1> {test.expected = dense<[[1, -8], [-1, 7]]> : tensor<2x2xsi8>}) {
  %0 = migraphx.unpack %u {axis = 1} : <2x1xui8, 1x1> -> <2x2xui8, 2x1>
  %1 = migraphx.unpack %s {axis = 0} : <1x2xsi8, 2x1> -> <2x2xsi8, 2x1>
  return %0, %1 : !migraphx.shaped<2x2xui8, 2x1>, !migraphx.shaped<2x2xsi8, 2x1>
}
