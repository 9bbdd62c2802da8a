// RUN: chert-opt %s --arch gfx942 --tile-select-instructions --tile-assign-layouts --tile-slice-dots --tile-ping-pong-waves \
// RUN:   | FileCheck %s --implicit-check-not=tile.barrier --implicit-check-not=tile.stage

#x = #tile.access<[1, 64, 512], (g, m, n) -> (m * 512 + n)>
!in = memref<32768xf16>
!out = memref<32768xf32>
!tile = tensor<64x64xf16>
!staged = memref<64x64xf16>
!acc = tensor<64x64xf32>

// The upper 4 waves pass one more barrier before the loop, and the lower 4 one after it. Each mma has a phase to itself.
// CHECK-LABEL: @two_buffers
// CHECK: tile.shared_alloc 2
// CHECK: tile.shared_store
// CHECK-NEXT: tile.barrier pinned
// CHECK: %[[WAVE:.*]] = tile.id wave
// CHECK: arith.cmpi uge, %[[WAVE]], %c4_i32
// CHECK-NEXT: scf.if
// CHECK-NEXT: tile.barrier pinned
// CHECK: scf.for
// CHECK: %[[NEXT:.*]] = tile.load
// CHECK-COUNT-2: tile.shared_load
// CHECK-NEXT: tile.barrier pinned
// CHECK-NEXT: tile.set_priority 1
// CHECK-NEXT: tile.mma
// CHECK-NEXT: tile.set_priority 0
// CHECK-NEXT: tile.barrier pinned
// CHECK-COUNT-2: tile.shared_load
// CHECK: tile.shared_store %[[NEXT]]
// CHECK-NEXT: tile.barrier pinned
// CHECK: tile.mma
// CHECK: tile.barrier pinned
// CHECK: %[[AGAIN:.*]] = tile.id wave
// CHECK: arith.cmpi ult, %[[AGAIN]], %c4_i32
// CHECK-NEXT: scf.if
// CHECK-NEXT: tile.barrier pinned
tile.kernel @two_buffers(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 2], stages = 2, ping_pong = true>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// A single buffer is overwritten between the halves of the last mma, when both groups of waves have read all of it.
// CHECK-LABEL: @one_buffer
// CHECK-COUNT-5: tile.barrier pinned
// CHECK: %[[HALF:.*]] = tile.mma "{{.*}}" half 0
// CHECK: tile.barrier pinned
// CHECK-NEXT: tile.shared_store
// CHECK-NEXT: tile.barrier pinned
// CHECK: tile.mma "{{.*}}" half 1 {{.*}} plus %[[HALF]]
// CHECK-COUNT-2: tile.barrier pinned
tile.kernel @one_buffer(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 2], ping_pong = true>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// The second dot's operands pass through shared memory, which no barrier could protect with the halves out of step.
// CHECK-LABEL: @other_traffic
// CHECK: tile.stage
tile.kernel @other_traffic(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 2], ping_pong = true>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    %fourth = tile.dot %square, %square : !acc, !acc -> !acc
    tile.store %fourth, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// The schedule does not ask for ping-pong.
// CHECK-LABEL: @not_asked
// CHECK: tile.stage
tile.kernel @not_asked(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 2]>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %a = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %square = tile.dot %a, %a : !staged, !staged -> !acc
    tile.store %square, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}

// In a chain, the phase between the barriers is the work between the dots. Each dot stores the next
// step's tile, and loads the one after that.
// CHECK-LABEL: @chain
// CHECK-COUNT-2: tile.barrier pinned
// CHECK: scf.for
// CHECK: tile.shared_store
// CHECK: tile.load
// CHECK: tile.mma
// CHECK: tile.set_priority 0
// CHECK-NEXT: tile.barrier pinned
// CHECK: math.exp
// CHECK: tile.barrier pinned
// CHECK-NEXT: tile.set_priority 1
// CHECK: tile.shared_store
// CHECK: tile.load
// CHECK: tile.mma
// CHECK: arith.cmpi ult
// CHECK: tile.barrier pinned
tile.kernel @chain(%x: !in, %y: !out) attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], stages = 2, ping_pong = true>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    %keys = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %scores = tile.dot %keys, %keys : !staged, !staged -> !acc
    %weights = tile.map %scores : (!acc) -> !tile {
    ^bb0(%score: f32):
      %weight = math.exp %score : f32
      %narrow = arith.truncf %weight : f32 to f16
      tile.yield %narrow : f16
    }
    %values = tile.stage : !staged {
      %t = tile.load %x as #x[%c0, %c0, %k] : !in -> !tile
      tile.yield %t : !tile
    }
    %sum = tile.dot %weights, %values : !tile, !staged -> !acc
    tile.store %sum, %y as #x[%c0, %c0, %k] : !acc -> !out
  }
}
