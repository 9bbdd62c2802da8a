// RUN: chert-opt %s --arch sm_90 --tile-specialize-warps --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.tma_load --implicit-check-not=tile.producer_ \
// RUN:     --implicit-check-not=tile.consumer_ --implicit-check-not=tile.store --implicit-check-not=tile.warp_specialize

#x = #tile.access<[1, 128, 512], (g, m, n) -> (m * 512 + n)>
#schedule = #rock.schedule<waves = [8, 1], loads = tma, stages = 2>
!buffer = memref<65536xf16>
!shared = memref<64x64xf16>

// The producer gets the load, with the loop and the row that it depends on. Eight waves are two consumers.
// CHECK-LABEL: @squares
// CHECK: tile.pipeline 2
// CHECK: tile.shared_alloc 2
// CHECK: tile.warp_specialize 2 producer {
// CHECK: %[[ROW:.*]] = tile.id workgroup
// CHECK: scf.for %[[K:.*]] = %
// CHECK: tile.producer_acquire
// CHECK: tile.tma_load {{.*}}, %[[ROW]], %[[K]]]
// CHECK: } consumer {
// CHECK: scf.for
// CHECK: tile.consumer_wait
// CHECK: tile.consumer_release
// CHECK: tile.store
tile.kernel @squares(%x: !buffer, %y: memref<65536xf32>) attributes {workgroups = 2, schedule = #schedule} {
  %pipeline = tile.pipeline 2
  %buffers = tile.shared_alloc 2 : !shared
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %row = tile.id workgroup
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %empty = tile.producer_acquire %pipeline for 8192
    %target = tile.shared_index %buffers[%empty] : !shared
    tile.tma_load %target of %pipeline[%empty], %x as #x[%c0, %row, %k] : !buffer -> !shared
    %full = tile.consumer_wait %pipeline
    %source = tile.shared_index %buffers[%full] : !shared
    %started = tile.mma "wgmma.f32.f16.f16" %source, %source : !shared, !shared -> tensor<64x64xf32>
    %square = tile.mma_wait 0, %started : tensor<64x64xf32>
    tile.consumer_release %pipeline
    tile.store %square, %y as #x[%c0, %row, %k] : tensor<64x64xf32> -> memref<65536xf32>
  }
}

// Without a pipeline there is nothing to produce.
// CHECK-LABEL: @no_pipeline
// CHECK-NEXT: tile.barrier
tile.kernel @no_pipeline() attributes {workgroups = 1, schedule = #schedule} {
  tile.barrier
}

// -----

// expected-error @+1 {{still has its grid: run --tile-map-grid first}}
tile.kernel @too_early() {
  %pipeline = tile.pipeline 2
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}
