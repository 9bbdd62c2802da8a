// Both operands are widened from f16, and each row of A has a scale.
!a = tensor<24x64xf32>
!b = tensor<64x40xf32>
!c = tensor<24x40xf32>

func.func @scaled_rows(%x: tensor<24x64xf16>, %y: tensor<64x40xf16>, %s: tensor<24xf32>) -> !c {
  %wide = arith.extf %x : tensor<24x64xf16> to !a
  %empty = tensor.empty() : !a
  %each = linalg.broadcast ins(%s : tensor<24xf32>) outs(%empty : !a) dimensions = [1]
  %a = arith.mulf %wide, %each : !a
  %b = arith.extf %y : tensor<64x40xf16> to !b
  %zero = arith.constant dense<0.0> : !c
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%zero : !c) -> !c
  return %c : !c
}
