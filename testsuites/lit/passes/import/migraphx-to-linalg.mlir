// RUN: chert-opt %s --migraphx-to-linalg | FileCheck %s --implicit-check-not=migraphx.

// CHECK-DAG: #[[GAPS:.*]] = affine_map<(d0, d1, d2) -> (d0 + d2 * 4)>
// CHECK-DAG: #[[WINDOWS:.*]] = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d4, d3 * 2 + d5 * 3)>

// An argument is as long as its last element is far.
// CHECK-LABEL: @layouts(%arg0: tensor<7xf16>) -> tensor<2x4x3xf16>
// CHECK: linalg.generic {indexing_maps = [#[[GAPS]],
// CHECK: linalg.transpose {{.*}} permutation = [2, 1, 0]
// CHECK: %[[BIG:.*]] = rock.unwritten
// CHECK: rock.expand_strides %{{.*}} into %[[BIG]] : tensor<2x2x3xf16> into tensor<2x4x3xf16>
func.func @layouts(%x: !migraphx.shaped<3x2x2xf16, 1x0x4>) -> !migraphx.shaped<3x2x2xf16, 1x3x12> {
  %0 = migraphx.relu %x : <3x2x2xf16, 1x0x4> -> <3x2x2xf16, 1x3x12>
  return %0 : !migraphx.shaped<3x2x2xf16, 1x3x12>
}

!f = !migraphx.shaped<4xf32, 1>
!s = !migraphx.shaped<4xsi8, 1>
!u = !migraphx.shaped<4xui8, 1>

// CHECK-LABEL: @max(%arg0: tensor<4xf32>, %arg1: tensor<4xi8>, %arg2: tensor<4xi8>)
// CHECK: arith.maximumf
// CHECK: arith.maxsi
// CHECK: arith.maxui
func.func @max(%f: !f, %s: !s, %u: !u) -> (!f, !s, !u) {
  %0 = migraphx.max %f, %f : !f, !f -> !f
  %1 = migraphx.max %s, %s : !s, !s -> !s
  %2 = migraphx.max %u, %u : !u, !u -> !u
  return %0, %1, %2 : !f, !s, !u
}

// CHECK-LABEL: @unsigned
// CHECK: arith.cmpi ugt
// CHECK: arith.divui
// CHECK: arith.maxui
// CHECK-NEXT: arith.minui
// CHECK: arith.uitofp
// CHECK: arith.fptoui
func.func @unsigned(%x: !u, %y: !u) -> !u {
  %0 = migraphx.greater %x, %y : !u, !u -> !u
  %1 = migraphx.div %x, %0 : !u, !u -> !u
  %2 = migraphx.clip %1, %x, %y : !u, !u, !u -> !u
  %3 = migraphx.convert %2 : !u to !f
  %4 = migraphx.convert %3 : !f to !u
  return %4 : !u
}

// CHECK-LABEL: @dot_sums_in_f32
// CHECK: linalg.batch_matmul {perf_config = "tile=32x32x16"} {{.*}} -> tensor<2x3x5xf32>
// CHECK: arith.truncf %{{.*}} : f32 to f16
func.func @dot_sums_in_f32(%a: !migraphx.shaped<2x3x4xf16, 12x4x1>, %b: !migraphx.shaped<4x5xf16, 5x1>)
    -> !migraphx.shaped<2x3x5xf16, 15x5x1> {
  %0 = migraphx.dot %a, %b {perf_config = "tile=32x32x16"} : <2x3x4xf16, 12x4x1>, <4x5xf16, 5x1> -> <2x3x5xf16, 15x5x1>
  return %0 : !migraphx.shaped<2x3x5xf16, 15x5x1>
}

// CHECK-LABEL: @convolution
// CHECK: tensor.pad %{{.*}} low[0, 0, 0, 2] high[0, 0, 0, 1]
// CHECK: linalg.generic {indexing_maps = [#[[WINDOWS]],
// CHECK-SAME: tensor<1x2x2x12xi8>, tensor<2x3x2x2xi8>) outs(%{{.*}} : tensor<1x2x3x5xi32>)
func.func @convolution(%x: !migraphx.shaped<1x4x9xsi8, 36x9x1>, %w: !migraphx.shaped<6x2x2xsi8, 4x2x1>)
    -> !migraphx.shaped<1x6x5xsi32, 30x5x1> {
  %0 = migraphx.quant_convolution %x, %w {dilation = [3], group = 2, padding = [2, 1], stride = [2]}
      : <1x4x9xsi8, 36x9x1>, <6x2x2xsi8, 4x2x1> -> <1x6x5xsi32, 30x5x1>
  return %0 : !migraphx.shaped<1x6x5xsi32, 30x5x1>
}
