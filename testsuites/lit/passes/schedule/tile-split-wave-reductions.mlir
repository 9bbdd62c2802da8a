// RUN: chert-opt %s --arch gfx942 --tile-split-wave-reductions --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.reduce --implicit-check-not=tile.convert_layout

// Each of four waves has 16 columns.
!tile = tensor<16x64xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4], wave [4:n16]>>
!column = tensor<16x1xf32, #tile.layout<lane [16:m1, 4:m0], wave [4:m0]>>
!row = tensor<1x64xf32, #tile.layout<element [4:n1], lane [16:m0, 4:n4], wave [4:n16]>>
#x = #tile.access<[1, 16, 64], (g, m, n) -> (m * 64 + n)>

// A row crosses the waves. Each reduces its own part, gets those of the others, and reduces the four.
// CHECK-LABEL: @across_waves
// CHECK: %[[OWN:.*]] = tile.reduce {{.*}} -> tensor<16x4xf32
// CHECK: arith.maxnumf
// CHECK: %[[ALL:.*]] = tile.convert_layout %[[OWN]]
// CHECK: tile.reduce %[[ALL]] along 1 {{.*}} -> tensor<16x1xf32
// CHECK: arith.maxnumf
tile.kernel @across_waves(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %maxima = tile.reduce %t along 1 : !tile -> !column {
  ^bb0(%p: f32, %q: f32):
    %r = arith.maxnumf %p, %q : f32
    tile.yield %r : f32
  }
}

// A lane has 16 rows, and would load 64 partial results. It finishes one row instead.
// CHECK-LABEL: @many_rows
// CHECK: %[[OWN:.*]] = tile.reduce {{.*}} -> tensor<64x4xf32
// CHECK: %[[SPREAD:.*]] = tile.convert_layout %[[OWN]]
// CHECK: %[[TOTALS:.*]] = tile.reduce %[[SPREAD]] along 1 {{.*}} -> tensor<64x1xf32
// CHECK: tile.convert_layout %[[TOTALS]]
!tall = tensor<64x64xf32, #tile.layout<element [16:m1], lane [4:m16, 16:n1], wave [4:n16]>>
!totals = tensor<64x1xf32, #tile.layout<element [16:m1], lane [4:m16, 16:m0], wave [4:m0]>>
tile.kernel @many_rows(%x: memref<4096xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #tile.access<[1, 64, 64], (g, m, n) -> (m + n * 64)>[%c0, %c0, %c0] : memref<4096xf32> -> !tall
  %sums = tile.reduce %t along 1 : !tall -> !totals {
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tile.yield %r : f32
  }
}

// A column lies within one wave.
// CHECK-LABEL: @within_a_wave
// CHECK: tile.reduce {{.*}} -> tensor<1x64xf32
tile.kernel @within_a_wave(%x: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf32> -> !tile
  %maxima = tile.reduce %t along 0 : !tile -> !row {
  ^bb0(%p: f32, %q: f32):
    %r = arith.maxnumf %p, %q : f32
    tile.yield %r : f32
  }
}

// -----

tile.kernel @too_early() attributes {workgroups = 1} {
  // expected-error @+1 {{has no layout: run --tile-assign-layouts first}}
  %buffer = tile.shared_alloc 1 : memref<16x16xf32>
}
