// RUN: chert-opt %s --arch sm_90 --tile-overlap-dots | FileCheck %s --implicit-check-not=tile.mma --implicit-check-not=tile.ping_pong

#schedule = #rock.schedule<waves = [8, 1], loads = tma, stages = 2>
#x = #tile.access<[1, 64, 512], (g, m, n) -> (m * 512 + n)>
!out = memref<32768xf32>
!shared = memref<64x64xf16>
!acc = tensor<64x64xf32>

// The first scores and weights come before the loop, and the last values after it.
// CHECK-LABEL: @attention
// CHECK: tile.mma "
// CHECK-NEXT: tile.mma_wait 0
// CHECK-NEXT: %[[FIRST:.*]] = tile.map
// CHECK: %[[LOOP:.*]]:2 = scf.for %{{.*}} = %c1_i32{{.*}} iter_args(%[[ACC:.*]] = %{{.*}}, %[[BEFORE:.*]] = %[[FIRST]])
// A step starts its own scores and the values of the step before, which still read the old weights.
// CHECK: tile.ping_pong_wait
// CHECK-NEXT: %[[SCORES:.*]] = tile.mma "
// CHECK-NEXT: tile.consumer_wait
// CHECK: %[[OUTPUT:.*]] = tile.mma "{{.*}}" %[[BEFORE]], %{{.*}} plus %[[ACC]]
// CHECK-NEXT: tile.ping_pong_arrive
// CHECK-NEXT: tile.mma_wait 1, %[[SCORES]]
// CHECK-NEXT: tile.mma_wait 0, %[[OUTPUT]]
// CHECK-NEXT: tile.consumer_release
// CHECK: math.exp
// CHECK: scf.yield
// CHECK: tile.mma "{{.*}}" %[[LOOP]]#1, %{{.*}} plus %[[LOOP]]#0
// CHECK-NEXT: %[[DONE:.*]] = tile.mma_wait 0
// CHECK: tile.store %[[DONE]]
tile.kernel @attention(%y: !out) attributes {workgroups = 1, schedule = #schedule} {
  %q = tile.shared_alloc 1 : !shared
  %pipeline = tile.pipeline 2
  %values = tile.shared_alloc 2 : !shared
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c8 = arith.constant 8 : i32
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %o = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
      %started = tile.mma "wgmma.f32.f16.f16" %q, %q : !shared, !shared -> !acc
      %scores = tile.mma_wait 0, %started : !acc
      %weights = tile.map %scores : (!acc) -> tensor<64x64xf16> {
      ^bb0(%score: f32):
        %e = math.exp %score : f32
        %r = arith.truncf %e : f32 to f16
        tile.yield %r : f16
      }
      %full = tile.consumer_wait %pipeline
      %v = tile.shared_index %values[%full] : !shared
      %adding = tile.mma "wgmma.f32.f16.f16" %weights, %v plus %acc : tensor<64x64xf16>, !shared -> !acc
      %next = tile.mma_wait 0, %adding : !acc
      tile.consumer_release %pipeline
      scf.yield %next : !acc
    }
    tile.store %o, %y as #x[%c0, %c0, %c0] : !acc -> !out
  }
}

// With one stage, the producer could not run ahead of a consumer that is a step behind.
// CHECK-LABEL: @one_stage
// CHECK: scf.for
// CHECK: tile.mma "
// CHECK-NEXT: tile.mma_wait 0
// CHECK: tile.mma "
// CHECK-NEXT: tile.mma_wait 0
tile.kernel @one_stage(%y: !out) attributes {workgroups = 1, schedule = #schedule} {
  %q = tile.shared_alloc 1 : !shared
  %pipeline = tile.pipeline 1
  %values = tile.shared_alloc 1 : !shared
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c8 = arith.constant 8 : i32
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %o = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
      %started = tile.mma "wgmma.f32.f16.f16" %q, %q : !shared, !shared -> !acc
      %scores = tile.mma_wait 0, %started : !acc
      %weights = tile.map %scores : (!acc) -> tensor<64x64xf16> {
      ^bb0(%score: f32):
        %e = math.exp %score : f32
        %r = arith.truncf %e : f32 to f16
        tile.yield %r : f16
      }
      %full = tile.consumer_wait %pipeline
      %v = tile.shared_index %values[%full] : !shared
      %adding = tile.mma "wgmma.f32.f16.f16" %weights, %v plus %acc : tensor<64x64xf16>, !shared -> !acc
      %next = tile.mma_wait 0, %adding : !acc
      tile.consumer_release %pipeline
      scf.yield %next : !acc
    }
    tile.store %o, %y as #x[%c0, %c0, %c0] : !acc -> !out
  }
}
