module attributes {chert.problem = "--operation attention -t f16 --num_heads_q 2 --seq_len_q 5 --seq_len_k 9 --head_dim_qk 8 --head_dim_v 4 --with-attn-bias --causal --current_seq_len 6 --return_lse", rock.arch = "gfx942"} {
  func.func @rock_attention(%arg0: tensor<2x5x8xf16>, %arg1: tensor<1x8x9xf16>, %arg2: tensor<1x9x4xf16>, %arg3: tensor<2x5x9xf16>, %arg4: tensor<1xi32> {chert.values = dense<6> : tensor<1xi32>}) -> (tensor<2x5xf16>, tensor<2x5x4xf16>) {
    %0 = rock.view %arg1 by (d0, d1, d2) -> (0, d1, d2) : tensor<1x8x9xf16> to tensor<2x8x9xf16>
    %1 = rock.view %arg2 by (d0, d1, d2) -> (0, d1, d2) : tensor<1x9x4xf16> to tensor<2x9x4xf16>
    %2 = rock.view %arg4 by (d0) -> (0) : tensor<1xi32> to tensor<2xi32>
    %cst = arith.constant dense<0> : tensor<2xi32>
    %result, %lse = rock.attention %arg0, %0, %1 extras(%arg3 : tensor<2x5x9xf16>) last(%2 : tensor<2xi32>) diagonal(%cst : tensor<2xi32>) : tensor<2x5x8xf16>, tensor<2x8x9xf16>, tensor<2x9x4xf16> -> tensor<2x5x4xf16>, tensor<2x5xf16> {
    ^bb0(%arg5: f32, %arg6: f16):
      %3 = arith.extf %arg6 : f16 to f32
      %4 = arith.addf %arg5, %3 : f32
      rock.yield %4 : f32
    }
    return %lse, %result : tensor<2x5xf16>, tensor<2x5x4xf16>
  }
}

