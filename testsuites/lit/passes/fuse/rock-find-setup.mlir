// RUN: chert-opt %s --rock-partition --rock-find-setup | grep -v chert.source | FileCheck %s --implicit-check-not=setup,
// Arguments that are no weights may change with each call.
// RUN: sed 's/{chert.weight}//g' %s | chert-opt --rock-partition --rock-find-setup | not grep '{setup'

!m = tensor<4x4xf32>
!column = tensor<4x1xf32>

// What reads only weights, or the results of such launches, comes first. The minimum is a result,
// so each call must write it.
// CHECK-LABEL: func.func @f(
// CHECK-NEXT: %[[MAX:.*]] = rock.launch @chert.kernels::@f_reduce_max(%arg1) {{.*}} {setup,
// CHECK-NEXT: %[[ABS:.*]] = rock.launch @chert.kernels::@f_absf(%[[MAX]]) {{.*}} {setup,
// CHECK-NEXT: %[[SUM:.*]] = rock.launch @chert.kernels::@f_reduce_sum(%arg0)
// CHECK-NEXT: rock.launch @chert.kernels::@f_reduce_min(%arg1)
// CHECK-NEXT: rock.launch @chert.kernels::@f_mul(%[[SUM]], %[[ABS]])
func.func @f(%x: !m, %w: !m {chert.weight}) -> (!column, !column) {
  %0 = rock.reduce sum %x : !m to !column
  %1 = rock.materialize %0 : !column
  %2 = rock.reduce max %w : !m to !column
  %3 = rock.materialize %2 : !column
  %4 = rock.map %3 : !column -> !column {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  %5 = rock.materialize %4 : !column
  %6 = rock.map %1, %5 : !column, !column -> !column {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  %7 = rock.reduce min %w : !m to !column
  return %6, %7 : !column, !column
}

// An update of a buffer is setup if all that writes the buffer is. The second table is not: each
// call writes rows into it, and so must start from a fresh copy.
// CHECK-LABEL: func.func @updates(
// CHECK-NEXT: %[[COPY:.*]] = rock.launch {{.*}}(%arg1) {{.*}} {setup,
// CHECK-NEXT: %[[ROWS:.*]] = rock.launch {{.*}}scatter{{.*}} {setup,
// CHECK-NEXT: rock.overwrite %[[COPY]] with %[[ROWS]]
// CHECK: return
func.func @updates(%x: !m, %w: !m {chert.weight}, %ids: tensor<4x4xi32> {chert.weight}) -> !m {
  %0 = rock.materialize %w : !m
  %1 = rock.scatter %w into %0 by (i, j) -> (0, j) plus (%ids : tensor<4x4xi32>) times [1] on [0] : !m into !m
  %2 = rock.materialize %w : !m
  %3 = rock.scatter %x into %2 by (i, j) -> (0, j) plus (%ids : tensor<4x4xi32>) times [1] on [0] : !m into !m
  %4 = rock.map %1, %3 : !m, !m -> !m {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  return %4 : !m
}
