// A GroupNorm of 4 groups of 5 channels, with the variance in two passes and a gain for each channel.
// The values lie far from zero, where the mean of squares less the squared mean would cancel.
!x = !migraphx.shaped<1x20x${pixels}x${type}, ${strides}>
!wide = !migraphx.shaped<1x20x${pixels}xf32, ${strides}>
!groups = !migraphx.shaped<4x5x${pixels}xf32, 0x0x0>
!each = !migraphx.shaped<4x1x1xf32, 1x1x1>
!gains = !migraphx.shaped<1x20x${pixels}xf32, 0x1x0>

func.func @group_norm(%x: !x {chert.range = [7.0, 9.0]}, %gains: !gains) -> !x {
  %wide = migraphx.convert %x : !x to !wide
  %groups = migraphx.reshape %wide {dims = [4, 5, ${pixels}]} : !wide -> !groups
  %mean = migraphx.reduce_mean %groups {axes = [1, 2]} : !groups -> !each
  %means = migraphx.multibroadcast %mean {out_lens = [4, 5, ${pixels}]} : !each -> !groups
  %centred = migraphx.sub %groups, %means : !groups, !groups -> !groups
  %squares = migraphx.mul %centred, %centred : !groups, !groups -> !groups
  %variance = migraphx.reduce_mean %squares {axes = [1, 2]} : !groups -> !each
  %factor = migraphx.rsqrt %variance : !each -> !each
  %factors = migraphx.multibroadcast %factor {out_lens = [4, 5, ${pixels}]} : !each -> !groups
  %normal = migraphx.mul %centred, %factors : !groups, !groups -> !groups
  %channels = migraphx.reshape %normal {dims = [1, 20, ${pixels}]} : !groups -> !wide
  %gained = migraphx.mul %channels, %gains : !wide, !gains -> !wide
  %result = migraphx.convert %gained : !wide to !x
  return %result : !x
}
