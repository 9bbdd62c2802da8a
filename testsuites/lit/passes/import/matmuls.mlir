// What becomes of migraphx's matmuls and convolutions.
// RUN: chert-opt %s --source-to-rock | FileCheck %s
// RUN: chert-verify %s --arch gfx942

// CHECK-LABEL: @backwards
// CHECK: rock.conv backward_data {{.*}} strides [3] dilations [2] padding [1]
// CHECK-SAME: tensor<1x2x2x4xf16>, tensor<2x2x3x2xf16> -> tensor<1x2x3x9xf32>
func.func @backwards(%x: !migraphx.shaped<1x4x4xf16, 16x4x1>, %w: !migraphx.shaped<4x3x2xf16, 6x2x1>)
    -> !migraphx.shaped<1x6x9xf16, 54x9x1> {
  %0 = migraphx.backwards_data_convolution %x, %w {dilation = [2], group = 2, padding = [1, 2], stride = [3]}
      : <1x4x4xf16, 16x4x1>, <4x3x2xf16, 6x2x1> -> <1x6x9xf16, 54x9x1>
  return %0 : !migraphx.shaped<1x6x9xf16, 54x9x1>
}

!a = !migraphx.shaped<4x64xf4E2M1FN, 64x1>
!b = !migraphx.shaped<64x4xf4E2M1FN, 1x64>
!sa = !migraphx.shaped<4x64xf8E8M0FNU, 64x1>
!sb = !migraphx.shaped<64x4xf8E8M0FNU, 1x64>
!c = !migraphx.shaped<4x4xf32, 4x1>

// CHECK-LABEL: @block_scales
// CHECK: rock.gemm {{.*}} scales(%{{.*}} : tensor<1x4x2xf8E8M0FNU>, %{{.*}} : tensor<1x2x4xf8E8M0FNU>) : tensor<1x4x64xf4E2M1FN>
func.func @block_scales(%a: !a, %b: !b, %s: !migraphx.shaped<4x2x32xf8E8M0FNU, 2x1x0>) -> !c {
  %sa = migraphx.reshape %s {dims = [4, 64]} : <4x2x32xf8E8M0FNU, 2x1x0> -> !sa
  %sb = migraphx.transpose %sa {permutation = [1, 0]} : !sa -> !sb
  %0 = migraphx.quant_dot %a scaled by %sa, %b scaled by %sb : !a scaled by !sa, !b scaled by !sb -> !c
  return %0 : !c
}

// Scales that may differ within a block are all used.
// CHECK-LABEL: @scale_for_each_element
// CHECK-COUNT-2: arith.mulf
// CHECK: rock.gemm %{{[0-9]+}}, %{{[0-9]+}} : tensor<1x4x64xf32>
func.func @scale_for_each_element(%a: !a, %b: !b, %sa: !sa, %sb: !sb) -> !c {
  %0 = migraphx.quant_dot %a scaled by %sa, %b scaled by %sb : !a scaled by !sa, !b scaled by !sb -> !c
  return %0 : !c
}

// CHECK-LABEL: @splat_factor
// CHECK: rock.gemm
func.func @splat_factor(%a: !c) -> !c {
  %ones = migraphx.literal(dense<1.0> : tensor<1xf32>) : !c
  %0 = migraphx.dot %a, %ones : !c, !c -> !c
  return %0 : !c
}

// CHECK-LABEL: @nibbles
// CHECK: rock.view %arg0 by (d0, d1) -> (d0 * 8 + d1 floordiv 2) : tensor<16xi8> to tensor<2x16xi8>
// CHECK: rock.view %{{.*}} by (d0, d1) -> ((d1 mod 2) * 4)
// CHECK: arith.shrui
// CHECK: arith.andi
func.func @nibbles(%x: !migraphx.shaped<2x8xui8, 8x1>) -> !migraphx.shaped<2x16xui8, 16x1> {
  %0 = migraphx.unpack %x {axis = 1} : <2x8xui8, 8x1> -> <2x16xui8, 16x1>
  return %0 : !migraphx.shaped<2x16xui8, 16x1>
}
