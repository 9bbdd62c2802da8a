// RUN: chert-opt %s --arch sm_90 --rock-fit-channels | FileCheck %s --implicit-check-not=rock.materialize
// Without TMA there is nothing to gain.
// RUN: chert-opt %s --arch gfx942 --rock-fit-channels | not grep rock.materialize

// 24 channels are stored last, and padded to 32.
// CHECK-LABEL: @padded
// CHECK: rock.materialize {{.*}} : tensor<8x1x34x34x32xf16>
// CHECK: rock.materialize {{.*}} : tensor<1x128x3x3x32xf16>
// CHECK: rock.conv {{.*}} : tensor<8x1x32x34x34xf16>, tensor<1x128x32x3x3xf16> -> tensor<8x1x128x32x32xf16>
func.func @padded(%image: tensor<8x1x24x34x34xf16>, %filter: tensor<1x128x24x3x3xf16>) -> tensor<8x1x128x32x32xf16> {
  %y = rock.conv forward %image, %filter strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<8x1x24x34x34xf16>, tensor<1x128x24x3x3xf16> -> tensor<8x1x128x32x32xf16>
  return %y : tensor<8x1x128x32x32xf16>
}

// A row of 7 taps of 3 channels becomes one tap of 21, padded to 32.
// CHECK-LABEL: @joined
// CHECK-COUNT-2: rock.materialize
// CHECK: rock.conv {{.*}} strides [2, 1] {{.*}} : tensor<4x1x32x133x64xf16>, tensor<1x64x32x7x1xf16> ->
func.func @joined(%image: tensor<4x1x3x133x133xf16>, %filter: tensor<1x64x3x7x7xf16>) -> tensor<4x1x64x64x64xf16> {
  %y = rock.conv forward %image, %filter strides [2, 2] dilations [1, 1] padding [0, 0]
      : tensor<4x1x3x133x133xf16>, tensor<1x64x3x7x7xf16> -> tensor<4x1x64x64x64xf16>
  return %y : tensor<4x1x64x64x64xf16>
}

// A small convolution would not repay two more launches.
// CHECK-LABEL: @small
// CHECK-NEXT: rock.conv forward %arg0, %arg1
func.func @small(%image: tensor<1x1x24x10x10xf16>, %filter: tensor<1x16x24x3x3xf16>) -> tensor<1x1x16x8x8xf16> {
  %y = rock.conv forward %image, %filter strides [1, 1] dilations [1, 1] padding [0, 0]
      : tensor<1x1x24x10x10xf16>, tensor<1x16x24x3x3xf16> -> tensor<1x1x16x8x8xf16>
  return %y : tensor<1x1x16x8x8xf16>
}
