// Five short rows, a gibibyte apart.
!a = !migraphx.shaped<5x16xsi8, 1073741824x1>
!b = !migraphx.shaped<16x16xsi8, 16x1>
!c = !migraphx.shaped<5x16xsi32, 16x1>

func.func @far_rows(%a: !a, %b: !b) -> !c {
  %product = migraphx.quant_dot %a, %b : !a, !b -> !c
  return %product : !c
}
