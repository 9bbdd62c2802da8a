// RUN: chert-opt %s --rock-import | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.reduce
// RUN: chert-opt %s --migraphx-to-tosa --rock-import \
// RUN:   | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.reduce
// RUN: chert-verify %s --arch gfx942

!q = !migraphx.shaped<2x4x8xf16, 32x8x1>
!k = !migraphx.shaped<2x8x6xf16, 48x1x8>
!v = !migraphx.shaped<2x6x8xf16, 48x8x1>
!s = !migraphx.shaped<2x4x6xf16, 24x6x1>
!wide = !migraphx.shaped<2x4x6xf32, 24x6x1>
!row = !migraphx.shaped<2x4x1xf32, 4x1x1>

// CHECK-LABEL: @softmax_op(
// CHECK: rock.attention {{.*}} {perf_config = "split=2"} : tensor<2x4x8xf16>, tensor<2x8x6xf16>, tensor<2x6x8xf16> ->
func.func @softmax_op(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %p = migraphx.softmax %s {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v {perf_config = "split=2"} : !s, !v -> !q
  return %out : !q
}

// The scores keep their f32 accumulator: rounding them to f16 overflows on real models.
// CHECK-LABEL: @division(
// CHECK: rock.attention
// CHECK-NEXT: ^bb0(%[[S:.*]]: f32):
// CHECK-NEXT: rock.yield %[[S]] : f32
func.func @division(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %max = migraphx.reduce_max %x {axes = [2]} : !wide -> !row
  %low = migraphx.sub %x, %max : !wide, !row -> !wide
  %exp = migraphx.exp %low : !wide -> !wide
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !wide -> !row
  %w = migraphx.div %exp, %sum : !wide, !row -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @reciprocal_and_log_sum_exp(
// CHECK: %[[OUT:.*]], %[[LSE:.*]] = rock.attention
// CHECK: rock.view %[[LSE]]
// CHECK: math.tanh
func.func @reciprocal_and_log_sum_exp(%q: !q, %k: !k, %v: !v) -> (!q, !row) {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %max = migraphx.reduce_max %x {axes = [2]} : !wide -> !row
  %low = migraphx.sub %x, %max : !wide, !row -> !wide
  %exp = migraphx.exp %low : !wide -> !wide
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !wide -> !row
  %log = migraphx.log %sum : !row -> !row
  %lse = migraphx.add %log, %max : !row, !row -> !row
  %used = migraphx.tanh %lse : !row -> !row
  %inverse = migraphx.recip %sum : !row -> !row
  %w = migraphx.mul %inverse, %exp : !row, !wide -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out, %used : !q, !row
}

// CHECK-LABEL: @widened_then_scaled(
// CHECK: rock.attention {{.*}} extras(%{{.*}} : tensor<2x4x6xf32>)
// CHECK-NEXT: ^bb0(%[[S:.*]]: f32, %[[SCALE:.*]]: f32):
// CHECK-NEXT: arith.mulf %[[S]], %[[SCALE]] : f32
// CHECK-NEXT: rock.yield %{{.*}} : f32
func.func @widened_then_scaled(%q: !q, %k: !k, %v: !v, %scale: !wide) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %y = migraphx.mul %x, %scale : !wide, !wide -> !wide
  %w = migraphx.softmax %y {axis = 2} : !wide -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @several_conversions(
// CHECK: rock.attention
// CHECK: arith.addf {{.*}} : f16
// CHECK: arith.extf
// CHECK: math.tanh {{.*}} : f32
// CHECK: arith.truncf {{.*}} : f32 to bf16
// CHECK: math.absf {{.*}} : bf16
// CHECK: rock.yield
func.func @several_conversions(%q: !q, %k: !k, %v: !v, %bias: !s) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %biased = migraphx.add %s, %bias : !s, !s -> !s
  %x = migraphx.convert %biased : !s to !wide
  %capped = migraphx.tanh %x : !wide -> !wide
  %brain = migraphx.convert %capped : !wide to <2x4x6xbf16, 24x6x1>
  %size = migraphx.abs %brain : <2x4x6xbf16, 24x6x1> -> <2x4x6xbf16, 24x6x1>
  %y = migraphx.convert %size : <2x4x6xbf16, 24x6x1> to !wide
  %w = migraphx.softmax %y {axis = 2} : !wide -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @narrowed(
// CHECK: rock.attention {{.*}} : tensor<2x4x8xf32>, tensor<2x8x6xf32>, tensor<2x6x8xf16>
// CHECK: arith.truncf {{.*}} : f32 to f16
// CHECK: arith.addf {{.*}} : f16
func.func @narrowed(%q: !migraphx.shaped<2x4x8xf32, 32x8x1>, %k: !migraphx.shaped<2x8x6xf32, 48x6x1>, %v: !v, %bias: !s) -> !q {
  %x = migraphx.dot %q, %k : <2x4x8xf32, 32x8x1>, <2x8x6xf32, 48x6x1> -> !wide
  %s = migraphx.convert %x : !wide to !s
  %biased = migraphx.add %s, %bias : !s, !s -> !s
  %p = migraphx.softmax %biased {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @dequantized(
// CHECK: rock.attention {{.*}} : tensor<2x4x8xi8>, tensor<2x8x6xi8>, tensor<2x6x8xf16>
// CHECK-NEXT: ^bb0(%[[S:.*]]: i32):
// CHECK-NEXT: arith.sitofp %[[S]] : i32 to f32
func.func @dequantized(%q: !migraphx.shaped<2x4x8xsi8, 32x8x1>, %k: !migraphx.shaped<2x8x6xsi8, 48x6x1>, %v: !v) -> !q {
  %scale = migraphx.literal(dense<0.00048828125> : tensor<1xf16>) : !s
  %x = migraphx.quant_dot %q, %k : <2x4x8xsi8, 32x8x1>, <2x8x6xsi8, 48x6x1> -> <2x4x6xsi32, 24x6x1>
  %s = migraphx.dequantizelinear %x, %scale : <2x4x6xsi32, 24x6x1>, !s -> !s
  %p = migraphx.softmax %s {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @transposed_scores(
// CHECK: rock.attention {{.*}} : tensor<2x4x8xf16>, tensor<2x8x6xf16>
func.func @transposed_scores(%q: !q, %k: !k, %v: !v) -> !q {
  %kt = migraphx.transpose %k {permutation = [0, 2, 1]} : !k -> !v
  %qt = migraphx.transpose %q {permutation = [0, 2, 1]} : !q -> <2x8x4xf16, 32x1x8>
  %st = migraphx.dot %kt, %qt : !v, <2x8x4xf16, 32x1x8> -> <2x6x4xf16, 24x4x1>
  %pt = migraphx.softmax %st {axis = 1} : <2x6x4xf16, 24x4x1> -> <2x6x4xf16, 24x4x1>
  %p = migraphx.transpose %pt {permutation = [0, 2, 1]} : <2x6x4xf16, 24x4x1> -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @chain(
// CHECK: rock.attention {{.*}} {no_softmax}
// CHECK: arith.maximumf
func.func @chain(%q: !q, %k: !k, %v: !v) -> !q {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %p = migraphx.relu %s : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// The softmax has the first claim on a matmul.
// CHECK-LABEL: @projection_first(
// CHECK: rock.gemm
// CHECK: rock.attention
// CHECK-NOT: no_softmax
func.func @projection_first(%q: !q, %k: !k, %v: !v, %w: !migraphx.shaped<8x8xf16, 8x1>) -> !q {
  %projected = migraphx.dot %q, %w : !q, <8x8xf16, 8x1> -> !q
  %s = migraphx.dot %projected, %k : !q, !k -> !s
  %p = migraphx.softmax %s {axis = 2} : !s -> !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  return %out : !q
}

// CHECK-LABEL: @transposed_log_sum_exp(
// CHECK: %{{.*}}, %[[LSE:.*]] = rock.attention
// CHECK: rock.view %[[LSE]] by {{.*}} -> (d1, d0)
func.func @transposed_log_sum_exp(%q: !q, %k: !k, %v: !v) -> (!q, !migraphx.shaped<4x2x1xf32, 2x1x1>) {
  %s = migraphx.dot %q, %k : !q, !k -> !s
  %x = migraphx.convert %s : !s to !wide
  %max = migraphx.reduce_max %x {axes = [2]} : !wide -> !row
  %low = migraphx.sub %x, %max : !wide, !row -> !wide
  %exp = migraphx.exp %low : !wide -> !wide
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !wide -> !row
  %w = migraphx.div %exp, %sum : !wide, !row -> !wide
  %p = migraphx.convert %w : !wide to !s
  %out = migraphx.dot %p, %v : !s, !v -> !q
  %maxt = migraphx.transpose %max {permutation = [1, 0, 2]} : !row -> <4x2x1xf32, 1x4x1>
  %sumt = migraphx.transpose %sum {permutation = [1, 0, 2]} : !row -> <4x2x1xf32, 1x4x1>
  %log = migraphx.log %sumt : <4x2x1xf32, 1x4x1> -> <4x2x1xf32, 2x1x1>
  %lse = migraphx.add %maxt, %log : <4x2x1xf32, 1x4x1>, <4x2x1xf32, 2x1x1> -> <4x2x1xf32, 2x1x1>
  return %out, %lse : !q, !migraphx.shaped<4x2x1xf32, 2x1x1>
}

!rows = !migraphx.shaped<2x4x8xf32, 32x8x1>
!key = !migraphx.shaped<2x8x1xf32, 8x1x1>
!value = !migraphx.shaped<2x1x8xf32, 8x8x1>

// Reductions over one key vanish, and the rest is still a softmax.
// CHECK-LABEL: @one_key(
// CHECK: %{{.*}}, %{{.*}} = rock.attention
// CHECK-NOT: math.log
func.func @one_key(%q: !rows, %k: !key, %v: !value) -> (!rows, !row) {
  %x = migraphx.dot %q, %k : !rows, !key -> !row
  %max = migraphx.reduce_max %x {axes = [2]} : !row -> !row
  %low = migraphx.sub %x, %max : !row, !row -> !row
  %exp = migraphx.exp %low : !row -> !row
  %sum = migraphx.reduce_sum %exp {axes = [2]} : !row -> !row
  %p = migraphx.div %exp, %sum : !row, !row -> !row
  %out = migraphx.dot %p, %v : !row, !value -> !rows
  %log = migraphx.log %sum : !row -> !row
  %lse = migraphx.add %max, %log : !row, !row -> !row
  return %out, %lse : !rows, !row
}
