!a = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!b = !migraphx.shaped<${k}x${n}x${type}, 1x${k}>
!bias = !migraphx.shaped<${m}x${n}x${type}, 0x1>
!c = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>

func.func @gemm_bias_relu(%a: !a, %b: !b, %bias: !bias) -> !c {
  %product = migraphx.dot %a, %b : !a, !b -> !c
  %sum = migraphx.add %product, %bias : !c, !bias -> !c
  %result = migraphx.relu %sum : !c -> !c
  return %result : !c
}
