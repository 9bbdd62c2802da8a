// RUN: chert-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{the digits of each axis must count through it without gap or overlap}}
#gap = #tile.layout<element [4:n1], lane [16:n8]>

// -----

// expected-error @+1 {{expected a digit such as 4:m2 or 16:n1}}
#axis = #tile.layout<element [4:k1]>

// -----

func.func @f(%a: tensor<16x32xf16>, %b: tensor<16x16xf16>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  %c = tile.dot "fma.f32" %a, %b : tensor<16x32xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
  return
}

// -----

#rows = #tile.layout<element [4:n1], lane [4:m1]>
#columns = #tile.layout<element [4:m1], lane [4:n1]>
func.func @f(%a: tensor<4x4xf16, #rows>) {
  // expected-error @+1 {{would move elements between lanes}}
  %b = tile.read %a [0, 0] : tensor<4x4xf16, #rows> -> tensor<4x4xf16, #columns>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>) {
  %b = tile.stage : memref<4x4xf16> {
    // expected-error @+1 {{uses a tile from outside its stage}}
    tile.yield %a : tensor<4x4xf16>
  }
  return
}
