// Sixteen tokens times weights of 4 bits, whose groups of 128 share a scale and a zero point.
!tokens = !migraphx.shaped<16x4096xbf16, 4096x1>
!pairs = !migraphx.shaped<14336x2048xui8, 2048x1>
!scales = !migraphx.shaped<14336x32x1xbf16, 32x1x1>
!zeros = !migraphx.shaped<14336x32x1xui8, 32x1x1>
!grouped_scales = !migraphx.shaped<14336x32x128xbf16, 32x1x0>
!grouped_zeros = !migraphx.shaped<14336x32x128xui8, 32x1x0>
!codes = !migraphx.shaped<14336x4096xui8, 4096x1>
!rows = !migraphx.shaped<14336x4096xbf16, 4096x1>
!columns = !migraphx.shaped<4096x14336xbf16, 1x4096>
!result = !migraphx.shaped<16x14336xbf16, 14336x1>

func.func @gemm_int4_decode(%tokens: !tokens, %pairs: !pairs, %scales: !scales, %zeros: !zeros)
    -> !result {
  %grouped_scales = migraphx.multibroadcast %scales {out_lens = [14336, 32, 128]}
      : !scales -> !grouped_scales
  %grouped_zeros = migraphx.multibroadcast %zeros {out_lens = [14336, 32, 128]}
      : !zeros -> !grouped_zeros
  %each_scale = migraphx.reshape %grouped_scales {dims = [14336, 4096]} : !grouped_scales -> !rows
  %each_zero = migraphx.reshape %grouped_zeros {dims = [14336, 4096]} : !grouped_zeros -> !codes

  %codes = migraphx.unpack %pairs {axis = 1 : i64} : !pairs -> !codes
  %rows = migraphx.dequantizelinear %codes, %each_scale, %each_zero : !codes, !rows, !codes -> !rows
  %columns = migraphx.transpose %rows {permutation = [1, 0]} : !rows -> !columns
  %result = migraphx.dot %tokens, %columns : !tokens, !columns -> !result
  return %result : !result
}
