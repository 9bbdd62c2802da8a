// RUN: chert-opt %s --arch gfx942 --rock-store-shared | FileCheck %s --implicit-check-not=rock.materialize

!m = tensor<8192x8192xf16>
!row = tensor<1x8192xf16>

// The later reductions start from the second sum, and not from its three terms.
// CHECK-LABEL: @residuals
// CHECK: rock.reduce
// CHECK: %[[STORED:.*]] = rock.materialize
// CHECK: rock.reduce max %[[STORED]]
// CHECK: rock.map %[[STORED]], %arg3
func.func @residuals(%x0: !m, %a1: !m, %a2: !m, %a3: !m, %a4: !m, %a5: !m)
    -> (!row, !row, !row, !row, !row) {
  %x1 = rock.map %x0, %a1 : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %s1 = rock.reduce max %x1 : !m to !row
  %x2 = rock.map %x1, %a2 : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %s2 = rock.reduce max %x2 : !m to !row
  %x3 = rock.map %x2, %a3 : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %s3 = rock.reduce max %x3 : !m to !row
  %x4 = rock.map %x3, %a4 : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %s4 = rock.reduce max %x4 : !m to !row
  %x5 = rock.map %x4, %a5 : !m, !m -> !m {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %s5 = rock.reduce max %x5 : !m to !row
  return %s1, %s2, %s3, %s4, %s5 : !row, !row, !row, !row, !row
}

// Reading so little twice costs less than a launch.
// CHECK-LABEL: @small
!small = tensor<64x64xf16>
!sums = tensor<1x64xf16>
func.func @small(%x: !small, %y: !small) -> (!sums, !sums) {
  %sum = rock.map %x, %y : !small, !small -> !small {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.addf %e0, %e1 : f16
    rock.yield %r : f16
  }
  %most = rock.reduce max %sum : !small to !sums
  %least = rock.reduce min %sum : !small to !sums
  return %most, %least : !sums, !sums
}

// It is stored before the matmul, whose epilogue can then still read it.
// CHECK-LABEL: @broadcast
// CHECK: rock.materialize {{.*}} : tensor<1x8192xf16>
// CHECK: rock.gemm
!tall = tensor<1x1048576x8192xf16>
!square = tensor<1x8192x8192xf16>
func.func @broadcast(%a: !tall, %b: !square, %row: !row) -> !tall {
  %c = rock.gemm %a, %b : !tall, !square -> !tall
  %scale = rock.map %row : !row -> !row {
  ^bb0(%e0: f16):
    %r = math.erf %e0 : f16
    rock.yield %r : f16
  }
  %scales = rock.view %scale by (g, i, j) -> (0, j) : !row to !tall
  %y = rock.map %c, %scales : !tall, !tall -> !tall {
  ^bb0(%e0: f16, %e1: f16):
    %r = arith.mulf %e0, %e1 : f16
    rock.yield %r : f16
  }
  return %y : !tall
}

// The copy computes the value.
// CHECK-LABEL: @copied
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: %[[TURNED:.*]] = rock.view %[[MAP]]
// CHECK: rock.materialize %[[TURNED]]
func.func @copied(%x: !m) -> !m {
  %y = rock.map %x : !m -> !m {
  ^bb0(%e0: f16):
    %r = math.absf %e0 : f16
    rock.yield %r : f16
  }
  %stored = rock.materialize %y : !m
  %turned = rock.view %stored by (i, j) -> (j, i) : !m to !m
  %copy = rock.materialize %turned : !m
  return %copy : !m
}
