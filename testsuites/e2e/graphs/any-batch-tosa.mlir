// A convolution, a pool and a classifier.
func.func @classify(%images: tensor<?x8x8x16xf32> {chert.sizes = ["batch"]}, %filters: tensor<24x3x3x16xf32>,
                    %bias: tensor<24xf32>, %weights: tensor<1x384x10xf32>) -> tensor<1x?x10xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv2d %images, %filters, %bias, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<?x8x8x16xf32>, tensor<24x3x3x16xf32>, tensor<24xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x8x8x24xf32>
  %1 = tosa.max_pool2d %0 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<?x8x8x24xf32>) -> tensor<?x4x4x24xf32>
  %shape = tosa.const_shape {values = dense<[1, -1, 384]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %2 = tosa.reshape %1, %shape : (tensor<?x4x4x24xf32>, !tosa.shape<3>) -> tensor<1x?x384xf32>
  %3 = tosa.matmul %2, %weights, %zero, %zero
      : (tensor<1x?x384xf32>, tensor<1x384x10xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x?x10xf32>
  %4 = tosa.tanh %3 : (tensor<1x?x10xf32>) -> tensor<1x?x10xf32>
  return %4 : tensor<1x?x10xf32>
}
