// RUN: chert-opt %s --arch gfx942 --tile-normalize-loops --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=scf.if

#x = #tile.access<[1, 16, 256], (g, m, n) -> (m * 256 + n)>
!buffer = memref<4096xf32>
!tile = tensor<16x16xf32>

// 2, 5 and 8 become 0, 1 and 2, and the body computes the old numbers.
// CHECK-LABEL: @strided
// CHECK: scf.for %[[I:.*]] = %c0_i32{{.*}} to %c3_i32{{.*}} step %c1_i32
// CHECK-NEXT: %[[SCALED:.*]] = arith.muli %[[I]], %c3_i32
// CHECK-NEXT: %[[OLD:.*]] = arith.addi %[[SCALED]], %c2_i32
// CHECK-NEXT: tile.load {{.*}}, %[[OLD]]]
tile.kernel @strided(%x: !buffer, %y: !buffer) {
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c9 = arith.constant 9 : i32
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    scf.for %k = %c2 to %c9 step %c3 : i32 {
      %a = tile.load %x as #x[%g, %m, %k] : !buffer -> !tile
      %square = tile.dot %a, %a : !tile, !tile -> !tile
      tile.store %square, %y as #x[%g, %m, %k] : !tile -> !buffer
    }
  }
}

// In batch 0 this loop is empty. So it goes into a branch, whose other side gives the first value.
// CHECK-LABEL: @maybe_empty
// CHECK: ^bb0(%[[BATCH:[^:]*]]:
// CHECK: %[[FIRST:.*]] = tile.load
// CHECK: %[[RUNS:.*]] = arith.cmpi slt, %c0_i32, %[[BATCH]]
// CHECK: %[[RESULT:.*]] = scf.if %[[RUNS]]
// CHECK: scf.for
// CHECK: else
// CHECK-NEXT: scf.yield %[[FIRST]]
// CHECK: tile.store %[[RESULT]]
tile.kernel @maybe_empty(%x: !buffer, %y: !buffer) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  tile.grid [4, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %a = tile.load %x as #x[%c0, %m, %n] : !buffer -> !tile
    %power = scf.for %k = %c0 to %g step %c1 iter_args(%p = %a) -> !tile : i32 {
      %next = tile.dot %p, %a : !tile, !tile -> !tile
      scf.yield %next : !tile
    }
    tile.store %power, %y as #x[%c0, %m, %g] : !tile -> !buffer
  }
}

// A loop with no stage and no dot is never pipelined, and stays as it is.
// CHECK-LABEL: @copy
// CHECK: scf.for %{{.*}} = %c2_i32 to %c9_i32 step %c2_i32
tile.kernel @copy(%x: !buffer, %y: !buffer) {
  %c2 = arith.constant 2 : i32
  %c9 = arith.constant 9 : i32
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    scf.for %k = %c2 to %c9 step %c2 : i32 {
      %a = tile.load %x as #x[%g, %m, %k] : !buffer -> !tile
      tile.store %a, %y as #x[%g, %m, %k] : !tile -> !buffer
    }
  }
}

// Dead ops go, but a kernel that stores nothing keeps its grid.
// CHECK-LABEL: @no_store
// CHECK: tile.grid [1, 1, 16]
// CHECK-NOT: tile.load
tile.kernel @no_store(%x: !buffer) {
  tile.grid [1, 1, 16] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %a = tile.load %x as #x[%g, %m, %n] : !buffer -> !tile
  }
}

// -----

tile.kernel @backwards() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %down = arith.constant -1 : i32
  // expected-error @+1 {{needs a positive step}}
  scf.for %k = %c4 to %c0 step %down : i32 {
    tile.barrier
  }
}
