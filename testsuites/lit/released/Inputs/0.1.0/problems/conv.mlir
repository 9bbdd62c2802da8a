module attributes {chert.problem = "--operation conv_bwd_data -t bf16 -g 2 --batchsize 1 --in_channels 4 --out_channels 4 --in_h 5 --in_w 4 --fil_h 3 --fil_w 2 --conv_stride_h 2 --padding_h_l 1 --padding_h_r 1", rock.arch = "gfx942"} {
  func.func @rock_conv_bwd_data_gkc01_ngc01_ngk01_0(%arg0: tensor<2x2x2x3x2xbf16>, %arg1: tensor<1x2x2x3x3xbf16>) -> tensor<1x2x2x5x4xbf16> {
    %0 = rock.conv backward_data %arg1, %arg0 strides [2, 1] dilations [1, 1] padding [1, 0] : tensor<1x2x2x3x3xbf16>, tensor<2x2x2x3x2xbf16> -> tensor<1x2x2x5x4xbf16>
    return %0 : tensor<1x2x2x5x4xbf16>
  }
}

