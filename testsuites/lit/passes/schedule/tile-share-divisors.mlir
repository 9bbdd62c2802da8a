// RUN: chert-opt %s --arch gfx942 --tile-share-divisors | FileCheck %s

!tile = tensor<4x512xf32, #tile.layout<element [8:n1], lane [64:n8], wave [4:m1]>>
!halves = tensor<4x512xf16, #tile.layout<element [8:n1], lane [64:n8], wave [4:m1]>>
!column = tensor<4x1xf32, #tile.layout<lane [64:m0], wave [4:m1]>>
#x = #tile.access<[1, 4, 512], (g, m, n) -> (m * 512 + n)>
#d = #tile.access<[1, 4, 1], (g, m, n) -> (m)>

tile.kernel @divide(%x: memref<2048xf32>, %d: memref<4xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<2048xf32> -> !tile
  %divisors = tile.load %d as #d[%c0, %c0, %c0] : memref<4xf32> -> !column

  // Eight elements share a divisor.
  // CHECK: tile.map
  // CHECK: %[[R:.*]] = arith.divf %cst
  // CHECK: %[[Q:.*]] = arith.mulf %{{.*}}, %[[R]]
  // CHECK: math.fma %[[Q]]
  // CHECK: math.fma %{{.*}}, %[[R]], %[[Q]]
  %exact = tile.map %t, %divisors : (!tile, !column) -> !tile {
  ^bb0(%p: f32, %q: f32):
    %r = arith.divf %p, %q : f32
    tile.yield %r : f32
  }

  // The last bit would be rounded away.
  // CHECK: tile.map
  // CHECK: arith.divf %cst
  // CHECK-NEXT: arith.mulf
  // CHECK-NEXT: arith.truncf
  %rounded = tile.map %t, %divisors : (!tile, !column) -> !halves {
  ^bb0(%p: f32, %q: f32):
    %r = arith.divf %p, %q : f32
    %s = arith.truncf %r : f32 to f16
    tile.yield %s : f16
  }

  // Each element has a divisor of its own.
  // CHECK: tile.map
  // CHECK-NEXT: ^bb0
  // CHECK-NEXT: arith.divf
  // CHECK-NEXT: tile.yield
  %inverse = tile.map %t, %divisors : (!tile, !column) -> !tile {
  ^bb0(%p: f32, %q: f32):
    %r = arith.divf %q, %p : f32
    tile.yield %r : f32
  }
}
