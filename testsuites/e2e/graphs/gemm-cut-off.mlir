// Folding leaves the second result with no matmul. The mean's terms are whole, so only its division rounds.
!a = !migraphx.shaped<48x${k}xsi8, ${k}x1>
!b = !migraphx.shaped<${k}x38xsi8, 38x1>
!c = !migraphx.shaped<48x38xsi32, 38x1>
!f = !migraphx.shaped<48x38xf32, 38x1>
!means = !migraphx.shaped<48x1xf32, 1x1>

func.func @cut_off(%a: !a, %b: !b, %other: !c) -> (!means, !c) {
  %c = migraphx.quant_dot %a, %b : !a, !b -> !c
  %floats = migraphx.convert %c : !c to !f
  %means = migraphx.reduce_mean %floats {axes = [1]} : !f -> !means
  %zero = migraphx.sub %c, %c : !c, !c -> !c
  %same = migraphx.add %zero, %other : !c, !c -> !c
  return %means, %same : !means, !c
}
