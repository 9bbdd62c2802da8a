module attributes {chert.problem = "--operation attention -t f16 --num_cu 8 --seq_len_q 40 --seq_len_k 70 --head_dim_qk 16 --head_dim_v 16", rock.arch = "gfx942", rock.num_cu = 8 : i64} {
  func.func @rock_attention(%arg0: tensor<1x40x16xf16>, %arg1: tensor<1x16x70xf16>, %arg2: tensor<1x70x16xf16>) -> tensor<1x40x16xf16> {
    %result = rock.attention %arg0, %arg1, %arg2 : tensor<1x40x16xf16>, tensor<1x16x70xf16>, tensor<1x70x16xf16> -> tensor<1x40x16xf16> {
    ^bb0(%arg3: f32):
      rock.yield %arg3 : f32
    }
    return %result : tensor<1x40x16xf16>
  }
}

