// A gated linear unit, (X U) * (X V) element by element. One stage of X feeds both dots.
//
// RUN: chert-verify %s -j1 --arch %{amd-chips}

#schedule = #rock.schedule<waves = [4, 2]>
#source = "!x = tensor<1x128x160xbf16> !w = tensor<1x160x64xbf16> !y = tensor<1x128x64xf32> func.func @f(%x: !x, %u: !w, %v: !w) -> !y { %xu = rock.gemm %x, %u : !x, !w -> !y %xv = rock.gemm %x, %v : !x, !w -> !y %y = arith.mulf %xu, %xv : !y return %y : !y }"

#x = #tile.access<[1, 128, 160], (g, m, k) -> (m * 160 + k)>
#w = #tile.access<[1, 160, 64], (g, k, n) -> (k * 64 + n)>
#y = #tile.access<[1, 128, 64], (g, m, n) -> (m * 64 + n)>
!acc = tensor<64x64xf32>

module attributes {chert.source = #source} {
  func.func @f(%x: tensor<1x128x160xbf16>, %u: tensor<1x160x64xbf16>, %v: tensor<1x160x64xbf16>) -> tensor<1x128x64xf32> {
    %y = rock.launch @chert.kernels::@gated(%x, %u, %v)
        : (tensor<1x128x160xbf16>, tensor<1x160x64xbf16>, tensor<1x160x64xbf16>) -> tensor<1x128x64xf32>
    return %y : tensor<1x128x64xf32>
  }
  module @chert.kernels {
    tile.kernel @gated(%x: memref<20480xbf16>, %u: memref<10240xbf16>, %v: memref<10240xbf16>, %y: memref<8192xf32>)
        attributes {schedule = #schedule} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c5 = arith.constant 5 : i32
      tile.grid [1, 2, 1] {
      ^bb0(%g: i32, %m: i32, %n: i32):
        %zeros = tile.map : () -> !acc {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %xu, %xv = scf.for %k = %c0 to %c5 step %c1 iter_args(%up = %zeros, %gate = %zeros) -> (!acc, !acc) : i32 {
          %xs = tile.stage : memref<64x32xbf16> {
            %t = tile.load %x as #x[%g, %m, %k] : memref<20480xbf16> -> tensor<64x32xbf16>
            tile.yield %t : tensor<64x32xbf16>
          }
          %us = tile.stage : memref<32x64xbf16> {
            %t = tile.load %u as #w[%g, %k, %n] : memref<10240xbf16> -> tensor<32x64xbf16>
            tile.yield %t : tensor<32x64xbf16>
          }
          %next_up = tile.dot %xs, %us plus %up : memref<64x32xbf16>, memref<32x64xbf16> -> !acc
          %vs = tile.stage : memref<32x64xbf16> {
            %t = tile.load %v as #w[%g, %k, %n] : memref<10240xbf16> -> tensor<32x64xbf16>
            tile.yield %t : tensor<32x64xbf16>
          }
          %next_gate = tile.dot %xs, %vs plus %gate : memref<64x32xbf16>, memref<32x64xbf16> -> !acc
          scf.yield %next_up, %next_gate : !acc, !acc
        }
        %product = tile.map %xu, %xv : (!acc, !acc) -> !acc {
        ^bb0(%p: f32, %q: f32):
          %r = arith.mulf %p, %q : f32
          tile.yield %r : f32
        }
        tile.store %product, %y as #y[%g, %m, %n] : !acc -> memref<8192xf32>
      }
    }
  }
}
