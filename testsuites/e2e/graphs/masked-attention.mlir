// Attention under a mask that is given as ops. They compute %seen from the query %q, the key %k, an
// entry %ofQuery and %ofKey for each, and a %length for the batch.
#all = affine_map<(b, q, k) -> (b, q, k)>
!x = tensor<2x${n}x32xf16>
!scores = tensor<2x${n}x${n}xf32>

func.func @masked(%queries: !x, %keys: tensor<2x32x${n}xf16>, %values: !x, %entries: tensor<2x${n}xi64>,
                  %lengths: tensor<2xi64> {chert.range = [0, ${n}]}) -> tensor<2x${n}x32xf32> {
  %zeros = arith.constant dense<0.0> : !scores
  %raw = linalg.batch_matmul ins(%queries, %keys : !x, tensor<2x32x${n}xf16>) outs(%zeros : !scores) -> !scores
  %masked = linalg.generic {
      indexing_maps = [affine_map<(b, q, k) -> (b, q)>, affine_map<(b, q, k) -> (b, k)>, affine_map<(b, q, k) -> (b)>, #all],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%entries, %entries, %lengths : tensor<2x${n}xi64>, tensor<2x${n}xi64>, tensor<2xi64>) outs(%raw : !scores) {
  ^bb0(%ofQuery: i64, %ofKey: i64, %length: i64, %score: f32):
    %row = linalg.index 1 : index
    %column = linalg.index 2 : index
    %q = arith.index_cast %row : index to i64
    %k = arith.index_cast %column : index to i64
    %c = arith.constant ${c} : i64
    %causal = arith.cmpi sle, %k, %q : i64
    ${mask}
    %nothing = arith.constant 0xFF800000 : f32
    %kept = arith.select %seen, %score, %nothing : f32
    linalg.yield %kept : f32
  } -> !scores
  %weights = linalg.softmax dimension(2) ins(%masked : !scores) outs(%zeros : !scores) -> !scores
  %rounded = arith.truncf %weights : !scores to tensor<2x${n}x${n}xf16>
  %start = arith.constant dense<0.0> : tensor<2x${n}x32xf32>
  %result = linalg.batch_matmul ins(%rounded, %values : tensor<2x${n}x${n}xf16>, !x)
      outs(%start : tensor<2x${n}x32xf32>) -> tensor<2x${n}x32xf32>
  return %result : tensor<2x${n}x32xf32>
}
