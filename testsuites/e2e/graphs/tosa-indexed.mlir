// TOSA's ops that take indices from data.
func.func @gather(%x: tensor<2x30x9xf16>, %at: tensor<2x17xi32>) -> tensor<2x17x9xf16> {
  %y = tosa.gather %x, %at : (tensor<2x30x9xf16>, tensor<2x17xi32>) -> tensor<2x17x9xf16>
  return %y : tensor<2x17x9xf16>
}

func.func @scatter(%x: tensor<2x30x8xi8>, %at: tensor<2x17xi32>, %new: tensor<2x17x8xi8>) -> tensor<2x30x8xi8> {
  %y = tosa.scatter %x, %at, %new : (tensor<2x30x8xi8>, tensor<2x17xi32>, tensor<2x17x8xi8>) -> tensor<2x30x8xi8>
  return %y : tensor<2x30x8xi8>
}

func.func @table(%x: tensor<7x50xi8>, %table: tensor<256xi8>) -> tensor<7x50xi8> {
  %y = tosa.table %x, %table : (tensor<7x50xi8>, tensor<256xi8>) -> tensor<7x50xi8>
  return %y : tensor<7x50xi8>
}

func.func @interpolate(%x: tensor<7x50xi16>, %table: tensor<513xi16>) -> tensor<7x50xi32> {
  %y = tosa.table %x, %table : (tensor<7x50xi16>, tensor<513xi16>) -> tensor<7x50xi32>
  return %y : tensor<7x50xi32>
}

func.func @resize(%x: tensor<2x6x7x8xf32>) -> (tensor<2x12x21x8xf32>, tensor<2x12x21x8xf32>) {
  %scale = tosa.const_shape {values = dense<[4, 2, 6, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[-1, -2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %near = tosa.resize %x, %scale, %offset, %border {mode = NEAREST_NEIGHBOR}
      : (tensor<2x6x7x8xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x12x21x8xf32>
  %smooth = tosa.resize %x, %scale, %offset, %border {mode = BILINEAR}
      : (tensor<2x6x7x8xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x12x21x8xf32>
  return %near, %smooth : tensor<2x12x21x8xf32>, tensor<2x12x21x8xf32>
}

// Greedy sampling: the next token's embedding follows from the logits of this one.
func.func @next(%x: tensor<1x6x32xf16>, %w: tensor<1x32x300xf16>, %words: tensor<1x300x16xf16>)
    -> (tensor<1x6xi32>, tensor<1x6x16xf16>) {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf16>} : () -> tensor<1xf16>
  %logits = tosa.matmul %x, %w, %zero, %zero
      : (tensor<1x6x32xf16>, tensor<1x32x300xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x6x300xf32>
  %best = tosa.argmax %logits {axis = 2 : i32} : (tensor<1x6x300xf32>) -> tensor<1x6xi32>
  %y = tosa.gather %words, %best : (tensor<1x300x16xf16>, tensor<1x6xi32>) -> tensor<1x6x16xf16>
  return %best, %y : tensor<1x6xi32>, tensor<1x6x16xf16>
}
