// Attention whose softmax has one more column, a sink for each head, which is dropped afterwards.
!x = tensor<3x${m}x32xf16>
!scores = tensor<3x${m}x${n}xf32>
!sinks = tensor<3x${m}x1xf32>
!longer = tensor<3x${m}x${longer}xf32>

func.func @sinks(%q: !x, %k: tensor<3x32x${n}xf16>, %v: tensor<3x${n}x32xf16>, %ofHead: tensor<3xf32> {chert.range = [2, 6]})
    -> tensor<3x${m}x32xf32> {
  %zeros = arith.constant dense<0.0> : !scores
  %scores = linalg.batch_matmul ins(%q, %k : !x, tensor<3x32x${n}xf16>) outs(%zeros : !scores) -> !scores
  %column = tensor.empty() : !sinks
  %sinks = linalg.broadcast ins(%ofHead : tensor<3xf32>) outs(%column : !sinks) dimensions = [1, 2]
  %both = tensor.concat dim(2) %${left}, %${right} : (!${left}, !${right}) -> !longer
  %empty = tensor.empty() : !longer
  %all = linalg.softmax dimension(2) ins(%both : !longer) outs(%empty : !longer) -> !longer
  %weights = tensor.extract_slice %all[0, 0, ${first}] [3, ${m}, ${n}] [1, 1, 1] : !longer to !scores
  %rounded = arith.truncf %weights : !scores to tensor<3x${m}x${n}xf16>
  %start = arith.constant dense<0.0> : tensor<3x${m}x32xf32>
  %result = linalg.batch_matmul ins(%rounded, %v : tensor<3x${m}x${n}xf16>, tensor<3x${n}x32xf16>)
      outs(%start : tensor<3x${m}x32xf32>) -> tensor<3x${m}x32xf32>
  return %result : tensor<3x${m}x32xf32>
}
