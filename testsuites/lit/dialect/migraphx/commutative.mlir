// RUN: chert-opt %s --cse | FileCheck %s

!v = !migraphx.shaped<4xf32, 1>

// CHECK: %[[MAX:.*]] = migraphx.max %arg0, %arg1
// CHECK-NEXT: %[[FIRST:.*]] = migraphx.sub %arg0, %arg1
// CHECK-NEXT: %[[SECOND:.*]] = migraphx.sub %arg1, %arg0
// CHECK-NEXT: return %[[MAX]], %[[MAX]], %[[FIRST]], %[[SECOND]]
func.func @either_order(%x: !v, %y: !v) -> (!v, !v, !v, !v) {
  %0 = migraphx.max %x, %y : !v, !v -> !v
  %1 = migraphx.max %y, %x : !v, !v -> !v
  %2 = migraphx.sub %x, %y : !v, !v -> !v
  %3 = migraphx.sub %y, %x : !v, !v -> !v
  return %0, %1, %2, %3 : !v, !v, !v, !v
}
