// A residual, its RMSNorm in 8 bits, and the scale of each row of those.
!x = !migraphx.shaped<${m}x${n}xf32, ${n}x1>
!codes = !migraphx.shaped<${m}x${n}xsi8, ${n}x1>
!column = !migraphx.shaped<${m}x1xf32, 1x1>
!columns = !migraphx.shaped<${m}x${n}xf32, 1x0>

func.func @norm_quantise(%x: !x, %y: !x) -> (!x, !codes, !column) {
  %h = migraphx.add %x, %y : !x, !x -> !x
  %squares = migraphx.mul %h, %h : !x, !x -> !x
  %mean = migraphx.reduce_mean %squares {axes = [1]} : !x -> !column
  %factor = migraphx.rsqrt %mean : !column -> !column
  %factors = migraphx.multibroadcast %factor {out_lens = [${m}, ${n}]} : !column -> !columns
  %normal = migraphx.mul %h, %factors : !x, !columns -> !x
  %sizes = migraphx.abs %normal : !x -> !x
  %largest = migraphx.reduce_max %sizes {axes = [1]} : !x -> !column
  %limit = migraphx.literal(dense<127.0> : tensor<${m}x1xf32>) : !column
  %scale = migraphx.div %largest, %limit : !column, !column -> !column
  %scales = migraphx.multibroadcast %scale {out_lens = [${m}, ${n}]} : !column -> !columns
  %codes = migraphx.quantizelinear %normal, %scales : !x, !columns -> !codes
  return %h, %codes, %scale : !x, !codes, !column
}
