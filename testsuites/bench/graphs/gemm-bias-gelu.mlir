// The widening half of a transformer's feed-forward block: gelu(tokens * weights + bias), with
// gelu(x) = x / 2 * (1 + erf(x / sqrt(2))).
!tokens = !migraphx.shaped<12288x768xf16, 768x1>
!weights = !migraphx.shaped<768x3072xf16, 1x768>
!bias = !migraphx.shaped<3072xf16, 1>
!hidden = !migraphx.shaped<12288x3072xf16, 3072x1>
!per_column = !migraphx.shaped<12288x3072xf16, 0x1>
!scalar = !migraphx.shaped<1xf16, 0>
!uniform = !migraphx.shaped<12288x3072xf16, 0x0>

func.func @gemm_bias_gelu(%tokens: !tokens, %weights: !weights, %bias: !bias) -> !hidden {
  %product = migraphx.dot %tokens, %weights : !tokens, !weights -> !hidden
  %biases = migraphx.multibroadcast %bias {out_lens = [12288, 3072]} : !bias -> !per_column
  %x = migraphx.add %product, %biases : !hidden, !per_column -> !hidden

  %rsqrt2 = migraphx.literal(dense<0.70703125> : tensor<1xf16>) : !scalar
  %rsqrt2s = migraphx.multibroadcast %rsqrt2 {out_lens = [12288, 3072]} : !scalar -> !uniform
  %scaled = migraphx.mul %x, %rsqrt2s : !hidden, !uniform -> !hidden
  %erf = migraphx.erf %scaled : !hidden -> !hidden
  %one = migraphx.literal(dense<1.0> : tensor<1xf16>) : !scalar
  %ones = migraphx.multibroadcast %one {out_lens = [12288, 3072]} : !scalar -> !uniform
  %gate = migraphx.add %erf, %ones : !hidden, !uniform -> !hidden

  %half = migraphx.literal(dense<0.5> : tensor<1xf16>) : !scalar
  %halves = migraphx.multibroadcast %half {out_lens = [12288, 3072]} : !scalar -> !uniform
  %halved = migraphx.mul %x, %halves : !hidden, !uniform -> !hidden
  %gelu = migraphx.mul %halved, %gate : !hidden, !hidden -> !hidden
  return %gelu : !hidden
}
