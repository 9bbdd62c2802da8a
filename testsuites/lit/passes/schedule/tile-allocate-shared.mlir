// RUN: chert-opt %s --arch gfx942 --tile-allocate-shared --split-input-file --verify-diagnostics | FileCheck %s

// A buffer of 1024 bytes.
!shared = memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>
!tile = tensor<16x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:m0]>>

// Buffers that are live together lie apart, and the mbarriers of pipelines come last.
// CHECK-LABEL: @together
// CHECK: tile.pipeline 2 at 4096
// CHECK: tile.shared_alloc 3 at 0
// CHECK: tile.shared_alloc 1 at 3072
tile.kernel @together() attributes {workgroups = 1} {
  %pipeline = tile.pipeline 2
  %a = tile.shared_alloc 3 : !shared
  %b = tile.shared_alloc 1 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  tile.shared_store %t, %b : !tile -> !shared
}

// The third takes the place of the first, which is dead by then.
// CHECK-LABEL: @reused
// CHECK: tile.shared_alloc 1 at 0
// CHECK: tile.shared_alloc 1 at 1024
// CHECK: tile.shared_alloc 1 at 0
tile.kernel @reused() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 : !shared
  %b = tile.shared_alloc 1 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  %c = tile.shared_alloc 1 : !shared
  tile.shared_store %t, %b : !tile -> !shared
  tile.shared_store %t, %c : !tile -> !shared
}

// What a loop reads is live through all of the loop, since the next step reads it again.
// CHECK-LABEL: @loop
// CHECK: tile.shared_alloc 1 at 0
// CHECK: tile.shared_alloc 1 at 1024
tile.kernel @loop() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %a = tile.shared_alloc 1 : !shared
  scf.for %k = %c0 to %c4 step %c1 : i32 {
    %t = tile.shared_load %a [0, 0] : !shared -> !tile
    %b = tile.shared_alloc 1 : !shared
    tile.shared_store %t, %b : !tile -> !shared
  }
}

// An asynchronous mma reads its operands until the wait.
// CHECK-LABEL: @in_flight
// CHECK: tile.shared_alloc 1 at 0
// CHECK: tile.shared_alloc 1 at 1024
// CHECK: tile.shared_alloc 1 at 0
tile.kernel @in_flight() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 : !shared
  %started = tile.mma "any" %a, %a : !shared, !shared -> !tile
  %during = tile.shared_alloc 1 : !shared
  %done = tile.mma_wait 0, %started : !tile
  %after = tile.shared_alloc 1 : !shared
}

// -----

// expected-error @+1 {{needs 65 KiB of LDS; gfx942 has 64}}
tile.kernel @too_much() attributes {workgroups = 1} {
  // expected-note @+1 {{the largest buffer, of 65 KiB, is for this}}
  %a = tile.shared_alloc 65 : memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>
}

// -----

tile.kernel @too_early() attributes {workgroups = 1} {
  // expected-error @+1 {{has no layout: run --tile-assign-layouts first}}
  %buffer = tile.shared_alloc 1 : memref<16x16xf32>
}
