!a = !migraphx.shaped<${m}x${k}xf16, ${k}x1>
!b = !migraphx.shaped<${k}x${n}xf16, 1x${k}>
!c = !migraphx.shaped<${m}x${n}xf16, ${n}x1>

func.func @gemm_residual(%a: !a, %b: !b, %residual: !c) -> !c {
  %product = migraphx.dot %a, %b : !a, !b -> !c
  %result = migraphx.add %product, %residual : !c, !c -> !c
  return %result : !c
}
