module attributes {chert.problem = "--operation gemm -t f16 -m 48 -n 48 -k 64", rock.arch = "gfx942"} {
  func.func @rock_gemm(%arg0: tensor<1x48x64xf16>, %arg1: tensor<1x64x48xf16>) -> tensor<1x48x48xf16> {
    %0 = rock.gemm %arg0, %arg1 : tensor<1x48x64xf16>, tensor<1x64x48xf16> -> tensor<1x48x48xf16>
    return %0 : tensor<1x48x48xf16>
  }
}

