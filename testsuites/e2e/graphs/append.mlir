// A projection that is appended to a cache at a position which is a scalar argument, and a window of the
// old cache or of the new.
!cache = tensor<2x100x48xf32>
!new = tensor<2x${rows}x48xf32>

func.func @append(%x: tensor<2x${rows}x64xf16>, %w: tensor<2x64x48xf16>, %cache: !cache, %position: index ${position}, %scale: f32)
    -> (!cache ${result}, !new) {
  %zeros = arith.constant dense<0.0> : !new
  %projected = linalg.batch_matmul ins(%x, %w : tensor<2x${rows}x64xf16>, tensor<2x64x48xf16>) outs(%zeros : !new) -> !new
  %scales = tensor.splat %scale : !new
  %new = arith.mulf %projected, %scales : !new
  %updated = tensor.insert_slice %new into %cache[0, %position, 0] [2, ${rows}, 48] [1, 1, 1] : !new into !cache
  %window = tensor.extract_slice %${read}[0, %position, 0] [2, ${rows}, 48] [1, 1, 1] : !cache to !new
  return %updated, %window : !cache, !new
}
