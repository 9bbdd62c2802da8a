// RUN: chert-opt %s --rock-fold-weights | FileCheck %s --implicit-check-not=rock.materialize
// Arguments that are no weights may change with each call.
// RUN: sed 's/{chert.weight}//g' %s | chert-opt --rock-fold-weights | not grep rock.materialize

!row = tensor<64xf32>
!m = tensor<8x64xf32>

// Only the last value that follows from weights is stored, and before it is broadcast.
// CHECK-LABEL: @scale
// CHECK: %[[ROOT:.*]] = rock.map %arg2
// CHECK: %[[SCALE:.*]] = rock.map %arg1, %[[ROOT]]
// CHECK: %[[STORED:.*]] = rock.materialize %[[SCALE]] : tensor<64xf32>
// CHECK: rock.view %[[STORED]]
func.func @scale(%x: !m, %gain: !row {chert.weight}, %variance: !row {chert.weight}) -> !m {
  %0 = rock.map %variance : !row -> !row {
  ^bb0(%a: f32):
    %b = math.rsqrt %a : f32
    rock.yield %b : f32
  }
  %1 = rock.map %gain, %0 : !row, !row -> !row {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  %2 = rock.view %1 by (d0, d1) -> (d1) : !row to !m
  %3 = rock.map %x, %2 : !m, !m -> !m {
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    rock.yield %c : f32
  }
  return %3 : !m
}

// Unpacked weights would take more bytes to read.
// CHECK-LABEL: @unpacked
// CHECK: %[[WIDE:.*]] = rock.map %arg1
// CHECK: rock.gemm %arg0, %[[WIDE]]
func.func @unpacked(%x: tensor<1x8x64xf16>, %w: tensor<1x64x64xi8> {chert.weight}) -> tensor<1x8x64xf16> {
  %0 = rock.map %w : tensor<1x64x64xi8> -> tensor<1x64x64xf16> {
  ^bb0(%a: i8):
    %b = arith.sitofp %a : i8 to f16
    rock.yield %b : f16
  }
  %1 = rock.gemm %x, %0 : tensor<1x8x64xf16>, tensor<1x64x64xf16> -> tensor<1x8x64xf16>
  return %1 : tensor<1x8x64xf16>
}
