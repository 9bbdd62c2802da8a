// RUN: chert-opt %s --rock-partition --rock-merge-kernels | grep -v chert.source | FileCheck %s

!m = tensor<4x4xf32>

// The second kernel repeats the first. The third differs in an attribute, and the last two only in
// the order of two operands.
// CHECK:      rock.launch @chert.kernels::@f_reduce_sum(
// CHECK-NEXT: rock.launch @chert.kernels::@f_reduce_sum(
// CHECK-NEXT: rock.launch @chert.kernels::@f_reduce_max(
// CHECK-NEXT: rock.launch @chert.kernels::@f_reduce_sum_sub(
// CHECK-NEXT: rock.launch @chert.kernels::@f_reduce_sum_sub_1(
// CHECK:      module @chert.kernels
// CHECK-NOT:  func.func @f_reduce_sum_1
// CHECK:      func.func @f_reduce_max
func.func @f(%a: !m, %b: !m) -> (tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>, !m, !m) {
  %0 = rock.reduce sum %a : !m to tensor<4x1xf32>
  %1 = rock.reduce sum %b : !m to tensor<4x1xf32>
  %2 = rock.reduce max %b : !m to tensor<4x1xf32>
  %3 = rock.map %a, %b : !m, !m -> !m {
  ^bb0(%x: f32, %y: f32):
    %z = arith.subf %x, %y : f32
    rock.yield %z : f32
  }
  %4 = rock.map %a, %b : !m, !m -> !m {
  ^bb0(%x: f32, %y: f32):
    %z = arith.subf %y, %x : f32
    rock.yield %z : f32
  }
  %5 = rock.all_reduce sum %3 along [1] : !m
  %6 = rock.all_reduce sum %4 along [1] : !m
  return %0, %1, %2, %5, %6 : tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>, !m, !m
}
