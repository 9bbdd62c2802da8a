// A B + X Y in one loop, whose two dots have different depths and add to one accumulator. No length
// is a multiple of its tile.
//
// RUN: chert-verify %s -j1 --arch %{amd-chips}

#schedule = #rock.schedule<waves = [4, 1], stages = 2>
#source = "!c = tensor<1x100x72xf32> func.func @f(%a: tensor<1x100x248xf16>, %b: tensor<1x248x72xf16>, %x: tensor<1x100x120xf16>, %y: tensor<1x120x72xf16>) -> !c { %ab = rock.gemm %a, %b : tensor<1x100x248xf16>, tensor<1x248x72xf16> -> !c %xy = rock.gemm %x, %y : tensor<1x100x120xf16>, tensor<1x120x72xf16> -> !c %c = arith.addf %ab, %xy : !c return %c : !c }"

#a = #tile.access<[1, 100, 248], (g, m, k) -> (m * 248 + k)>
#b = #tile.access<[1, 248, 72], (g, k, n) -> (k * 72 + n)>
#x = #tile.access<[1, 100, 120], (g, m, k) -> (m * 120 + k)>
#y = #tile.access<[1, 120, 72], (g, k, n) -> (k * 72 + n)>
#c = #tile.access<[1, 100, 72], (g, m, n) -> (m * 72 + n)>
!acc = tensor<64x64xf32>

module attributes {chert.source = #source} {
  func.func @f(%a: tensor<1x100x248xf16>, %b: tensor<1x248x72xf16>, %x: tensor<1x100x120xf16>, %y: tensor<1x120x72xf16>)
      -> tensor<1x100x72xf32> {
    %c = rock.launch @chert.kernels::@two_dots(%a, %b, %x, %y)
        : (tensor<1x100x248xf16>, tensor<1x248x72xf16>, tensor<1x100x120xf16>, tensor<1x120x72xf16>) -> tensor<1x100x72xf32>
    return %c : tensor<1x100x72xf32>
  }
  module @chert.kernels {
    tile.kernel @two_dots(%a: memref<24800xf16>, %b: memref<17856xf16>, %x: memref<12000xf16>, %y: memref<8640xf16>,
                          %c: memref<7200xf32>) attributes {schedule = #schedule} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      tile.grid [1, 2, 2] {
      ^bb0(%g: i32, %m: i32, %n: i32):
        %zeros = tile.map : () -> !acc {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
          %as = tile.stage : memref<64x64xf16> {
            %t = tile.load %a as #a[%g, %m, %k] : memref<24800xf16> -> tensor<64x64xf16>
            tile.yield %t : tensor<64x64xf16>
          }
          %bs = tile.stage : memref<64x64xf16> {
            %t = tile.load %b as #b[%g, %k, %n] : memref<17856xf16> -> tensor<64x64xf16>
            tile.yield %t : tensor<64x64xf16>
          }
          %first = tile.dot %as, %bs plus %acc : memref<64x64xf16>, memref<64x64xf16> -> !acc
          %xs = tile.stage : memref<64x32xf16> {
            %t = tile.load %x as #x[%g, %m, %k] : memref<12000xf16> -> tensor<64x32xf16>
            tile.yield %t : tensor<64x32xf16>
          }
          %ys = tile.stage : memref<32x64xf16> {
            %t = tile.load %y as #y[%g, %k, %n] : memref<8640xf16> -> tensor<32x64xf16>
            tile.yield %t : tensor<32x64xf16>
          }
          %second = tile.dot %xs, %ys plus %first : memref<64x32xf16>, memref<32x64xf16> -> !acc
          scf.yield %second : !acc
        }
        tile.store %sum, %c as #c[%g, %m, %n] : !acc -> memref<7200xf32>
      }
    }
  }
}
