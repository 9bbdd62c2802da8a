// RUN: chert-opt %s --arch gfx942 --tile-assign-layouts --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.convert_layout

// The dot's layout spreads to the map, to the load of the bias and to the store. The stage gets one in shared memory.
// CHECK: #[[ACC:.*]] = #tile.layout<element [4:n1], lane [16:m1, 4:n4]>
// CHECK-LABEL: @epilogue
// CHECK: tile.stage : memref<16x16xf32, #shared
// CHECK: tile.dot {{.*}} -> tensor<16x16xf32, #[[ACC]]>
// CHECK: tile.load {{.*}} -> tensor<16x16xf32, #[[ACC]]>
// CHECK: tile.store {{.*}} : tensor<16x16xf32, #[[ACC]]>
#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!buffer = memref<256xf32>
!tile = tensor<16x16xf32>
tile.kernel @epilogue(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : memref<16x16xf32> {
    %t = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
    tile.yield %t : !tile
  }
  %c = tile.dot %a, %a using "mfma.f32.16x16x4f32" : memref<16x16xf32>, memref<16x16xf32> -> !tile
  %bias = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %sum = tile.map %c, %bias : (!tile, !tile) -> !tile {
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tile.yield %r : f32
  }
  tile.store %sum, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// A dot's result and its transpose lie differently, so one of them is converted where they meet.
// CHECK-LABEL: @conflict
// CHECK: %[[CONVERTED:.*]] = tile.convert_layout
// CHECK: tile.map {{.*}}%[[CONVERTED]]
tile.kernel @conflict(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %c = tile.dot %a, %a using "mfma.f32.16x16x4f32" : !tile, !tile -> !tile
  %turned = tile.transpose %c : !tile -> !tile
  %sum = tile.map %c, %turned : (!tile, !tile) -> !tile {
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tile.yield %r : f32
  }
  tile.store %sum, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// A load that is wanted in two layouts is made twice, which needs no barrier.
// CHECK-LABEL: @loaded_twice
// CHECK: tile.transpose
// CHECK-COUNT-2: tile.load
tile.kernel @loaded_twice(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %c = tile.dot %a, %a using "mfma.f32.16x16x4f32" : !tile, !tile -> !tile
  %turned = tile.transpose %c : !tile -> !tile
  %bias = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> !tile
  %sum = tile.map %turned, %bias : (!tile, !tile) -> !tile {
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tile.yield %r : f32
  }
  %d = tile.dot %sum, %a plus %bias using "mfma.f32.16x16x4f32" : !tile, !tile -> !tile
  tile.store %d, %y as #x[%c0, %c0, %c0] : !tile -> !buffer
}

// -----

// Without a dot, each lane gets 16 bytes that follow each other in memory: here, down a column.
// CHECK: #[[DOWN:.*]] = #tile.layout<element [8:m1], {{.*}}lane [8:m8,
// CHECK-LABEL: @column_major
// CHECK: tile.load {{.*}} -> tensor<64x64xf16, #[[DOWN]]>
#x = #tile.access<[1, 64, 64], (g, m, n) -> (n * 64 + m)>
tile.kernel @column_major(%x: memref<4096xf16>, %y: memref<4096xf16>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<4096xf16> -> tensor<64x64xf16>
  tile.store %a, %y as #x[%c0, %c0, %c0] : tensor<64x64xf16> -> memref<4096xf16>
}

// -----

// A layout that the program gives is kept, though it is slow.
// CHECK: #[[GIVEN:.*]] = #tile.layout<lane [64:m1], wave [4:n1]>
// CHECK-LABEL: @given
// CHECK: tile.load {{.*}} -> tensor<64x4xf16, #[[GIVEN]]>
#x = #tile.access<[1, 64, 4], (g, m, n) -> (m * 4 + n)>
!tile = tensor<64x4xf16, #tile.layout<lane [64:m1], wave [4:n1]>>
tile.kernel @given(%x: memref<256xf16>, %y: memref<256xf16>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<256xf16> -> !tile
  tile.store %a, %y as #x[%c0, %c0, %c0] : !tile -> memref<256xf16>
}

// -----

#x = #tile.access<[1, 32, 1], (g, m, n) -> (m)>
!tile = tensor<32x1xf16, #tile.layout<lane [32:m1]>>
tile.kernel @other_chip(%x: memref<32xf16>, %y: memref<32xf16>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{needs a layout for 4 waves of 64 lanes}}
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<32xf16> -> !tile
  tile.store %a, %y as #x[%c0, %c0, %c0] : !tile -> memref<32xf16>
}

// -----

#x = #tile.access<[1, 1024, 1024], (g, m, n) -> (m * 1024 + n)>
!buffer = memref<1048576xf16>
tile.kernel @huge(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{has too large a tile: 16384 elements in each lane}}
  %a = tile.load %x as #x[%c0, %c0, %c0] : !buffer -> tensor<1024x1024xf16>
  tile.store %a, %y as #x[%c0, %c0, %c0] : tensor<1024x1024xf16> -> !buffer
}

// -----

#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!tile = tensor<16x16xf32>
tile.kernel @too_early(%x: memref<256xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<256xf32> -> !tile
  // expected-error @+1 {{has no instruction: run --tile-select-instructions first}}
  %c = tile.dot %a, %a : !tile, !tile -> !tile
}

// -----

#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!tile = tensor<16x16xf32>
tile.kernel @contradicted(%x: memref<256xf32>) attributes {workgroups = 1, schedule = #rock.schedule<waves = [1, 1]>} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<256xf32> -> !tile
  // expected-error @+1 {{has another layout than its instruction and the waves give}}
  %c = tile.dot %a, %a using "mfma.f32.16x16x4f32"
      : !tile, !tile -> tensor<16x16xf32, #tile.layout<element [4:n1], lane [4:n4, 16:m1]>>
}

// -----

#x = #tile.access<[1, 16, 16], (g, m, n) -> (m * 16 + n)>
!tile = tensor<16x16xf32>
tile.kernel @stage_without_dot(%x: memref<256xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{gives a memref, which only dots may use}}
  %a = tile.stage : memref<16x16xf32> {
    %t = tile.load %x as #x[%c0, %c0, %c0] : memref<256xf32> -> !tile
    tile.yield %t : !tile
  }
  %same = tile.shared_index %a[%c0] : memref<16x16xf32>
}
