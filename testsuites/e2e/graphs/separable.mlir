// Two depthwise convolutions, each with an epilogue, and then one over the channels.
!image = !migraphx.shaped<2x64x12x12x${type}, 9216x1x768x64>
!taps = !migraphx.shaped<64x1x3x3x${type}, 9x9x3x1>
!mix = !migraphx.shaped<64x64x1x1x${type}, 64x1x1x1>

func.func @separable(%x: !image, %taps: !taps, %mix: !mix) -> !image {
  %0 = migraphx.convolution %x, %taps {dilation = [1, 1], group = 64 : i64, padding = [1, 1, 1, 1], stride = [1, 1]}
      : !image, !taps -> !image
  %1 = migraphx.relu %0 : !image -> !image
  %2 = migraphx.convolution %1, %taps {dilation = [1, 1], group = 64 : i64, padding = [1, 1, 1, 1], stride = [1, 1]}
      : !image, !taps -> !image
  %3 = migraphx.add %2, %x : !image, !image -> !image
  %4 = migraphx.convolution %3, %mix {dilation = [1, 1], group = 1 : i64, padding = [0, 0, 0, 0], stride = [1, 1]}
      : !image, !mix -> !image
  return %4 : !image
}
