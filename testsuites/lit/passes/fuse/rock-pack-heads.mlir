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

// Under a mask the rows go query after query, in the mask too.
// CHECK-LABEL: @causal
// CHECK: rock.view %arg0 by (d0, d1, d2) -> (d0 * 4 + d1 mod 4, d1 floordiv 4, d2)
// CHECK: %[[MASK:.*]] = rock.view %arg3 by (d0, d1, d2) -> (d1 floordiv 4, d2)
// CHECK: rock.attention {{.*}} mask(%[[MASK]] : tensor<2x8x64xi1>)
func.func @causal(%q: !q, %keys: tensor<2x32x64xf16>, %values: tensor<2x64x32xf16>, %seen: tensor<2x64xi1>) -> !q {
  %k = rock.view %keys by (h, d, j) -> (h floordiv 4, d, j) : tensor<2x32x64xf16> to !k
  %v = rock.view %values by (h, j, d) -> (h floordiv 4, j, d) : tensor<2x64x32xf16> to !v
  %mask = rock.view %seen by (h, i, j) -> (i, j) : tensor<2x64xi1> to tensor<8x2x64xi1>
  %o = rock.attention %q, %k, %v mask(%mask : tensor<8x2x64xi1>) : !q, !k, !v -> !q {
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
