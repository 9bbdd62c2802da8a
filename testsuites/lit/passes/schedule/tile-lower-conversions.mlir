// RUN: chert-opt %s --arch gfx942 --tile-lower-conversions --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.convert_layout --implicit-check-not=tile.shared_alloc

#rows = #tile.layout<element [4:n1], lane [16:m1, 4:n4]>
#columns = #tile.layout<element [4:m1], lane [16:n1, 4:m4]>
#rows_in_pairs = #tile.layout<element [2:n1], register [2:n2], lane [16:m1, 4:n4]>
#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
#schedule = #rock.schedule<waves = [1, 1]>

// Elements change lanes, so the tile is stored in one layout and loaded in the other.
// CHECK-LABEL: @across_lanes
// CHECK: %[[T:.*]] = tile.index
// CHECK: %[[BUFFER:.*]] = tile.shared_alloc 1 : memref<16x16xi32
// CHECK: tile.shared_store %[[T]], %[[BUFFER]]
// CHECK: %[[U:.*]] = tile.shared_load %[[BUFFER]] [0, 0]
// CHECK: tile.store %[[U]]
tile.kernel @across_lanes(%y: memref<256xi32>) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %t = tile.index #x[%c0, %c0, %c0] : tensor<16x16xi32, #rows>
  %u = tile.convert_layout %t : tensor<16x16xi32, #rows> -> tensor<16x16xi32, #columns>
  tile.store %u, %y as #x[%c0, %c0, %c0] : tensor<16x16xi32, #columns> -> memref<256xi32>
}

// An i1 travels as a byte.
// CHECK-LABEL: @mask
// CHECK: arith.extui %{{.*}} : i1 to i8
// CHECK: tile.shared_alloc 1 : memref<16x16xi8
// CHECK: tile.shared_load
// CHECK: arith.trunci %{{.*}} : i8 to i1
tile.kernel @mask() attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %t = tile.inside #x[%c0, %c0, %c0] : tensor<16x16xi1, #rows>
  %u = tile.convert_layout %t : tensor<16x16xi1, #rows> -> tensor<16x16xi1, #columns>
}

// Each element stays in its lane, so this conversion is free and is left for --tile-distribute.
// CHECK-LABEL: @within_lanes
// CHECK: tile.convert_layout
tile.kernel @within_lanes() attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %t = tile.index #x[%c0, %c0, %c0] : tensor<16x16xi32, #rows>
  %u = tile.convert_layout %t : tensor<16x16xi32, #rows> -> tensor<16x16xi32, #rows_in_pairs>
}

// -----

tile.kernel @too_early() attributes {workgroups = 1} {
  // expected-error @+1 {{has no layout: run --tile-assign-layouts first}}
  %buffer = tile.shared_alloc 1 : memref<16x16xf32>
}
