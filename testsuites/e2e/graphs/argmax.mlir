// The best logit of each row and its position, as torch-mlir spells them.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @argmax(%x: tensor<5x${n}x${type}>) -> (tensor<5x${type}>, tensor<5xi64>) {
  %worst = arith.constant dense<${worst}> : tensor<5x${type}>
  %zeros = arith.constant dense<0> : tensor<5xi64>
  %best:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<5x${n}x${type}>) outs(%worst, %zeros : tensor<5x${type}>, tensor<5xi64>) {
  ^bb0(%new: ${type}, %kept: ${type}, %where: i64):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    %value = arith.${combine} %new, %kept : ${type}
    %wins = arith.${compare}, %new, %kept : ${type}
    %place = arith.select %wins, %position, %where : i64
    linalg.yield %value, %place : ${type}, i64
  } -> (tensor<5x${type}>, tensor<5xi64>)
  return %best#0, %best#1 : tensor<5x${type}>, tensor<5xi64>
}
