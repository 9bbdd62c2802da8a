module attributes {chert.problem = "--operation gemm -t f4E2M1FN -m 3 -n 4 -k 64 --scaledGemm", rock.arch = "gfx942"} {
  func.func @rock_gemm(%arg0: tensor<1x3x64xf4E2M1FN>, %arg1: tensor<1x64x4xf4E2M1FN>, %arg2: tensor<1x3x2xf8E8M0FNU>, %arg3: tensor<1x2x4xf8E8M0FNU>) -> tensor<1x3x4xf32> {
    %0 = rock.gemm %arg0, %arg1 scales(%arg2 : tensor<1x3x2xf8E8M0FNU>, %arg3 : tensor<1x2x4xf8E8M0FNU>) : tensor<1x3x64xf4E2M1FN>, tensor<1x64x4xf4E2M1FN> -> tensor<1x3x4xf32>
    return %0 : tensor<1x3x4xf32>
  }
}

