// The accumulator of an asynchronous instruction cannot spill, so it must fit the registers that the
// schedule's occupancy leaves to each thread.
//
// RUN: chert-opt %s --arch sm_90 --tile-select-instructions | FileCheck %s --check-prefix=ONE
// RUN: sed 's/occupancy = 1/occupancy = 3/' %s | chert-opt --arch sm_90 --tile-select-instructions \
// RUN:   | FileCheck %s --check-prefix=THREE
// ONE: using "wgmma
// THREE: using "mma

#y = #tile.access<[1, 128, 128], (g, m, n) -> (m * 128 + n)>
tile.kernel @wide(%y: memref<16384xf32>) attributes {schedule = #rock.schedule<waves = [8, 1], occupancy = 1>, workgroups = 1} {
  %a = tile.map : () -> tensor<128x128xf16> {
    %one = arith.constant 1.0 : f16
    tile.yield %one : f16
  }
  %c = tile.dot %a, %a : tensor<128x128xf16>, tensor<128x128xf16> -> tensor<128x128xf32>
  %c0 = arith.constant 0 : i32
  tile.store %c, %y as #y[%c0, %c0, %c0] : tensor<128x128xf32> -> memref<16384xf32>
}
