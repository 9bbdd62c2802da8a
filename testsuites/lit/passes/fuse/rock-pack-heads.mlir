// RUN: chert-opt %s --arch gfx942 --rock-pack-heads | FileCheck %s

!q = tensor<8x2x32xf16>
!k = tensor<8x32x64xf16>
!v = tensor<8x64x32xf16>

// Four heads of 2 queries share their keys and values, and become 8 rows, head after head.
// CHECK-LABEL: @grouped
// CHECK: %[[Q:.*]] = rock.view %arg0 by (d0, d1, d2) -> (d0 * 4 + d1 floordiv 2, d1 mod 2, d2)
// CHECK: %[[O:.*]] = rock.attention %[[Q]], {{.*}} : tensor<2x8x32xf16>, tensor<2x32x64xf16>, tensor<2x64x32xf16>
// CHECK: rock.view %[[O]] {{.*}} to tensor<8x2x32xf16>
func.func @grouped(%q: !q, %keys: tensor<2x32x64xf16>, %values: tensor<2x64x32xf16>) -> !q {
  %k = rock.view %keys by (h, d, j) -> (h floordiv 4, d, j) : tensor<2x32x64xf16> to !k
  %v = rock.view %values by (h, j, d) -> (h floordiv 4, j, d) : tensor<2x64x32xf16> to !v
  %o = rock.attention %q, %k, %v : !q, !k, !v -> !q {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : !q
}

// Under a causal mask the rows go query after query, and the op says how many each has.
// CHECK-LABEL: @causal
// CHECK: rock.view %arg0 by (d0, d1, d2) -> (d0 * 4 + d1 mod 4, d1 floordiv 4, d2)
// CHECK: rock.attention {{.*}} {rows_per_query = 4 : i64}
func.func @causal(%q: !q, %keys: tensor<2x32x64xf16>, %values: tensor<2x64x32xf16>) -> !q {
  %k = rock.view %keys by (h, d, j) -> (h floordiv 4, d, j) : tensor<2x32x64xf16> to !k
  %v = rock.view %values by (h, j, d) -> (h floordiv 4, j, d) : tensor<2x64x32xf16> to !v
  %diagonal = arith.constant dense<62> : tensor<8xi32>
  %o = rock.attention %q, %k, %v diagonal(%diagonal : tensor<8xi32>) : !q, !k, !v -> !q {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : !q
}

// Heads that share only their keys cannot share a tile.
// CHECK-LABEL: @own_values
// CHECK: rock.attention %arg0, %{{.*}}, %arg2
func.func @own_values(%q: !q, %keys: tensor<2x32x64xf16>, %v: !v) -> !q {
  %k = rock.view %keys by (h, d, j) -> (h floordiv 4, d, j) : tensor<2x32x64xf16> to !k
  %o = rock.attention %q, %k, %v : !q, !k, !v -> !q {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : !q
}
