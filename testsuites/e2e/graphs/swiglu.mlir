!x = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!w = !migraphx.shaped<${k}x${n}x${type}, 1x${k}>
!y = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>

func.func @swiglu(%x: !x, %gateWeights: !w, %upWeights: !w) -> !y {
  %gate = migraphx.dot %x, %gateWeights : !x, !w -> !y
  %sigmoid = migraphx.sigmoid %gate : !y -> !y
  %silu = migraphx.mul %gate, %sigmoid : !y, !y -> !y
  %up = migraphx.dot %x, %upWeights : !x, !w -> !y
  %y = migraphx.mul %silu, %up : !y, !y -> !y
  return %y : !y
}
