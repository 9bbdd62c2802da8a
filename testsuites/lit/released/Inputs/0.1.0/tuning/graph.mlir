!t = !migraphx.shaped<40x40xf16, 40x1>
func.func @layer(%x: !t, %w: !t) -> !t attributes {arch = "gfx942", kernel = "mixr"} {
  %0 = migraphx.dot %x, %w : !t, !t -> !t
  %1 = migraphx.relu %0 : !t -> !t
  return %1 : !t
}
