// RUN: chert-opt %s --migraphx-to-tosa | FileCheck %s --implicit-check-not=migraphx.
// What comes out is plain TOSA, and chert reads it back.
// RUN: chert-opt %s --migraphx-to-tosa | mlir-opt | chert-opt --rock-import \
// RUN:   | FileCheck %s --check-prefix=ROCK --implicit-check-not=tosa.

!f = !migraphx.shaped<4xf32, 1>
!s = !migraphx.shaped<4xsi8, 1>
!u = !migraphx.shaped<4xui8, 1>

// CHECK-LABEL: @max
// CHECK: tosa.maximum %arg0, %arg1 : (tensor<4xf32>
// CHECK: tosa.maximum %arg2, %arg3 : (tensor<4xi8>
// CHECK: tosa.custom %arg4, %arg5 {domain_name = "migraphx", implementation_attrs = "{unsigned = array<i1: true, true, true>}", operator_name = "max"}
// ROCK-LABEL: @max
// ROCK: arith.maximumf
// ROCK: arith.maxsi
// ROCK: arith.maxui
func.func @max(%f: !f, %g: !f, %s: !s, %t: !s, %u: !u, %v: !u) -> (!f, !s, !u) {
  %0 = migraphx.max %f, %g : !f, !f -> !f
  %1 = migraphx.max %s, %t : !s, !s -> !s
  %2 = migraphx.max %u, %v : !u, !u -> !u
  return %0, %1, %2 : !f, !s, !u
}

// CHECK-LABEL: @dot_with_gaps
// CHECK: tosa.matmul
// CHECK: tosa.custom {{.*}} operator_name = "expand_strides"} : (tensor<3x5xf16>) -> tensor<3x8xf16>
// ROCK-LABEL: @dot_with_gaps
// ROCK: rock.gemm {{.*}} {perf_config = "split=2"}
// ROCK: rock.expand_strides
func.func @dot_with_gaps(%a: !migraphx.shaped<3x4xf16, 6x1>, %b: !migraphx.shaped<4x5xf16, 1x4>)
    -> !migraphx.shaped<3x5xf16, 8x1> {
  %0 = migraphx.dot %a, %b {perf_config = "split=2"} : <3x4xf16, 6x1>, <4x5xf16, 1x4> -> <3x5xf16, 8x1>
  return %0 : !migraphx.shaped<3x5xf16, 8x1>
}

// TOSA wants the windows to use up the image, so the last row is cut off.
// CHECK-LABEL: @convolution
// CHECK: tosa.conv2d {{.*}} pad = array<i64: 0, 0, 1, 1>, perf_config = "split=2", stride = array<i64: 2, 1>} : (tensor<1x5x4x2xf32>
// ROCK-LABEL: @convolution
// ROCK: rock.gemm {{.*}} {perf_config = "split=2"} : tensor<1x8x18xf32>, tensor<1x18x3xf32>
func.func @convolution(%x: !migraphx.shaped<1x2x6x4xf32, 48x24x4x1>, %w: !migraphx.shaped<3x2x3x3xf32, 18x9x3x1>)
    -> !migraphx.shaped<1x3x2x4xf32, 24x8x4x1> {
  %0 = migraphx.convolution %x, %w {dilation = [1, 1], group = 1, padding = [0, 1, 0, 1], perf_config = "split=2", stride = [2, 1]}
      : <1x2x6x4xf32, 48x24x4x1>, <3x2x3x3xf32, 18x9x3x1> -> <1x3x2x4xf32, 24x8x4x1>
  return %0 : !migraphx.shaped<1x3x2x4xf32, 24x8x4x1>
}

// CHECK-LABEL: @groups
// CHECK: tosa.custom {{.*}}group = 2{{.*}} operator_name = "convolution"
// ROCK-LABEL: @groups
// ROCK: rock.gemm {{.*}} : tensor<2x4x6xf32>, tensor<2x6x3xf32>
func.func @groups(%x: !migraphx.shaped<1x4x6xf32, 24x6x1>, %w: !migraphx.shaped<6x2x3xf32, 6x3x1>)
    -> !migraphx.shaped<1x6x4xf32, 24x4x1> {
  %0 = migraphx.convolution %x, %w {dilation = [1], group = 2, padding = [0, 0], stride = [1]}
      : <1x4x6xf32, 24x6x1>, <6x2x3xf32, 6x3x1> -> <1x6x4xf32, 24x4x1>
  return %0 : !migraphx.shaped<1x6x4xf32, 24x4x1>
}
