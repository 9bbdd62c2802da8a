// Weights of 4 bits as PyTorch unpacks them: stack([w & 15, w >> 4], -1), less 8, times a scale.
!a = tensor<${m}x512x${type}>
!bytes = tensor<144x256x1xi8>
!codes = tensor<144x512xi8>
!scales = tensor<144x4x${type}>
!b = tensor<144x512x${type}>
!c = tensor<${m}x144xf32>
#byte = affine_map<(n, k, half) -> (n, k, half)>
#group = affine_map<(n, k) -> (n, k floordiv 128)>
#each = affine_map<(n, k) -> (n, k)>

func.func @weights_stacked(%a: !a, %bytes: !bytes, %scales: !scales) -> !c {
  %like = tensor.empty() : !bytes
  %low, %high = linalg.generic {indexing_maps = [#byte, #byte, #byte],
                                iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%bytes : !bytes) outs(%like, %like : !bytes, !bytes) {
  ^bb0(%byte: i8, %unused0: i8, %unused1: i8):
    %c4 = arith.constant 4 : i8
    %c15 = arith.constant 15 : i8
    %first = arith.andi %byte, %c15 : i8
    %second = arith.shrui %byte, %c4 : i8
    linalg.yield %first, %second : i8, i8
  } -> (!bytes, !bytes)
  %pairs = tensor.concat dim(2) %low, %high : (!bytes, !bytes) -> tensor<144x256x2xi8>
  %codes = tensor.collapse_shape %pairs [[0], [1, 2]] : tensor<144x256x2xi8> into !codes
  %empty = tensor.empty() : !b
  %b = linalg.generic {indexing_maps = [#each, #group, #each], iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : !codes, !scales) outs(%empty : !b) {
  ^bb0(%code: i8, %scale: ${type}, %unused: ${type}):
    %eight = arith.constant 8.0 : ${type}
    %number = arith.uitofp %code : i8 to ${type}
    %centred = arith.subf %number, %eight : ${type}
    %weight = arith.mulf %centred, %scale : ${type}
    linalg.yield %weight : ${type}
  } -> !b
  %zeros = arith.constant dense<0.0> : !c
  %result = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                           affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  return %result : !c
}
