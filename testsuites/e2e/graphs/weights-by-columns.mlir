// Weights of 4 bits that are packed along N. Groups of 128 share a scale and a zero point.
!a = !migraphx.shaped<${m}x384x${type}, 384x1>
!pairs = !migraphx.shaped<3x128x96x${codes}, 12288x96x1>
!codes = !migraphx.shaped<3x128x192x${codes}, 24576x192x1>
!scales = !migraphx.shaped<3x128x192x${type}, 192x0x1>
!zeros = !migraphx.shaped<3x128x192x${codes}, 192x0x1>
!grouped = !migraphx.shaped<3x128x192x${type}, 24576x192x1>
!b = !migraphx.shaped<384x192x${type}, 192x1>
!c = !migraphx.shaped<${m}x192x${type}, 192x1>

func.func @weights_by_columns(%a: !a, %pairs: !pairs, %scales: !scales, %zeros: !zeros) -> !c {
  %codes = migraphx.unpack %pairs {axis = 2 : i64} : !pairs -> !codes
  %weights = migraphx.dequantizelinear %codes, %scales, %zeros : !codes, !scales, !zeros -> !grouped
  %b = migraphx.reshape %weights {dims = [384, 192]} : !grouped -> !b
  %result = migraphx.dot %a, %b : !a, !b -> !c
  return %result : !c
}
