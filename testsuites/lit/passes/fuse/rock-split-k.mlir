// RUN: chert-opt %s --rock-split-k | FileCheck %s --implicit-check-not='split ='

#in_four = #rock.plan<tile = [16, 16, 32], instructions = ["fma.f32"], split = 4, schedule = <waves = [1, 1]>>
#in_two = #rock.plan<tile = [16, 32, 16, 16], instructions = ["fma.f32", "fma.f32"], split = 2, schedule = <waves = [1, 1]>>

// Each quarter of K is a batch. The parts are added in f32, and only then rounded.
// CHECK-LABEL: @matmul
// CHECK: %[[A:.*]] = rock.view %arg0 by (d0, d1, d2) -> (0, d1, d0 * 64 + d2)
// CHECK: %[[B:.*]] = rock.view %arg1 by (d0, d1, d2) -> (0, d0 * 64 + d1, d2)
// CHECK: rock.gemm %[[A]], %[[B]] {plan = #rock.plan<tile = [16, 16, 32], {{.*}} -> tensor<4x16x16xf32>
// CHECK: rock.reduce sum {{.*}} : tensor<1x4x16x16xf32> to tensor<1x1x16x16xf32>
// CHECK: arith.truncf
func.func @matmul(%a: tensor<1x16x256xf16>, %b: tensor<1x256x16xf16>) -> tensor<1x16x16xf16> {
  %c = rock.gemm %a, %b {plan = #in_four} : tensor<1x16x256xf16>, tensor<1x256x16xf16> -> tensor<1x16x16xf16>
  return %c : tensor<1x16x16xf16>
}

// A part is whole tiles of K, and here there is only one.
// CHECK-LABEL: @one_tile
// CHECK-NEXT: rock.gemm %arg0, %arg1 {plan
// CHECK-NEXT: return
func.func @one_tile(%a: tensor<1x16x32xf16>, %b: tensor<1x32x16xf16>) -> tensor<1x16x16xf16> {
  %c = rock.gemm %a, %b {plan = #in_four} : tensor<1x16x32xf16>, tensor<1x32x16xf16> -> tensor<1x16x16xf16>
  return %c : tensor<1x16x16xf16>
}

// 100 keys become 2 parts of 64, whose padding is masked. The merge weighs them by their log-sum-exps.
// CHECK-LABEL: @attention
// CHECK: %[[O:.*]], %[[LSE:.*]] = rock.attention {{.*}} tensor<2x64x16xf32> -> tensor<2x16x16xf32>, tensor<2x16x2xf32>
// CHECK: arith.constant 100 : i32
// CHECK: arith.select
// CHECK-DAG: rock.materialize %[[O]]
// CHECK-DAG: rock.materialize %[[LSE]]
// CHECK-COUNT-2: math.exp
// CHECK: arith.divf
func.func @attention(%q: tensor<1x16x16xf32>, %k: tensor<1x16x100xf32>, %v: tensor<1x100x16xf32>) -> tensor<1x16x16xf32> {
  %o = rock.attention %q, %k, %v {plan = #in_two}
      : tensor<1x16x16xf32>, tensor<1x16x100xf32>, tensor<1x100x16xf32> -> tensor<1x16x16xf32> {
  ^bb0(%score: f32):
    rock.yield %score : f32
  }
  return %o : tensor<1x16x16xf32>
}
