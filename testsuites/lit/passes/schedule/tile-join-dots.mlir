// RUN: chert-opt %s --arch sm_90 --tile-select-instructions --tile-assign-layouts --tile-slice-dots \
// RUN:   --tile-insert-mma-waits --tile-use-tma --tile-join-dots | FileCheck %s --implicit-check-not=wgmma

#x = #tile.access<[1, 128, 512], (g, m, k) -> (m * 512 + k)>
#w = #tile.access<[1, 512, 128], (g, k, n) -> (n * 512 + k)>
!buffer = memref<65536xf16>
!acc = tensor<64x64xf32>

// CHECK-LABEL: @joined
// CHECK: %[[BOTH:.*]] = tile.shared_alloc 6
// CHECK: %[[C:.*]] = scf.for
// CHECK: %[[B:.*]] = tile.shared_index %[[BOTH]]{{.*}} as memref<64x128xf16
// CHECK: tile.mma {{.*}}, %[[B]] plus {{.*}} -> tensor<64x128xf32
// CHECK: tile.extract_slice %[[C]] [0, 0]
// CHECK: tile.extract_slice %[[C]] [0, 64]
tile.kernel @joined(%x: !buffer, %v: !buffer, %w: !buffer, %y: memref<65536xf32>)
    attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  tile.grid [1, 2, 2] {
  ^bb0(%batch: i32, %row: i32, %column: i32):
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %c:2 = scf.for %k = %c0 to %c4 step %c1 iter_args(%gate = %zeros, %up = %zeros) -> (!acc, !acc) : i32 {
      %a = tile.stage : memref<64x64xf16> {
        %t = tile.load %x as #x[%batch, %row, %k] : !buffer -> tensor<64x64xf16>
        tile.yield %t : tensor<64x64xf16>
      }
      %bv = tile.stage : memref<64x64xf16> {
        %t = tile.load %v as #w[%batch, %k, %column] : !buffer -> tensor<64x64xf16>
        tile.yield %t : tensor<64x64xf16>
      }
      %bw = tile.stage : memref<64x64xf16> {
        %t = tile.load %w as #w[%batch, %k, %column] : !buffer -> tensor<64x64xf16>
        tile.yield %t : tensor<64x64xf16>
      }
      %nextGate = tile.dot %a, %bv plus %gate : memref<64x64xf16>, memref<64x64xf16> -> !acc
      %nextUp = tile.dot %a, %bw plus %up : memref<64x64xf16>, memref<64x64xf16> -> !acc
      scf.yield %nextGate, %nextUp : !acc, !acc
    }
    %product = tile.map %c#0, %c#1 : (!acc, !acc) -> !acc {
    ^bb0(%p: f32, %q: f32):
      %r = arith.mulf %p, %q : f32
      tile.yield %r : f32
    }
    tile.store %product, %y as #x[%batch, %row, %column] : !acc -> memref<65536xf32>
  }
}

// A tile so long along K has two panels, and a wide one would need those of both Bs in turn.
// CHECK-LABEL: @two_panels
// CHECK-COUNT-2: tile.mma "wgmma
tile.kernel @two_panels(%x: !buffer, %v: !buffer, %w: !buffer, %y: memref<65536xf32>)
    attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  tile.grid [1, 2, 2] {
  ^bb0(%batch: i32, %row: i32, %column: i32):
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %c:2 = scf.for %k = %c0 to %c4 step %c1 iter_args(%gate = %zeros, %up = %zeros) -> (!acc, !acc) : i32 {
      %a = tile.stage : memref<64x128xf16> {
        %t = tile.load %x as #x[%batch, %row, %k] : !buffer -> tensor<64x128xf16>
        tile.yield %t : tensor<64x128xf16>
      }
      %bv = tile.stage : memref<128x64xf16> {
        %t = tile.load %v as #w[%batch, %k, %column] : !buffer -> tensor<128x64xf16>
        tile.yield %t : tensor<128x64xf16>
      }
      %bw = tile.stage : memref<128x64xf16> {
        %t = tile.load %w as #w[%batch, %k, %column] : !buffer -> tensor<128x64xf16>
        tile.yield %t : tensor<128x64xf16>
      }
      %nextGate = tile.dot %a, %bv plus %gate : memref<64x128xf16>, memref<128x64xf16> -> !acc
      %nextUp = tile.dot %a, %bw plus %up : memref<64x128xf16>, memref<128x64xf16> -> !acc
      scf.yield %nextGate, %nextUp : !acc, !acc
    }
    %product = tile.map %c#0, %c#1 : (!acc, !acc) -> !acc {
    ^bb0(%p: f32, %q: f32):
      %r = arith.mulf %p, %q : f32
      tile.yield %r : f32
    }
    tile.store %product, %y as #x[%batch, %row, %column] : !acc -> memref<65536xf32>
  }
}
