// Attention with an online softmax. The loop carries the sum, the maximum and the output, in that
// order, which is not the order that --rock-to-tile writes.
//
// RUN: chert-verify %s -j1 --arch %{amd-chips}

#schedule = #rock.schedule<waves = [8, 1]>
#source = "!q = tensor<1x128x32xf16> !k = tensor<1x32x256xf16> !v = tensor<1x256x32xf16> func.func @f(%q: !q, %k: !k, %v: !v) -> !q { %o = rock.attention %q, %k, %v : !q, !k, !v -> !q { ^bb0(%score: f32): rock.yield %score : f32 } return %o : !q }"

#q = #tile.access<[1, 128, 32], (g, i, d) -> (i * 32 + d)>
#k = #tile.access<[1, 32, 256], (g, d, j) -> (d * 256 + j)>
#v = #tile.access<[1, 256, 32], (g, j, d) -> (j * 32 + d)>
!column = tensor<128x1xf32>
!scores = tensor<128x64xf32>
!output = tensor<128x32xf32>

module attributes {chert.source = #source} {
  func.func @f(%q: tensor<1x128x32xf16>, %k: tensor<1x32x256xf16>, %v: tensor<1x256x32xf16>) -> tensor<1x128x32xf16> {
    %o = rock.launch @chert.kernels::@attention(%q, %k, %v)
        : (tensor<1x128x32xf16>, tensor<1x32x256xf16>, tensor<1x256x32xf16>) -> tensor<1x128x32xf16>
    return %o : tensor<1x128x32xf16>
  }
  module @chert.kernels {
    tile.kernel @attention(%q: memref<4096xf16>, %k: memref<8192xf16>, %v: memref<8192xf16>, %o: memref<4096xf16>)
        attributes {schedule = #schedule} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      tile.grid [1, 1, 1] {
      ^bb0(%g: i32, %i: i32, %unused: i32):
        %queries = tile.stage : memref<128x32xf16> {
          %t = tile.load %q as #q[%g, %i, %c0] : memref<4096xf16> -> tensor<128x32xf16>
          tile.yield %t : tensor<128x32xf16>
        }
        %no_sum = tile.map : () -> !column {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %no_max = tile.map : () -> !column {
          %minus_infinity = arith.constant 0xFF800000 : f32
          tile.yield %minus_infinity : f32
        }
        %no_output = tile.map : () -> !output {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %total, %largest, %weighted = scf.for %j = %c0 to %c4 step %c1
            iter_args(%sum = %no_sum, %max = %no_max, %output = %no_output) -> (!column, !column, !output) : i32 {
          %keys = tile.stage : memref<32x64xf16> {
            %t = tile.load %k as #k[%g, %c0, %j] : memref<8192xf16> -> tensor<32x64xf16>
            tile.yield %t : tensor<32x64xf16>
          }
          %scores = tile.dot %queries, %keys : memref<128x32xf16>, memref<32x64xf16> -> !scores
          %block_max = tile.reduce %scores along 1 : !scores -> !column {
          ^bb0(%x: f32, %y: f32):
            %z = arith.maxnumf %x, %y : f32
            tile.yield %z : f32
          }
          %next_max = tile.map %max, %block_max : (!column, !column) -> !column {
          ^bb0(%x: f32, %y: f32):
            %z = arith.maxnumf %x, %y : f32
            tile.yield %z : f32
          }
          %rescale = tile.map %max, %next_max : (!column, !column) -> !column {
          ^bb0(%x: f32, %y: f32):
            %below = arith.subf %x, %y : f32
            %z = math.exp %below : f32
            tile.yield %z : f32
          }
          %weights = tile.map %scores, %next_max : (!scores, !column) -> !scores {
          ^bb0(%x: f32, %y: f32):
            %below = arith.subf %x, %y : f32
            %z = math.exp %below : f32
            tile.yield %z : f32
          }
          %block_sum = tile.reduce %weights along 1 : !scores -> !column {
          ^bb0(%x: f32, %y: f32):
            %z = arith.addf %x, %y : f32
            tile.yield %z : f32
          }
          %next_sum = tile.map %sum, %rescale, %block_sum : (!column, !column, !column) -> !column {
          ^bb0(%x: f32, %factor: f32, %y: f32):
            %z = math.fma %x, %factor, %y : f32
            tile.yield %z : f32
          }
          %rescaled = tile.map %output, %rescale : (!output, !column) -> !output {
          ^bb0(%x: f32, %factor: f32):
            %z = arith.mulf %x, %factor : f32
            tile.yield %z : f32
          }
          %rounded = tile.map %weights : (!scores) -> tensor<128x64xf16> {
          ^bb0(%x: f32):
            %z = arith.truncf %x : f32 to f16
            tile.yield %z : f16
          }
          %values = tile.stage : memref<64x32xf16> {
            %t = tile.load %v as #v[%g, %j, %c0] : memref<8192xf16> -> tensor<64x32xf16>
            tile.yield %t : tensor<64x32xf16>
          }
          %next_output = tile.dot %rounded, %values plus %rescaled : tensor<128x64xf16>, memref<64x32xf16> -> !output
          scf.yield %next_sum, %next_max, %next_output : !column, !column, !output
        }
        %mean = tile.map %weighted, %total : (!output, !column) -> tensor<128x32xf16> {
        ^bb0(%x: f32, %y: f32):
          %quotient = arith.divf %x, %y : f32
          %z = arith.truncf %quotient : f32 to f16
          tile.yield %z : f16
        }
        tile.store %mean, %o as #q[%g, %i, %c0] : tensor<128x32xf16> -> memref<4096xf16>
      }
    }
  }
}
