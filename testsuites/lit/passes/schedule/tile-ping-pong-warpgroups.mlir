// RUN: chert-opt %s --arch sm_90 --tile-ping-pong-warpgroups --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.ping_pong --implicit-check-not=tile.consumer_skip

// Each warpgroup takes every other tile, and skips the 8 stages of those between. The two K loops
// run in ping-pong order.
// CHECK-LABEL: @alternate
// CHECK: %[[WAVE:.*]] = tile.id wave
// CHECK: %[[OWN:.*]] = arith.divui %[[WAVE]], %c4_i32
// CHECK: %[[BEFORE:.*]] = arith.muli %[[OWN]], %c8_i32
// CHECK: tile.consumer_skip %{{.*}}, %[[BEFORE]]
// CHECK: scf.for %{{.*}} = %[[OWN]] to %c8_i32 step %c2_i32
// CHECK: tile.ping_pong_wait
// CHECK-NEXT: scf.for %[[K:.*]] = %
// CHECK: %[[IS_LAST:.*]] = arith.cmpi eq, %[[K]], %c7_i32
// CHECK-NEXT: scf.if %[[IS_LAST]]
// CHECK-NEXT: tile.ping_pong_arrive
// CHECK: tile.consumer_skip %{{.*}}, %c8_i32
tile.kernel @alternate() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, ping_pong = true>} {
  %pipeline = tile.pipeline 2
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      scf.for %k = %c0 to %c8 step %c1 : i32 {
        %full = tile.consumer_wait %pipeline
        tile.consumer_release %pipeline
      }
    }
  }
}

// The schedule does not ask for ping-pong.
// CHECK-LABEL: @not_asked
// CHECK-COUNT-2: scf.for %{{.*}} = %c0_i32 to %c8_i32 step %c1_i32
tile.kernel @not_asked() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2>} {
  %pipeline = tile.pipeline 2
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 1 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      scf.for %k = %c0 to %c8 step %c1 : i32 {
        %full = tile.consumer_wait %pipeline
        tile.consumer_release %pipeline
      }
    }
  }
}

// -----

// A warpgroup could not tell how many stages the other's tile takes.
tile.kernel @varying_length() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, ping_pong = true>} {
  %pipeline = tile.pipeline 2
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      scf.for %k = %c0 to %tile step %c1 : i32 {
        // expected-error @+1 {{stages its tiles in at most one loop, of constant length}}
        %full = tile.consumer_wait %pipeline
        tile.consumer_release %pipeline
      }
    }
  }
}

// -----

tile.kernel @scratch() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, ping_pong = true>} {
  %pipeline = tile.pipeline 2
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      // expected-error @+1 {{with ping-pong, no tile can pass between waves}}
      %scratch = tile.shared_alloc 1 : memref<16x16xf32>
    }
  }
}

// -----

tile.kernel @no_loop() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, ping_pong = true>} {
  %pipeline = tile.pipeline 2
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  // expected-error @+1 {{needs consumers that loop over their tiles}}
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    %full = tile.consumer_wait %pipeline
  }
}

// -----

// The second warpgroup's wait for tile 3 would be satisfied by the phase before tile 0.
tile.kernel @odd() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 3, ping_pong = true>} {
  // expected-error @+1 {{needs an even number of stages}}
  %pipeline = tile.pipeline 3
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %pipeline for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      %full = tile.consumer_wait %pipeline
      tile.consumer_release %pipeline
    }
  }
}

// -----

// The warpgroups share one buffer for a residual. Each waits until the other has released it.
// CHECK-LABEL: @one_buffer
// CHECK-COUNT-2: tile.consumer_skip
// CHECK: tile.ping_pong_wait
// CHECK: tile.consumer_wait %{{[0-9]+$}}
// CHECK: tile.ping_pong_arrive
// CHECK: tile.consumer_wait %{{.*}} after_release
// CHECK-COUNT-2: tile.consumer_skip
tile.kernel @one_buffer() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, ping_pong = true>} {
  %operands = tile.pipeline 2
  %residual = tile.pipeline 1
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  tile.warp_specialize 2 producer {
    %empty = tile.producer_acquire %operands for 8192
  } consumer {
    scf.for %tile = %c0 to %c8 step %c1 : i32 {
      scf.for %k = %c0 to %c8 step %c1 : i32 {
        %full = tile.consumer_wait %operands
        tile.consumer_release %operands
      }
      %arrived = tile.consumer_wait %residual
      tile.consumer_release %residual
    }
  }
}
