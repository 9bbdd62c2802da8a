!matrix = !migraphx.shaped<512x512xf16, 512x1>
func.func @layers(%x: !matrix, %v: !matrix, %y: !matrix, %w: !matrix) -> (!matrix, !matrix) {
  %0 = migraphx.dot %x, %v : <512x512xf16, 512x1>, <512x512xf16, 512x1> -> <512x512xf16, 512x1>
  %1 = migraphx.relu %0 : <512x512xf16, 512x1> -> <512x512xf16, 512x1>
  %2 = migraphx.dot %y, %w : <512x512xf16, 512x1>, <512x512xf16, 512x1> -> <512x512xf16, 512x1>
  %3 = migraphx.relu %2 : <512x512xf16, 512x1> -> <512x512xf16, 512x1>
  return %1, %3 : !matrix, !matrix
}
