// RUN: chert-opt %s --arch gfx942 --rock-keep-rows | FileCheck %s --implicit-check-not=rock.reduce
// RUN: chert-opt %s --arch gfx942 --rock-keep-rows --rock-partition | FileCheck %s --check-prefix=LAUNCHES

!x = tensor<8x64xf32>
!column = tensor<8x1xf32>

// The rows are held before their square. A reshape of the totals vanishes, and another operand of
// their map is broadcast.
// CHECK-LABEL: @normalise(
// CHECK: %[[HELD:.*]] = rock.hold_rows %arg0 along [1]
// CHECK: %[[SQUARES:.*]] = rock.map %[[HELD]], %[[HELD]]
// CHECK: %[[SUMS:.*]] = rock.all_reduce sum %[[SQUARES]] along [1]
// CHECK: %[[GAINS:.*]] = rock.view %arg1 by (d0, d1) -> (d0)
// CHECK: %[[FACTORS:.*]] = rock.map %[[SUMS]], %[[GAINS]]
// CHECK: rock.map %[[HELD]], %[[FACTORS]]
// LAUNCHES: {{^ *}}func.func @normalise(
// LAUNCHES-NEXT: rock.launch
// LAUNCHES-NEXT: return
func.func @normalise(%x: !x, %gains: tensor<8xf32>) -> !x {
  %squares = rock.map %x, %x : !x, !x -> !x {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  %sums = rock.reduce sum %squares : !x to !column
  %flat = rock.view %sums by (i) -> (i, 0) : !column to tensor<8xf32>
  %factors = rock.map %flat, %gains : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.divf %b, %a : f32
    rock.yield %c : f32
  }
  %wide = rock.view %factors by (i, j) -> (i) : tensor<8xf32> to !x
  %y = rock.map %x, %wide : !x, !x -> !x {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  return %y : !x
}

// Each element would get the total of its column's number, and not of its own row.
// CHECK-LABEL: @crossed(
// CHECK: rock.reduce
func.func @crossed(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %sums = rock.reduce sum %x : tensor<8x8xf32> to !column
  %wide = rock.view %sums by (i, j) -> (j, 0) : !column to tensor<8x8xf32>
  %y = rock.map %x, %wide : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %a, %b : f32
    rock.yield %c : f32
  }
  return %y : tensor<8x8xf32>
}

// Totals that never meet their rows again are stored as they are.
// CHECK-LABEL: @apart(
// CHECK: rock.reduce
func.func @apart(%x: !x) -> !x {
  %maxima = rock.reduce max %x : !x to !column
  %wide = rock.view %maxima by (i, j) -> (i, 0) : !column to !x
  return %wide : !x
}

// Two reductions of the same rows read them once. Each result is the first element of each row.
// CHECK-LABEL: @siblings(
// CHECK: %[[HELD:.*]] = rock.hold_rows %arg0
// CHECK: %[[SUMS:.*]] = rock.all_reduce sum %[[HELD]]
// CHECK: rock.view %[[SUMS]] by (d0, d1) -> (d0, 0)
// CHECK: rock.all_reduce max %[[HELD]]
// LAUNCHES: {{^ *}}func.func @siblings(
// LAUNCHES-NEXT: rock.launch
// LAUNCHES-NEXT: return
func.func @siblings(%x: !x) -> (!column, !column) {
  %sums = rock.reduce sum %x : !x to !column
  %maxima = rock.reduce max %x : !x to !column
  return %sums, %maxima : !column, !column
}

// The totals scale a later matmul whose result happens to have the shape of the rows. Its epilogue
// reads one number for each row.
// CHECK-LABEL: @scaled_matmul(
// CHECK: rock.reduce
func.func @scaled_matmul(%x: tensor<1x8x64xf32>, %w: tensor<1x64x64xf32>) -> tensor<1x8x64xf32> {
  %sums = rock.reduce sum %x : tensor<1x8x64xf32> to tensor<1x8x1xf32>
  %wide = rock.view %sums by (g, i, j) -> (g, i, 0) : tensor<1x8x1xf32> to tensor<1x8x64xf32>
  %p = rock.gemm %x, %w : tensor<1x8x64xf32>, tensor<1x64x64xf32> -> tensor<1x8x64xf32>
  %y = rock.map %p, %wide, %x : tensor<1x8x64xf32>, tensor<1x8x64xf32>, tensor<1x8x64xf32> -> tensor<1x8x64xf32> {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %d = math.fma %a, %b, %c : f32
    rock.yield %d : f32
  }
  return %y : tensor<1x8x64xf32>
}

// A workgroup could not hold the columns that share a sector of memory.
// CHECK-LABEL: @columns(
// CHECK: rock.reduce
!tall = tensor<8192x512xf32>
func.func @columns(%x: !tall) -> !tall {
  %sums = rock.reduce sum %x : !tall to tensor<1x512xf32>
  %wide = rock.view %sums by (i, j) -> (0, j) : tensor<1x512xf32> to !tall
  %y = rock.map %x, %wide : !tall, !tall -> !tall {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %a, %b : f32
    rock.yield %c : f32
  }
  return %y : !tall
}
