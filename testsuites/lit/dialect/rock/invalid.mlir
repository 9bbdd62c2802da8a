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

// -----

// expected-error @+1 {{a schedule has from 1 to 64 waves along each of two axes}}
#attribute = #rock.schedule<waves = [4]>

// -----

// expected-error @+1 {{stages, cluster and occupancy are from 1 to 16}}
#attribute = #rock.schedule<waves = [4, 1], stages = 0>

// -----

// expected-error @+1 {{loads that bypass the registers need at least 2 stages}}
#attribute = #rock.schedule<waves = [4, 1], loads = async_copy>

// -----

// expected-error @+1 {{a cluster along k must divide the tile's rows}}
#attribute = #rock.plan<tile = [64, 16, 16], instructions = ["x"], cluster_axis = k, schedule = <waves = [4, 1], cluster = 3>>

// -----

// expected-error @+1 {{a plan names an instruction for each dot}}
#attribute = #rock.plan<tile = [16, 16, 16], instructions = [16], schedule = <waves = [1, 1]>>

// -----

// expected-error @+1 {{a plan's tile has M, N and K, and an N for each further dot}}
#attribute = #rock.plan<tile = [16, 16, 16], instructions = ["fma.f32", "fma.f32"], schedule = <waves = [1, 1]>>

// -----

// expected-error @+1 {{a split is from 1 to 4096}}
#attribute = #rock.plan<tile = [16, 16, 16], instructions = ["fma.f32"], split = 0, schedule = <waves = [1, 1]>>

// -----

// expected-error @+1 {{the lists of a tensor map do not agree on its rank}}
#attribute = #rock.tensor_map<buffer = 0, element_bytes = 2, sizes = [64, 64], box = [64, 8], element_strides = [1, 1]>

// -----

// expected-error @+1 {{the sizes of a launch are positive, and fit 32 bits}}
#attribute = #rock.launch<grid = 4294967296, block = 64>

// -----

// expected-error @+1 {{tensor_maps is a list of #rock.tensor_map}}
#attribute = #rock.launch<grid = 1, block = 64, tensor_maps = [1]>

// -----

func.func @f(%x: tensor<8xi8>) {
  // expected-error @+1 {{needs elements of 4 bits}}
  %y = rock.pack %x : tensor<8xi8> to tensor<4xi8>
  return
}

// -----

func.func @f(%x: tensor<7xi4>) {
  // expected-error @+1 {{needs a result}}
  %y = rock.pack %x : tensor<7xi4> to tensor<3xi8>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a kernel inside @chert.kernels}}
  rock.launch @f() : () -> ()
  return
}

// -----

module @chert.kernels {
  func.func private @kernel(tensor<8xf32>)
}
func.func @f() {
  // expected-error @+1 {{names no kernel: @chert.kernels::@other}}
  rock.launch @chert.kernels::@other() : () -> ()
  return
}

// -----

module @chert.kernels {
  func.func private @kernel(tensor<8xf32>)
}
func.func @f(%x: tensor<8xf16>) {
  // expected-error @+1 {{has inputs and results of other sizes than the kernel's buffers}}
  rock.launch @chert.kernels::@kernel(%x) : (tensor<8xf16>) -> ()
  return
}

// -----

// The syntax of version 1, without the size of a workgroup.
func.func @f() {
  // expected-error @+1 {{the sizes of a launch are positive}}
  rock.launch "kernel"() {grid = 1} : () -> ()
  return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has no axis 2}}
  %y = rock.all_reduce sum %x along [2] : tensor<4x8xf32>
  return
}

// -----

func.func @f(%x: tensor<256x256xf32>) {
  // expected-error @+1 {{needs rows of at most 32768 elements}}
  %y = rock.hold_rows %x along [0, 1] : tensor<256x256xf32>
  return
}

// -----

!m = tensor<1x4x4xf16>
func.func @f(%a: !m, %b: !m, %c: !m) {
  %first = rock.gemm %a, %b : !m, !m -> !m
  // expected-error @+1 {{needs to share exactly one operand with its leader}}
  %second = rock.sibling_gemm %c, %c beside %first : !m, !m beside !m -> !m
  return
}

// -----

!m = tensor<1x4x4xf16>
func.func @f(%a: !m, %b: !m) {
  %first = rock.gemm %a, %b : !m, !m -> !m
  // expected-error @+1 {{needs operands that exist before its leader}}
  %second = rock.sibling_gemm %a, %first beside %first : !m, !m beside !m -> !m
  return
}

// -----

!m = tensor<1x4x4xf16>
!wide = tensor<1x4x8xf16>
func.func @f(%a: !m, %b: !m, %c: !wide) {
  %first = rock.gemm %a, %b : !m, !m -> !m
  // expected-error @+1 {{needs a leader of shape [1, 4, 8]}}
  %second = rock.sibling_gemm same_tile %a, %c beside %first : !m, !wide beside !m -> !wide
  return
}
