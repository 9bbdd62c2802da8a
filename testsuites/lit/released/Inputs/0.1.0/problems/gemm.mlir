module attributes {chert.problem = "--operation gemm -t f16 --num_cu 80 -m 9 -n 7 -k 40 --transB --store-method atomic_add", rock.arch = "gfx942", rock.num_cu = 80 : i64} {
  func.func @rock_gemm(%arg0: tensor<1x9x40xf16>, %arg1: tensor<1x7x40xf16>) -> (tensor<1x9x7xf16> {rock.accumulate}) attributes {perf_config = "tile=16x16x16,split=2"} {
    %0 = rock.view %arg1 by (d0, d1, d2) -> (0, d2, d1) : tensor<1x7x40xf16> to tensor<1x40x7xf16>
    %1 = rock.gemm %arg0, %0 : tensor<1x9x40xf16>, tensor<1x40x7xf16> -> tensor<1x9x7xf16>
    return %1 : tensor<1x9x7xf16>
  }
}

