// RUN: chert-opt %s --arch gfx950 --tile-insert-barriers --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.barrier

// A buffer of 4096 bytes.
!shared = memref<64x16xf32, #tile.layout<element [16:n1, 64:m1]>>
!tile = tensor<64x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:m16]>>
#x = #tile.access<[1, 64, 16], (g, m, n) -> (m * 16 + n)>

// A load waits for the store before it, and a store for the loads. Two loads need nothing between them.
// CHECK-LABEL: @straight
// CHECK: tile.shared_store
// CHECK-NEXT: tile.barrier
// CHECK-COUNT-2: tile.shared_load
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_store
tile.kernel @straight(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %a = tile.shared_alloc 1 at 0 : !shared
  tile.shared_store %t, %a : !tile -> !shared
  %u = tile.shared_load %a [0, 0] : !shared -> !tile
  %v = tile.shared_load %a [0, 0] : !shared -> !tile
  tile.shared_store %v, %a : !tile -> !shared
}

// Hazards are between places: %b lies apart from %a, and %c takes the place of %a.
// CHECK-LABEL: @places
// CHECK: tile.shared_store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_store
tile.kernel @places() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 at 0 : !shared
  %b = tile.shared_alloc 1 at 4096 : !shared
  %c = tile.shared_alloc 1 at 0 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  tile.shared_store %t, %b : !tile -> !shared
  tile.shared_store %t, %c : !tile -> !shared
}

// A barrier that is there already is enough.
// CHECK-LABEL: @given
// CHECK: tile.barrier pinned
tile.kernel @given() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 at 0 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  tile.barrier pinned
  tile.shared_store %t, %a : !tile -> !shared
}

// With one buffer, a step's store also waits for the loads of the step before.
// CHECK-LABEL: @one_buffer
// CHECK: scf.for
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_load
tile.kernel @one_buffer(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %a = tile.shared_alloc 1 at 0 : !shared
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    tile.shared_store %t, %a : !tile -> !shared
    %u = tile.shared_load %a [0, 0] : !shared -> !tile
  }
}

// With two, it goes to the other buffer, and one barrier a step is enough.
// CHECK-LABEL: @two_buffers
// CHECK: tile.shared_store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_load
tile.kernel @two_buffers(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c8 = arith.constant 8 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %both = tile.shared_alloc 2 at 0 : !shared
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %which = arith.remui %k, %c2 : i32
    %a = tile.shared_index %both[%which] : !shared
    tile.shared_store %t, %a : !tile -> !shared
    %u = tile.shared_load %a [0, 0] : !shared -> !tile
  }
}

// Only the loop's counter shows which buffer is which. A number that the loop carries could name any.
// CHECK-LABEL: @carried_index
// CHECK: tile.barrier
// CHECK-NEXT: tile.shared_load
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_store
tile.kernel @carried_index() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c8 = arith.constant 8 : i32
  %both = tile.shared_alloc 2 at 0 : !shared
  %last = scf.for %k = %c0 to %c8 step %c1 iter_args(%turn = %c0) -> i32 : i32 {
    %next = arith.addi %turn, %c1 : i32
    %from = arith.remui %turn, %c2 : i32
    %to = arith.remui %next, %c2 : i32
    %source = tile.shared_index %both[%from] : !shared
    %target = tile.shared_index %both[%to] : !shared
    %t = tile.shared_load %source [0, 0] : !shared -> !tile
    tile.shared_store %t, %target : !tile -> !shared
    scf.yield %next : i32
  }
}

// A store before a loop that only loads needs one barrier, outside the loop.
// CHECK-LABEL: @hoisted
// CHECK: tile.barrier
// CHECK-NEXT: scf.for
tile.kernel @hoisted(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %a = tile.shared_alloc 1 at 0 : !shared
  tile.shared_store %t, %a : !tile -> !shared
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %u = tile.shared_load %a [0, 0] : !shared -> !tile
  }
}

// A barrier on one side of a branch does not protect the other.
// CHECK-LABEL: @branch
// CHECK: scf.if
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: }
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_store
tile.kernel @branch() attributes {workgroups = 2} {
  %id = tile.id workgroup
  %is_odd = arith.trunci %id : i32 to i1
  %a = tile.shared_alloc 1 at 0 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  scf.if %is_odd {
    tile.barrier
  }
  tile.shared_store %t, %a : !tile -> !shared
}

// A copy writes until its wait, so only a barrier after that counts.
// CHECK-LABEL: @copied
// CHECK: tile.barrier pinned
// CHECK-NEXT: tile.async_wait
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.shared_load
tile.kernel @copied(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.shared_alloc 1 at 0 : !shared
  tile.async_copy %a, %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !shared
  tile.async_commit
  tile.barrier pinned
  tile.async_wait 0, %a : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
}

// -----

// No barrier waits for an asynchronous mma.
!shared = memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>
!tile = tensor<16x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:m0]>>
tile.kernel @in_flight() attributes {workgroups = 1} {
  %a = tile.shared_alloc 1 at 0 : !shared
  %t = tile.shared_load %a [0, 0] : !shared -> !tile
  %started = tile.mma "any" %a, %a : !shared, !shared -> !tile
  // expected-error @+1 {{overwrites shared memory that an unfinished tile.mma reads}}
  tile.shared_store %t, %a : !tile -> !shared
}

// -----

tile.kernel @too_early() attributes {workgroups = 1} {
  // expected-error @+1 {{has no place in shared memory: run --tile-allocate-shared first}}
  %a = tile.shared_alloc 1 : memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>
}
