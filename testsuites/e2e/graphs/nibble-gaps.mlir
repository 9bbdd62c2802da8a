!x = !migraphx.shaped<37x4x${length}xf32, 16x4x1>
!r = !migraphx.shaped<37x4x${length}xf4E2M1FN, ${strides}>

func.func @narrow(%x: !x {chert.range = [-6, 6]}) -> !r {
  %r = migraphx.convert %x : !x to !r
  return %r : !r
}
