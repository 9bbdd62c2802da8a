module attributes {chert.problem = "--operation gemm --fil_dtype fp8 --in_dtype bf8 -m 5 -n 3 -k 16", rock.arch = "gfx942"} {
  func.func @rock_gemm(%arg0: tensor<1x5x16xf8E4M3FNUZ>, %arg1: tensor<1x16x3xf8E5M2FNUZ>) -> tensor<1x5x3xf32> {
    %0 = rock.gemm %arg0, %arg1 : tensor<1x5x16xf8E4M3FNUZ>, tensor<1x16x3xf8E5M2FNUZ> -> tensor<1x5x3xf32>
    return %0 : tensor<1x5x3xf32>
  }
}

