// linalg and TOSA that no migraphx graph gives; the routes pass it by.

func.func @strided_insert(%a: tensor<2x2xf32>, %b: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %0 = tensor.insert_slice %a into %b[2, 1] [2, 2] [3, 2] : tensor<2x2xf32> into tensor<7x5xf32>
  return %0 : tensor<7x5xf32>
}

func.func @two_zero_points(%a: tensor<3x4xi8>, %b: tensor<4x5xi8>, %c: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %p = arith.constant -3 : i32
  %q = arith.constant 100 : i32
  %0 = linalg.quantized_matmul ins(%a, %b, %p, %q : tensor<3x4xi8>, tensor<4x5xi8>, i32, i32) outs(%c : tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}

func.func @window_on_one_axis(%a: tensor<2x3x7x6xf32>, %b: tensor<4x3x3x1xf32>, %c: tensor<2x4x3x3xf32>) -> tensor<2x4x3x3xf32> {
  %0 = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%a, %b : tensor<2x3x7x6xf32>, tensor<4x3x3x1xf32>) outs(%c : tensor<2x4x3x3xf32>) -> tensor<2x4x3x3xf32>
  return %0 : tensor<2x4x3x3xf32>
}

func.func @to_a_scalar(%a: tensor<9xf32>, %b: tensor<9xf32>, %c: tensor<f32>) -> tensor<f32> {
  %0 = linalg.dot ins(%a, %b : tensor<9xf32>, tensor<9xf32>) outs(%c : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @other_reductions(%a: tensor<4x9xf32>, %b: tensor<4x9xf32>) -> (tensor<4x1xi1>, tensor<4x1xf32>, tensor<4x1xf32>) {
  %0 = tosa.greater %a, %b : (tensor<4x9xf32>, tensor<4x9xf32>) -> tensor<4x9xi1>
  %1 = tosa.reduce_all %0 {axis = 1 : i32} : (tensor<4x9xi1>) -> tensor<4x1xi1>
  %2 = tosa.reduce_min %a {axis = 1 : i32} : (tensor<4x9xf32>) -> tensor<4x1xf32>
  %3 = tosa.reduce_product %a {axis = 1 : i32} : (tensor<4x9xf32>) -> tensor<4x1xf32>
  return %1, %2, %3 : tensor<4x1xi1>, tensor<4x1xf32>, tensor<4x1xf32>
}
