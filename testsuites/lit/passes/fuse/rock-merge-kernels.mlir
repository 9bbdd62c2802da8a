// RUN: chert-opt %s --rock-partition --rock-merge-kernels | grep -v chert.source | FileCheck %s

!m = tensor<4x4xf32>

// The second kernel repeats the first. The third differs in an attribute, and the last two only in
// the order of two operands.
// CHECK:      rock.launch @chert.kernels::@f(
// CHECK-NEXT: rock.launch @chert.kernels::@f(
// CHECK-NEXT: rock.launch @chert.kernels::@f_2(
// CHECK-NEXT: rock.launch @chert.kernels::@f_3(
// CHECK-NEXT: rock.launch @chert.kernels::@f_4(
// CHECK:      module @chert.kernels
// CHECK-NOT:  func.func @f_1
// CHECK:      func.func @f_2
func.func @f(%a: !m, %b: !m) -> (!m, !m, !m, !m, !m) {
  %0 = rock.view %a by (i, j) -> (j, i) : !m to !m
  %1 = rock.view %b by (i, j) -> (j, i) : !m to !m
  %2 = rock.view %b by (i, j) -> (3 - j, i) : !m to !m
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
  return %0, %1, %2, %3, %4 : !m, !m, !m, !m, !m
}
