// A residual, which is a result too, and its LayerNorm with a gain.
!x = tensor<${m}x${n}x${type}>
!wide = tensor<${m}x${n}xf32>
!row = tensor<${m}xf32>
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

func.func @add_layer_norm(%x: !x, %y: !x, %gain: tensor<${n}xf32>) -> (!x, !x) {
  %h = arith.addf %x, %y : !x
  %wide = arith.extf %h : !x to !wide
  %zeros = arith.constant dense<0.0> : !row
  %length = arith.constant ${n}.0 : f32
  %sum = linalg.reduce { arith.addf } ins(%wide : !wide) outs(%zeros : !row) dimensions = [1]
  %centred = linalg.generic {indexing_maps = [#each, #row, #each], iterator_types = ["parallel", "parallel"]}
      ins(%wide, %sum : !wide, !row) outs(%wide : !wide) {
  ^bb0(%value: f32, %total: f32, %unused: f32):
    %mean = arith.divf %total, %length : f32
    %difference = arith.subf %value, %mean : f32
    linalg.yield %difference : f32
  } -> !wide
  %squares = arith.mulf %centred, %centred : !wide
  %spread = linalg.reduce { arith.addf } ins(%squares : !wide) outs(%zeros : !row) dimensions = [1]
  %normal = linalg.generic {indexing_maps = [#each, #row, #column, #each], iterator_types = ["parallel", "parallel"]}
      ins(%centred, %spread, %gain : !wide, !row, tensor<${n}xf32>) outs(%x : !x) {
  ^bb0(%value: f32, %total: f32, %own: f32, %unused: ${type}):
    %epsilon = arith.constant 0.001 : f32
    %variance = arith.divf %total, %length : f32
    %padded = arith.addf %variance, %epsilon : f32
    %factor = math.rsqrt %padded : f32
    %scaled = arith.mulf %value, %factor : f32
    %gained = arith.mulf %scaled, %own : f32
    %rounded = arith.truncf %gained : f32 to ${type}
    linalg.yield %rounded : ${type}
  } -> !x
  return %h, %normal : !x, !x
}
