// The last layer of a residual block, with channels innermost: relu(conv(image) + bias + shortcut).
!image = !migraphx.shaped<64x128x28x28xf16, 100352x1x3584x128>
!filter = !migraphx.shaped<512x128x1x1xf16, 128x1x128x128>
!bias = !migraphx.shaped<512xf16, 1>
!features = !migraphx.shaped<64x512x28x28xf16, 401408x1x14336x512>
!per_channel = !migraphx.shaped<64x512x28x28xf16, 0x1x0x0>

func.func @conv_residual_relu(%image: !image, %filter: !filter, %bias: !bias, %shortcut: !features)
    -> !features {
  %conv = migraphx.convolution %image, %filter
      {dilation = [1, 1], group = 1 : i64, padding = [0, 0, 0, 0], stride = [1, 1]}
      : !image, !filter -> !features
  %biases = migraphx.broadcast %bias {axis = 1 : i64, out_lens = [64, 512, 28, 28]}
      : !bias -> !per_channel
  %biased = migraphx.add %conv, %biases : !features, !per_channel -> !features
  %joined = migraphx.add %biased, %shortcut : !features, !features -> !features
  %active = migraphx.relu %joined : !features -> !features
  return %active : !features
}
