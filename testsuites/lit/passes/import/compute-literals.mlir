// RUN: chert-opt %s --rock-compute-literals | FileCheck %s

// CHECK-LABEL: @ramp
// CHECK-NEXT: rock.iota : tensor<4xi32>
// CHECK-NEXT: rock.view %{{.*}} by (d0, d1) -> (d0 + d1)
// CHECK: arith.constant -2 : i32
// CHECK-NEXT: arith.addi
func.func @ramp() -> tensor<2x3xi32> {
  %0 = arith.constant dense<[[-2, -1, 0], [-1, 0, 1]]> : tensor<2x3xi32>
  return %0 : tensor<2x3xi32>
}

// CHECK-LABEL: @triangle
// CHECK-DAG: rock.view %{{.*}} by (d0, d1) -> (d1)
// CHECK-DAG: rock.view %{{.*}} by (d0, d1) -> (d0 + 1)
// CHECK: arith.cmpi sgt
// CHECK: arith.select
func.func @triangle() -> tensor<2x4xf32> {
  %0 = arith.constant dense<[[0.0, 0.0, -9.0, -9.0], [0.0, 0.0, 0.0, -9.0]]> : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// Each is one element away.
// CHECK-LABEL: @neither
// CHECK-COUNT-3: arith.constant dense<[
func.func @neither() -> (tensor<4xi32>, tensor<3x3xi8>, tensor<2x1x2xi8>) {
  %0 = arith.constant dense<[0, 1, 2, 4]> : tensor<4xi32>
  %1 = arith.constant dense<[[0, 1, 1], [0, 1, 1], [0, 0, 0]]> : tensor<3x3xi8>
  %2 = arith.constant dense<[[[0, 1]], [[0, 0]]]> : tensor<2x1x2xi8>
  return %0, %1, %2 : tensor<4xi32>, tensor<3x3xi8>, tensor<2x1x2xi8>
}
