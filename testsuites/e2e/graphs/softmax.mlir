!x = !migraphx.shaped<${m}x${n}x${type}, ${n}x1>

func.func @softmax(%x: !x) -> !x {
  %result = migraphx.softmax %x {axis = ${axis} : i64} : !x -> !x
  return %result : !x
}
