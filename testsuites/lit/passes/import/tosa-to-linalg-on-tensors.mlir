// RUN: chert-opt %s --tosa-to-linalg-on-tensors --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tosa.

// The perf_config outlives upstream's conversions.
// CHECK-LABEL: @matmul
// CHECK: %[[MATMUL:.*]] = linalg.batch_matmul {perf_config = "split=2"} ins(%arg0, %arg1
// CHECK: linalg.generic {{.*}} ins(%[[MATMUL]]
// CHECK: math.tanh
func.func @matmul(%a: tensor<1x4x8xf32>, %b: tensor<1x8x2xf32>) -> tensor<1x4x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %c = tosa.matmul %a, %b, %zero, %zero {perf_config = "split=2"}
      : (tensor<1x4x8xf32>, tensor<1x8x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x2xf32>
  %y = tosa.tanh %c : (tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  return %y : tensor<1x4x2xf32>
}

// Other dialects are left alone.
// CHECK-LABEL: @rock
// CHECK-NEXT: rock.reduce sum %arg0
func.func @rock(%x: tensor<4x8xf32>) -> tensor<4x1xf32> {
  %y = rock.reduce sum %x : tensor<4x8xf32> to tensor<4x1xf32>
  return %y : tensor<4x1xf32>
}

// -----

func.func @custom(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{needs a dictionary as its implementation_attrs}}
  %y = tosa.custom %x {domain_name = "migraphx", operator_name = "relu", implementation_attrs = "[]"}
      : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
