// RUN: chert-opt %s | chert-opt --mlir-print-op-generic | chert-opt | FileCheck %s
// RUN: chert-opt %s --canonicalize | FileCheck %s --check-prefix=FOLDED

// CHECK: rock.view %arg0 by (d0, d1) -> (d1 - 1, d0) : tensor<4x8xf16> to tensor<8x6xf16>
// CHECK: rock.reduce max %{{.*}} : tensor<8x6xf16> to tensor<8x1xf16>
func.func @views(%x: tensor<4x8xf16>) -> tensor<8x1xf16> {
  %padded = rock.view %x by (d0, d1) -> (d1 - 1, d0) : tensor<4x8xf16> to tensor<8x6xf16>
  %rows = rock.reduce max %padded : tensor<8x6xf16> to tensor<8x1xf16>
  return %rows : tensor<8x1xf16>
}

// FOLDED-LABEL: @there_and_back
// FOLDED-NEXT: return %arg0
func.func @there_and_back(%x: tensor<4x6xi8>) -> tensor<4x6xi8> {
  %flat = rock.view %x by (d0) -> (d0 floordiv 6, d0 mod 6) : tensor<4x6xi8> to tensor<24xi8>
  %again = rock.view %flat by (d0, d1) -> (d0 * 6 + d1) : tensor<24xi8> to tensor<4x6xi8>
  return %again : tensor<4x6xi8>
}

// CHECK: rock.expand_strides %arg0 into %{{.*}} : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
// CHECK: rock.expand_strides %arg1 into %arg2 : memref<2x3xf8E5M2> into memref<5x3xf8E5M2>
func.func @gaps(%x: tensor<2x3xi32>, %small: memref<2x3xf8E5M2>, %big: memref<5x3xf8E5M2>) -> tensor<2x7xi32> {
  %old = rock.unwritten : tensor<2x7xi32>
  %new = rock.expand_strides %x into %old : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
  rock.expand_strides %small into %big : memref<2x3xf8E5M2> into memref<5x3xf8E5M2>
  return %new : tensor<2x7xi32>
}

// CHECK: rock.pack %arg0 : tensor<3x5xi4> to tensor<8xi8>
func.func @pack(%x: tensor<3x5xi4>) -> tensor<8xi8> {
  %bytes = rock.pack %x : tensor<3x5xi4> to tensor<8xi8>
  return %bytes : tensor<8xi8>
}

// Values that are the default are not printed.
// CHECK: {plan = #rock.plan<tile = [64, 32, 16], instructions = ["fma.f32"], schedule = <waves = [2, 2]>>}
// CHECK: split = 4, schedule = <waves = [4, 1], loads = tma, stages = 8, ping_pong = true, cluster = 2, occupancy = 3>>}
#plain = #rock.plan<tile = [64, 32, 16], instructions = ["fma.f32"], split = 1, schedule = <waves = [2, 2], loads = registers>>
#full = #rock.plan<tile = [64, 32, 16], instructions = ["fma.f32"], split = 4,
                   schedule = <waves = [4, 1], loads = tma, stages = 8, ping_pong = true, cluster = 2, occupancy = 3>>
!m = tensor<1x8x8xf32>
func.func @plans(%a: !m) -> !m {
  %b = rock.gemm %a, %a {plan = #plain} : !m, !m -> !m
  %c = rock.gemm %b, %b {plan = #full} : !m, !m -> !m
  return %c : !m
}

// CHECK: rock.launch @chert.kernels::@copy(%arg0) : (tensor<1x8x8xf32>) -> tensor<1x8x8xf32>
// CHECK-NEXT: with <grid = 4, block = 256, cluster = 2, occupancy = 3, shared_bytes = 1024, may_start_early = true, tensor_maps =
// CHECK-SAME: [#rock.tensor_map<buffer = 1, offset = 32, element_bytes = 4, sizes = [8, 8], strides = [32], box = [8, 4], element_strides = [1, 1], swizzle_bytes = 32>]>
// The last is in the syntax of version 1.
// CHECK-NEXT: rock.launch @chert.kernels::@copy(%{{.*}}) with <grid = 5, block = 64, occupancy = 2> :
#map = #rock.tensor_map<buffer = 1, offset = 32, element_bytes = 4, sizes = [8, 8], strides = [32], box = [8, 4],
                        element_strides = [1, 1], swizzle_bytes = 32>
func.func @launches(%a: !m) -> !m {
  %b = rock.launch @chert.kernels::@copy(%a) : (!m) -> !m
  %c = rock.launch @chert.kernels::@copy(%b) with <grid = 4, block = 256, cluster = 2, occupancy = 3, shared_bytes = 1024,
                                                   may_start_early = true, tensor_maps = [#map]> : (!m) -> !m
  %d = rock.launch "copy"(%c) {grid = 5, block = 64, cluster = 1, resident = 2, shared_bytes = 0} : (!m) -> !m
  return %d : !m
}
module @chert.kernels {
  func.func private @copy(!m) -> !m
}
