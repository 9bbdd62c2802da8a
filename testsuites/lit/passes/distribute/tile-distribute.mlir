// RUN: chert-opt %s --arch gfx942 --tile-distribute --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile. --implicit-check-not='tensor<'

#x = #tile.access<[1, 64, 16], (g, m, n) -> (m * 16 + n)>
#schedule = #rock.schedule<waves = [1, 1]>
!buffer = memref<1024xf32>
!tile = tensor<16x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4]>>
!column = tensor<16x1xf32, #tile.layout<lane [16:m1, 4:m0]>>
!shared = memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>

// A lane has 4 elements that follow each other, so each op on the tile is one op on a vector.
// CHECK-LABEL: llvm.func @negate(%arg0: !llvm.ptr<1>{{.*}}, %arg1: !llvm.ptr<1>
// CHECK-SAME: #rock.launch<grid = 4, block = 64>
// CHECK: rocdl.workgroup.id.x
// CHECK: load
// CHECK: arith.negf %{{.*}} : vector<4xf32>
// CHECK-NOT: arith.negf
// CHECK: store
tile.kernel @negate(%x: !buffer, %y: !buffer) attributes {workgroups = 4, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %row = tile.id workgroup
  %t = tile.load %x as #x[%c0, %row, %c0] : !buffer -> !tile
  %u = tile.map %t : (!tile) -> !tile {
  ^bb0(%e: f32):
    %r = arith.negf %e : f32
    tile.yield %r : f32
  }
  tile.store %u, %y as #x[%c0, %row, %c0] : !tile -> !buffer
}

// Shared memory is one array, up to the end of the last buffer.
// CHECK: llvm.mlir.global {{.*}}addr_space = 3{{.*}} !llvm.array<3072 x i8>
// CHECK-LABEL: llvm.func @through_shared
// CHECK: llvm.store {{.*}} !llvm.ptr<3>
// CHECK: rocdl.s.barrier
// CHECK: llvm.load {{.*}} !llvm.ptr<3>
tile.kernel @through_shared(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %a = tile.shared_alloc 1 at 2048 : !shared
  tile.shared_store %t, %a : !tile -> !shared
  tile.barrier
  %u = tile.shared_load %a [0, 0] : !shared -> !tile
  tile.store %u, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// Four lanes share a row, so a reduction takes two shuffles.
// CHECK-LABEL: llvm.func @row_sums
// CHECK-COUNT-2: {{bpermute|swizzle}}
// CHECK-NOT: {{bpermute|swizzle}}
tile.kernel @row_sums(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %sums = tile.reduce %t along 1 : !tile -> !column {
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tile.yield %r : f32
  }
  tile.store %sums, %y as #x[%c0, %c0, %c0] : !column -> !buffer
}

// An mma of 16x16x16 is one instruction.
// CHECK-LABEL: llvm.func @square
// CHECK: mfma.f32.16x16x16f16
// CHECK-NOT: mfma
!a = tensor<16x16xf16, #tile.layout<element [4:n1], lane [16:m1, 4:n4]>>
!b = tensor<16x16xf16, #tile.layout<element [4:m1], lane [16:n1, 4:m4]>>
tile.kernel @square(%x: memref<1024xf16>, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf16> -> !a
  %b = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf16> -> !b
  %c = tile.mma "mfma.f32.16x16x16f16" %a, %b : !a, !b -> !tile
  tile.store %c, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// What is no tile kernel stays.
// CHECK-LABEL: func.func @host
func.func @host() {
  return
}

// -----

// expected-error @+1 {{has not been scheduled}}
tile.kernel @grid() {
  tile.grid [1, 1, 1] {
  ^bb0(%g: i32, %m: i32, %n: i32):
  }
}

// -----

tile.kernel @not_allocated() attributes {workgroups = 1} {
  // expected-error @+1 {{has no place in shared memory: run --tile-allocate-shared first}}
  %a = tile.shared_alloc 1 : memref<16x16xf32, #tile.layout<element [16:n1, 16:m1]>>
}

// -----

tile.kernel @no_mbarriers() attributes {workgroups = 1} {
  // expected-error @+1 {{'tile.pipeline' op cannot run on gfx942 as it stands}}
  %pipeline = tile.pipeline 2 at 0
}

// -----

#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!rows = tensor<16x16xi32, #tile.layout<element [4:n1], lane [16:m1, 4:n4]>>
!columns = tensor<16x16xi32, #tile.layout<element [4:m1], lane [16:n1, 4:m4]>>
tile.kernel @across_lanes() attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %t = tile.index #x[%c0, %c0, %c0] : !rows
  // expected-error @+1 {{'tile.convert_layout' op cannot run on gfx942 as it stands}}
  %u = tile.convert_layout %t : !rows -> !columns
}
