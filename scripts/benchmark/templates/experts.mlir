// A mixture of SwiGLU experts. Each token has chosen some, and has a share for each.
!tokens = tensor<${tokens}x${hidden}x${dtype}>
!choices = tensor<${tokens}x${chosen}xi32>
!shares = tensor<${tokens}x${chosen}xf32>
!ups = tensor<${experts}x2x${width}x${hidden}x${dtype}>
!downs = tensor<${experts}x${hidden}x${width}x${dtype}>
!ownUps = tensor<${tokens}x${chosen}x${width}x${hidden}x${dtype}>
!ownDowns = tensor<${tokens}x${chosen}x${hidden}x${width}x${dtype}>
!wideInner = tensor<${tokens}x${chosen}x${width}xf32>
!inner = tensor<${tokens}x${chosen}x${width}x${dtype}>
!wideOuter = tensor<${tokens}x${chosen}x${hidden}xf32>
!outer = tensor<${tokens}x${chosen}x${hidden}x${dtype}>
!sums = tensor<${tokens}x${hidden}xf32>

#weights = affine_map<(t, e, n, c) -> (t, e, n, c)>
#rows = affine_map<(t, e, n, c) -> (t, e, n)>
#gather = {indexing_maps = [affine_map<(t, e, n, c) -> (t, e)>, #weights],
           iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
#up = [affine_map<(t, e, n, c) -> (t, c)>, #weights, #rows]
#down = [affine_map<(t, e, n, c) -> (t, e, c)>, #weights, #rows]

func.func @experts(%x: !tokens, %choices: !choices {chert.range = [0, ${last_expert}]}, %shares: !shares,
                   %ups: !ups, %downs: !downs) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %noUps = tensor.empty() : !ownUps
  %noDowns = tensor.empty() : !ownDowns
  %noInner = tensor.splat %zero : !wideInner
  %noOuter = tensor.splat %zero : !wideOuter
  %noSums = tensor.splat %zero : !sums

  %wgate, %wup = linalg.generic {indexing_maps = [affine_map<(t, e, n, c) -> (t, e)>, #weights, #weights],
                                 iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%choices : !choices) outs(%noUps, %noUps : !ownUps, !ownUps) {
  ^bb0(%choice: i32, %first: ${dtype}, %second: ${dtype}):
    %expert = arith.index_cast %choice : i32 to index
    %n = linalg.index 2 : index
    %c = linalg.index 3 : index
    %0 = tensor.extract %ups[%expert, %c0, %n, %c] : !ups
    %1 = tensor.extract %ups[%expert, %c1, %n, %c] : !ups
    linalg.yield %0, %1 : ${dtype}, ${dtype}
  } -> (!ownUps, !ownUps)
  %gate = linalg.contract indexing_maps = #up ins(%x, %wgate : !tokens, !ownUps) outs(%noInner : !wideInner) -> !wideInner
  %up = linalg.contract indexing_maps = #up ins(%x, %wup : !tokens, !ownUps) outs(%noInner : !wideInner) -> !wideInner
  %gated = linalg.map ins(%gate, %up : !wideInner, !wideInner) outs(%noInner : !wideInner) (%g: f32, %u: f32, %out: f32) {
    %0 = arith.negf %g : f32
    %1 = math.exp %0 : f32
    %2 = arith.addf %1, %one : f32
    %3 = arith.divf %g, %2 : f32
    %4 = arith.mulf %3, %u : f32
    linalg.yield %4 : f32
  }
  %inner = arith.truncf %gated : !wideInner to !inner

  %wdown = linalg.generic #gather ins(%choices : !choices) outs(%noDowns : !ownDowns) {
  ^bb0(%choice: i32, %out: ${dtype}):
    %expert = arith.index_cast %choice : i32 to index
    %n = linalg.index 2 : index
    %c = linalg.index 3 : index
    %0 = tensor.extract %downs[%expert, %n, %c] : !downs
    linalg.yield %0 : ${dtype}
  } -> !ownDowns
  %wideOuter = linalg.contract indexing_maps = #down
      ins(%inner, %wdown : !inner, !ownDowns) outs(%noOuter : !wideOuter) -> !wideOuter
  %outer = arith.truncf %wideOuter : !wideOuter to !outer
  %sums = linalg.contract indexing_maps = [affine_map<(t, n, e) -> (t, e, n)>, affine_map<(t, n, e) -> (t, e)>,
      affine_map<(t, n, e) -> (t, n)>] ins(%outer, %shares : !outer, !shares) outs(%noSums : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !tokens
  return %y : !tokens
}
