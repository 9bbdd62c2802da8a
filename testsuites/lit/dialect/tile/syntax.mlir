// Each op and attribute reads back from its own form and from the generic one.
// RUN: chert-opt %s | chert-opt --mlir-print-op-generic | chert-opt | FileCheck %s

// CHECK-DAG: #[[X:access[0-9]*]] = #tile.access<[2, 64, 64], (d0, d1, d2) -> (d0 * 4096 + d1 * 64 + d2)>
// CHECK-DAG: #[[PADDED:access[0-9]*]] = #tile.access<[1, 64, 66], (d0, d1, d2) -> (d1 * 64 + d2 - 1, d2 - 1) under [64]>
// CHECK-DAG: #[[ROWS:layout[0-9]*]] = #tile.layout<element [4:n1], register [4:n16], lane [16:m1, 4:n4], wave [4:m16]>
// CHECK-DAG: #[[SHARED:shared[0-9]*]] = #tile.layout<element [64:n1, 64:m1], swizzle 3 from 7>
#x = #tile.access<[2, 64, 64], (g, m, n) -> (g * 4096 + m * 64 + n)>
#padded = #tile.access<[1, 64, 66], (g, m, n) -> (m * 64 + n - 1, n - 1) under [64]>
!buffer = memref<8192xf16>
!half = tensor<64x64xf16>
!float = tensor<64x64xf32>
!rows = tensor<64x64xf16, #tile.layout<element [4:n1], register [4:n16], lane [16:m1, 4:n4], wave [4:m16]>>
!slice = tensor<64x16xf16, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:m16]>>
!shared = memref<64x64xf16, #tile.layout<element [64:n1, 64:m1], swizzle 3 from 7>>

// CHECK: tile.kernel @tile_level(%[[IN:.*]]: memref<8192xf16>, %[[OUT:.*]]: memref<8192xf32>)
// CHECK-SAME: attributes {schedule = #rock.schedule<waves = [2, 2], stages = 2>}
tile.kernel @tile_level(%x: !buffer, %y: memref<8192xf32>) attributes {schedule = #rock.schedule<waves = [2, 2], stages = 2>} {
  // CHECK: tile.constant dense<[15360, 16384]> : tensor<2xi16> -> memref<2xf16>
  %table = tile.constant dense<[0x3C00, 0x4000]> : tensor<2xi16> -> memref<2xf16>
  // CHECK: tile.grid [2, 1, 1] band 4 uneven {
  // CHECK-NEXT: ^bb0(%[[G:.*]]: i32, %[[M:.*]]: i32, %[[N:.*]]: i32):
  tile.grid [2, 1, 1] band 4 uneven {
  ^bb0(%g: i32, %m: i32, %n: i32):
    // CHECK: %[[OFFSET:.*]] = tile.index #[[X]][%[[G]], %[[M]], %[[N]]] : tensor<1x1xi32>
    // CHECK: %[[END:.*]] = tile.scalar %[[OFFSET]] : tensor<1x1xi32>
    %offset = tile.index #x[%g, %m, %n] : tensor<1x1xi32>
    %end = tile.scalar %offset : tensor<1x1xi32>
    // CHECK: tile.inside #[[PADDED]][%[[G]], %[[M]], %[[N]]] : tensor<64x64xi1>
    %mask = tile.inside #padded[%g, %m, %n] : tensor<64x64xi1>
    // CHECK: %[[A:.*]] = tile.stage rows(%[[M]], %[[END]]) : memref<64x64xf16> {
    // CHECK-NEXT: %[[T:.*]] = tile.load %[[IN]] as #[[X]][%[[G]], %[[M]], %[[N]]] : memref<8192xf16> -> tensor<64x64xf16>
    // CHECK-NEXT: tile.yield %[[T]] : tensor<64x64xf16>
    %a = tile.stage rows(%m, %end) : memref<64x64xf16> {
      %t = tile.load %x as #x[%g, %m, %n] : !buffer -> !half
      tile.yield %t : !half
    }
    // CHECK: %[[C:.*]] = tile.dot %[[A]], %[[A]] : memref<64x64xf16>, memref<64x64xf16> -> tensor<64x64xf32>
    // CHECK: %[[D:.*]] = tile.transpose %[[C]] : tensor<64x64xf32> -> tensor<64x64xf32>
    // CHECK: tile.dot %[[A]], %[[C]] plus %[[D]] scales(%[[C]], %[[D]] : tensor<64x64xf32>, tensor<64x64xf32>) using "any" :
    %c = tile.dot %a, %a : memref<64x64xf16>, memref<64x64xf16> -> !float
    %d = tile.transpose %c : !float -> !float
    %e = tile.dot %a, %c plus %d scales(%c, %d : !float, !float) using "any" : memref<64x64xf16>, !float -> !float
    // CHECK: %[[SUMS:.*]] = tile.reduce %[[C]] along 0 : tensor<64x64xf32> -> tensor<1x64xf32> {
    %sums = tile.reduce %c along 0 : !float -> tensor<1x64xf32> {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    // An update is the one way to read a buffer that the kernel stores to.
    // CHECK: %[[NEW:.*]] = tile.map %{{.*}}, %[[SUMS]], %[[G]] : (tensor<64x64xf32>, tensor<1x64xf32>, i32) -> tensor<64x64xf32> {
    // CHECK: tile.store %[[NEW]], %[[OUT]] as #[[X]][%[[G]], %[[M]], %[[N]]] : tensor<64x64xf32> -> memref<8192xf32>
    %old = tile.load %y as #x[%g, %m, %n] : memref<8192xf32> -> !float
    %new = tile.map %old, %sums, %g : (!float, tensor<1x64xf32>, i32) -> !float {
    ^bb0(%p: f32, %q: f32, %batch: i32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    tile.store %new, %y as #x[%g, %m, %n] : !float -> memref<8192xf32>
  }
}

// The bounds of a loop say nothing about a number that it carries.
// CHECK: tile.kernel @carried_index
tile.kernel @carried_index() attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %last = scf.for %k = %c0 to %c8 step %c1 iter_args(%batch = %c0) -> i32 : i32 {
    %t = tile.index #x[%batch, %c0, %c0] : tensor<64x64xi32>
    %other = arith.xori %batch, %c1 : i32
    scf.yield %other : i32
  }
}

// CHECK: tile.kernel @scheduled(%[[IN:.*]]: memref<8192xf16>) attributes {workgroups = 2 : i64}
tile.kernel @scheduled(%x: !buffer) attributes {workgroups = 2} {
  // CHECK: %[[I:.*]] = tile.id workgroup
  // CHECK: %[[WAVE:.*]] = tile.id wave
  %i = tile.id workgroup
  %wave = tile.id wave
  %odd = arith.trunci %i : i32 to i1
  // CHECK: %[[BOTH:.*]] = tile.shared_alloc 2 at 1024 : memref<64x64xf16, #[[SHARED]]>
  // CHECK: %[[A:.*]] = tile.shared_index %[[BOTH]][%[[I]]] : memref<64x64xf16, #[[SHARED]]>
  %both = tile.shared_alloc 2 at 1024 : !shared
  %a = tile.shared_index %both[%i] : !shared
  // CHECK: tile.async_copy %[[A]], %[[IN]] as #[[X]][%[[I]], %[[WAVE]], %[[I]]] : memref<8192xf16> -> memref<64x64xf16, #[[SHARED]]>
  // CHECK-NEXT: tile.async_copy %[[A]] if %{{.*}}, %[[IN]] as
  // CHECK-NEXT: tile.async_commit
  // CHECK-NEXT: tile.async_wait 1, %[[A]], %[[BOTH]] :
  // CHECK-NEXT: tile.barrier{{$}}
  tile.async_copy %a, %x as #x[%i, %wave, %i] : !buffer -> !shared
  tile.async_copy %a if %odd, %x as #x[%i, %i, %i] : !buffer -> !shared
  tile.async_commit
  tile.async_wait 1, %a, %both : !shared, !shared
  tile.barrier
  // CHECK: %[[T:.*]] = tile.shared_load %[[A]] [0, 0] : memref<64x64xf16, #[[SHARED]]> -> tensor<64x64xf16, #[[ROWS]]>
  // CHECK: %[[PART:.*]] = tile.extract_slice %[[T]] [0, 16] : tensor<64x64xf16, #[[ROWS]]> -> tensor<64x16xf16, #layout
  // CHECK: tile.convert_layout %[[T]] : tensor<64x64xf16, #[[ROWS]]> -> tensor<64x64xf16, #layout
  // CHECK: tile.shared_store %[[T]], %[[BOTH]] : tensor<64x64xf16, #[[ROWS]]> -> memref<64x64xf16, #[[SHARED]]>
  %t = tile.shared_load %a [0, 0] : !shared -> !rows
  %part = tile.extract_slice %t [0, 16] : !rows -> !slice
  %u = tile.convert_layout %t : !rows -> tensor<64x64xf16, #tile.layout<element [16:n1], lane [64:m1], wave [4:n16]>>
  tile.shared_store %t, %both : !rows -> !shared
  // CHECK: tile.barrier pinned
  // CHECK: tile.set_priority 1
  tile.barrier pinned
  tile.set_priority 1
  // CHECK: %[[FIRST:.*]] = tile.mma "any" half 0 %[[T]], %[[A]] :
  // CHECK: %[[SECOND:.*]] = tile.mma "any" %[[A]], %[[A]] plus %[[FIRST]] :
  // CHECK: %{{.*}}:2 = tile.mma_wait 0, %[[FIRST]], %[[SECOND]] : tensor<64x64xf32>, tensor<64x64xf32>
  %first = tile.mma "any" half 0 %t, %a : !rows, !shared -> !float
  %second = tile.mma "any" %a, %a plus %first : !shared, !shared -> !float
  %done:2 = tile.mma_wait 0, %first, %second : !float, !float
}

// CHECK: tile.kernel @specialized(%[[IN:.*]]: memref<8192xf16>, %[[OUT:.*]]: memref<8192xf16>)
tile.kernel @specialized(%x: !buffer, %y: !buffer) attributes {workgroups = 2} {
  // CHECK: %[[P:.*]] = tile.pipeline 4 multicast at 8192
  // CHECK: %[[A:.*]] = tile.shared_alloc 1 :
  // CHECK: %[[I:.*]] = tile.id workgroup
  %pipeline = tile.pipeline 4 multicast at 8192
  %a = tile.shared_alloc 1 : !shared
  %i = tile.id workgroup
  // CHECK: tile.warp_specialize 2 producer {
  // CHECK-NEXT: %[[EMPTY:.*]] = tile.producer_acquire %[[P]] for 8192
  // CHECK-NEXT: tile.tma_load multicast %[[A]] of %[[P]][%[[EMPTY]]], %[[IN]] as #[[X]][%[[I]], %[[I]], %[[I]]] :
  // CHECK-NEXT: } consumer {
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
    tile.tma_load multicast %a of %pipeline[%empty], %x as #x[%i, %i, %i] : !buffer -> !shared
  } consumer {
    // CHECK-NEXT: tile.consumer_skip %[[P]], %[[I]]
    // CHECK-NEXT: tile.ping_pong_wait
    // CHECK-NEXT: %[[FULL:.*]] = tile.consumer_wait %[[P]]
    // CHECK-NEXT: tile.clear_rows %[[A]] outside %[[I]], %[[FULL]] :
    // CHECK-NEXT: tile.ping_pong_arrive
    tile.consumer_skip %pipeline, %i
    tile.ping_pong_wait
    %full = tile.consumer_wait %pipeline
    tile.clear_rows %a outside %i, %full : !shared
    tile.ping_pong_arrive
    // CHECK: tile.consumer_release %[[P]] if %{{.*}} after_loads
    // CHECK: tile.tma_store %{{.*}} through %[[A]], %[[OUT]] as #[[X]][%[[I]], %[[I]], %[[I]]] :
    %t = tile.shared_load %a [0, 0] : !shared -> !rows
    %odd = arith.trunci %i : i32 to i1
    tile.consumer_release %pipeline if %odd after_loads
    tile.tma_store %t through %a, %y as #x[%i, %i, %i] : !rows, !shared -> !buffer
  }
}
