// Rows of a table, and a projection of them.
#rows = affine_map<(t, d) -> (t)>
#all = affine_map<(t, d) -> (t, d)>

func.func @embedding(%table: tensor<${words}x${d}x${type}>, %ids: tensor<${tokens}x${index}> ${ids},
                     %w: tensor<${d}x40x${type}>) -> (tensor<${tokens}x${d}x${type}>, tensor<${tokens}x40xf32>) {
  %empty = tensor.empty() : tensor<${tokens}x${d}x${type}>
  %rows = linalg.generic {indexing_maps = [#rows, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<${tokens}x${index}>) outs(%empty : tensor<${tokens}x${d}x${type}>) {
  ^bb0(%id: ${index}, %unused: ${type}):
    %row = arith.index_cast %id : ${index} to index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%row, %column] : tensor<${words}x${d}x${type}>
    linalg.yield %element : ${type}
  } -> tensor<${tokens}x${d}x${type}>
  %zero = arith.constant dense<0.0> : tensor<${tokens}x40xf32>
  %y = linalg.matmul ins(%rows, %w : tensor<${tokens}x${d}x${type}>, tensor<${d}x40x${type}>)
      outs(%zero : tensor<${tokens}x40xf32>) -> tensor<${tokens}x40xf32>
  return %rows, %y : tensor<${tokens}x${d}x${type}>, tensor<${tokens}x40xf32>
}
