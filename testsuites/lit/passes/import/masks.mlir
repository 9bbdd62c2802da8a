// A mask becomes an operand only where it is proved to be one.
// RUN: chert-opt %s --rock-import | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.reduce
// RUN: chert-opt %s --migraphx-to-tosa --rock-import \
// RUN:   | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.reduce
// RUN: chert-verify %s --arch gfx942

!q = !migraphx.shaped<2x4x8xf16, 32x8x1>
!k = !migraphx.shaped<2x8x6xf16, 48x1x8>
!v = !migraphx.shaped<2x6x8xf16, 48x8x1>
!s = !migraphx.shaped<2x4x6xf16, 24x6x1>
!wide = !migraphx.shaped<2x4x6xf32, 24x6x1>
!index = !migraphx.shaped<2x4x6xsi32, 24x6x1>
!flag = !migraphx.shaped<2x4x6xsi8, 24x6x1>
!keys = !migraphx.shaped<1x1x6xsi32, 6x6x1>
!rows = !migraphx.shaped<1x4x1xsi32, 4x1x1>
!each = !migraphx.shaped<2x4x6xsi32, 1x0x0>

// CHECK-LABEL: @causal(
// CHECK: rock.attention {{.*}} mask(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @causal(%q: !q, %k: !k, %v: !v) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %row = migraphx.literal(dense<[[[0], [1], [2], [3]]]> : tensor<1x4x1xsi32>) : !rows
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater %key, %row : !index, !rows -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @two_rows_for_each_query(
// CHECK: rock.attention {{.*}} mask(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @two_rows_for_each_query(%q: !q, %k: !k, %v: !v) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %queries = migraphx.literal(dense<[[2], [3]]> : tensor<2x1xsi32>) : <2x1xsi32, 1x1>
  %pairs = migraphx.multibroadcast %queries : <2x1xsi32, 1x1> -> <2x2xsi32, 1x0>
  %row = migraphx.reshape %pairs {dims = [1, 4, 1]} : <2x2xsi32, 1x0> -> !rows
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater %key, %row : !index, !rows -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @prefix(
// CHECK: rock.attention {{.*}} mask(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @prefix(%q: !q, %k: !k, %v: !v, %n: !each {chert.values = dense<[3, 1]> : tensor<2xsi32>}) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %row = migraphx.literal(dense<[[[0], [1], [2], [3]]]> : tensor<1x4x1xsi32>) : !rows
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %limit = migraphx.add %row, %n : !rows, !each -> !index
  %test = migraphx.greater %key, %limit : !index, !index -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @length(
// CHECK: arith.constant -1 : i64
// CHECK: rock.attention {{.*}} last(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @length(%q: !q, %k: !k, %v: !v, %n: !each {chert.values = dense<[3, 1]> : tensor<2xsi32>}) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater_or_equal %key, %n : !index, !each -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @window(
// CHECK: rock.attention {{.*}} first({{.*}}) last(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @window(%q: !q, %k: !k, %v: !v, %n: !each {chert.values = dense<[3, 1]> : tensor<2xsi32>}) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %back = migraphx.literal(dense<1> : tensor<1xsi32>) : !index
  %start = migraphx.sub %n, %back : !each, !index -> !index
  %test = migraphx.greater %key, %n : !index, !each -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %test2 = migraphx.greater %start, %key : !index, !index -> !index
  %flag2 = migraphx.convert %test2 : !index to !flag
  %masked2 = migraphx.where %flag2, %never, %masked : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked2 {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @added_triangle(
// CHECK: rock.attention {{.*}} mask(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @added_triangle(%q: !q, %k: !k, %v: !v) -> !q {
  %mask = migraphx.literal(dense<[[[0.0, 0.0, 0xFC00, 0xFC00, 0xFC00, 0xFC00], [0.0, 0.0, 0.0, 0xFC00, 0xFC00, 0xFC00], [0.0, 0.0, 0.0, 0.0, 0xFC00, 0xFC00], [0.0, 0.0, 0.0, 0.0, 0.0, 0xFC00]]]> : tensor<1x4x6xf16>) : <1x4x6xf16, 24x6x1>
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %masked = migraphx.add %s, %mask : !s, <1x4x6xf16, 24x6x1> -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @finite_is_no_mask(
// CHECK-NOT: mask(
// CHECK-NOT: last(
// CHECK: arith.select
func.func @finite_is_no_mask(%q: !q, %k: !k, %v: !v) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %row = migraphx.literal(dense<[[[0], [1], [2], [3]]]> : tensor<1x4x1xsi32>) : !rows
  %never = migraphx.literal(dense<-6.550400e+04> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater %key, %row : !index, !rows -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @uneven_rows(
// CHECK: rock.attention {{.*}} mask(
// CHECK-NOT: arith.select
// CHECK: rock.yield
func.func @uneven_rows(%q: !q, %k: !k, %v: !v) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %row = migraphx.literal(dense<[[[0], [1], [2], [4]]]> : tensor<1x4x1xsi32>) : !rows
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater %key, %row : !index, !rows -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %p = migraphx.softmax %masked {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// tanh makes minus infinity -1, so the keys count after all.
// CHECK-LABEL: @undone_by_a_cap(
// CHECK-NOT: mask(
// CHECK-NOT: last(
// CHECK: arith.select
func.func @undone_by_a_cap(%q: !q, %k: !k, %v: !v) -> !q {
  %ramp = migraphx.literal(dense<[[[0, 1, 2, 3, 4, 5]]]> : tensor<1x1x6xsi32>) : !keys
  %key = migraphx.multibroadcast %ramp : !keys -> !index
  %row = migraphx.literal(dense<[[[0], [1], [2], [3]]]> : tensor<1x4x1xsi32>) : !rows
  %never = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : !s
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %test = migraphx.greater %key, %row : !index, !rows -> !index
  %flag = migraphx.convert %test : !index to !flag
  %masked = migraphx.where %flag, %never, %s : !flag, !s, !s -> !s
  %capped = migraphx.tanh %masked : !s -> !s
  %p = migraphx.softmax %capped {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}
