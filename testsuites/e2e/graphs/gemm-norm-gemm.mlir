// A projection with its residual, an RMSNorm whose gain has been folded into the next weights, and
// the matmul with those.
!a = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!b = !migraphx.shaped<${k}x${n}x${type}, 1x${k}>
!x = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>
!w = !migraphx.shaped<${n}x${k}x${type}, 1x${n}>
!wide = !migraphx.shaped<${m}x${n}xf32, ${n}x1>
!rows = !migraphx.shaped<${m}x1xf32, 1x1>
!scale = !migraphx.shaped<${m}x1x${type}, 1x1>
!scales = !migraphx.shaped<${m}x${n}x${type}, 1x0>

func.func @gemm_norm_gemm(%a: !a, %b: !b, %residual: !x, %w: !w) -> (!x, !a) {
  %product = migraphx.dot %a, %b : !a, !b -> !x
  %x = migraphx.add %product, %residual : !x, !x -> !x
  %wide = migraphx.convert %x : !x to !wide
  %squares = migraphx.mul %wide, %wide : !wide, !wide -> !wide
  %mean = migraphx.reduce_mean %squares {axes = [1]} : !wide -> !rows
  %inverse = migraphx.rsqrt %mean : !rows -> !rows
  %scale = migraphx.convert %inverse : !rows to !scale
  %scales = migraphx.multibroadcast %scale {out_lens = [${m}, ${n}]} : !scale -> !scales
  %normal = migraphx.mul %x, %scales : !x, !scales -> !x
  %y = migraphx.dot %normal, %w : !x, !w -> !a
  return %x, %y : !x, !a
}
