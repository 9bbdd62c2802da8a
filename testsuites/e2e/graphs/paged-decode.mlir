// One step of decoding for 3 sequences: append a key and a value to a flat pool of pages, in place, and
// attend to each sequence's pages up to its position. Four heads share them.
#keys = affine_map<(b, k, d) -> (b, k, d)>
#scores = affine_map<(b, h, k) -> (b, h, k)>
#batch = affine_map<(b, h, k) -> (b)>
!pool = tensor<${slots}x64x${cache}>
!new = tensor<3x64x${cache}>
!seen = tensor<3x${keys}x64x${type}>
!scores = tensor<3x4x${keys}xf32>

func.func @decode(%q: tensor<3x4x64x${type}>, %k: !new, %v: !new, %keys: !pool, %values: !pool,
                  %table: tensor<3x${pages}xi32>, %positions: tensor<3xi32>)
    -> (tensor<3x4x64xf32>, !pool {rock.in_place = 3}, !pool {rock.in_place = 4}) {
  %page = arith.constant ${page} : index
  %three = tensor.empty() : tensor<3x1xindex>
  %slots = linalg.generic {indexing_maps = [affine_map<(b, i) -> (b)>, affine_map<(b, i) -> (b, i)>],
                           iterator_types = ["parallel", "parallel"]}
      ins(%positions : tensor<3xi32>) outs(%three : tensor<3x1xindex>) {
  ^bb0(%position: i32, %unused: index):
    %b = linalg.index 0 : index
    %key = arith.index_cast %position : i32 to index
    %number = arith.divui %key, %page : index
    %within = arith.remui %key, %page : index
    %entry = tensor.extract %table[%b, %number] : tensor<3x${pages}xi32>
    %wide = arith.index_cast %entry : i32 to index
    %start = arith.muli %wide, %page : index
    %slot = arith.addi %start, %within : index
    linalg.yield %slot : index
  } -> tensor<3x1xindex>
  %newKeys = tensor.scatter %k into %keys[%slots] scatter_dims([0]) unique : (!new, !pool, tensor<3x1xindex>) -> !pool
  %newValues = tensor.scatter %v into %values[%slots] scatter_dims([0]) unique : (!new, !pool, tensor<3x1xindex>) -> !pool

  %none = tensor.empty() : !seen
  %seen:2 = linalg.generic {indexing_maps = [#keys, #keys], iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%none, %none : !seen, !seen) {
  ^bb0(%unused: ${type}, %unused2: ${type}):
    %b = linalg.index 0 : index
    %key = linalg.index 1 : index
    %d = linalg.index 2 : index
    %number = arith.divui %key, %page : index
    %within = arith.remui %key, %page : index
    %entry = tensor.extract %table[%b, %number] : tensor<3x${pages}xi32>
    %wide = arith.index_cast %entry : i32 to index
    %start = arith.muli %wide, %page : index
    %slot = arith.addi %start, %within : index
    %storedKey = tensor.extract %newKeys[%slot, %d] : !pool
    %storedValue = tensor.extract %newValues[%slot, %d] : !pool
    %x = arith.${widen} %storedKey : ${cache} to ${type}
    %y = arith.${widen} %storedValue : ${cache} to ${type}
    linalg.yield %x, %y : ${type}, ${type}
  } -> (!seen, !seen)

  %zeros = arith.constant dense<0.0> : !scores
  %raw = linalg.batch_matmul
      indexing_maps = [affine_map<(b, h, k, d) -> (b, h, d)>, affine_map<(b, h, k, d) -> (b, k, d)>, affine_map<(b, h, k, d) -> (b, h, k)>]
      ins(%q, %seen#0 : tensor<3x4x64x${type}>, !seen) outs(%zeros : !scores) -> !scores
  %masked = linalg.generic {indexing_maps = [#batch, #scores], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%positions : tensor<3xi32>) outs(%raw : !scores) {
  ^bb0(%position: i32, %score: f32):
    %key = linalg.index 2 : index
    %last = arith.index_cast %position : i32 to index
    %isHidden = arith.cmpi sgt, %key, %last : index
    %nothing = arith.constant 0xFF800000 : f32
    %kept = arith.select %isHidden, %nothing, %score : f32
    linalg.yield %kept : f32
  } -> !scores
  %weights = linalg.softmax dimension(2) ins(%masked : !scores) outs(%zeros : !scores) -> !scores
  %rounded = arith.truncf %weights : !scores to tensor<3x4x${keys}x${type}>
  %start = arith.constant dense<0.0> : tensor<3x4x64xf32>
  %result = linalg.batch_matmul ins(%rounded, %seen#1 : tensor<3x4x${keys}x${type}>, !seen)
      outs(%start : tensor<3x4x64xf32>) -> tensor<3x4x64xf32>
  return %result, %newKeys, %newValues : tensor<3x4x64xf32>, !pool, !pool
}
