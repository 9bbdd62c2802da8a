// The largest element of each row of A B, and the sum of each column. The waves form a 2x4 grid, so
// both reductions cross waves.
//
// RUN: chert-verify %s -j1 --arch %{amd-chips}

#schedule = #rock.schedule<waves = [2, 4]>
#source = "func.func @f(%a: tensor<3x64x192xf16>, %b: tensor<3x192x128xf16>) -> (tensor<3x64x1xf32>, tensor<3x1x128xf32>) { %c = rock.gemm %a, %b : tensor<3x64x192xf16>, tensor<3x192x128xf16> -> tensor<3x64x128xf32> %maxima = rock.reduce max %c : tensor<3x64x128xf32> to tensor<3x64x1xf32> %sums = rock.reduce sum %c : tensor<3x64x128xf32> to tensor<3x1x128xf32> return %maxima, %sums : tensor<3x64x1xf32>, tensor<3x1x128xf32> }"

#a = #tile.access<[3, 64, 192], (g, m, k) -> (g * 12288 + m * 192 + k)>
#b = #tile.access<[3, 192, 128], (g, k, n) -> (g * 24576 + k * 128 + n)>
#column = #tile.access<[3, 64, 1], (g, m, n) -> (g * 64 + m)>
#row = #tile.access<[3, 1, 128], (g, m, n) -> (g * 128 + n)>
!acc = tensor<64x128xf32>

module attributes {chert.source = #source} {
  func.func @f(%a: tensor<3x64x192xf16>, %b: tensor<3x192x128xf16>) -> (tensor<3x64x1xf32>, tensor<3x1x128xf32>) {
    %maxima, %sums = rock.launch @chert.kernels::@margins(%a, %b)
        : (tensor<3x64x192xf16>, tensor<3x192x128xf16>) -> (tensor<3x64x1xf32>, tensor<3x1x128xf32>)
    return %maxima, %sums : tensor<3x64x1xf32>, tensor<3x1x128xf32>
  }
  module @chert.kernels {
    tile.kernel @margins(%a: memref<36864xf16>, %b: memref<73728xf16>, %maxima: memref<192xf32>, %sums: memref<384xf32>)
        attributes {schedule = #schedule} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c3 = arith.constant 3 : i32
      tile.grid [3, 1, 1] {
      ^bb0(%g: i32, %m: i32, %n: i32):
        %zeros = tile.map : () -> !acc {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %c = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
          %lhs = tile.stage : memref<64x64xf16> {
            %t = tile.load %a as #a[%g, %m, %k] : memref<36864xf16> -> tensor<64x64xf16>
            tile.yield %t : tensor<64x64xf16>
          }
          %rhs = tile.stage : memref<64x128xf16> {
            %t = tile.load %b as #b[%g, %k, %n] : memref<73728xf16> -> tensor<64x128xf16>
            tile.yield %t : tensor<64x128xf16>
          }
          %next = tile.dot %lhs, %rhs plus %acc : memref<64x64xf16>, memref<64x128xf16> -> !acc
          scf.yield %next : !acc
        }
        %largest = tile.reduce %c along 1 : !acc -> tensor<64x1xf32> {
        ^bb0(%x: f32, %y: f32):
          %z = arith.maximumf %x, %y : f32
          tile.yield %z : f32
        }
        tile.store %largest, %maxima as #column[%g, %m, %c0] : tensor<64x1xf32> -> memref<192xf32>
        %total = tile.reduce %c along 0 : !acc -> tensor<1x128xf32> {
        ^bb0(%x: f32, %y: f32):
          %z = arith.addf %x, %y : f32
          tile.yield %z : f32
        }
        tile.store %total, %sums as #row[%g, %c0, %n] : tensor<1x128xf32> -> memref<384xf32>
      }
    }
  }
}
