// Each token goes through 3 of 6 linear experts, and their results are mixed: two einsums.
!x = tensor<${tokens}x256xf16>
!choices = tensor<${tokens}x3xi32>
!shares = tensor<${tokens}x3xf32>
!own = tensor<${tokens}x3x384x256xf16>
!each = tensor<${tokens}x3x384xf32>
!y = tensor<${tokens}x384xf32>
#all = affine_map<(t, e, n, c) -> (t, e, n, c)>

func.func @chosen_experts(%x: !x, %choices: !choices {chert.range = ${range}}, %shares: !shares,
                          %weights: tensor<6x384x256xf16>) -> !y {
  %zero = arith.constant 0.0 : f32
  %none = tensor.empty() : !own
  %own = linalg.generic {indexing_maps = [affine_map<(t, e, n, c) -> (t, e)>, #all],
                         iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%choices : !choices) outs(%none : !own) {
  ^bb0(%choice: i32, %out: f16):
    %expert = arith.index_cast %choice : i32 to index
    %n = linalg.index 2 : index
    %c = linalg.index 3 : index
    %0 = tensor.extract %weights[%expert, %n, %c] : tensor<6x384x256xf16>
    linalg.yield %0 : f16
  } -> !own
  %noEach = tensor.splat %zero : !each
  %each = linalg.contract indexing_maps = [affine_map<(t, e, n, c) -> (t, c)>, #all, affine_map<(t, e, n, c) -> (t, e, n)>]
      ins(%x, %own : !x, !own) outs(%noEach : !each) -> !each
  %noY = tensor.splat %zero : !y
  %y = linalg.contract indexing_maps = [affine_map<(t, n, e) -> (t, e, n)>, affine_map<(t, n, e) -> (t, e)>,
      affine_map<(t, n, e) -> (t, n)>] ins(%each, %shares : !each, !shares) outs(%noY : !y) -> !y
  return %y : !y
}
