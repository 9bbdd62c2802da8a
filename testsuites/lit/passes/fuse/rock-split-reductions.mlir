// RUN: chert-opt %s --arch gfx942 --rock-split-reductions | FileCheck %s --implicit-check-not=rock.reduce
// RUN: chert-opt %s --arch gfx942 --rock-split-reductions --rock-keep-rows --rock-partition \
// RUN:   | FileCheck %s --check-prefix=LAUNCHES

// One long sum becomes many short ones and their sum. The partial sums stay in f32.
// CHECK-LABEL: @one_long_row
// CHECK: arith.extf
// CHECK: rock.reduce sum {{.*}} : tensor<64x2048xf32> to tensor<64x1xf32>
// CHECK: %[[PARTS:.*]] = rock.materialize
// CHECK: rock.reduce sum %[[PARTS]] : tensor<1x64xf32> to tensor<1x1xf32>
// CHECK: arith.truncf
func.func @one_long_row(%x: tensor<131072xf16>) -> tensor<1xf16> {
  %sum = rock.reduce sum %x : tensor<131072xf16> to tensor<1xf16>
  return %sum : tensor<1xf16>
}

// A prime length is padded with the identity.
// CHECK-LABEL: @prime
// CHECK: arith.constant 0xFF800000 : f32
// CHECK: rock.reduce max {{.*}} : tensor<33x2048xf32> to tensor<33x1xf32>
// CHECK: rock.reduce max
func.func @prime(%x: tensor<65537xf32>) -> tensor<1xf32> {
  %max = rock.reduce max %x : tensor<65537xf32> to tensor<1xf32>
  return %max : tensor<1xf32>
}

!row = tensor<65536xf32>

// Each part's exponentials are taken from its own maximum, and the merge rescales them.
// CHECK-LABEL: @online_softmax
// CHECK: %[[HELD:.*]] = rock.hold_rows {{.*}} : tensor<32x2048xf32>
// CHECK: %[[MAXIMA:.*]] = rock.all_reduce max %[[HELD]]
// CHECK: rock.reduce max {{.*}} : tensor<1x32xf32>
// CHECK: %[[POWERS:.*]] = rock.map %[[HELD]], %[[MAXIMA]]
// CHECK: rock.all_reduce sum %[[POWERS]]
// CHECK: math.exp
// CHECK: rock.reduce sum {{.*}} : tensor<1x32xf32>
// LAUNCHES: {{^ *}}func.func @online_softmax(
// LAUNCHES-COUNT-2: rock.launch
// LAUNCHES-NEXT: return
func.func @online_softmax(%x: !row) -> tensor<1xf32> {
  %max = rock.reduce max %x : !row to tensor<1xf32>
  %wide = rock.view %max by (i) -> (0) : tensor<1xf32> to !row
  %powers = rock.map %x, %wide : !row, !row -> !row {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %a, %b : f32
    %d = math.exp %c : f32
    rock.yield %d : f32
  }
  %sum = rock.reduce sum %powers : !row to tensor<1xf32>
  return %sum : tensor<1xf32>
}

// Squares of another tensor's distances are no variance, and wait for the total.
// CHECK-LABEL: @no_variance
// CHECK-NOT: rock.all_reduce
// CHECK-COUNT-4: rock.reduce sum
func.func @no_variance(%x: !row, %y: !row) -> tensor<1xf32> {
  %total = rock.reduce sum %x : !row to tensor<1xf32>
  %wide = rock.view %total by (i) -> (0) : tensor<1xf32> to !row
  %squares = rock.map %y, %wide : !row, !row -> !row {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %a, %b : f32
    %d = arith.mulf %c, %c : f32
    rock.yield %d : f32
  }
  %sum = rock.reduce sum %squares : !row to tensor<1xf32>
  return %sum : tensor<1xf32>
}

// So many rows fill the chip.
// CHECK-LABEL: @many_rows
// CHECK-NEXT: rock.reduce max %arg0
func.func @many_rows(%x: tensor<8192x65536xf16>) -> tensor<8192x1xf16> {
  %max = rock.reduce max %x : tensor<8192x65536xf16> to tensor<8192x1xf16>
  return %max : tensor<8192x1xf16>
}

// So short a row is not worth a second launch.
// CHECK-LABEL: @short_row
// CHECK-NEXT: rock.reduce sum %arg0
func.func @short_row(%x: tensor<2048xf16>) -> tensor<1xf16> {
  %sum = rock.reduce sum %x : tensor<2048xf16> to tensor<1xf16>
  return %sum : tensor<1xf16>
}

// The first sum's kernel will store the transpose, in which the second's rows lie side by side. A
// workgroup takes a line's worth of them, so there are too few to fill the chip.
// CHECK-LABEL: @after_a_stencil
// CHECK-COUNT-3: rock.reduce sum
func.func @after_a_stencil(%x: tensor<512x16384x3xf32>) -> tensor<1x512xf32> {
  %0 = rock.reduce sum %x : tensor<512x16384x3xf32> to tensor<512x16384x1xf32>
  %1 = rock.view %0 by (i, j) -> (j, i, 0) : tensor<512x16384x1xf32> to tensor<16384x512xf32>
  %2 = rock.map %1 : tensor<16384x512xf32> -> tensor<16384x512xf32> {
  ^bb0(%a: f32):
    %b = math.absf %a : f32
    rock.yield %b : f32
  }
  %3 = rock.reduce sum %2 : tensor<16384x512xf32> to tensor<1x512xf32>
  return %3 : tensor<1x512xf32>
}
