// RUN: chert-opt %s --arch sm_90 --tile-lower-exchanges --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.all_to_all --implicit-check-not=tile.cluster_barrier

#whole = #tile.layout<element [4:n1], register [2:m8], lane [4:n4, 8:m1]>
#half = #tile.layout<element [4:n1], lane [4:n4, 8:m1]>
#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!whole = tensor<16x16xi32, #whole>
!half = tensor<8x16xi32, #half>

// Two exchanges in a row share their barrier.
// CHECK-LABEL: @two_tiles
// CHECK: %[[A:.*]] = tile.shared_alloc 1 : memref<16x16xi32
// CHECK: %[[B:.*]] = tile.shared_alloc 1 : memref<16x16xi32
// CHECK: tile.cluster_barrier
// CHECK-NEXT: tile.cluster_load %[[A]] of 0 {{.*}} -> tensor<8x16xi32
// CHECK-NEXT: tile.cluster_load %[[A]] of 1
// CHECK-NEXT: tile.cluster_load %[[B]] of 0
// CHECK-NEXT: tile.cluster_load %[[B]] of 1
tile.kernel @two_tiles() attributes {workgroups = 2, schedule = #rock.schedule<waves = [1, 1], cluster = 2>} {
  %c0 = arith.constant 0 : i32
  %t = tile.index #x[%c0, %c0, %c0] : !whole
  %a:2 = tile.all_to_all %t : !whole -> !half, !half
  %b:2 = tile.all_to_all %t : !whole -> !half, !half
}

// CHECK-LABEL: @counts
// CHECK: %[[FLAG:.*]] = tile.shared_alloc
// CHECK-NEXT: tile.arrive {{.*}} through %[[FLAG]]
tile.kernel @counts(%counters: memref<1xi32> {rock.scratch}) attributes {workgroups = 2} {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %last = tile.arrive %counters[%c0] among %c2 : memref<1xi32>
}

// -----

#whole = #tile.layout<element [4:n1], register [2:m8], lane [4:n4, 8:m1]>
#half = #tile.layout<element [4:n1], lane [4:n4, 8:m1]>
#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>

tile.kernel @no_cluster() attributes {workgroups = 2, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %t = tile.index #x[%c0, %c0, %c0] : tensor<16x16xi32, #whole>
  // expected-error @+1 {{with a cluster of as many workgroups as it has results}}
  %a:2 = tile.all_to_all %t : tensor<16x16xi32, #whole> -> tensor<8x16xi32, #half>, tensor<8x16xi32, #half>
}

// -----

#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>

// The workgroups could take different branches, and the barrier would never open.
tile.kernel @in_a_branch() attributes {schedule = #rock.schedule<waves = [1, 1], cluster = 2>} {
  tile.grid [1, 2, 1] {
  ^bb0(%batch: i32, %row: i32, %column: i32):
    %t = tile.index #x[%batch, %batch, %batch] : tensor<16x16xi32>
    %odd = arith.trunci %row : i32 to i1
    scf.if %odd {
      // expected-error @+1 {{cannot stand in a loop or a branch}}
      %a:2 = tile.all_to_all %t : tensor<16x16xi32> -> tensor<8x16xi32>, tensor<8x16xi32>
    }
  }
}
