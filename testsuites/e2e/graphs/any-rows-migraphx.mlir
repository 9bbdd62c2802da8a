// A projection with a bias, and its mean over the tokens. The first result is stored by columns.
!x = !migraphx.shaped<?x?x64xf16, ?x64x1>
!rows = !migraphx.shaped<?x64xf16, 64x1>
!w = !migraphx.shaped<64x40xf16, 1x64>
!bias = !migraphx.shaped<40xf16, 1>
!biases = !migraphx.shaped<?x40xf16, 0x1>
!y = !migraphx.shaped<?x40xf16, 1x?>
!mean = !migraphx.shaped<?x1x64xf16, 64x64x1>

func.func @project(%x: !x {chert.sizes = ["batch", "tokens"]}, %w: !w, %bias: !bias) -> (!y, !mean) {
  %0 = migraphx.reshape %x {dims = [-1, 64]} : !x -> !rows
  %1 = migraphx.dot %0, %w : !rows, !w -> !y
  %2 = migraphx.multibroadcast %bias {out_lens = [0, 40]} : !bias -> !biases
  %3 = migraphx.add %1, %2 : !y, !biases -> !y
  %4 = migraphx.reduce_mean %x {axes = [1]} : !x -> !mean
  return %3, %4 : !y, !mean
}
