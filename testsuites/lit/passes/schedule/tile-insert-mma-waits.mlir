// RUN: chert-opt %s --arch sm_90 --tile-insert-mma-waits | FileCheck %s --implicit-check-not=tile.mma_wait
// A second run adds nothing.
// RUN: chert-opt %s --arch sm_90 --tile-insert-mma-waits --tile-insert-mma-waits | FileCheck %s --implicit-check-not=tile.mma_wait

!shared = memref<64x64xf16>
!acc = tensor<64x64xf32>

// An mma that reads shared memory only starts. Its users get the result from a wait.
// CHECK-LABEL: @asynchronous
// CHECK: %[[STARTED:.*]] = tile.mma
// CHECK-NEXT: %[[FIRST:.*]] = tile.mma_wait 0, %[[STARTED]]
// CHECK-NEXT: %[[AGAIN:.*]] = tile.mma {{.*}} plus %[[FIRST]]
// CHECK-NEXT: tile.mma_wait 0, %[[AGAIN]]
tile.kernel @asynchronous() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 : !shared
  %first = tile.mma "wgmma.f32.f16.f16" %a, %a : !shared, !shared -> !acc
  %second = tile.mma "wgmma.f32.f16.f16" %a, %a plus %first : !shared, !shared -> !acc
}

// One on registers needs no wait.
// CHECK-LABEL: @synchronous
// CHECK: tile.mma "fma.f32"
tile.kernel @synchronous() attributes {workgroups = 1} {
  %a = tile.map : () -> !acc {
    %one = arith.constant 1.0 : f32
    tile.yield %one : f32
  }
  %c = tile.mma "fma.f32" %a, %a : !acc, !acc -> !acc
}

// A wait that is there stays, and does not stand in for one that is missing.
// CHECK-LABEL: @edited
// CHECK: %[[FIRST:.*]] = tile.mma
// CHECK-NEXT: tile.mma_wait 1, %[[FIRST]]
// CHECK-NEXT: %[[SECOND:.*]] = tile.mma
// CHECK-NEXT: tile.mma_wait 0, %[[SECOND]]
tile.kernel @edited() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 : !shared
  %first = tile.mma "wgmma.f32.f16.f16" %a, %a : !shared, !shared -> !acc
  %awaited = tile.mma_wait 1, %first : !acc
  %second = tile.mma "wgmma.f32.f16.f16" %a, %a : !shared, !shared -> !acc
  %used = tile.transpose %second : !acc -> !acc
}
