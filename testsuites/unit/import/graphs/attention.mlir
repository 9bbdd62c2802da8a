// Attention and chained matmuls. Where Q and K are zero, a result is the mean of the unmasked V.

func.func @tile_padding_joins_no_softmax(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<1.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x3xf32, 3x1> {chert.values = dense<-1.0> : tensor<16x3xf32>},
    %v: !migraphx.shaped<3x16xf32, 16x1> {chert.values = dense<1.0> : tensor<3x16xf32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<1.0> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x3xf32, 3x1> -> <1x3xf32, 3x1>
  %1 = migraphx.softmax %0 {axis = 1} : <1x3xf32, 3x1> -> <1x3xf32, 3x1>
  %2 = migraphx.dot %1, %v : <1x3xf32, 3x1>, <3x16xf32, 16x1> -> <1x16xf32, 16x1>
  return %2 : !migraphx.shaped<1x16xf32, 16x1>
}

func.func @masked_row_is_zero(
    %q: !migraphx.shaped<2x16xf16, 16x1> {chert.values = dense<0.0> : tensor<2x16xf16>},
    %k: !migraphx.shaped<16x4xf16, 4x1> {chert.values = dense<0.0> : tensor<16x4xf16>},
    %v: !migraphx.shaped<4x16xf16, 16x1> {chert.values = dense<1.0> : tensor<4x16xf16>},
    %hidden: !migraphx.shaped<2x4xsi8, 1x0> {chert.values = dense<[[1], [0]]> : tensor<2x1xsi8>})
    -> (!migraphx.shaped<2x16xf16, 16x1> {test.expected = dense<[[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]]> : tensor<2x16xf16>}) {
  %0 = migraphx.dot %q, %k : <2x16xf16, 16x1>, <16x4xf16, 4x1> -> <2x4xf16, 4x1>
  %1 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <2x4xf16, 4x1>
  %2 = migraphx.where %hidden, %1, %0 : <2x4xsi8, 1x0>, <2x4xf16, 4x1>, <2x4xf16, 4x1> -> <2x4xf16, 4x1>
  %3 = migraphx.reduce_max %2 {axes = [1]} : <2x4xf16, 4x1> -> <2x1xf16, 1x1>
  %4 = migraphx.sub %2, %3 : <2x4xf16, 4x1>, <2x1xf16, 1x1> -> <2x4xf16, 4x1>
  %5 = migraphx.exp %4 : <2x4xf16, 4x1> -> <2x4xf16, 4x1>
  %6 = migraphx.reduce_sum %5 {axes = [1]} : <2x4xf16, 4x1> -> <2x1xf16, 1x1>
  %7 = migraphx.div %5, %6 : <2x4xf16, 4x1>, <2x1xf16, 1x1> -> <2x4xf16, 4x1>
  %8 = migraphx.dot %7, %v : <2x4xf16, 4x1>, <4x16xf16, 16x1> -> <2x16xf16, 16x1>
  return %8 : !migraphx.shaped<2x16xf16, 16x1>
}

func.func @low_scores_are_not_masked(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<1.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x4xf32, 4x1> {chert.values = dense<-3750.0> : tensor<16x4xf32>},
    %v: !migraphx.shaped<4x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0]]> : tensor<4x1xf32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<1.5> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x4xf32, 4x1> -> <1x4xf32, 4x1>
  %1 = migraphx.softmax %0 {axis = 1} : <1x4xf32, 4x1> -> <1x4xf32, 4x1>
  %2 = migraphx.dot %1, %v : <1x4xf32, 4x1>, <4x16xf32, 1x0> -> <1x16xf32, 16x1>
  return %2 : !migraphx.shaped<1x16xf32, 16x1>
}

func.func @unused_cache_holds_nan(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<0.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x8xf32, 0x1> {chert.values = dense<[[0.0, 0.0, 0.0, 0x7FC00000, 0x7FC00000, 0x7FC00000, 0x7FC00000, 0x7FC00000]]> : tensor<1x8xf32>},
    %v: !migraphx.shaped<8x16xf32, 1x0> {chert.values = dense<[[1.0], [1.0], [1.0], [0x7FC00000], [0x7FC00000], [0x7FC00000], [0x7FC00000], [0x7FC00000]]> : tensor<8x1xf32>},
    %n: !migraphx.shaped<1x1xsi32, 1x1> {chert.values = dense<2> : tensor<1x1xsi32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<1.0> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x8xf32, 0x1> -> <1x8xf32, 8x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xsi32>) : <8xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 8]} : <8xsi32, 1> -> <1x8xsi32, 8x1>
  %3 = migraphx.multibroadcast %2 : <1x8xsi32, 8x1> -> <1x8xsi32, 8x1>
  %4 = migraphx.greater %3, %n : <1x8xsi32, 8x1>, <1x1xsi32, 1x1> -> <1x8xsi32, 8x1>
  %5 = migraphx.convert %4 : <1x8xsi32, 8x1> to <1x8xsi8, 8x1>
  %6 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <1x8xf32, 8x1>
  %7 = migraphx.where %5, %6, %0 : <1x8xsi8, 8x1>, <1x8xf32, 8x1>, <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %8 = migraphx.softmax %7 {axis = 1} : <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %9 = migraphx.dot %8, %v : <1x8xf32, 8x1>, <8x16xf32, 1x0> -> <1x16xf32, 16x1>
  return %9 : !migraphx.shaped<1x16xf32, 16x1>
}

func.func @last_valid_position(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<0.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x8xf32, 8x1> {chert.values = dense<0.0> : tensor<16x8xf32>},
    %v: !migraphx.shaped<8x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0]]> : tensor<8x1xf32>},
    %n: !migraphx.shaped<1x1xsi32, 1x1> {chert.values = dense<3> : tensor<1x1xsi32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<1.5> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x8xf32, 8x1> -> <1x8xf32, 8x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xsi32>) : <8xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 8]} : <8xsi32, 1> -> <1x8xsi32, 8x1>
  %3 = migraphx.multibroadcast %2 : <1x8xsi32, 8x1> -> <1x8xsi32, 8x1>
  %4 = migraphx.greater %3, %n : <1x8xsi32, 8x1>, <1x1xsi32, 1x1> -> <1x8xsi32, 8x1>
  %5 = migraphx.convert %4 : <1x8xsi32, 8x1> to <1x8xsi8, 8x1>
  %6 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <1x8xf32, 8x1>
  %7 = migraphx.where %5, %6, %0 : <1x8xsi8, 8x1>, <1x8xf32, 8x1>, <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %8 = migraphx.softmax %7 {axis = 1} : <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %9 = migraphx.dot %8, %v : <1x8xf32, 8x1>, <8x16xf32, 1x0> -> <1x16xf32, 16x1>
  return %9 : !migraphx.shaped<1x16xf32, 16x1>
}

func.func @looking_back_one(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<0.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x8xf32, 8x1> {chert.values = dense<0.0> : tensor<16x8xf32>},
    %v: !migraphx.shaped<8x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0]]> : tensor<8x1xf32>},
    %n: !migraphx.shaped<1x1xsi32, 1x1> {chert.values = dense<3> : tensor<1x1xsi32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<2.5> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x8xf32, 8x1> -> <1x8xf32, 8x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xsi32>) : <8xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 8]} : <8xsi32, 1> -> <1x8xsi32, 8x1>
  %3 = migraphx.multibroadcast %2 : <1x8xsi32, 8x1> -> <1x8xsi32, 8x1>
  %4 = migraphx.literal(dense<1> : tensor<1xsi32>) : <1x1xsi32, 1x1>
  %5 = migraphx.sub %n, %4 : <1x1xsi32, 1x1>, <1x1xsi32, 1x1> -> <1x1xsi32, 1x1>
  %6 = migraphx.greater %3, %n : <1x8xsi32, 8x1>, <1x1xsi32, 1x1> -> <1x8xsi32, 8x1>
  %7 = migraphx.convert %6 : <1x8xsi32, 8x1> to <1x8xsi8, 8x1>
  %8 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <1x8xf32, 8x1>
  %9 = migraphx.where %7, %8, %0 : <1x8xsi8, 8x1>, <1x8xf32, 8x1>, <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %10 = migraphx.greater %5, %3 : <1x1xsi32, 1x1>, <1x8xsi32, 8x1> -> <1x8xsi32, 8x1>
  %11 = migraphx.convert %10 : <1x8xsi32, 8x1> to <1x8xsi8, 8x1>
  %12 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <1x8xf32, 8x1>
  %13 = migraphx.where %11, %12, %9 : <1x8xsi8, 8x1>, <1x8xf32, 8x1>, <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %14 = migraphx.softmax %13 {axis = 1} : <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %15 = migraphx.dot %14, %v : <1x8xf32, 8x1>, <8x16xf32, 1x0> -> <1x16xf32, 16x1>
  return %15 : !migraphx.shaped<1x16xf32, 16x1>
}

func.func @causal_from_the_top(
    %q: !migraphx.shaped<2x16xf32, 16x1> {chert.values = dense<0.0> : tensor<2x16xf32>},
    %k: !migraphx.shaped<16x4xf32, 4x1> {chert.values = dense<0.0> : tensor<16x4xf32>},
    %v: !migraphx.shaped<4x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0]]> : tensor<4x1xf32>})
    -> (!migraphx.shaped<2x16xf32, 16x1> {test.expected = dense<[[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]]> : tensor<2x16xf32>}) {
  %0 = migraphx.dot %q, %k : <2x16xf32, 16x1>, <16x4xf32, 4x1> -> <2x4xf32, 4x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3]> : tensor<4xsi32>) : <4xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 4]} : <4xsi32, 1> -> <1x4xsi32, 4x1>
  %3 = migraphx.multibroadcast %2 : <1x4xsi32, 4x1> -> <2x4xsi32, 4x1>
  %4 = migraphx.literal(dense<[0, 1]> : tensor<2xsi32>) : <2xsi32, 1>
  %5 = migraphx.reshape %4 {dims = [2, 1]} : <2xsi32, 1> -> <2x1xsi32, 1x1>
  %6 = migraphx.multibroadcast %5 : <2x1xsi32, 1x1> -> <2x4xsi32, 4x1>
  %7 = migraphx.greater %3, %6 : <2x4xsi32, 4x1>, <2x4xsi32, 4x1> -> <2x4xsi32, 4x1>
  %8 = migraphx.convert %7 : <2x4xsi32, 4x1> to <2x4xsi8, 4x1>
  %9 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <2x4xf32, 4x1>
  %10 = migraphx.where %8, %9, %0 : <2x4xsi8, 4x1>, <2x4xf32, 4x1>, <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %11 = migraphx.softmax %10 {axis = 1} : <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %12 = migraphx.dot %11, %v : <2x4xf32, 4x1>, <4x16xf32, 1x0> -> <2x16xf32, 16x1>
  return %12 : !migraphx.shaped<2x16xf32, 16x1>
}

func.func @causal_from_the_bottom(
    %q: !migraphx.shaped<2x16xf32, 16x1> {chert.values = dense<0.0> : tensor<2x16xf32>},
    %k: !migraphx.shaped<16x4xf32, 4x1> {chert.values = dense<0.0> : tensor<16x4xf32>},
    %v: !migraphx.shaped<4x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0]]> : tensor<4x1xf32>},
    %n: !migraphx.shaped<1x1xsi32, 1x1> {chert.values = dense<2> : tensor<1x1xsi32>})
    -> (!migraphx.shaped<2x16xf32, 16x1> {test.expected = dense<[[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0], [1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5]]> : tensor<2x16xf32>}) {
  %0 = migraphx.dot %q, %k : <2x16xf32, 16x1>, <16x4xf32, 4x1> -> <2x4xf32, 4x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3]> : tensor<4xsi32>) : <4xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 4]} : <4xsi32, 1> -> <1x4xsi32, 4x1>
  %3 = migraphx.multibroadcast %2 : <1x4xsi32, 4x1> -> <2x4xsi32, 4x1>
  %4 = migraphx.literal(dense<[0, 1]> : tensor<2xsi32>) : <2xsi32, 1>
  %5 = migraphx.reshape %4 {dims = [2, 1]} : <2xsi32, 1> -> <2x1xsi32, 1x1>
  %6 = migraphx.multibroadcast %5 : <2x1xsi32, 1x1> -> <2x4xsi32, 4x1>
  %7 = migraphx.add %n, %6 : <1x1xsi32, 1x1>, <2x4xsi32, 4x1> -> <2x4xsi32, 4x1>
  %8 = migraphx.greater %3, %7 : <2x4xsi32, 4x1>, <2x4xsi32, 4x1> -> <2x4xsi32, 4x1>
  %9 = migraphx.convert %8 : <2x4xsi32, 4x1> to <2x4xsi8, 4x1>
  %10 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <2x4xf32, 4x1>
  %11 = migraphx.where %9, %10, %0 : <2x4xsi8, 4x1>, <2x4xf32, 4x1>, <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %12 = migraphx.softmax %11 {axis = 1} : <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %13 = migraphx.dot %12, %v : <2x4xf32, 4x1>, <4x16xf32, 1x0> -> <2x16xf32, 16x1>
  return %13 : !migraphx.shaped<2x16xf32, 16x1>
}

func.func @position_is_clipped(
    %q: !migraphx.shaped<1x16xf32, 16x1> {chert.values = dense<0.0> : tensor<1x16xf32>},
    %k: !migraphx.shaped<16x8xf32, 8x1> {chert.values = dense<0.0> : tensor<16x8xf32>},
    %v: !migraphx.shaped<8x16xf32, 1x0> {chert.values = dense<[[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0]]> : tensor<8x1xf32>},
    %n: !migraphx.shaped<1x1xsi32, 1x1> {chert.values = dense<7> : tensor<1x1xsi32>})
    -> (!migraphx.shaped<1x16xf32, 16x1> {test.expected = dense<1.5> : tensor<1x16xf32>}) {
  %0 = migraphx.dot %q, %k : <1x16xf32, 16x1>, <16x8xf32, 8x1> -> <1x8xf32, 8x1>
  %1 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xsi32>) : <8xsi32, 1>
  %2 = migraphx.reshape %1 {dims = [1, 8]} : <8xsi32, 1> -> <1x8xsi32, 8x1>
  %3 = migraphx.multibroadcast %2 : <1x8xsi32, 8x1> -> <1x8xsi32, 8x1>
  %4 = migraphx.literal(dense<0> : tensor<1xsi32>) : <1x1xsi32, 1x1>
  %5 = migraphx.literal(dense<3> : tensor<1xsi32>) : <1x1xsi32, 1x1>
  %6 = migraphx.clip %n, %4, %5 : <1x1xsi32, 1x1>, <1x1xsi32, 1x1>, <1x1xsi32, 1x1> -> <1x1xsi32, 1x1>
  %7 = migraphx.greater %3, %6 : <1x8xsi32, 8x1>, <1x1xsi32, 1x1> -> <1x8xsi32, 8x1>
  %8 = migraphx.convert %7 : <1x8xsi32, 8x1> to <1x8xsi8, 8x1>
  %9 = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : <1x8xf32, 8x1>
  %10 = migraphx.where %8, %9, %0 : <1x8xsi8, 8x1>, <1x8xf32, 8x1>, <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %11 = migraphx.softmax %10 {axis = 1} : <1x8xf32, 8x1> -> <1x8xf32, 8x1>
  %12 = migraphx.dot %11, %v : <1x8xf32, 8x1>, <8x16xf32, 1x0> -> <1x16xf32, 16x1>
  return %12 : !migraphx.shaped<1x16xf32, 16x1>
}

// Four splits of 16 keys, of which the two batches have 4 and none.
func.func @empty_splits(
    %q: !migraphx.shaped<2x4x1x16xf16, 64x16x16x1> {chert.values = dense<0.0> : tensor<2x4x1x16xf16>},
    %k: !migraphx.shaped<2x4x16x16xf16, 1024x256x16x1> {chert.values = dense<0.0> : tensor<2x4x16x16xf16>},
    %v: !migraphx.shaped<2x4x16x1xf16, 64x16x1x1> {chert.values = dense<1.0> : tensor<2x4x16x1xf16>},
    %n: !migraphx.shaped<2x1x1x1xsi32, 1x1x1x1> {chert.values = dense<[[[[3]]], [[[-1]]]]> : tensor<2x1x1x1xsi32>})
    -> (!migraphx.shaped<2x4x1x1xf16, 4x1x1x1> {test.expected = dense<[[[[1.0]], [[0.0]], [[0.0]], [[0.0]]], [[[0.0]], [[0.0]], [[0.0]], [[0.0]]]]> : tensor<2x4x1x1xf16>},
        !migraphx.shaped<2x4x1x1xf32, 4x1x1x1>) {
  %0 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63]> : tensor<64xsi32>) : <64xsi32, 1>
  %1 = migraphx.reshape %0 {dims = [1, 64]} : <64xsi32, 1> -> <1x64xsi32, 64x1>
  %2 = migraphx.multibroadcast %1 : <1x64xsi32, 64x1> -> <2x64xsi32, 64x1>
  %3 = migraphx.reshape %2 {dims = [2, 4, 1, 16]} : <2x64xsi32, 64x1> -> <2x4x1x16xsi32, 64x16x16x1>
  %4 = migraphx.dot %q, %k : <2x4x1x16xf16, 64x16x16x1>, <2x4x16x16xf16, 1024x256x16x1> -> <2x4x1x16xf16, 64x16x16x1>
  %5 = migraphx.greater %3, %n : <2x4x1x16xsi32, 64x16x16x1>, <2x1x1x1xsi32, 1x1x1x1> -> <2x4x1x16xsi32, 64x16x16x1>
  %6 = migraphx.convert %5 : <2x4x1x16xsi32, 64x16x16x1> to <2x4x1x16xsi8, 64x16x16x1>
  %7 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <2x4x1x16xf16, 64x16x16x1>
  %8 = migraphx.where %6, %7, %4 : <2x4x1x16xsi8, 64x16x16x1>, <2x4x1x16xf16, 64x16x16x1>, <2x4x1x16xf16, 64x16x16x1> -> <2x4x1x16xf16, 64x16x16x1>
  %9 = migraphx.convert %8 : <2x4x1x16xf16, 64x16x16x1> to <2x4x1x16xf32, 64x16x16x1>
  %10 = migraphx.reduce_max %9 {axes = [3]} : <2x4x1x16xf32, 64x16x16x1> -> <2x4x1x1xf32, 4x1x1x1>
  %11 = migraphx.sub %9, %10 : <2x4x1x16xf32, 64x16x16x1>, <2x4x1x1xf32, 4x1x1x1> -> <2x4x1x16xf32, 64x16x16x1>
  %12 = migraphx.exp %11 : <2x4x1x16xf32, 64x16x16x1> -> <2x4x1x16xf32, 64x16x16x1>
  %13 = migraphx.reduce_sum %12 {axes = [3]} : <2x4x1x16xf32, 64x16x16x1> -> <2x4x1x1xf32, 4x1x1x1>
  %14 = migraphx.div %12, %13 : <2x4x1x16xf32, 64x16x16x1>, <2x4x1x1xf32, 4x1x1x1> -> <2x4x1x16xf32, 64x16x16x1>
  %15 = migraphx.convert %14 : <2x4x1x16xf32, 64x16x16x1> to <2x4x1x16xf16, 64x16x16x1>
  %16 = migraphx.dot %15, %v : <2x4x1x16xf16, 64x16x16x1>, <2x4x16x1xf16, 64x16x1x1> -> <2x4x1x1xf16, 4x1x1x1>
  %17 = migraphx.log %13 : <2x4x1x1xf32, 4x1x1x1> -> <2x4x1x1xf32, 4x1x1x1>
  %18 = migraphx.add %10, %17 : <2x4x1x1xf32, 4x1x1x1>, <2x4x1x1xf32, 4x1x1x1> -> <2x4x1x1xf32, 4x1x1x1>
  return %16, %18 : !migraphx.shaped<2x4x1x1xf16, 4x1x1x1>, !migraphx.shaped<2x4x1x1xf32, 4x1x1x1>
}

func.func @scores_widened(
    %q: !migraphx.shaped<32x32xf16, 32x1> {chert.values = dense<1.0> : tensor<32x32xf16>},
    %k: !migraphx.shaped<32x32xf16, 32x1> {chert.values = dense<1.0> : tensor<32x32xf16>},
    %v: !migraphx.shaped<32x32xf16, 32x1> {chert.values = dense<1.0> : tensor<32x32xf16>})
    -> (!migraphx.shaped<32x32xf16, 32x1> {test.expected = dense<1.0> : tensor<32x32xf16>}) {
  %0 = migraphx.dot %q, %k : <32x32xf16, 32x1>, <32x32xf16, 32x1> -> <32x32xf16, 32x1>
  %1 = migraphx.convert %0 : <32x32xf16, 32x1> to <32x32xf32, 32x1>
  %2 = migraphx.literal(dense<0.125> : tensor<1xf32>) : <32x32xf32, 32x1>
  %3 = migraphx.mul %1, %2 : <32x32xf32, 32x1>, <32x32xf32, 32x1> -> <32x32xf32, 32x1>
  %4 = migraphx.softmax %3 {axis = 1} : <32x32xf32, 32x1> -> <32x32xf32, 32x1>
  %5 = migraphx.convert %4 : <32x32xf32, 32x1> to <32x32xf16, 32x1>
  %6 = migraphx.dot %5, %v : <32x32xf16, 32x1>, <32x32xf16, 32x1> -> <32x32xf16, 32x1>
  return %6 : !migraphx.shaped<32x32xf16, 32x1>
}

func.func @scores_beyond_f16(
    %q: !migraphx.shaped<2x16xf16, 16x1> {chert.values = dense<256.0> : tensor<2x16xf16>},
    %k: !migraphx.shaped<16x4xf16, 4x1> {chert.values = dense<256.0> : tensor<16x4xf16>},
    %v: !migraphx.shaped<4x16xf16, 16x1> {chert.values = dense<1.0> : tensor<4x16xf16>})
    -> (!migraphx.shaped<2x16xf16, 16x1> {test.expected = dense<1.0> : tensor<2x16xf16>}) {
  %0 = migraphx.dot %q, %k : <2x16xf16, 16x1>, <16x4xf16, 4x1> -> <2x4xf16, 4x1>
  %1 = migraphx.convert %0 : <2x4xf16, 4x1> to <2x4xf32, 4x1>
  %2 = migraphx.literal(dense<0x35800000> : tensor<1xf32>) : <2x4xf32, 4x1>
  %3 = migraphx.mul %1, %2 : <2x4xf32, 4x1>, <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %4 = migraphx.softmax %3 {axis = 1} : <2x4xf32, 4x1> -> <2x4xf32, 4x1>
  %5 = migraphx.convert %4 : <2x4xf32, 4x1> to <2x4xf16, 4x1>
  %6 = migraphx.dot %5, %v : <2x4xf16, 4x1>, <4x16xf16, 16x1> -> <2x16xf16, 16x1>
  return %6 : !migraphx.shaped<2x16xf16, 16x1>
}

func.func @scores_narrowed(
    %q: !migraphx.shaped<2x19x24xf32, 456x24x1>,
    %k: !migraphx.shaped<2x24x37xf32, 888x37x1>,
    %v: !migraphx.shaped<2x37x8xf16, 296x8x1>,
    %bias: !migraphx.shaped<2x19x37xf16, 703x37x1>)
    -> (!migraphx.shaped<2x19x8xf16, 152x8x1>) {
  %0 = migraphx.dot %q, %k : <2x19x24xf32, 456x24x1>, <2x24x37xf32, 888x37x1> -> <2x19x37xf32, 703x37x1>
  %1 = migraphx.convert %0 : <2x19x37xf32, 703x37x1> to <2x19x37xf16, 703x37x1>
  %2 = migraphx.add %1, %bias : <2x19x37xf16, 703x37x1>, <2x19x37xf16, 703x37x1> -> <2x19x37xf16, 703x37x1>
  %3 = migraphx.softmax %2 {axis = 2} : <2x19x37xf16, 703x37x1> -> <2x19x37xf16, 703x37x1>
  %4 = migraphx.dot %3, %v : <2x19x37xf16, 703x37x1>, <2x37x8xf16, 296x8x1> -> <2x19x8xf16, 152x8x1>
  return %4 : !migraphx.shaped<2x19x8xf16, 152x8x1>
}

func.func @several_conversions(
    %q: !migraphx.shaped<2x19x24xf16, 456x24x1>,
    %k: !migraphx.shaped<2x24x37xf16, 888x37x1>,
    %v: !migraphx.shaped<2x37x8xf16, 296x8x1>)
    -> (!migraphx.shaped<2x19x8xf16, 152x8x1>) {
  %0 = migraphx.dot %q, %k : <2x19x24xf16, 456x24x1>, <2x24x37xf16, 888x37x1> -> <2x19x37xf16, 703x37x1>
  %1 = migraphx.convert %0 : <2x19x37xf16, 703x37x1> to <2x19x37xf32, 703x37x1>
  %2 = migraphx.tanh %1 : <2x19x37xf32, 703x37x1> -> <2x19x37xf32, 703x37x1>
  %3 = migraphx.convert %2 : <2x19x37xf32, 703x37x1> to <2x19x37xbf16, 703x37x1>
  %4 = migraphx.abs %3 : <2x19x37xbf16, 703x37x1> -> <2x19x37xbf16, 703x37x1>
  %5 = migraphx.convert %4 : <2x19x37xbf16, 703x37x1> to <2x19x37xf32, 703x37x1>
  %6 = migraphx.softmax %5 {axis = 2} : <2x19x37xf32, 703x37x1> -> <2x19x37xf32, 703x37x1>
  %7 = migraphx.convert %6 : <2x19x37xf32, 703x37x1> to <2x19x37xf16, 703x37x1>
  %8 = migraphx.dot %7, %v : <2x19x37xf16, 703x37x1>, <2x37x8xf16, 296x8x1> -> <2x19x8xf16, 152x8x1>
  return %8 : !migraphx.shaped<2x19x8xf16, 152x8x1>
}

func.func @scores_dequantized(
    %q: !migraphx.shaped<2x19x24xsi8, 456x24x1>,
    %k: !migraphx.shaped<2x24x37xsi8, 888x37x1>,
    %v: !migraphx.shaped<2x37x8xf16, 296x8x1>)
    -> (!migraphx.shaped<2x19x8xf16, 152x8x1>) {
  %0 = migraphx.quant_dot %q, %k : <2x19x24xsi8, 456x24x1>, <2x24x37xsi8, 888x37x1> -> <2x19x37xsi32, 703x37x1>
  %1 = migraphx.literal(dense<6.103515625e-05> : tensor<1xf16>) : <2x19x37xf16, 703x37x1>
  %2 = migraphx.dequantizelinear %0, %1 : <2x19x37xsi32, 703x37x1>, <2x19x37xf16, 703x37x1> -> <2x19x37xf16, 703x37x1>
  %3 = migraphx.softmax %2 {axis = 2} : <2x19x37xf16, 703x37x1> -> <2x19x37xf16, 703x37x1>
  %4 = migraphx.dot %3, %v : <2x19x37xf16, 703x37x1>, <2x37x8xf16, 296x8x1> -> <2x19x8xf16, 152x8x1>
  return %4 : !migraphx.shaped<2x19x8xf16, 152x8x1>
}

func.func @chain(
    %q: !migraphx.shaped<2x19x24xf16, 456x24x1>,
    %k: !migraphx.shaped<2x24x37xf16, 888x37x1>,
    %v: !migraphx.shaped<2x37x8xf16, 296x8x1>)
    -> (!migraphx.shaped<2x19x8xf16, 152x8x1>) {
  %0 = migraphx.dot %q, %k : <2x19x24xf16, 456x24x1>, <2x24x37xf16, 888x37x1> -> <2x19x37xf16, 703x37x1>
  %1 = migraphx.sigmoid %0 : <2x19x37xf16, 703x37x1> -> <2x19x37xf16, 703x37x1>
  %2 = migraphx.dot %1, %v : <2x19x37xf16, 703x37x1>, <2x37x8xf16, 296x8x1> -> <2x19x8xf16, 152x8x1>
  return %2 : !migraphx.shaped<2x19x8xf16, 152x8x1>
}
