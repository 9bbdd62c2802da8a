!a = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!b = !migraphx.shaped<${k}x${n}x${type}, ${n}x1>
!hidden = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>
!c = !migraphx.shaped<${n}x${k}x${type}, ${k}x1>

func.func @gemm_tanh_gemm(%a: !a, %b: !b, %c: !c) -> !a {
  %first = migraphx.dot %a, %b : !a, !b -> !hidden
  %active = migraphx.tanh %first : !hidden -> !hidden
  %second = migraphx.dot %active, %c : !hidden, !c -> !a
  %result = migraphx.add %second, %a : !a, !a -> !a
  return %result : !a
}
