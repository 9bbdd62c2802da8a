// DEFINE: %{layouts} = chert-opt %s --tile-select-instructions --tile-assign-layouts
// DEFINE: %{check} = FileCheck %s --implicit-check-not=tile.dot --implicit-check-not=tile.mma --implicit-check-not=tile.shared_
// RUN: %{layouts} --arch gfx942 --tile-slice-dots | %{check} --check-prefixes=CHECK,SYNC
// RUN: %{layouts} --arch sm_90 --tile-slice-dots | %{check} --check-prefixes=CHECK,ASYNC

#x = #tile.access<[1, 64, 64], (g, m, n) -> (m * 64 + n)>
#schedule = #rock.schedule<waves = [4, 1]>
!half = tensor<64x64xf16>
!float = tensor<64x64xf32>
!staged = memref<64x64xf16>

// Lanes load each slice of K for a synchronous instruction. An asynchronous one reads the stage itself.
// CHECK-LABEL: @staged
// CHECK: %[[STAGE:.*]] = tile.stage
// SYNC: %[[A0:.*]] = tile.shared_load %[[STAGE]] [0, 0] {{.*}} -> tensor<64x32xf16
// SYNC: %[[B0:.*]] = tile.shared_load %[[STAGE]] [0, 0] {{.*}} -> tensor<32x64xf16
// SYNC: %[[HALF:.*]] = tile.mma "mfma{{.*}}" %[[A0]], %[[B0]] :
// SYNC: %[[A1:.*]] = tile.shared_load %[[STAGE]] [0, 32]
// SYNC: %[[B1:.*]] = tile.shared_load %[[STAGE]] [32, 0]
// SYNC: tile.mma "mfma{{.*}}" %[[A1]], %[[B1]] plus %[[HALF]]
// ASYNC: tile.mma "wgmma{{.*}}" %[[STAGE]], %{{.*}} : memref<64x64xf16, {{.*}}, memref<64x64xf16
tile.kernel @staged(%x: memref<4096xf16>, %y: memref<4096xf32>) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : !staged {
    %t = tile.load %x as #x[%c0, %c0, %c0] : memref<4096xf16> -> !half
    tile.yield %t : !half
  }
  %c = tile.dot %a, %a : !staged, !staged -> !float
  tile.store %c, %y as #x[%c0, %c0, %c0] : !float -> memref<4096xf32>
}

// As A, a dot's result stays in its registers. As B, it passes through shared memory.
// CHECK-LABEL: @chained
// CHECK: tile.stage
// SYNC-COUNT-6: {{tile.shared_load|tile.mma}}
// ASYNC: tile.mma
// CHECK: %[[P:.*]] = tile.map
// CHECK: %[[BUFFER:.*]] = tile.shared_alloc 1
// CHECK: tile.shared_store %[[P]], %[[BUFFER]]
// CHECK: %[[A:.*]] = tile.extract_slice %[[P]] [0, 0]
// SYNC: %[[B:.*]] = tile.shared_load %[[BUFFER]] [0, 0]
// SYNC: tile.mma "{{.*}}" %[[A]], %[[B]]
// SYNC-COUNT-6: {{tile.shared_load|tile.mma}}
// ASYNC: tile.mma "{{.*}}" %[[A]], %[[BUFFER]]
tile.kernel @chained(%x: memref<4096xf16>, %y: memref<4096xf32>) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %a = tile.stage : !staged {
    %t = tile.load %x as #x[%c0, %c0, %c0] : memref<4096xf16> -> !half
    tile.yield %t : !half
  }
  %square = tile.dot %a, %a : !staged, !staged -> !float
  %p = tile.map %square : (!float) -> !half {
  ^bb0(%e: f32):
    %r = arith.truncf %e : f32 to f16
    tile.yield %r : f16
  }
  %fourth = tile.dot %p, %p : !half, !half -> !float
  tile.store %fourth, %y as #x[%c0, %c0, %c0] : !float -> memref<4096xf32>
}
