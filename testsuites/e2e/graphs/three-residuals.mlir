!x = !migraphx.shaped<${m}x${n}xf16, ${n}x1>
!w = !migraphx.shaped<${n}x${n}xf16, ${n}x1>

func.func @three_residuals(%x0: !x, %w1: !w, %w2: !w, %w3: !w) -> !x {
  %p1 = migraphx.dot %x0, %w1 : !x, !w -> !x
  %t1 = migraphx.tanh %p1 : !x -> !x
  %x1 = migraphx.add %x0, %t1 : !x, !x -> !x
  %p2 = migraphx.dot %x1, %w2 : !x, !w -> !x
  %t2 = migraphx.tanh %p2 : !x -> !x
  %x2 = migraphx.add %x1, %t2 : !x, !x -> !x
  %p3 = migraphx.dot %x2, %w3 : !x, !w -> !x
  %t3 = migraphx.tanh %p3 : !x -> !x
  %x3 = migraphx.add %x2, %t3 : !x, !x -> !x
  return %x3 : !x
}
