// Bytes with a scale for each 1x128 of A and each 128x64 of B.
!a = !migraphx.shaped<${m}x3x128x${codes}, 384x128x1>
!a_scales = !migraphx.shaped<${m}x3x128xf32, 3x1x0>
!a_blocks = !migraphx.shaped<${m}x3x128xf32, 384x128x1>
!a_wide = !migraphx.shaped<${m}x384xf32, 384x1>
!b = !migraphx.shaped<3x128x5x64x${codes}, 128x1x24576x384>
!b_scales = !migraphx.shaped<3x128x5x64xf32, 1x0x3x0>
!b_blocks = !migraphx.shaped<3x128x5x64xf32, 40960x320x64x1>
!b_wide = !migraphx.shaped<384x320xf32, 320x1>
!c = !migraphx.shaped<${m}x320xf32, 320x1>

func.func @gemm_block_scales(%a: !a, %a_scales: !a_scales, %b: !b, %b_scales: !b_scales) -> !c {
  %a_blocks = migraphx.dequantizelinear %a, %a_scales : !a, !a_scales -> !a_blocks
  %b_blocks = migraphx.dequantizelinear %b, %b_scales : !b, !b_scales -> !b_blocks
  %left = migraphx.reshape %a_blocks {dims = [${m}, 384]} : !a_blocks -> !a_wide
  %right = migraphx.reshape %b_blocks {dims = [384, 320]} : !b_blocks -> !b_wide
  %result = migraphx.dot %left, %right : !a_wide, !b_wide -> !c
  return %result : !c
}
