// RUN: chert-opt %s --arch gfx942 --tile-lower-stages --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.stage --implicit-check-not=tile.shared_alloc

#x = #tile.access<[1, 64, 32], (g, m, n) -> (m * 32 + n)>
!buffer = memref<2048xf32>
!shared = memref<64x16xf32, #tile.layout<element [16:n1, 64:m1]>>
!tile = tensor<64x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:m16]>>

// Each stage gets a buffer. Both loads start before the first is stored.
// CHECK-LABEL: @two_stages
// CHECK: %[[A:.*]] = tile.shared_alloc 1
// CHECK: %[[B:.*]] = tile.shared_alloc 1
// CHECK: %[[T:.*]] = tile.load
// CHECK: %[[U:.*]] = tile.load
// CHECK: tile.shared_store %[[T]], %[[A]]
// CHECK: tile.shared_store %[[U]], %[[B]]
// CHECK: tile.shared_load %[[A]]
// CHECK: tile.shared_load %[[B]]
tile.kernel @two_stages(%x: !buffer) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = tile.stage : !shared {
    %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
    tile.yield %t : !tile
  }
  %b = tile.stage : !shared {
    %t = tile.load %x as #x[%c0, %c0, %c1] : !buffer -> !tile
    tile.yield %t : !tile
  }
  %left = tile.shared_load %a [0, 0] : !shared -> !tile
  %right = tile.shared_load %b [0, 0] : !shared -> !tile
}

// Rows outside the range are replaced by zeros on the way.
// CHECK-LABEL: @rows
// CHECK: tile.shared_alloc 1
// CHECK: %[[KEPT:.*]] = tile.map
// CHECK-DAG: arith.cmpi slt
// CHECK-DAG: arith.cmpi sge
// CHECK: arith.select
// CHECK: tile.shared_store %[[KEPT]]
tile.kernel @rows(%x: !buffer) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  %c50 = arith.constant 50 : i32
  %a = tile.stage rows(%c5, %c50) : !shared {
    %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
    tile.yield %t : !tile
  }
}

// A stage that stays in registers needs no buffer.
// CHECK-LABEL: @in_registers
// CHECK: %[[T:.*]] = tile.load
// CHECK-NEXT: tile.store %[[T]]
tile.kernel @in_registers(%x: !buffer, %y: !buffer) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : !tile {
    %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
    tile.yield %t : !tile
  }
  tile.store %a, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// -----

tile.kernel @too_early() attributes {workgroups = 1} {
  // expected-error @+1 {{has no layout: run --tile-assign-layouts first}}
  %buffer = tile.shared_alloc 1 : memref<16x16xf32>
}
