// A small Llama layer, for any number of tokens from any position on. It appends to its caches,
// which have any capacity. Each of 2 key heads serves 2 query heads, of 2 halves of 16.
//
// -D typical=N says how many tokens to plan for.
!tokens = tensor<?x128xf16>
!sums = tensor<?x128xf32>
!cache = tensor<2x?x32xf16>
!queries = tensor<2x2x?x2x16xf32>
!entries = tensor<2x?x2x16xf32>
!scores = tensor<2x2x?x?xf32>
!hidden = tensor<?x256xf32>

#all = affine_map<(t, c) -> (t, c)>
#row = affine_map<(t, c) -> (t)>
#column = affine_map<(t, c) -> (c)>
#rowSums = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
#scaled = {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
#linear = [affine_map<(t, n, c) -> (t, c)>, affine_map<(t, n, c) -> (n, c)>, affine_map<(t, n, c) -> (t, n)>]
#toEntries = [affine_map<(h, t, s, d, c) -> (t, c)>, affine_map<(h, t, s, d, c) -> (h, s, d, c)>,
              affine_map<(h, t, s, d, c) -> (h, t, s, d)>]

func.func @layer(
    %x: !tokens {chert.sizes = [{name = "tokens", typical = ${typical}}]}, %position: index {chert.values = 0},
    %keys: !cache {chert.sizes = ["capacity"]}, %values: !cache {chert.sizes = ["capacity"]},
    %angles: tensor<?x16xf32> {chert.sizes = ["capacity"]},
    %gain1: tensor<128xf16>, %wq: tensor<2x2x2x16x128xf16>, %wk: tensor<2x2x16x128xf16>, %wv: tensor<2x2x16x128xf16>,
    %wo: tensor<128x2x2x32xf16>, %gain2: tensor<128xf16>,
    %wgate: tensor<256x128xf16>, %wup: tensor<256x128xf16>, %wdown: tensor<128x256xf16>)
    -> (!tokens, !cache {rock.in_place = 2}, !cache {rock.in_place = 3}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %width = arith.constant 128.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %scale = arith.constant 0.176776695 : f32
  %never = arith.constant 0xFF800000 : f32
  %n = tensor.dim %x, %c0 : !tokens
  %capacity = tensor.dim %keys, %c1 : !cache
  %noTokens = tensor.empty(%n) : !tokens
  %noRows = tensor.splat %zero[%n] : tensor<?xf32>
  %noQueries = tensor.splat %zero[%n] : !queries
  %noEntries = tensor.splat %zero[%n] : !entries
  %noScores = tensor.splat %zero[%n, %capacity] : !scores
  %noHeads = tensor.splat %zero[%n] : tensor<2x2x?x32xf32>
  %noHidden = tensor.splat %zero[%n] : !hidden

  // RMSNorm, and the projections to queries, keys and values.
  %wide = arith.extf %x : !tokens to !sums
  %squares1 = linalg.generic #rowSums ins(%wide : !sums) outs(%noRows : tensor<?xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %0 = arith.mulf %a, %a : f32
    %1 = arith.addf %sum, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<?xf32>
  %normed1 = linalg.generic #scaled ins(%wide, %squares1, %gain1 : !sums, tensor<?xf32>, tensor<128xf16>)
      outs(%noTokens : !tokens) {
  ^bb0(%a: f32, %sum: f32, %gain: f16, %out: f16):
    %0 = arith.divf %sum, %width : f32
    %1 = arith.addf %0, %epsilon : f32
    %2 = math.rsqrt %1 : f32
    %3 = arith.mulf %a, %2 : f32
    %4 = arith.truncf %3 : f32 to f16
    %5 = arith.mulf %4, %gain : f16
    linalg.yield %5 : f16
  } -> !tokens
  %q = linalg.contract indexing_maps = [affine_map<(h, g, t, s, d, c) -> (t, c)>,
      affine_map<(h, g, t, s, d, c) -> (h, g, s, d, c)>, affine_map<(h, g, t, s, d, c) -> (h, g, t, s, d)>]
      ins(%normed1, %wq : !tokens, tensor<2x2x2x16x128xf16>) outs(%noQueries : !queries) -> !queries
  %k = linalg.contract indexing_maps = #toEntries
      ins(%normed1, %wk : !tokens, tensor<2x2x16x128xf16>) outs(%noEntries : !entries) -> !entries
  %v = linalg.contract indexing_maps = #toEntries
      ins(%normed1, %wv : !tokens, tensor<2x2x16x128xf16>) outs(%noEntries : !entries) -> !entries

  // Rotary embedding: half s is x[s] cos + (2 s - 1) x[1 - s] sin.
  %turns = tensor.extract_slice %angles[%position, 0] [%n, 16] [1, 1] : tensor<?x16xf32> to tensor<?x16xf32>
  %turnedQ = linalg.generic {indexing_maps = [affine_map<(h, g, t, s, d) -> (h, g, t, s, d)>,
      affine_map<(h, g, t, s, d) -> (h, g, t, 1 - s, d)>, affine_map<(h, g, t, s, d) -> (t, d)>,
      affine_map<(h, g, t, s, d) -> (h, g, t, s, d)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
      ins(%q, %q, %turns : !queries, !queries, tensor<?x16xf32>) outs(%noQueries : !queries) {
  ^bb0(%own: f32, %other: f32, %angle: f32, %out: f32):
    %s = linalg.index 3 : index
    %isFirst = arith.cmpi eq, %s, %c0 : index
    %cos = math.cos %angle : f32
    %sin = math.sin %angle : f32
    %0 = arith.negf %other : f32
    %1 = arith.select %isFirst, %0, %other : f32
    %2 = arith.mulf %1, %sin : f32
    %3 = math.fma %own, %cos, %2 : f32
    linalg.yield %3 : f32
  } -> !queries
  %turnedK = linalg.generic {indexing_maps = [affine_map<(h, t, s, d) -> (h, t, s, d)>,
      affine_map<(h, t, s, d) -> (h, t, 1 - s, d)>, affine_map<(h, t, s, d) -> (t, d)>,
      affine_map<(h, t, s, d) -> (h, t, s, d)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%k, %k, %turns : !entries, !entries, tensor<?x16xf32>) outs(%noEntries : !entries) {
  ^bb0(%own: f32, %other: f32, %angle: f32, %out: f32):
    %s = linalg.index 2 : index
    %isFirst = arith.cmpi eq, %s, %c0 : index
    %cos = math.cos %angle : f32
    %sin = math.sin %angle : f32
    %0 = arith.negf %other : f32
    %1 = arith.select %isFirst, %0, %other : f32
    %2 = arith.mulf %1, %sin : f32
    %3 = math.fma %own, %cos, %2 : f32
    linalg.yield %3 : f32
  } -> !entries

  // Append to the caches.
  %wideK = tensor.collapse_shape %turnedK [[0], [1], [2, 3]] : !entries into tensor<2x?x32xf32>
  %wideV = tensor.collapse_shape %v [[0], [1], [2, 3]] : !entries into tensor<2x?x32xf32>
  %newK = arith.truncf %wideK : tensor<2x?x32xf32> to !cache
  %newV = arith.truncf %wideV : tensor<2x?x32xf32> to !cache
  %allK = tensor.insert_slice %newK into %keys[0, %position, 0] [2, %n, 32] [1, 1, 1] : !cache into !cache
  %allV = tensor.insert_slice %newV into %values[0, %position, 0] [2, %n, 32] [1, 1, 1] : !cache into !cache

  // Causal attention. The mask also hides the rest of the caches, which is then not read.
  %wideQ = tensor.collapse_shape %turnedQ [[0], [1], [2], [3, 4]] : !queries into tensor<2x2x?x32xf32>
  %allQ = arith.truncf %wideQ : tensor<2x2x?x32xf32> to tensor<2x2x?x32xf16>
  %dots = linalg.contract indexing_maps = [affine_map<(h, g, t, k, d) -> (h, g, t, d)>,
      affine_map<(h, g, t, k, d) -> (h, k, d)>, affine_map<(h, g, t, k, d) -> (h, g, t, k)>]
      ins(%allQ, %allK : tensor<2x2x?x32xf16>, !cache) outs(%noScores : !scores) -> !scores
  %masked = linalg.map ins(%dots : !scores) outs(%noScores : !scores) (%dot: f32, %out: f32) {
    %token = linalg.index 2 : index
    %key = linalg.index 3 : index
    %last = arith.addi %position, %token : index
    %isSeen = arith.cmpi sle, %key, %last : index
    %0 = arith.mulf %dot, %scale : f32
    %1 = arith.select %isSeen, %0, %never : f32
    linalg.yield %1 : f32
  }
  %softmax = linalg.softmax dimension(3) ins(%masked : !scores) outs(%noScores : !scores) -> !scores
  %weights = arith.truncf %softmax : !scores to tensor<2x2x?x?xf16>
  %wideHeads = linalg.contract indexing_maps = [affine_map<(h, g, t, d, k) -> (h, g, t, k)>,
      affine_map<(h, g, t, d, k) -> (h, k, d)>, affine_map<(h, g, t, d, k) -> (h, g, t, d)>]
      ins(%weights, %allV : tensor<2x2x?x?xf16>, !cache) outs(%noHeads : tensor<2x2x?x32xf32>) -> tensor<2x2x?x32xf32>
  %heads = arith.truncf %wideHeads : tensor<2x2x?x32xf32> to tensor<2x2x?x32xf16>
  %attended = linalg.contract indexing_maps = [affine_map<(t, n, h, g, d) -> (h, g, t, d)>,
      affine_map<(t, n, h, g, d) -> (n, h, g, d)>, affine_map<(t, n, h, g, d) -> (t, n)>]
      ins(%heads, %wo : tensor<2x2x?x32xf16>, tensor<128x2x2x32xf16>) outs(%wide : !sums) -> !sums

  // RMSNorm and SwiGLU.
  %squares2 = linalg.generic #rowSums ins(%attended : !sums) outs(%noRows : tensor<?xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %0 = arith.mulf %a, %a : f32
    %1 = arith.addf %sum, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<?xf32>
  %normed2 = linalg.generic #scaled ins(%attended, %squares2, %gain2 : !sums, tensor<?xf32>, tensor<128xf16>)
      outs(%noTokens : !tokens) {
  ^bb0(%a: f32, %sum: f32, %gain: f16, %out: f16):
    %0 = arith.divf %sum, %width : f32
    %1 = arith.addf %0, %epsilon : f32
    %2 = math.rsqrt %1 : f32
    %3 = arith.mulf %a, %2 : f32
    %4 = arith.truncf %3 : f32 to f16
    %5 = arith.mulf %4, %gain : f16
    linalg.yield %5 : f16
  } -> !tokens
  %gate = linalg.contract indexing_maps = #linear
      ins(%normed2, %wgate : !tokens, tensor<256x128xf16>) outs(%noHidden : !hidden) -> !hidden
  %up = linalg.contract indexing_maps = #linear
      ins(%normed2, %wup : !tokens, tensor<256x128xf16>) outs(%noHidden : !hidden) -> !hidden
  %gated = linalg.map ins(%gate, %up : !hidden, !hidden) outs(%noHidden : !hidden) (%g: f32, %u: f32, %out: f32) {
    %0 = arith.negf %g : f32
    %1 = math.exp %0 : f32
    %2 = arith.addf %1, %one : f32
    %3 = arith.divf %g, %2 : f32
    %4 = arith.mulf %3, %u : f32
    linalg.yield %4 : f32
  }
  %narrow = arith.truncf %gated : !hidden to tensor<?x256xf16>
  %sums = linalg.contract indexing_maps = #linear
      ins(%narrow, %wdown : tensor<?x256xf16>, tensor<128x256xf16>) outs(%attended : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !tokens
  return %y, %allK, %allV : !tokens, !cache, !cache
}
