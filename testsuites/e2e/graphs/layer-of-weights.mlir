// A layer whose weights are the same in every call, and have K contiguous.
!x = !migraphx.shaped<${m}x${k}xf16, ${k}x1>
!w = !migraphx.shaped<${k}x${n}xf16, 1x${k}>
!y = !migraphx.shaped<${m}x${n}xf16, ${n}x1>

func.func @layer(%x: !x, %w: !w {chert.weight}) -> !y {
  %p = migraphx.dot %x, %w : !x, !w -> !y
  %y = migraphx.relu %p : !y -> !y
  return %y : !y
}
