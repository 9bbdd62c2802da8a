// Weights of a narrow type, in either order. Groups of 32 share a scale.
!a = tensor<${m}x512x${type}>
!codes = tensor<512x512x${codes}>
!scales = tensor<512x16x${type}>
!b = tensor<512x512x${type}>
!c = tensor<${m}x512xf32>
#code = affine_map<(k, n) -> (${order})>
#group = affine_map<(k, n) -> (n, k floordiv 32)>
#each = affine_map<(k, n) -> (k, n)>

func.func @weights_unpacked(%a: !a, %codes: !codes, %scales: !scales) -> !c {
  %empty = tensor.empty() : !b
  %b = linalg.generic {indexing_maps = [#code, #group, #each], iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : !codes, !scales) outs(%empty : !b) {
  ^bb0(%code: ${codes}, %scale: ${type}, %unused: ${type}):
    %number = arith.${widen} %code : ${codes} to ${type}
    %weight = arith.mulf %number, %scale : ${type}
    linalg.yield %weight : ${type}
  } -> !b
  %zeros = arith.constant dense<0.0> : !c
  %result = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  return %result : !c
}
