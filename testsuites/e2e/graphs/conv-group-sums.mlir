// A convolution, and the two means that a GroupNorm after it needs, as MIGraphX fuses them.
// area = side * side, image = area * c, filter = 9 * c, and run = image / groups.
!x = !migraphx.shaped<${batch}x${c}x${side}x${side}x${type}, ${image}x${area}x${side}x1>
!w = !migraphx.shaped<${c}x${c}x3x3x${type}, ${filter}x9x3x1>
!bias = !migraphx.shaped<${batch}x${c}x${side}x${side}x${type}, 0x1x0x0>
!groups = !migraphx.shaped<${batch}x${groups}x${run}x${type}, ${image}x${run}x1>
!means = !migraphx.shaped<${batch}x${groups}x1x${type}, ${groups}x1x1>

func.func @conv_group_sums(%x: !x, %w: !w, %bias: !bias) -> (!means, !means, !x) {
  %conv = migraphx.convolution %x, %w
      {dilation = [1, 1], group = 1 : i64, padding = [1, 1, 1, 1], stride = [1, 1]} : !x, !w -> !x
  %y = migraphx.add %conv, %bias : !x, !bias -> !x
  %groups = migraphx.reshape %y {dims = [${batch}, ${groups}, ${run}]} : !x -> !groups
  %squares = migraphx.mul %groups, %groups : !groups, !groups -> !groups
  %mean = migraphx.reduce_mean %groups {axes = [2]} : !groups -> !means
  %power = migraphx.reduce_mean %squares {axes = [2]} : !groups -> !means
  return %mean, %power, %y : !means, !means, !x
}
