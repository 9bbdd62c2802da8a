// RUN: chert-opt %s --arch gfx942 --tile-select-instructions --split-input-file --verify-diagnostics | FileCheck %s

#x = #tile.access<[1, 32, 32], (g, m, n) -> (m * 32 + n)>
!half = tensor<32x32xf16>
!float = tensor<32x32xf32>

// The fastest instruction for f16 is chosen. One that the program names is kept.
// CHECK-LABEL: @halves
// CHECK: tile.dot {{.*}} using "mfma.f32.{{.*}}f16"
// CHECK: tile.dot {{.*}} using "dot2.f16"
tile.kernel @halves(%x: memref<1024xf16>, %y: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf16> -> !half
  %once = tile.dot %a, %a : !half, !half -> !float
  %twice = tile.dot %a, %a plus %once using "dot2.f16" : !half, !half -> !float
  tile.store %twice, %y as #x[%c0, %c0, %c0] : !float -> memref<1024xf32>
}

// No instruction takes f16 and f32, so the stage widens its tile on the way to shared memory.
// CHECK-LABEL: @mixed
// CHECK: %[[A:.*]] = tile.stage : memref<32x32xf32>
// CHECK-NEXT: tile.load {{.*}} -> tensor<32x32xf16>
// CHECK: arith.extf
// CHECK: tile.dot %[[A]], {{.*}} using "mfma.f32.{{.*}}f32"
tile.kernel @mixed(%x: memref<1024xf16>, %w: memref<1024xf32>, %y: memref<1024xf32>) attributes {workgroups = 1} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : memref<32x32xf16> {
    %t = tile.load %x as #x[%c0, %c0, %c0] : memref<1024xf16> -> !half
    tile.yield %t : !half
  }
  %b = tile.load %w as #x[%c0, %c0, %c0] : memref<1024xf32> -> !float
  %c = tile.dot %a, %b : memref<32x32xf16>, !float -> !float
  tile.store %c, %y as #x[%c0, %c0, %c0] : !float -> memref<1024xf32>
}

// -----

!tile = tensor<10x10xf16>
tile.kernel @ragged() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  // expected-error @+1 {{fits no instruction of gfx942: M and N must be multiples of 16}}
  %c = tile.dot %a, %a : !tile, !tile -> tensor<10x10xf32>
}

// -----

!tile = tensor<16x16xf16>
tile.kernel @narrow_sum() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  // expected-error @+1 {{and the result of 32 or 64 bits}}
  %c = tile.dot %a, %a : !tile, !tile -> tensor<16x16xf16>
}

// -----

!tile = tensor<16x16xf16>
tile.kernel @foreign() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  // expected-error @+1 {{names an instruction that gfx942 lacks}}
  %c = tile.dot %a, %a using "wgmma.f32.f16.f16" : !tile, !tile -> tensor<16x16xf32>
}

// -----

!tile = tensor<16x16xbf16>
tile.kernel @other_types() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : bf16
    tile.yield %one : bf16
  }
  // expected-error @+1 {{names an instruction on other types: 'f16', 'f16', 'f32'}}
  %c = tile.dot %a, %a using "mfma.f32.16x16x16f16" : !tile, !tile -> tensor<16x16xf32>
}

// -----

!tile = tensor<16x16xf16>
tile.kernel @too_small() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  // expected-error @+1 {{names an instruction that needs M, N and K that are multiples of 32, 32 and 8}}
  %c = tile.dot %a, %a using "mfma.f32.32x32x8f16" : !tile, !tile -> tensor<16x16xf32>
}

// -----

!tile = tensor<16x16xf16>
tile.kernel @scaled() attributes {workgroups = 1} {
  %a = tile.map : () -> !tile {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  // expected-error @+1 {{names an instruction that needs no scales}}
  %c = tile.dot %a, %a scales(%a, %a : !tile, !tile) using "mfma.f32.16x16x16f16" : !tile, !tile -> tensor<16x16xf32>
}
