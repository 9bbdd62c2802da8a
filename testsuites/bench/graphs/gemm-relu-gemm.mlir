// Two small layers over many samples, whose hidden activations are four times their input.
!samples = !migraphx.shaped<131072x128xf16, 128x1>
!hidden = !migraphx.shaped<131072x512xf16, 512x1>
!up = !migraphx.shaped<128x512xf16, 1x128>
!down = !migraphx.shaped<512x128xf16, 1x512>

func.func @gemm_relu_gemm(%samples: !samples, %up: !up, %down: !down) -> !samples {
  %hidden = migraphx.dot %samples, %up : !samples, !up -> !hidden
  %active = migraphx.relu %hidden : !hidden -> !hidden
  %result = migraphx.dot %active, %down : !hidden, !down -> !samples
  return %result : !samples
}
