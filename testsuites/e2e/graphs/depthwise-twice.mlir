// Both results are the convolution's own sum, which must not be taken for one that is fused after it.
!x = !migraphx.shaped<2x10x7x16xf16, 1120x112x16x1>
!w = !migraphx.shaped<10x1x5x5xf16, 25x25x5x1>
!turned = !migraphx.shaped<16x7x10x2xf16, 140x20x2x1>

func.func @twice(%x: !x, %w: !w) -> (!turned, !x) {
  %y = migraphx.convolution %x, %w
      {dilation = [1, 1], group = 10 : i64, padding = [2, 2, 2, 2], stride = [1, 1]} : !x, !w -> !x
  %turned = migraphx.transpose %y {permutation = [3, 2, 1, 0]} : !x -> !turned
  return %turned, %y : !turned, !x
}
