// An asynchronous instruction takes A from registers only if each step computes it anew.
// RUN: chert-opt %s --arch sm_90 --tile-select-instructions --tile-assign-layouts --tile-slice-dots | FileCheck %s

#x = #tile.access<[1, 64, 64], (g, m, n) -> (m * 64 + n)>
!half = tensor<64x64xf16>
!acc = tensor<64x64xf32>

// CHECK: scf.for
// CHECK: tile.mma {{.*}} : memref<64x64xf16, #{{.*}}>, memref
// CHECK: tile.mma {{.*}} : tensor<64x64xf16, #{{.*}}>, memref
tile.kernel @chain(%x: memref<4096xf16>, %y: memref<4096xf32>) attributes {schedule = #rock.schedule<waves = [4, 1]>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %s = tile.stage : memref<64x64xf16> {
      %t = tile.load %x as #x[%g, %m, %n] : memref<4096xf16> -> !half
      tile.yield %t : !half
    }
    %first = tile.dot %s, %s : memref<64x64xf16>, memref<64x64xf16> -> !acc
    %last = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %first) -> !acc : i32 {
      %same = tile.map %first : (!acc) -> !half {
      ^bb0(%a: f32):
        %b = arith.truncf %a : f32 to f16
        tile.yield %b : f16
      }
      %second = tile.dot %same, %s plus %acc : !half, memref<64x64xf16> -> !acc
      %new = tile.map %second : (!acc) -> !half {
      ^bb0(%a: f32):
        %b = arith.truncf %a : f32 to f16
        tile.yield %b : f16
      }
      %third = tile.dot %new, %s : !half, memref<64x64xf16> -> !acc
      scf.yield %third : !acc
    }
    tile.store %last, %y as #x[%g, %m, %n] : !acc -> memref<4096xf32>
  }
}
