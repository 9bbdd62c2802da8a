// An i32 matmul of bytes that other ops have widened.
!a = tensor<40x128xi32>
!b = tensor<128x72xi32>
!c = tensor<40x72xi32>

func.func @gemm_widened_bytes(%a: tensor<40x128xi8>, %b: tensor<128x72xi8>) -> !c {
  %a_like = tensor.empty() : !a
  %b_like = tensor.empty() : !b
  %left = linalg.map { arith.${widen} } ins(%a : tensor<40x128xi8>) outs(%a_like : !a)
  %right = linalg.map { arith.extsi } ins(%b : tensor<128x72xi8>) outs(%b_like : !b)
  %zeros = arith.constant dense<0> : !c
  %result = linalg.matmul ins(%left, %right : !a, !b) outs(%zeros : !c) -> !c
  return %result : !c
}
