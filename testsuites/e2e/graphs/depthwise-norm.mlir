// A depthwise convolution of an image in NHWC, and an RMSNorm of each pixel's channels.
!image = !migraphx.shaped<2x96x14x14x${type}, 18816x1x1344x96>
!taps = !migraphx.shaped<96x1x3x3x${type}, 9x9x3x1>
!pixels = !migraphx.shaped<2x14x14x96x${type}, 18816x1344x96x1>
!mean = !migraphx.shaped<2x14x14x1x${type}, 196x14x1x1>
!means = !migraphx.shaped<2x14x14x96x${type}, 196x14x1x0>

func.func @depthwise_norm(%x: !image, %taps: !taps) -> !pixels {
  %0 = migraphx.convolution %x, %taps {dilation = [1, 1], group = 96 : i64, padding = [1, 1, 1, 1], stride = [1, 1]}
      : !image, !taps -> !image
  %1 = migraphx.transpose %0 {permutation = [0, 2, 3, 1]} : !image -> !pixels
  %2 = migraphx.mul %1, %1 : !pixels, !pixels -> !pixels
  %3 = migraphx.reduce_mean %2 {axes = [3]} : !pixels -> !mean
  %4 = migraphx.rsqrt %3 : !mean -> !mean
  %5 = migraphx.multibroadcast %4 {out_lens = [2, 14, 14, 96]} : !mean -> !means
  %6 = migraphx.mul %1, %5 : !pixels, !means -> !pixels
  return %6 : !pixels
}
