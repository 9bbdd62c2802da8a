// Causal attention with an additive mask, and a projection of its heads side by side.
!heads = !migraphx.shaped<2x3x70x80x${type}, 16800x5600x80x1>
!keys = !migraphx.shaped<2x3x80x70x${type}, 16800x5600x1x80>
!scores = !migraphx.shaped<2x3x70x70x${type}, 14700x4900x70x1>
!scalar = !migraphx.shaped<1x${type}, 0>
!same = !migraphx.shaped<2x3x70x70x${type}, 0x0x0x0>
!ramp = !migraphx.shaped<70xsi32, 1>
!rows = !migraphx.shaped<2x3x70x70xsi32, 0x0x1x0>
!columns = !migraphx.shaped<2x3x70x70xsi32, 0x0x0x1>
!order = !migraphx.shaped<2x3x70x70xsi32, 14700x4900x70x1>
!hidden = !migraphx.shaped<2x3x70x70xsi8, 14700x4900x70x1>
!turned = !migraphx.shaped<2x70x3x80x${type}, 16800x80x5600x1>
!tokens = !migraphx.shaped<140x240x${type}, 240x1>
!weights = !migraphx.shaped<240x240x${type}, 1x240>

func.func @attention_project(%q: !heads, %k: !keys, %v: !heads, %w: !weights) -> !tokens {
  %ramp = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
      36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69]> : tensor<70xsi32>) : !ramp
  %query = migraphx.broadcast %ramp {axis = 2 : i64, out_lens = [2, 3, 70, 70]} : !ramp -> !rows
  %key = migraphx.broadcast %ramp {axis = 3 : i64, out_lens = [2, 3, 70, 70]} : !ramp -> !columns
  %later = migraphx.greater %key, %query : !columns, !rows -> !order
  %hidden = migraphx.convert %later : !order to !hidden
  %zero = migraphx.literal(dense<0.0> : tensor<1x${type}>) : !scalar
  %zeros = migraphx.multibroadcast %zero {out_lens = [2, 3, 70, 70]} : !scalar -> !same
  %lowest = migraphx.literal(dense<${minus_infinity}> : tensor<1x${type}>) : !scalar
  %lowests = migraphx.multibroadcast %lowest {out_lens = [2, 3, 70, 70]} : !scalar -> !same
  %mask = migraphx.where %hidden, %lowests, %zeros : !hidden, !same, !same -> !scores
  %scale = migraphx.literal(dense<0.125> : tensor<1x${type}>) : !scalar
  %scales = migraphx.multibroadcast %scale {out_lens = [2, 3, 70, 70]} : !scalar -> !same

  %0 = migraphx.dot %q, %k : !heads, !keys -> !scores
  %1 = migraphx.mul %0, %scales : !scores, !same -> !scores
  %2 = migraphx.add %1, %mask : !scores, !scores -> !scores
  %3 = migraphx.softmax %2 {axis = 3 : i64} : !scores -> !scores
  %4 = migraphx.dot %3, %v : !scores, !heads -> !heads
  %5 = migraphx.transpose %4 {permutation = [0, 2, 1, 3]} : !heads -> !turned
  %6 = migraphx.reshape %5 {dims = [140, 240]} : !turned -> !tokens
  %7 = migraphx.dot %6, %w : !tokens, !weights -> !tokens
  return %7 : !tokens
}
