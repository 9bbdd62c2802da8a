// Both operands are dequantised to f32: A with one zero point and scale, and B with one for each column.
!a = !migraphx.shaped<${m}x200x${codes}, 200x1>
!a_zero = !migraphx.shaped<${m}x200x${codes}, 0x0>
!a_scale = !migraphx.shaped<${m}x200xf32, 0x0>
!a_wide = !migraphx.shaped<${m}x200xf32, 200x1>
!b = !migraphx.shaped<200x96xsi8, 96x1>
!b_zeros = !migraphx.shaped<200x96xsi8, 0x1>
!b_scales = !migraphx.shaped<200x96xf32, 0x1>
!b_wide = !migraphx.shaped<200x96xf32, 96x1>
!c = !migraphx.shaped<${m}x96xf32, 96x1>

func.func @gemm_zero_points(%a: !a, %a_scale: !a_scale, %a_zero: !a_zero,
                            %b: !b, %b_scales: !b_scales, %b_zeros: !b_zeros) -> !c {
  %left = migraphx.dequantizelinear %a, %a_scale, %a_zero : !a, !a_scale, !a_zero -> !a_wide
  %right = migraphx.dequantizelinear %b, %b_scales, %b_zeros : !b, !b_scales, !b_zeros -> !b_wide
  %result = migraphx.dot %left, %right : !a_wide, !b_wide -> !c
  return %result : !c
}
