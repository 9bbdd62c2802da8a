// A 20x32x48 GEMM and the largest of each row. The rows of C are 40 elements apart, which leaves gaps.
#a = #tile.access<[1, 20, 48], (d0, d1, d2) -> (d1 * 48 + d2)>
#b = #tile.access<[1, 48, 32], (d0, d1, d2) -> (d1 * 32 + d2)>
#c = #tile.access<[1, 20, 32], (d0, d1, d2) -> (d1 * 40 + d2)>
#largest = #tile.access<[1, 20, 1], (d0, d1, d2) -> (d1)>
module attributes {rock.arch = "gfx942"} {
  func.func @gemm(%a: tensor<960xf16>, %b: tensor<1536xf16>) -> (tensor<840xf32>, tensor<20xf32>) {
    %c, %largest = rock.launch @chert.kernels::@gemm(%a, %b)
        : (tensor<960xf16>, tensor<1536xf16>) -> (tensor<840xf32>, tensor<20xf32>)
    return %c, %largest : tensor<840xf32>, tensor<20xf32>
  }
  module @chert.kernels {
    tile.kernel @gemm(%a: memref<960xf16>, %b: memref<1536xf16>, %c: memref<840xf32>,
                      %largest: memref<20xf32>) {
      tile.grid [1, 2, 1] {
      ^bb0(%batch: i32, %row: i32, %column: i32):
        %first = arith.constant 0 : i32
        %end = arith.constant 3 : i32
        %step = arith.constant 1 : i32
        %zeros = tile.map : () -> tensor<16x32xf32> {
          %zero = arith.constant 0.0 : f32
          tile.yield %zero : f32
        }
        %sum = scf.for %k = %first to %end step %step iter_args(%acc = %zeros) -> tensor<16x32xf32> : i32 {
          %left = tile.stage : memref<16x16xf16> {
            %tile = tile.load %a as #a[%batch, %row, %k] : memref<960xf16> -> tensor<16x16xf16>
            tile.yield %tile : tensor<16x16xf16>
          }
          %right = tile.stage : memref<16x32xf16> {
            %tile = tile.load %b as #b[%batch, %k, %column] : memref<1536xf16> -> tensor<16x32xf16>
            tile.yield %tile : tensor<16x32xf16>
          }
          %next = tile.dot %left, %right plus %acc : memref<16x16xf16>, memref<16x32xf16> -> tensor<16x32xf32>
          scf.yield %next : tensor<16x32xf32>
        }
        %top = tile.reduce %sum along 1 : tensor<16x32xf32> -> tensor<16x1xf32> {
        ^bb0(%x: f32, %y: f32):
          %larger = arith.maximumf %x, %y : f32
          tile.yield %larger : f32
        }
        tile.store %sum, %c as #c[%batch, %row, %column] : tensor<16x32xf32> -> memref<840xf32>
        tile.store %top, %largest as #largest[%batch, %row, %column] : tensor<16x1xf32> -> memref<20xf32>
      }
    }
  }
}
