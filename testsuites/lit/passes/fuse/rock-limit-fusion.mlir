// RUN: chert-opt %s --rock-limit-fusion | FileCheck %s --implicit-check-not=rock.materialize

!m = tensor<1x8x8xf32>

// CHECK-LABEL: @few
func.func @few(%x0: !m, %x1: !m, %x2: !m, %x3: !m, %x4: !m, %x5: !m) -> !m {
  %sum = rock.map %x0, %x1, %x2, %x3, %x4, %x5 : !m, !m, !m, !m, !m, !m -> !m {
  ^bb0(%e0: f32, %e1: f32, %e2: f32, %e3: f32, %e4: f32, %e5: f32):
    %s1 = arith.addf %e0, %e1 : f32
    %s2 = arith.addf %s1, %e2 : f32
    %s3 = arith.addf %s2, %e3 : f32
    %s4 = arith.addf %s3, %e4 : f32
    %s5 = arith.addf %s4, %e5 : f32
    rock.yield %s5 : f32
  }
  %product = rock.gemm %sum, %x0 : !m, !m -> !m
  return %product : !m
}

// CHECK-LABEL: @many
// CHECK: %[[STORED:.*]] = rock.materialize
// CHECK-NEXT: rock.gemm %[[STORED]]
func.func @many(%x0: !m, %x1: !m, %x2: !m, %x3: !m, %x4: !m, %x5: !m, %x6: !m) -> !m {
  %sum = rock.map %x0, %x1, %x2, %x3, %x4, %x5, %x6 : !m, !m, !m, !m, !m, !m, !m -> !m {
  ^bb0(%e0: f32, %e1: f32, %e2: f32, %e3: f32, %e4: f32, %e5: f32, %e6: f32):
    %s1 = arith.addf %e0, %e1 : f32
    %s2 = arith.addf %s1, %e2 : f32
    %s3 = arith.addf %s2, %e3 : f32
    %s4 = arith.addf %s3, %e4 : f32
    %s5 = arith.addf %s4, %e5 : f32
    %s6 = arith.addf %s5, %e6 : f32
    rock.yield %s6 : f32
  }
  %product = rock.gemm %sum, %x0 : !m, !m -> !m
  return %product : !m
}
