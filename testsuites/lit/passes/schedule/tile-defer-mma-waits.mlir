// RUN: chert-opt %s --arch sm_90 --tile-defer-mma-waits | FileCheck %s --implicit-check-not=tile.mma_wait

#x = #tile.access<[1, 64, 512], (g, m, n) -> (m * 512 + n)>
!out = memref<32768xf32>
!shared = memref<64x64xf16>
!acc = tensor<64x64xf32>

// A step starts its own mma, and then waits for the one before and releases that one's stage.
// CHECK-LABEL: @pipeline
// CHECK: %[[C:.*]] = scf.for %[[K:.*]] = %c0_i32
// CHECK: %[[STARTED:.*]] = tile.mma "
// CHECK-NEXT: tile.mma_wait 1, %[[STARTED]]
// CHECK-NEXT: %[[HAS_EARLIER:.*]] = arith.cmpi ne, %[[K]], %c0_i32
// CHECK-NEXT: tile.consumer_release %{{.*}} if %[[HAS_EARLIER]]
// CHECK: %[[DONE:.*]] = tile.mma_wait 0, %[[C]]
// CHECK-NEXT: tile.consumer_release
// CHECK-NEXT: tile.store %[[DONE]]
tile.kernel @pipeline(%y: !out) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %pipeline = tile.pipeline 2
  %buffers = tile.shared_alloc 2 : !shared
  %zeros = tile.map : () -> !acc {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %c = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
    %full = tile.consumer_wait %pipeline
    %a = tile.shared_index %buffers[%full] : !shared
    %started = tile.mma "wgmma.f32.f16.f16" %a, %a plus %acc : !shared, !shared -> !acc
    %next = tile.mma_wait 0, %started : !acc
    tile.consumer_release %pipeline
    scf.yield %next : !acc
  }
  tile.store %c, %y as #x[%c0, %c0, %c0] : !acc -> !out
}

// An mma runs on while the next tile is stored to the other buffer.
// CHECK-LABEL: @two_buffers
// CHECK: %[[C:.*]] = scf.for {{.*}} iter_args(%[[ACC:.*]] = %
// CHECK: tile.shared_store
// CHECK-NEXT: %[[READY:.*]] = tile.mma_wait 0, %[[ACC]]
// CHECK-NEXT: tile.mma {{.*}} plus %[[READY]]
// CHECK: tile.mma_wait 0, %[[C]]
tile.kernel @two_buffers(%x: memref<32768xf16>, %y: !out) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %c2 = arith.constant 2 : i32
  %buffers = tile.shared_alloc 2 : !shared
  %zeros = tile.map : () -> !acc {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %c = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
    %which = arith.remui %k, %c2 : i32
    %a = tile.shared_index %buffers[%which] : !shared
    %t = tile.load %x as #x[%c0, %c0, %k] : memref<32768xf16> -> tensor<64x64xf16>
    tile.shared_store %t, %a : tensor<64x64xf16> -> !shared
    %started = tile.mma "wgmma.f32.f16.f16" %a, %a plus %acc : !shared, !shared -> !acc
    %next = tile.mma_wait 0, %started : !acc
    scf.yield %next : !acc
  }
  tile.store %c, %y as #x[%c0, %c0, %c0] : !acc -> !out
}

// The next step would overwrite the only buffer, so the wait stays.
// CHECK-LABEL: @one_buffer
// CHECK: tile.mma "
// CHECK-NEXT: tile.mma_wait 0
tile.kernel @one_buffer(%x: memref<32768xf16>, %y: !out) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %a = tile.shared_alloc 1 : !shared
  %zeros = tile.map : () -> !acc {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %c = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
    %t = tile.load %x as #x[%c0, %c0, %k] : memref<32768xf16> -> tensor<64x64xf16>
    tile.shared_store %t, %a : tensor<64x64xf16> -> !shared
    %started = tile.mma "wgmma.f32.f16.f16" %a, %a plus %acc : !shared, !shared -> !acc
    %next = tile.mma_wait 0, %started : !acc
    scf.yield %next : !acc
  }
  tile.store %c, %y as #x[%c0, %c0, %c0] : !acc -> !out
}

// So it does where the step itself uses the result.
// CHECK-LABEL: @result_is_used
// CHECK: tile.mma "
// CHECK-NEXT: tile.mma_wait 0
tile.kernel @result_is_used(%z: !out, %y: !out) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %a = tile.shared_alloc 1 : !shared
  %zeros = tile.map : () -> !acc {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %c = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
    %started = tile.mma "wgmma.f32.f16.f16" %a, %a plus %acc : !shared, !shared -> !acc
    %next = tile.mma_wait 0, %started : !acc
    tile.store %next, %z as #x[%c0, %c0, %k] : !acc -> !out
    scf.yield %next : !acc
  }
  tile.store %c, %y as #x[%c0, %c0, %c0] : !acc -> !out
}
