// As MIGraphX sends it when it allows a split along K.
!a = !migraphx.shaped<${m}x${k}xf32, ${k}x1>
!b = !migraphx.shaped<${k}x${n}xf32, ${n}x1>
!c = !migraphx.shaped<${m}x${n}xf32, ${n}x1>

func.func @gemm(%a: !a, %b: !b) -> !c attributes {rock.enable_splitk_for_tuning} {
  %c = migraphx.dot %a, %b : !a, !b -> !c
  return %c : !c
}
