// RUN: chert-opt %s --rock-legalize-storage --split-input-file --verify-diagnostics | FileCheck %s

!m = tensor<1x8x8xf32>
!fp4 = tensor<1x8x8xf4E2M1FN>

// 15 elements of 4 bits are returned as 8 bytes.
// CHECK-LABEL: @nibbles
// CHECK-SAME: -> tensor<8xi8>
// CHECK: %[[BYTES:.*]] = rock.pack %{{.*}} : tensor<5x3xi4> to tensor<8xi8>
// CHECK: return %[[BYTES]]
func.func @nibbles(%x: tensor<3x5xi4>) -> tensor<5x3xi4> {
  %y = rock.view %x by (i, j) -> (j, i) : tensor<3x5xi4> to tensor<5x3xi4>
  return %y : tensor<5x3xi4>
}

// Between two kernels, each such element has a byte to itself.
// CHECK-LABEL: @between_kernels
// CHECK: arith.extui %{{.*}} : i4 to i8
// CHECK: rock.materialize %{{.*}} : tensor<1x8x8xi8>
// CHECK: arith.trunci %{{.*}} : i8 to i4
// CHECK: rock.gemm
func.func @between_kernels(%x: !m) -> !m {
  %square = rock.gemm %x, %x : !m, !m -> !m
  %small = rock.map %square : !m -> !fp4 {
  ^bb0(%e: f32):
    %r = arith.truncf %e : f32 to f4E2M1FN
    rock.yield %r : f4E2M1FN
  }
  %y = rock.gemm %small, %small : !fp4, !fp4 -> !m
  return %y : !m
}

// Writing into the corner of a tensor that has values is a choice, element by element.
// CHECK-LABEL: @overlay
// CHECK-NOT: rock.expand_strides
// CHECK: rock.map %{{.*}}, %{{.*}}, %arg1
// CHECK: arith.select
// CHECK-NOT: rock.expand_strides
func.func @overlay(%small: tensor<2x3xi32>, %big: tensor<2x7xi32>) -> tensor<2x7xi32> {
  %y = rock.expand_strides %small into %big : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
  return %y : tensor<2x7xi32>
}

// Gaps stay gaps.
// CHECK-LABEL: @gaps
// CHECK: %[[Y:.*]] = rock.expand_strides %arg0
// CHECK-NEXT: return %[[Y]]
func.func @gaps(%small: tensor<2x3xi32>) -> tensor<2x7xi32> {
  %old = rock.unwritten : tensor<2x7xi32>
  %y = rock.expand_strides %small into %old : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
  return %y : tensor<2x7xi32>
}

// -----

// expected-error @+1 {{a kernel cannot take or return 'tensor<4xi3>'}}
func.func @three_bits(%x: tensor<4xi3>) -> tensor<4xi3> {
  return %x : tensor<4xi3>
}

// -----

func.func @packed_too_early(%x: tensor<4xi4>) -> tensor<1xi8> {
  // expected-error @+1 {{can only be returned}}
  %bytes = rock.pack %x : tensor<4xi4> to tensor<2xi8>
  %first = rock.view %bytes by (i) -> (i) : tensor<2xi8> to tensor<1xi8>
  return %first : tensor<1xi8>
}
