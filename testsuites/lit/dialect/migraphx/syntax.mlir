// RUN: chert-opt %s | chert-opt | FileCheck %s
// RUN: chert-opt %s --mlir-print-op-generic | chert-opt | FileCheck %s

// A list of strides may look like a hexadecimal number, and rank 0 has none.
// CHECK-LABEL: @types
// CHECK-SAME: !migraphx.shaped<2x10x3xf16, 0x10x1>
// CHECK-SAME: !migraphx.shaped<f32>
// CHECK-SAME: !migraphx.shaped<?x4xui8, ?x1>
func.func private @types(!migraphx.shaped<2x10x3xf16, 0x10x1>, !migraphx.shaped<f32>,
                         !migraphx.shaped<?x4xui8, ?x1>)

// CHECK-LABEL: @prefix_is_optional
// CHECK: migraphx.add %arg0, %arg0 : <3xf32, 1>, <3xf32, 1> -> <3xf32, 1>
func.func @prefix_is_optional(%x: !migraphx.shaped<3xf32, 1>) {
  %0 = migraphx.add %x, %x : !migraphx.shaped<3xf32, 1>, <3xf32, 1> -> !migraphx.shaped<3xf32, 1>
  return
}

// CHECK-LABEL: @undeclared_attributes
// CHECK: migraphx.convert %arg0 {target_type = 1 : i64} : <3xf32, 1> to <3xf16, 1>
// CHECK: migraphx.multibroadcast %arg0 {out_dyn_dims = [], out_lens = [2, 3]}
// CHECK: migraphx.reshape %arg0 {dims = [-1, 1]}
func.func @undeclared_attributes(%x: !migraphx.shaped<3xf32, 1>) {
  %0 = migraphx.convert %x {target_type = 1 : i64} : <3xf32, 1> to <3xf16, 1>
  %1 = migraphx.multibroadcast %x {out_dyn_dims = [], out_lens = [2 : i64, 3]} : <3xf32, 1> -> <2x3xf32, 0x1>
  %2 = migraphx.reshape %x {dims = [-1, 1]} : <3xf32, 1> -> <3x1xf32, 1x1>
  return
}

!fp4 = !migraphx.shaped<32x32xf4E2M1FN, 32x1>
!scales = !migraphx.shaped<32x32xf8E8M0FNU, 32x1>

// CHECK-LABEL: @optional_operands
// CHECK: migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <3xf16, 0>
// CHECK: migraphx.quantizelinear %0, %0, %arg0 : <3xf16, 0>, <3xf16, 0>, !migraphx.shaped<3xsi8, 1> -> <3xsi8, 1>
// CHECK: migraphx.dequantizelinear %1, %0 : <3xsi8, 1>, <3xf16, 0> -> <3xf16, 1>
// CHECK: migraphx.quant_dot %arg1 scaled by %arg2, %arg1 scaled by %arg2 : <32x32xf4E2M1FN, 32x1> scaled by !migraphx.shaped<
func.func @optional_operands(%zero: !migraphx.shaped<3xsi8, 1>, %a: !fp4, %s: !scales) {
  %0 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <3xf16, 0>
  %1 = migraphx.quantizelinear %0, %0, %zero : <3xf16, 0>, <3xf16, 0>, !migraphx.shaped<3xsi8, 1> -> <3xsi8, 1>
  %2 = migraphx.dequantizelinear %1, %0 : <3xsi8, 1>, <3xf16, 0> -> <3xf16, 1>
  %3 = migraphx.quant_dot %a scaled by %s, %a scaled by %s : !fp4 scaled by !scales, !fp4 scaled by !scales -> <32x32xf32, 32x1>
  return
}
