// Graphs that only resemble attention keep their two matmuls.
// RUN: chert-opt %s --rock-import | FileCheck %s --implicit-check-not=rock.attention
// RUN: chert-verify %s --arch gfx942

!q = !migraphx.shaped<2x4x8xf16, 32x8x1>
!k = !migraphx.shaped<2x8x6xf16, 48x1x8>
!v = !migraphx.shaped<2x6x8xf16, 48x8x1>
!s = !migraphx.shaped<2x4x6xf16, 24x6x1>
!wide = !migraphx.shaped<2x4x6xf32, 24x6x1>
!row = !migraphx.shaped<2x4x1xf32, 4x1x1>

// CHECK-LABEL: @softmax_over_queries(
// CHECK-COUNT-2: rock.gemm
func.func @softmax_over_queries(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %p = migraphx.softmax %s {axis = 1} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @another_maximum(
// CHECK-COUNT-2: rock.gemm
func.func @another_maximum(%q: !q, %k: !k, %v: !v, %other: !wide) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %max = migraphx.reduce_max %other {axes = [2]} : !wide -> !row
  %low = migraphx.sub %x, %max : !wide, !row -> !wide
  %exp = migraphx.exp %low : !wide -> !wide
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !wide -> !row
  %w = migraphx.div %exp, %sum : !wide, !row -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @another_rows_sum(
// CHECK-COUNT-2: rock.gemm
func.func @another_rows_sum(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %max = migraphx.reduce_max %x {axes = [2]} : !wide -> !row
  %low = migraphx.sub %x, %max : !wide, !row -> !wide
  %exp = migraphx.exp %low : !wide -> !wide
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !wide -> !row
  %rows = migraphx.reshape %sum {dims = [4, 2, 1]} : !row -> <4x2x1xf32, 2x1x1>
  %mixed = migraphx.transpose %rows {permutation = [1, 0, 2]} : <4x2x1xf32, 2x1x1> -> !row
  %w = migraphx.div %exp, %mixed : !wide, !row -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @first_matmul_is_needed(
// CHECK-COUNT-2: rock.gemm
func.func @first_matmul_is_needed(%q: !q, %k: !k, %v: !v) -> (!q, !s) {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %p = migraphx.relu %s : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out, %p : !q, !s
}

// CHECK-LABEL: @rows_and_columns_mixed(
// CHECK-COUNT-2: rock.gemm
func.func @rows_and_columns_mixed(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %t = migraphx.transpose %s {permutation = [0, 2, 1]} : !s -> <2x6x4xf16, 24x4x1>
  %p = migraphx.reshape %t {dims = [2, 4, 6]} : <2x6x4xf16, 24x4x1> -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}
