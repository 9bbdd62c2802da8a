// RUN: chert-opt %s --arch sm_90 --tile-select-instructions --tile-stage-raw-operands --mlir-print-local-scope \
// RUN:   | FileCheck %s
// RUN: chert-opt %s --arch sm_90 --chert-schedule --mlir-print-local-scope | FileCheck %s --check-prefix=SCHEDULED
// Loads through registers compute on the way.
// RUN: sed 's/loads = tma, //' %s | chert-opt --arch sm_90 --tile-select-instructions --tile-stage-raw-operands \
// RUN:   | not grep shared_load
// Two warpgroups side by side would both need all of A.
// RUN: sed 's/waves = .4, 1./waves = [4, 2]/' %s \
// RUN:   | chert-opt --arch sm_90 --tile-select-instructions --tile-stage-raw-operands | not grep shared_load

#words = #tile.access<[1, 64, 512], (g, m, k) -> (m * 64 + k floordiv 8)>
#scales = #tile.access<[1, 64, 512], (g, m, k) -> (m * 4 + k floordiv 128)>
#shifts = #tile.access<[1, 1, 512], (g, m, k) -> ((k mod 8) * 4)>
#b = #tile.access<[1, 512, 32], (g, k, n) -> (n * 512 + k)>
#c = #tile.access<[1, 64, 32], (g, m, n) -> (n * 64 + m)>
!acc = tensor<64x32xf32>

// The words get a plain stage, and the scales one in registers. Each lane's two rows are neighbours.
// CHECK: scf.for
// CHECK: %[[RAW:.*]] = tile.stage : memref<64x16xi32
// CHECK-NEXT: tile.load %arg0 as #tile.access<[1, 64, 64], (d0, d1, d2) -> (d1 * 64 + d2)>
// CHECK: %[[SCALES:.*]] = tile.stage : tensor<64x128xf16, #tile.layout<element [2:n1, 2:m1, 2:n8]
// CHECK: %[[B:.*]] = tile.stage : memref<128x32xf16>
// CHECK: %[[WORDS:.*]] = tile.shared_load %[[RAW]] [0, 0] repeats [1, 8]
// CHECK: %[[A:.*]] = tile.map %[[WORDS]], %[[SCALES]]
// CHECK: tile.dot %[[A]], %[[B]]

// TMA brings the words and B. The scales of the next step are loaded while the dot runs.
// SCHEDULED-COUNT-2: tile.tma_load
// SCHEDULED: consumer {
// SCHEDULED: tile.load %arg1
// SCHEDULED: scf.for
// SCHEDULED: tile.consumer_wait
// SCHEDULED: tile.shared_load {{.*}} [0, 0] repeats [1, 8]
// SCHEDULED: tile.mma "wgmma.f32.f16.f16" %
// SCHEDULED: tile.load %arg1
// SCHEDULED-NEXT: tile.mma_wait 0
// SCHEDULED-NEXT: tile.consumer_release %{{[0-9]+$}}

// In a deeper tile, the second slice of A is computed while the first is multiplied.
// RUN: chert-gen %{root}/testsuites/e2e/graphs/gemm-int4.mlir --arch sm_90 -D m=16 -D n=256 -D k=1024 \
// RUN:   -D half=512 -D type=f16 -D codes=ui8 \
// RUN:   --perf_config tile=64x16x256,split=1,schedule=specialized \
// RUN:   | chert-opt --chert-fuse --chert-tile --chert-schedule | FileCheck %s --check-prefix=SLICES
// SLICES: tile.mma "wgmma.f32.f16.f16" %
// SLICES: tile.shared_load {{.*}} [0, 128]
// SLICES: tile.mma_wait 0
// SLICES-NEXT: tile.mma "wgmma.f32.f16.f16" from 128
tile.kernel @packed(%w: memref<4096xi32>, %s: memref<256xf16>, %x: memref<16384xf16>, %y: memref<2048xf32>)
    attributes {schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 4>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  tile.grid [1, 1, 1] {
  ^bb0(%batch: i32, %row: i32, %column: i32):
    %zeros = tile.map : () -> !acc {
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    }
    %c = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zeros) -> !acc : i32 {
      %a = tile.stage : memref<64x128xf16> {
        %words = tile.load %w as #words[%c0, %c0, %k] : memref<4096xi32> -> tensor<64x128xi32>
        %scales = tile.load %s as #scales[%c0, %c0, %k] : memref<256xf16> -> tensor<64x128xf16>
        %shifts = tile.index #shifts[%c0, %c0, %k] : tensor<1x128xi32>
        %weights = tile.map %words, %scales, %shifts
            : (tensor<64x128xi32>, tensor<64x128xf16>, tensor<1x128xi32>) -> tensor<64x128xf16> {
        ^bb0(%word: i32, %scale: f16, %shift: i32):
          %shifted = arith.shrui %word, %shift : i32
          %code = arith.trunci %shifted : i32 to i4
          %number = arith.sitofp %code : i4 to f16
          %weight = arith.mulf %number, %scale : f16
          tile.yield %weight : f16
        }
        tile.yield %weights : tensor<64x128xf16>
      }
      %b = tile.stage : memref<128x32xf16> {
        %t = tile.load %x as #b[%c0, %k, %c0] : memref<16384xf16> -> tensor<128x32xf16>
        tile.yield %t : tensor<128x32xf16>
      }
      %next = tile.dot %a, %b plus %acc : memref<64x128xf16>, memref<128x32xf16> -> !acc
      scf.yield %next : !acc
    }
    tile.store %c, %y as #c[%c0, %c0, %c0] : !acc -> memref<2048xf32>
  }
}
