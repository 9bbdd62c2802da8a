!whole = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>
!column = !migraphx.shaped<${m}x${n}x${type}, 1x0>

func.func @max(%x: !whole, %floor: !column) -> !whole {
  %result = migraphx.max %x, %floor : !whole, !column -> !whole
  return %result : !whole
}
