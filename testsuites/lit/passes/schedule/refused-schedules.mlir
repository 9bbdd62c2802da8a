// Every pass on tile kernels first holds the kernel's schedule against the chip.
// RUN: chert-opt %s --tile-normalize-loops --split-input-file --verify-diagnostics

// expected-error @+1 {{no chip is named: give --arch}}
tile.kernel @k() attributes {workgroups = 1} {
  tile.barrier
}

// -----

module attributes {rock.arch = "gfx942"} {
  // expected-error @+1 {{the schedule needs TMA, which gfx942 lacks}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "sm_90"} {
  // expected-error @+1 {{the schedule needs clusters of 16, which sm_90 lacks}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = tma, stages = 2, cluster = 16>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "sm_90"} {
  // expected-error @+1 {{with TMA, the schedule's waves must be 1 to}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [2, 1], loads = tma, stages = 2>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "sm_90"} {
  // expected-error @+1 {{whole warpgroups, and with ping-pong 1}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [8, 1], loads = tma, stages = 2, ping_pong = true>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "sm_90"} {
  // expected-error @+1 {{the schedule needs ping-pong without TMA, which sm_90 lacks}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [8, 1], ping_pong = true>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "gfx942"} {
  // expected-error @+1 {{ping-pong needs an even number of waves}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [3, 1], ping_pong = true>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "gfx1100"} {
  // expected-error @+1 {{the schedule needs 2 stages of asynchronous copies, which gfx1100 lacks}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [4, 1], loads = async_copy, stages = 2>} {
    tile.barrier
  }
}

// -----

module attributes {rock.arch = "gfx942"} {
  // expected-error @+1 {{the schedule needs workgroups of 2048 threads, which gfx942 lacks}}
  tile.kernel @k() attributes {workgroups = 1, schedule = #rock.schedule<waves = [8, 4]>} {
    tile.barrier
  }
}
