// Weights of a few bits, packed along K into words. Groups of 128 share a scale and an offset.
!a = tensor<${m}x512x${type}>
!words = tensor<${words}x160xi32>
!groups = tensor<4x160x${type}>
!b = tensor<512x160x${type}>
!c = tensor<${m}x160xf32>
#word = affine_map<(k, n) -> (k floordiv (512 floordiv ${words}), n)>
#group = affine_map<(k, n) -> (k floordiv 128, n)>
#each = affine_map<(k, n) -> (k, n)>

func.func @weights_in_words(%a: !a, %words: !words {chert.range = [-2147483648, 2147483647]},
                            %scales: !groups, %offsets: !groups) -> !c {
  %empty = tensor.empty() : !b
  %b = linalg.generic {indexing_maps = [#word, #group, #group, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%words, %scales, %offsets : !words, !groups, !groups) outs(%empty : !b) {
  ^bb0(%word: i32, %scale: ${type}, %offset: ${type}, %unused: ${type}):
    %c1 = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %c32 = arith.constant 32 : i32
    %count = arith.constant ${words} : i32
    %bits = arith.divui %count, %c16 : i32
    %limit = arith.shli %c1, %bits : i32
    %mask = arith.subi %limit, %c1 : i32
    %k = linalg.index 0 : index
    %place = arith.index_cast %k : index to i32
    %start = arith.muli %place, %bits : i32
    %shift = arith.remui %start, %c32 : i32
    %shifted = arith.shrui %word, %shift : i32
    %code = arith.andi %shifted, %mask : i32
    %number = arith.uitofp %code : i32 to ${type}
    %scaled = arith.mulf %number, %scale : ${type}
    %weight = arith.addf %scaled, %offset : ${type}
    linalg.yield %weight : ${type}
  } -> !b
  %zeros = arith.constant dense<0.0> : !c
  %result = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  return %result : !c
}
