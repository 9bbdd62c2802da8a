// RUN: chert-opt %s --arch gfx942 --tile-defer-reductions | FileCheck %s --implicit-check-not=tile.reduce

// Four lanes share each row.
!tile = tensor<16x16xf32, #tile.layout<element [4:n1], lane [16:m1, 4:n4]>>
!column = tensor<16x1xf32, #tile.layout<lane [16:m1, 4:m0]>>
!buffer = memref<2048xf32>
#x = #tile.access<[1, 16, 128], (g, m, n) -> (m * 128 + n)>
#schedule = #rock.schedule<waves = [1, 1]>

// The loop carries a sum for each of the four lanes, and only one reduction after it shuffles.
// CHECK-LABEL: @running_sum
// CHECK: %[[SHARES:.*]] = scf.for {{.*}} -> (tensor<16x4xf32
// CHECK: tile.reduce {{.*}} -> tensor<16x4xf32
// CHECK: scf.yield
// CHECK: %[[TOTAL:.*]] = tile.reduce %[[SHARES]] along 1 {{.*}} -> tensor<16x1xf32
// CHECK: tile.store %[[TOTAL]]
tile.kernel @running_sum(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %zeros = tile.map : () -> !column {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %total = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %zeros) -> !column : i32 {
    %t = tile.load %x as #x[%c0, %c0, %k] : !buffer -> !tile
    %part = tile.reduce %t along 1 : !tile -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    %next = tile.map %sum, %part : (!column, !column) -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    scf.yield %next : !column
  }
  tile.store %total, %y as #x[%c0, %c0, %c0] : !column -> !buffer
}

// A sum of maxima is not the maximum of sums.
// CHECK-LABEL: @sum_of_maxima
// CHECK: tile.reduce {{.*}} -> tensor<16x1xf32
// CHECK: scf.yield
tile.kernel @sum_of_maxima(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %zeros = tile.map : () -> !column {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %total = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %zeros) -> !column : i32 {
    %t = tile.load %x as #x[%c0, %c0, %k] : !buffer -> !tile
    %part = tile.reduce %t along 1 : !tile -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.maxnumf %p, %q : f32
      tile.yield %r : f32
    }
    %next = tile.map %sum, %part : (!column, !column) -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    scf.yield %next : !column
  }
  tile.store %total, %y as #x[%c0, %c0, %c0] : !column -> !buffer
}

// Here each step needs the whole sum so far.
// CHECK-LABEL: @prefix_sums
// CHECK: tile.reduce {{.*}} -> tensor<16x1xf32
// CHECK: scf.yield
tile.kernel @prefix_sums(%x: !buffer, %y: !buffer) attributes {workgroups = 1, schedule = #schedule} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %zeros = tile.map : () -> !column {
    %zero = arith.constant 0.0 : f32
    tile.yield %zero : f32
  }
  %total = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %zeros) -> !column : i32 {
    %t = tile.load %x as #x[%c0, %c0, %k] : !buffer -> !tile
    %part = tile.reduce %t along 1 : !tile -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    %next = tile.map %sum, %part : (!column, !column) -> !column {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    tile.store %next, %y as #x[%c0, %c0, %k] : !column -> !buffer
    scf.yield %next : !column
  }
}
