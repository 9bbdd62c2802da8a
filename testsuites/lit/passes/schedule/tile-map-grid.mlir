// RUN: chert-opt %s --arch sm_90 --tile-map-grid --canonicalize --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.grid --implicit-check-not=scf.for

#x = #tile.access<[1, 512, 512], (g, m, n) -> (m * 512 + n)>
!buffer = memref<262144xi32>
!tile = tensor<16x16xi32>

// Workgroups go along the rows.
// CHECK-LABEL: @one_tile_each
// CHECK-SAME: workgroups = 20
// CHECK: %[[ID:.*]] = tile.id workgroup
// CHECK-DAG: %[[ROW:.*]] = arith.divui %[[ID]], %c5_i32
// CHECK-DAG: %[[COLUMN:.*]] = arith.remui %[[ID]], %c5_i32
// CHECK: tile.store {{.*}}[%c0_i32, %[[ROW]], %[[COLUMN]]]
tile.kernel @one_tile_each(%x: !buffer) {
  tile.grid [1, 4, 5] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %t = tile.index #x[%g, %m, %n] : !tile
    tile.store %t, %x as #x[%g, %m, %n] : !tile -> !buffer
  }
}

// With a band, they go down 2 rows before they go to the next column.
// CHECK-LABEL: @banded
// CHECK: %[[IN_BAND:.*]] = arith.remui %{{.*}}, %c10_i32
// CHECK: %[[COLUMN:.*]] = arith.divui %[[IN_BAND]], %c2_i32
// CHECK: tile.store {{.*}}, %[[COLUMN]]]
tile.kernel @banded(%x: !buffer) {
  tile.grid [1, 4, 5] band 2 {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %t = tile.index #x[%g, %m, %n] : !tile
    tile.store %t, %x as #x[%g, %m, %n] : !tile -> !buffer
  }
}

// A grid that data ends early still has all its workgroups, and those past the end do nothing.
// CHECK-LABEL: @ends_early
// CHECK-SAME: workgroups = 20
// CHECK: %[[ROWS:.*]] = arith.minui %{{.*}}, %c4_i32
// CHECK: %[[TILES:.*]] = arith.muli %[[ROWS]], %c5_i32
// CHECK: %[[RUNS:.*]] = arith.cmpi ult, %{{.*}}, %[[TILES]]
// CHECK: scf.if %[[RUNS]]
// CHECK: tile.store
tile.kernel @ends_early(%x: !buffer, %count: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  %one = tile.load %count as #tile.access<[1, 1, 1], (g, m, n) -> (0)>[%c0, %c0, %c0] : memref<1xi32> -> tensor<1x1xi32>
  %rows = tile.scalar %one : tensor<1x1xi32>
  tile.grid [1, 4, 5] up_to(%rows, %c5) {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %t = tile.index #x[%g, %m, %n] : !tile
    tile.store %t, %x as #x[%g, %m, %n] : !tile -> !buffer
  }
}

// With a pipeline, 132 workgroups share 400 tiles: each has 3, and the first 4 have one more.
// CHECK-LABEL: @persistent
// CHECK-SAME: workgroups = 132
// CHECK: %[[ID:.*]] = tile.id workgroup
// CHECK: arith.cmpi ult, %[[ID]], %c4_i32
// CHECK: %[[ROUNDS:.*]] = arith.addi %{{.*}}, %c3_i32
// CHECK: scf.for %[[ROUND:.*]] = %c0_i32 to %[[ROUNDS]]
// CHECK: %[[BEFORE:.*]] = arith.muli %[[ROUND]], %c132_i32
// CHECK: arith.addi %[[BEFORE]], %[[ID]]
// CHECK: tile.store
tile.kernel @persistent(%x: !buffer) {
  %pipeline = tile.pipeline 2
  tile.grid [1, 20, 20] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %t = tile.index #x[%g, %m, %n] : !tile
    tile.store %t, %x as #x[%g, %m, %n] : !tile -> !buffer
  }
}

// A kernel without a grid is mapped already.
// CHECK-LABEL: @mapped
// CHECK-SAME: workgroups = 7
// CHECK-NEXT: tile.barrier
tile.kernel @mapped() attributes {workgroups = 7} {
  tile.barrier
}

// -----

// expected-error @+1 {{needs more than 2^32 threads in one launch}}
tile.kernel @too_many() {
  tile.grid [4096, 4096, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}

// -----

tile.kernel @three_rows() attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3, cluster = 2>} {
  %pipeline = tile.pipeline 3 multicast
  // expected-error @+1 {{needs rows that the cluster divides}}
  tile.grid [1, 3, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}
