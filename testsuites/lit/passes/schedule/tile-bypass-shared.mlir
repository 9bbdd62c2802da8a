// RUN: chert-opt %s --arch sm_90 --tile-select-instructions --tile-assign-layouts --tile-bypass-shared \
// RUN:   --mlir-print-local-scope | FileCheck %s
// A synchronous instruction's lanes load both operands from shared memory anyway.
// RUN: chert-opt %s --arch gfx942 --tile-select-instructions --tile-assign-layouts --tile-bypass-shared \
// RUN:   | not grep 'tile.stage : tensor'

#a = #tile.access<[1, 64, 64], (g, m, k) -> (m * 64 + k)>
#b = #tile.access<[1, 64, 16], (g, k, n) -> (k * 16 + n)>
#schedule = #rock.schedule<waves = [4, 1]>

// A is converted from i8, and so would pass through registers anyway. Both loads take K in a new order.
// CHECK-LABEL: @computed
// CHECK: %[[A:.*]] = tile.stage : tensor<64x64xf16
// CHECK-NEXT: tile.load {{.*}}d2 mod 2
// CHECK: %[[B:.*]] = tile.stage : memref<64x16xf16
// CHECK-NEXT: tile.load {{.*}}d1 mod 2
// CHECK: tile.dot %[[A]], %[[B]]
tile.kernel @computed(%w: memref<4096xi8>, %x: memref<1024xf16>, %y: memref<1024xf32>)
    attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : memref<64x64xf16> {
    %t = tile.load %w as #a[%c0, %c0, %c0] : memref<4096xi8> -> tensor<64x64xi8>
    %wide = tile.map %t : (tensor<64x64xi8>) -> tensor<64x64xf16> {
    ^bb0(%e: i8):
      %r = arith.sitofp %e : i8 to f16
      tile.yield %r : f16
    }
    tile.yield %wide : tensor<64x64xf16>
  }
  %b = tile.stage : memref<64x16xf16> {
    %t = tile.load %x as #b[%c0, %c0, %c0] : memref<1024xf16> -> tensor<64x16xf16>
    tile.yield %t : tensor<64x16xf16>
  }
  %c = tile.dot %a, %b : memref<64x64xf16>, memref<64x16xf16> -> tensor<64x16xf32>
  tile.store %c, %y as #b[%c0, %c0, %c0] : tensor<64x16xf32> -> memref<1024xf32>
}

// A plain load stays in shared memory, where the instruction reads it itself.
// CHECK-LABEL: @plain
// CHECK: tile.stage : memref<64x64xf16
// CHECK-NEXT: tile.load {{.*}} -> (d1 * 64 + d2)>
tile.kernel @plain(%w: memref<4096xf16>, %x: memref<1024xf16>, %y: memref<1024xf32>)
    attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : memref<64x64xf16> {
    %t = tile.load %w as #a[%c0, %c0, %c0] : memref<4096xf16> -> tensor<64x64xf16>
    tile.yield %t : tensor<64x64xf16>
  }
  %b = tile.stage : memref<64x16xf16> {
    %t = tile.load %x as #b[%c0, %c0, %c0] : memref<1024xf16> -> tensor<64x16xf16>
    tile.yield %t : tensor<64x16xf16>
  }
  %c = tile.dot %a, %b : memref<64x64xf16>, memref<64x16xf16> -> tensor<64x16xf32>
  tile.store %c, %y as #b[%c0, %c0, %c0] : tensor<64x16xf32> -> memref<1024xf32>
}
