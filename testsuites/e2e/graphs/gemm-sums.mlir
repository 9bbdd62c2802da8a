!a = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!b = !migraphx.shaped<${k}x${n}x${type}, 1x${k}>
!c = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>
!rows = !migraphx.shaped<${m}x1x${type}, 1x1>
!columns = !migraphx.shaped<1x${n}x${type}, ${n}x1>

func.func @gemm_sums(%a: !a, %b: !b) -> (!c, !rows, !columns) {
  %c = migraphx.dot %a, %b : !a, !b -> !c
  %rows = migraphx.reduce_sum %c {axes = [1]} : !c -> !rows
  %positive = migraphx.relu %c : !c -> !c
  %columns = migraphx.reduce_mean %positive {axes = [0]} : !c -> !columns
  return %c, %rows, %columns : !c, !rows, !columns
}
