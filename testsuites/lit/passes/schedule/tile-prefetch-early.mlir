// RUN: chert-opt %s --arch sm_90 --tile-prefetch-early --tile-prefetch-early \
// RUN:   | FileCheck %s --implicit-check-not=tile.tma_prefetch --implicit-check-not=tile.join_earlier_launch

#x = #tile.access<[1, 128, 512], (g, m, n) -> (m * 512 + n)>
#one = #tile.access<[1, 1, 1], (g, m, n) -> (0)>
#schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3>
!buffer = memref<65536xf16>
!shared = memref<64x64xf16>

// The first tile's first three steps are prefetched, one for each stage.
// CHECK-LABEL: @first_steps
// CHECK: scf.for %[[ROW:.*]] = %{{.*}} to %c1_i32
// CHECK: scf.for %[[K:.*]] = %{{.*}} to %c3_i32
// CHECK-NEXT: tile.tma_prefetch {{.*}}, %[[ROW]], %[[K]]]
// CHECK: tile.join_earlier_launch
// CHECK: to %c8_i32
// CHECK: tile.tma_load
tile.kernel @first_steps(%x: !buffer, %rows: memref<1xi32>) attributes {workgroups = 1, schedule = #schedule} {
  %pipeline = tile.pipeline 3
  %buffers = tile.shared_alloc 3 : !shared
  tile.warp_specialize 1 producer {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %c8 = arith.constant 8 : i32
    scf.for %row = %c0 to %c2 step %c1 : i32 {
      scf.for %k = %c0 to %c8 step %c1 : i32 {
        %stage = tile.producer_acquire %pipeline for 8192
        %target = tile.shared_index %buffers[%stage] : !shared
        tile.tma_load %target of %pipeline[%stage], %x as #x[%c0, %row, %k] : !buffer -> !shared
      }
    }
  } consumer {
  ^bb0:
  }
}

// The earlier launch may still be writing the row's number.
// CHECK-LABEL: @row_from_memory
// CHECK: tile.tma_load
tile.kernel @row_from_memory(%x: !buffer, %rows: memref<1xi32>) attributes {workgroups = 1, schedule = #schedule} {
  %pipeline = tile.pipeline 3
  %buffers = tile.shared_alloc 3 : !shared
  tile.warp_specialize 1 producer {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %c8 = arith.constant 8 : i32
    scf.for %tile = %c0 to %c2 step %c1 : i32 {
      %loaded = tile.load %rows as #one[%c0, %c0, %c0] : memref<1xi32> -> tensor<1x1xi32>
      %row = tile.scalar %loaded : tensor<1x1xi32>
      scf.for %k = %c0 to %c8 step %c1 : i32 {
        %stage = tile.producer_acquire %pipeline for 8192
        %target = tile.shared_index %buffers[%stage] : !shared
        tile.tma_load %target of %pipeline[%stage], %x as #x[%c0, %row, %k] : !buffer -> !shared
      }
    }
  } consumer {
  ^bb0:
  }
}
