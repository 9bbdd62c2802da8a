// Attention over 32 heads of size 128, with each scaled score s softly limited to 30 tanh(s / 30).
!rows = !migraphx.shaped<32x4096x128xf16, 524288x128x1>
!columns = !migraphx.shaped<32x128x4096xf16, 524288x1x128>
!narrow = !migraphx.shaped<32x4096x4096xf16, 16777216x4096x1>
!wide = !migraphx.shaped<32x4096x4096xf32, 16777216x4096x1>
!scalar = !migraphx.shaped<1xf32, 0>
!uniform = !migraphx.shaped<32x4096x4096xf32, 0x0x0>

func.func @attn_softcap(%queries: !rows, %keys: !columns, %values: !rows) -> !rows {
  %products = migraphx.dot %queries, %keys : !rows, !columns -> !narrow
  %scores = migraphx.convert %products : !narrow to !wide

  // 1 / (30 sqrt(128))
  %shrink = migraphx.literal(dense<0.0029462783> : tensor<1xf32>) : !scalar
  %shrinks = migraphx.multibroadcast %shrink {out_lens = [32, 4096, 4096]} : !scalar -> !uniform
  %shrunk = migraphx.mul %scores, %shrinks : !wide, !uniform -> !wide
  %bounded = migraphx.tanh %shrunk : !wide -> !wide
  %limit = migraphx.literal(dense<30.0> : tensor<1xf32>) : !scalar
  %limits = migraphx.multibroadcast %limit {out_lens = [32, 4096, 4096]} : !scalar -> !uniform
  %capped = migraphx.mul %bounded, %limits : !wide, !uniform -> !wide

  %softmax = migraphx.softmax %capped {axis = 2 : i64} : !wide -> !wide
  %weights = migraphx.convert %softmax : !wide to !narrow
  %result = migraphx.dot %weights, %values : !narrow, !rows -> !rows
  return %result : !rows
}
