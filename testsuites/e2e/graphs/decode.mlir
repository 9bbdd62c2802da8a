// Each way from packed integers to floats. All are exact.
!bytes = !migraphx.shaped<${m}x256x${codes}, 256x1>
!zero = !migraphx.shaped<${m}x256x${zeros}, 1x0>
!scale = !migraphx.shaped<${m}x256xf32, 0x0>
!wide = !migraphx.shaped<${m}x256xf32, 256x1>
!nibbles = !migraphx.shaped<${m}x512x${codes}, 512x1>
!wider = !migraphx.shaped<${m}x512xf32, 512x1>

func.func @decode(%bytes: !bytes, %zero: !zero, %scale: !scale) -> (!wide, !wide, !wider) {
  %plain = migraphx.convert %bytes : !bytes to !wide
  %shifted = migraphx.dequantizelinear %bytes, %scale, %zero : !bytes, !scale, !zero -> !wide
  %nibbles = migraphx.unpack %bytes {axis = 1 : i64} : !bytes -> !nibbles
  %halves = migraphx.convert %nibbles : !nibbles to !wider
  return %plain, %shifted, %halves : !wide, !wide, !wider
}
