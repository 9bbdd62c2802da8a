!a = !migraphx.shaped<${m}x${k}xf16, ${k}x1>
!b = !migraphx.shaped<${k}x${n}xf16, 1x${k}>
!c = !migraphx.shaped<${m}x${n}xf16, ${n}x1>
!rows = !migraphx.shaped<${m}x1xf16, 1x1>
!columns = !migraphx.shaped<1x${n}xf16, ${n}x1>

// No element is positive, so the zeros in a tile's overhang must not take part.
func.func @gemm_max(%a: !a, %b: !b) -> (!rows, !columns) {
  %product = migraphx.dot %a, %b : !a, !b -> !c
  %magnitude = migraphx.abs %product : !c -> !c
  %c = migraphx.neg %magnitude : !c -> !c
  %rows = migraphx.reduce_max %c {axes = [1]} : !c -> !rows
  %columns = migraphx.reduce_mean %c {axes = [0]} : !c -> !columns
  return %rows, %columns : !rows, !columns
}
