// RUN: chert-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<1x9x4xf16>) {
  // expected-error @+1 {{needs}}
  %c = rock.gemm %a, %b : tensor<1x4x8xf16>, tensor<1x9x4xf16> -> tensor<1x4x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<1x8x4xi8>) {
  // expected-error @+1 {{cannot multiply}}
  %c = rock.gemm %a, %b : tensor<1x4x8xf16>, tensor<1x8x4xi8> -> tensor<1x4x4xf16>
  return
}

// -----

func.func @f(%x: tensor<4x8xf16>) {
  // expected-error @+1 {{needs a map from the result's axes to the source's}}
  %y = rock.view %x by (d0) -> (d0) : tensor<4x8xf16> to tensor<8xf16>
  return
}

// -----

func.func @f(%x: tensor<4x8xf16>) {
  // expected-error @+1 {{must keep each axis or reduce it to length 1}}
  %y = rock.reduce sum %x : tensor<4x8xf16> to tensor<4x2xf16>
  return
}

// -----

func.func @f(%x: tensor<8xf16>) {
  // expected-error @+1 {{yields 'f16' for a result of 'tensor<8xf32>'}}
  %y = rock.map %x : tensor<8xf16> -> tensor<8xf32> {
  ^bb0(%a: f16):
    rock.yield %a : f16
  }
  return
}

// -----

func.func @f(%small: memref<2x8xi8>, %big: memref<4x7xi8>) {
  // expected-error @+1 {{cannot fit length 8 into 7 on axis 1}}
  rock.expand_strides %small into %big : memref<2x8xi8> into memref<4x7xi8>
  return
}

// -----

func.func @f(%small: memref<2xi8>, %big: memref<4x7xi8>) {
  // expected-error @+1 {{all of {input, output} have same rank}}
  rock.expand_strides %small into %big : memref<2xi8> into memref<4x7xi8>
  return
}

// -----

func.func @f(%small: memref<2xi8>, %big: memref<4xf32>) {
  // expected-error @+1 {{all of {input, output} have same element type}}
  rock.expand_strides %small into %big : memref<2xi8> into memref<4xf32>
  return
}
