// Weights of 4 bits that are packed along K. Groups of 64 share a scale and a zero point.
!a = !migraphx.shaped<${m}x512x${type}, 512x1>
!pairs = !migraphx.shaped<${n}x256x${codes}, 256x1>
!codes = !migraphx.shaped<${n}x512x${codes}, 512x1>
!grouped_codes = !migraphx.shaped<${n}x8x64x${codes}, 512x64x1>
!scales = !migraphx.shaped<${n}x8x64x${type}, 8x1x0>
!zeros = !migraphx.shaped<${n}x8x64x${codes}, 8x1x0>
!grouped = !migraphx.shaped<${n}x8x64x${type}, 512x64x1>
!rows = !migraphx.shaped<${n}x512x${type}, 512x1>
!b = !migraphx.shaped<512x${n}x${type}, 1x512>
!c = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>

func.func @weights_by_rows(%a: !a, %pairs: !pairs, %scales: !scales, %zeros: !zeros) -> !c {
  %codes = migraphx.unpack %pairs {axis = 1 : i64} : !pairs -> !codes
  %groups = migraphx.reshape %codes {dims = [${n}, 8, 64]} : !codes -> !grouped_codes
  %weights = migraphx.dequantizelinear %groups, %scales, %zeros
      : !grouped_codes, !scales, !zeros -> !grouped
  %rows = migraphx.reshape %weights {dims = [${n}, 512]} : !grouped -> !rows
  %b = migraphx.transpose %rows {permutation = [1, 0]} : !rows -> !b
  %result = migraphx.dot %a, %b : !a, !b -> !c
  return %result : !c
}
