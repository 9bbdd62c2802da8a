// A Llama layer for one new token of each sequence, whose key and value it appends to the caches.
!tokens = tensor<${batch}x${hidden}x${dtype}>
!sums = tensor<${batch}x${hidden}xf32>
!rows = tensor<${batch}xf32>
!positions = tensor<${batch}xi32>
!turns = tensor<${batch}x2x2x${half}xf32>
!cache = tensor<${batch}x${key_heads}x${capacity}x${features}x${dtype}>
!gains = tensor<${hidden}x${dtype}>
!wq = tensor<${key_heads}x${group}x2x${half}x${hidden}x${dtype}>
!wk = tensor<${key_heads}x1x2x${half}x${hidden}x${dtype}>
!wo = tensor<${hidden}x${key_heads}x${group}x${features}x${dtype}>
!wup = tensor<${width}x${hidden}x${dtype}>
!wdown = tensor<${hidden}x${width}x${dtype}>
!queryHalves = tensor<${batch}x${key_heads}x${group}x2x${half}xf32>
!keyHalves = tensor<${batch}x${key_heads}x1x2x${half}xf32>
!wideHeads = tensor<${batch}x${key_heads}x${group}x${features}xf32>
!heads = tensor<${batch}x${key_heads}x${group}x${features}x${dtype}>
!entries = tensor<${batch}x${key_heads}x${features}xf32>
!scores = tensor<${batch}x${key_heads}x${group}x${capacity}xf32>
!weights = tensor<${batch}x${key_heads}x${group}x${capacity}x${dtype}>
!wideInner = tensor<${batch}x${width}xf32>
!inner = tensor<${batch}x${width}x${dtype}>

#all = affine_map<(b, c) -> (b, c)>
#row = affine_map<(b, c) -> (b)>
#squares = [#all, #all, #row]
#scaled = {indexing_maps = [#all, #row, affine_map<(b, c) -> (c)>, #all], iterator_types = ["parallel", "parallel"]}
#linear = [affine_map<(b, n, c) -> (b, c)>, affine_map<(b, n, c) -> (n, c)>, affine_map<(b, n, c) -> (b, n)>]
#toHeads = [affine_map<(b, h, g, s, d, c) -> (b, c)>, affine_map<(b, h, g, s, d, c) -> (h, g, s, d, c)>,
            affine_map<(b, h, g, s, d, c) -> (b, h, g, s, d)>]
#rotate = {indexing_maps = [affine_map<(b, h, g, s, d) -> (b, h, g, 0, d)>, affine_map<(b, h, g, s, d) -> (b, h, g, 1, d)>,
                            affine_map<(b, h, g, s, d) -> (b, 0, s, d)>, affine_map<(b, h, g, s, d) -> (b, 1, s, d)>,
                            affine_map<(b, h, g, s, d) -> (b, h, g, s, d)>],
           iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
#cached = affine_map<(b, h, k, d) -> (b, h, k, d)>
#position = affine_map<(b, h, k, d) -> (b)>
#append = {indexing_maps = [affine_map<(b, h, k, d) -> (b, h, d)>, #position, #cached],
           iterator_types = ["parallel", "parallel", "parallel", "parallel"]}

func.func @decode_layer(
    %x: !tokens, %positions: !positions {chert.range = [0, ${last_position}]}, %turns: !turns, %keys: !cache, %values: !cache,
    %gain1: !gains, %wq: !wq, %wk: !wk, %wv: !wk, %wo: !wo, %gain2: !gains, %wgate: !wup, %wup: !wup, %wdown: !wdown)
    -> (!tokens, !cache {rock.in_place = 3}, !cache {rock.in_place = 4}) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %count = arith.constant ${hidden}.0 : f32
  %epsilon = arith.constant ${epsilon} : f32
  %scale = arith.constant ${scale} : f32
  %never = arith.constant 0xFF800000 : f32
  %noTokens = tensor.empty() : !tokens
  %noRows = tensor.splat %zero : !rows
  %noQueries = tensor.splat %zero : !queryHalves
  %noKeys = tensor.splat %zero : !keyHalves
  %noScores = tensor.splat %zero : !scores
  %noHeads = tensor.splat %zero : !wideHeads
  %noInner = tensor.splat %zero : !wideInner

  // RMSNorm, and the projections to queries, keys and values.
  %wide = arith.extf %x : !tokens to !sums
  %squares1 = linalg.contract indexing_maps = #squares ins(%wide, %wide : !sums, !sums) outs(%noRows : !rows) -> !rows
  %normed1 = linalg.generic #scaled ins(%wide, %squares1, %gain1 : !sums, !rows, !gains) outs(%noTokens : !tokens) {
  ^bb0(%a: f32, %sum: f32, %gain: ${dtype}, %out: ${dtype}):
    %0 = arith.divf %sum, %count : f32
    %1 = arith.addf %0, %epsilon : f32
    %2 = math.rsqrt %1 : f32
    %3 = arith.mulf %a, %2 : f32
    %4 = arith.truncf %3 : f32 to ${dtype}
    %5 = arith.mulf %4, %gain : ${dtype}
    linalg.yield %5 : ${dtype}
  } -> !tokens
  %q = linalg.contract indexing_maps = #toHeads ins(%normed1, %wq : !tokens, !wq) outs(%noQueries : !queryHalves) -> !queryHalves
  %k = linalg.contract indexing_maps = #toHeads ins(%normed1, %wk : !tokens, !wk) outs(%noKeys : !keyHalves) -> !keyHalves
  %v = linalg.contract indexing_maps = #toHeads ins(%normed1, %wv : !tokens, !wk) outs(%noKeys : !keyHalves) -> !keyHalves

  // The rotary embedding, from a 2x2 matrix for each sequence and pair of features.
  %turnedQ = linalg.generic #rotate ins(%q, %q, %turns, %turns : !queryHalves, !queryHalves, !turns, !turns)
      outs(%noQueries : !queryHalves) {
  ^bb0(%low: f32, %high: f32, %ofLow: f32, %ofHigh: f32, %out: f32):
    %0 = arith.mulf %low, %ofLow : f32
    %1 = math.fma %high, %ofHigh, %0 : f32
    linalg.yield %1 : f32
  } -> !queryHalves
  %turnedK = linalg.generic #rotate ins(%k, %k, %turns, %turns : !keyHalves, !keyHalves, !turns, !turns)
      outs(%noKeys : !keyHalves) {
  ^bb0(%low: f32, %high: f32, %ofLow: f32, %ofHigh: f32, %out: f32):
    %0 = arith.mulf %low, %ofLow : f32
    %1 = math.fma %high, %ofHigh, %0 : f32
    linalg.yield %1 : f32
  } -> !keyHalves

  // Append to the caches.
  %newK = tensor.collapse_shape %turnedK [[0], [1], [2, 3, 4]] : !keyHalves into !entries
  %newV = tensor.collapse_shape %v [[0], [1], [2, 3, 4]] : !keyHalves into !entries
  %allK = linalg.generic #append ins(%newK, %positions : !entries, !positions) outs(%keys : !cache) {
  ^bb0(%new: f32, %position: i32, %old: ${dtype}):
    %key = linalg.index 2 : index
    %0 = arith.index_cast %position : i32 to index
    %1 = arith.cmpi eq, %key, %0 : index
    %2 = arith.truncf %new : f32 to ${dtype}
    %3 = arith.select %1, %2, %old : ${dtype}
    linalg.yield %3 : ${dtype}
  } -> !cache
  %allV = linalg.generic #append ins(%newV, %positions : !entries, !positions) outs(%values : !cache) {
  ^bb0(%new: f32, %position: i32, %old: ${dtype}):
    %key = linalg.index 2 : index
    %0 = arith.index_cast %position : i32 to index
    %1 = arith.cmpi eq, %key, %0 : index
    %2 = arith.truncf %new : f32 to ${dtype}
    %3 = arith.select %1, %2, %old : ${dtype}
    linalg.yield %3 : ${dtype}
  } -> !cache

  // Attention, on the keys up to each position.
  %wideQ = tensor.collapse_shape %turnedQ [[0], [1], [2], [3, 4]] : !queryHalves into !wideHeads
  %allQ = arith.truncf %wideQ : !wideHeads to !heads
  %dots = linalg.contract indexing_maps = [affine_map<(b, h, g, k, d) -> (b, h, g, d)>,
      affine_map<(b, h, g, k, d) -> (b, h, k, d)>, affine_map<(b, h, g, k, d) -> (b, h, g, k)>]
      ins(%allQ, %allK : !heads, !cache) outs(%noScores : !scores) -> !scores
  %masked = linalg.generic {indexing_maps = [#cached, #position, #cached],
                            iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%dots, %positions : !scores, !positions) outs(%noScores : !scores) {
  ^bb0(%dot: f32, %position: i32, %out: f32):
    %key = linalg.index 3 : index
    %0 = arith.index_cast %position : i32 to index
    %1 = arith.cmpi sle, %key, %0 : index
    %2 = arith.mulf %dot, %scale : f32
    %3 = arith.select %1, %2, %never : f32
    linalg.yield %3 : f32
  } -> !scores
  %softmax = linalg.softmax dimension(3) ins(%masked : !scores) outs(%noScores : !scores) -> !scores
  %weights = arith.truncf %softmax : !scores to !weights
  %wideHeads = linalg.contract indexing_maps = [affine_map<(b, h, g, d, k) -> (b, h, g, k)>,
      affine_map<(b, h, g, d, k) -> (b, h, k, d)>, affine_map<(b, h, g, d, k) -> (b, h, g, d)>]
      ins(%weights, %allV : !weights, !cache) outs(%noHeads : !wideHeads) -> !wideHeads
  %heads = arith.truncf %wideHeads : !wideHeads to !heads
  %attended = linalg.contract indexing_maps = [affine_map<(b, n, h, g, d) -> (b, h, g, d)>,
      affine_map<(b, n, h, g, d) -> (n, h, g, d)>, affine_map<(b, n, h, g, d) -> (b, n)>]
      ins(%heads, %wo : !heads, !wo) outs(%wide : !sums) -> !sums

  // RMSNorm and SwiGLU.
  %squares2 = linalg.contract indexing_maps = #squares ins(%attended, %attended : !sums, !sums) outs(%noRows : !rows) -> !rows
  %normed2 = linalg.generic #scaled ins(%attended, %squares2, %gain2 : !sums, !rows, !gains) outs(%noTokens : !tokens) {
  ^bb0(%a: f32, %sum: f32, %gain: ${dtype}, %out: ${dtype}):
    %0 = arith.divf %sum, %count : f32
    %1 = arith.addf %0, %epsilon : f32
    %2 = math.rsqrt %1 : f32
    %3 = arith.mulf %a, %2 : f32
    %4 = arith.truncf %3 : f32 to ${dtype}
    %5 = arith.mulf %4, %gain : ${dtype}
    linalg.yield %5 : ${dtype}
  } -> !tokens
  %gate = linalg.contract indexing_maps = #linear ins(%normed2, %wgate : !tokens, !wup) outs(%noInner : !wideInner) -> !wideInner
  %up = linalg.contract indexing_maps = #linear ins(%normed2, %wup : !tokens, !wup) outs(%noInner : !wideInner) -> !wideInner
  %gated = linalg.map ins(%gate, %up : !wideInner, !wideInner) outs(%noInner : !wideInner) (%g: f32, %u: f32, %out: f32) {
    %0 = arith.negf %g : f32
    %1 = math.exp %0 : f32
    %2 = arith.addf %1, %one : f32
    %3 = arith.divf %g, %2 : f32
    %4 = arith.mulf %3, %u : f32
    linalg.yield %4 : f32
  }
  %inner = arith.truncf %gated : !wideInner to !inner
  %sums = linalg.contract indexing_maps = #linear ins(%inner, %wdown : !inner, !wdown) outs(%attended : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !tokens
  return %y, %allK, %allV : !tokens, !cache, !cache
}
