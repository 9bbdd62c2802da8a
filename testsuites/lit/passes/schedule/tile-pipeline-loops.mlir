// RUN: chert-opt %s --arch gfx950 --tile-select-instructions --tile-assign-layouts --tile-pipeline-loops \
// RUN:   | FileCheck %s --implicit-check-not=tile.stage --implicit-check-not=tile.barrier

#x = #tile.access<[1, 64, 512], (g, m, n) -> (m * 512 + n)>
!in = memref<32768xf16>
!out = memref<32768xf32>
!tile = tensor<64x64xf16>
!staged = memref<64x64xf16>
!acc = tensor<64x64xf32>

// The loop carries the next tile in registers. The last step loads its own again, and so stays in bounds.
// CHECK-LABEL: @through_registers
// CHECK: %[[BUFFER:.*]] = tile.shared_alloc 1
// CHECK: %[[FIRST:.*]] = tile.load {{.*}}, %c0_i32]
// CHECK: scf.for %[[K:.*]] = {{.*}} iter_args(%[[TILE:.*]] = %[[FIRST]])
// CHECK: tile.shared_store %[[TILE]], %[[BUFFER]]
// CHECK: %[[AHEAD:.*]] = arith.addi %[[K]], %c1_i32
// CHECK: %[[STEP:.*]] = arith.minsi %[[AHEAD]], %c7_i32
// CHECK: %[[NEXT:.*]] = tile.load {{.*}}, %[[STEP]]]
// CHECK: tile.dot %[[BUFFER]], %[[BUFFER]]
// CHECK: scf.yield %[[NEXT]]
tile.kernel @through_registers(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1]>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// A step waits for its own copy, and starts the next into the other buffer. The last copy ends after the loop.
// CHECK-LABEL: @by_copies
// CHECK: tile.shared_alloc 2
// CHECK: tile.async_copy
// CHECK-NEXT: tile.async_commit
// CHECK: scf.for %[[K:.*]] = %
// CHECK: tile.async_wait 0
// CHECK: %[[AHEAD:.*]] = arith.addi %[[K]], %c1_i32
// CHECK: %[[OTHER:.*]] = arith.remui %[[AHEAD]], %c2_i32
// CHECK: %[[TARGET:.*]] = tile.shared_index %{{.*}}[%[[OTHER]]]
// CHECK: tile.async_copy %[[TARGET]]
// CHECK-NEXT: tile.async_commit
// CHECK: tile.dot
// CHECK: tile.store
// CHECK-NEXT: }
// CHECK-NEXT: tile.async_wait 0
tile.kernel @by_copies(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = async_copy, stages = 2>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// The place of this stage is a value that the loop carries, so it cannot be loaded ahead.
// CHECK-LABEL: @carried_place
// CHECK-NOT: tile.load
// CHECK: scf.for
// CHECK-NEXT: tile.stage
tile.kernel @carried_place(%x: !in, %y: !out) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %last = scf.for %k = %c0 to %c8 step %c1 iter_args(%place = %c0) -> i32 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %place] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
    %next = arith.xori %place, %k : i32
    scf.yield %next : i32
  }
}
