// The softmax's sums and its terms must see the same rounding of the first result.
!a = !migraphx.shaped<${rows}x24xf16, 24x1>
!b = !migraphx.shaped<24x1152xf16, 1152x1>
!c = !migraphx.shaped<${rows}x1152xf16, 1152x1>

func.func @softmax_of_result(%a: !a, %b: !b) -> (!c, !c) {
  %0 = migraphx.dot %a, %b : !a, !b -> !c
  %1 = migraphx.erf %0 : !c -> !c
  %2 = migraphx.softmax %1 {axis = 0 : i64} : !c -> !c
  return %1, %2 : !c, !c
}
