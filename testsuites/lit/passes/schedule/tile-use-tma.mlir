// RUN: chert-opt %s --arch sm_90 --tile-select-instructions --tile-assign-layouts --tile-slice-dots --tile-insert-mma-waits \
// RUN:   --tile-use-tma --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.stage --implicit-check-not=tile.pipeline
// RUN: %{status} 2 chert-opt %s --arch sm_90 --tile-select-instructions --tile-assign-layouts --tile-use-tma --split-input-file 2>&1 \
// RUN:   | grep 'error: run --tile-slice-dots and --tile-insert-mma-waits first'

!in = memref<65536xf16>
!out = memref<65536xf32>
!tile = tensor<64x64xf16>
!staged = memref<64x64xf16>
!acc = tensor<64x64xf32>
#x = #tile.access<[1, 256, 256], (g, m, n) -> (m * 256 + n)>
#odd_rows = #tile.access<[1, 256, 255], (g, m, n) -> (m * 255 + n)>

// Both stages share one pipeline, which is released once the mma has finished. The cluster's workgroups have
// neighbouring rows, so B, which does not depend on the row, is multicast.
// CHECK-LABEL: @matmul
// CHECK: %[[P:.*]] = tile.pipeline 3 multicast
// CHECK-COUNT-2: tile.shared_alloc 3
// CHECK: tile.grid [1, 2, 2]
// CHECK: scf.for
// CHECK: %[[EMPTY:.*]] = tile.producer_acquire %[[P]] for 16384
// CHECK: tile.tma_load %{{.*}} of %[[P]][%[[EMPTY]]]
// CHECK: tile.tma_load multicast %{{.*}} of %[[P]][%[[EMPTY]]]
// CHECK: %[[FULL:.*]] = tile.consumer_wait %[[P]]
// CHECK: %[[A:.*]] = tile.shared_index %{{.*}}[%[[FULL]]]
// CHECK: %[[B:.*]] = tile.shared_index %{{.*}}[%[[FULL]]]
// CHECK: tile.mma "{{.*}}" %[[A]], %[[B]]
// CHECK-NEXT: tile.mma_wait 0
// CHECK-NEXT: tile.consumer_release %[[P]]
// CHECK: tile.tma_store
tile.kernel @matmul(%x: !in, %y: !out) attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3, cluster = 2>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  tile.grid [1, 2, 2] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %c = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
      %a = tile.stage : !staged {
        %t = tile.load %x as #x[%g, %m, %k] : !in -> !tile
        tile.yield %t : !tile
      }
      %b = tile.stage : !staged {
        %t = tile.load %x as #x[%g, %k, %n] : !in -> !tile
        tile.yield %t : !tile
      }
      %next = tile.dot %a, %b plus %acc : !staged, !staged -> !acc
      scf.yield %next : !acc
    }
    tile.store %c, %y as #x[%g, %m, %n] : !acc -> !out
  }
}

// TMA brings all the rows, and the consumers clear those that count as zero.
// CHECK-LABEL: @rows
// CHECK: tile.pipeline
// CHECK: tile.consumer_wait
// CHECK: tile.clear_rows %[[A:.*]] outside %{{.*}}, %c50_i32
// CHECK: tile.mma "{{.*}}" %[[A]]
tile.kernel @rows(%x: !in, %y: !out) attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3>} {
  tile.grid [1, 2, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %c50 = arith.constant 50 : i32
    %a = tile.stage rows(%m, %c50) : !staged {
      %t = tile.load %x as #x[%g, %m, %n] : !in -> !tile
      tile.yield %t : !tile
    }
    %c = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %c, %y as #x[%g, %m, %n] : !acc -> !out
  }
}

// TMA needs rows that start at multiples of 16 bytes.
// CHECK-LABEL: @misaligned
// CHECK: tile.stage
tile.kernel @misaligned(%x: !in, %y: !out) attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3>} {
  tile.grid [1, 2, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %a = tile.stage : !staged {
      %t = tile.load %x as #odd_rows[%g, %m, %n] : !in -> !tile
      tile.yield %t : !tile
    }
    %c = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %c, %y as #x[%g, %m, %n] : !acc -> !out
  }
}

// The schedule does not ask for TMA.
// CHECK-LABEL: @not_asked
// CHECK: tile.stage
tile.kernel @not_asked(%x: !in, %y: !out) attributes {schedule = #rock.schedule<waves = [4, 1]>} {
  tile.grid [1, 2, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%g, %m, %n] : !in -> !tile
      tile.yield %t : !tile
    }
    %c = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %c, %y as #x[%g, %m, %n] : !acc -> !out
  }
}
