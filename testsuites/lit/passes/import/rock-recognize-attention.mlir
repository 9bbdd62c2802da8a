// RUN: chert-opt %s --rock-recognize-attention --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.reduce --implicit-check-not=rock.attention

!m = tensor<1x16x16xf32>
!column = tensor<1x16x1xf32>

// Two matmuls with a softmax between them are one op. The bias becomes an extra operand of its region.
// CHECK-LABEL: @softmax
// CHECK: rock.attention %arg0, %arg1, %arg2 extras(%arg3 : tensor<1x16x16xf32>) :
// CHECK-NEXT: ^bb0(%[[SCORE:.*]]: f32, %[[BIAS:.*]]: f32)
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[SCORE]], %[[BIAS]]
// CHECK-NEXT: rock.yield %[[SUM]]
func.func @softmax(%q: !m, %k: !m, %v: !m, %bias: !m) -> !m {
  %dot = rock.gemm %q, %k : !m, !m -> !m
  %scores = rock.map %dot, %bias : !m, !m -> !m {
  ^bb0(%x: f32, %y: f32):
    %z = arith.addf %x, %y : f32
    rock.yield %z : f32
  }
  %max = rock.reduce max %scores : !m to !column
  %maxima = rock.view %max by (g, i, j) -> (g, i, 0) : !column to !m
  %weights = rock.map %scores, %maxima : !m, !m -> !m {
  ^bb0(%x: f32, %y: f32):
    %below = arith.subf %x, %y : f32
    %z = math.exp %below : f32
    rock.yield %z : f32
  }
  %sum = rock.reduce sum %weights : !m to !column
  %sums = rock.view %sum by (g, i, j) -> (g, i, 0) : !column to !m
  %p = rock.map %weights, %sums : !m, !m -> !m {
  ^bb0(%x: f32, %y: f32):
    %z = arith.divf %x, %y : f32
    rock.yield %z : f32
  }
  %o = rock.gemm %p, %v : !m, !m -> !m
  return %o : !m
}

// Without a softmax they are fused too.
// CHECK-LABEL: @chain
// CHECK: rock.attention %arg0, %arg1, %arg2 {no_softmax}
func.func @chain(%a: !m, %b: !m, %c: !m) -> !m {
  %ab = rock.gemm %a, %b : !m, !m -> !m
  %abc = rock.gemm %ab, %c : !m, !m -> !m
  return %abc : !m
}

// But not if the first has to be stored anyway.
// CHECK-LABEL: @first_is_needed
// CHECK-COUNT-2: rock.gemm
func.func @first_is_needed(%a: !m, %b: !m, %c: !m) -> (!m, !m) {
  %ab = rock.gemm %a, %b : !m, !m -> !m
  %abc = rock.gemm %ab, %c : !m, !m -> !m
  return %ab, %abc : !m, !m
}
