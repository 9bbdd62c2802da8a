// Weights of 4 bits, with a scale and a zero point for each column.
!a = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!pairs = !migraphx.shaped<${n}x${half}x${codes}, ${half}x1>
!codes = !migraphx.shaped<${n}x${k}x${codes}, ${k}x1>
!scales = !migraphx.shaped<${n}x${k}x${type}, 1x0>
!zeros = !migraphx.shaped<${n}x${k}x${codes}, 1x0>
!rows = !migraphx.shaped<${n}x${k}x${type}, ${k}x1>
!b = !migraphx.shaped<${k}x${n}x${type}, 1x${k}>
!c = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>

func.func @gemm_int4(%a: !a, %pairs: !pairs, %scales: !scales, %zeros: !zeros) -> !c {
  %codes = migraphx.unpack %pairs {axis = 1 : i64} : !pairs -> !codes
  %rows = migraphx.dequantizelinear %codes, %scales, %zeros : !codes, !scales, !zeros -> !rows
  %b = migraphx.transpose %rows {permutation = [1, 0]} : !rows -> !b
  %result = migraphx.dot %a, %b : !a, !b -> !c
  return %result : !c
}
