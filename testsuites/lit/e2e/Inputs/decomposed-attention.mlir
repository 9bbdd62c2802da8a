// Attention as PyTorch decomposes it: all in f32, with the root of the scale on both Q and K.
!half = tensor<2x48x32xf16>
!wide = tensor<2x48x32xf32>
!scores = tensor<2x48x48xf32>

func.func @attention(%q: !half, %k: !half, %v: !half) -> !half {
  %root = arith.constant dense<0.42044821> : !wide
  %wideQ = arith.extf %q : !half to !wide
  %wideK = arith.extf %k : !half to !wide
  %wideV = arith.extf %v : !half to !wide
  %queries = arith.mulf %wideQ, %root : !wide
  %scaledK = arith.mulf %wideK, %root : !wide
  %turned = tensor.empty() : tensor<2x32x48xf32>
  %keys = linalg.transpose ins(%scaledK : !wide) outs(%turned : tensor<2x32x48xf32>) permutation = [0, 2, 1]
  %noScores = arith.constant dense<0.0> : !scores
  %scores = linalg.batch_matmul ins(%queries, %keys : !wide, tensor<2x32x48xf32>) outs(%noScores : !scores) -> !scores
  %weights = linalg.softmax dimension(2) ins(%scores : !scores) outs(%noScores : !scores) -> !scores
  %noSums = arith.constant dense<0.0> : !wide
  %sums = linalg.batch_matmul ins(%weights, %wideV : !scores, !wide) outs(%noSums : !wide) -> !wide
  %result = arith.truncf %sums : !wide to !half
  return %result : !half
}
