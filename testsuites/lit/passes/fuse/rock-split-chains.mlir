// RUN: chert-opt %s --arch sm_90 --rock-split-chains | FileCheck %s --implicit-check-not=rock.gemm
// RUN: chert-opt %s --arch gfx942 --rock-split-chains | FileCheck %s --implicit-check-not=rock.gemm

// One workgroup would do all the work.
// CHECK-LABEL: @few_rows
// CHECK: rock.gemm %arg0, %arg1 {{.*}} -> tensor<1x64x2048xf32>
// CHECK: math.tanh
// CHECK-NEXT: arith.truncf
// CHECK: %[[STORED:.*]] = rock.materialize {{.*}} : tensor<1x64x2048xf16>
// CHECK: rock.gemm %[[STORED]], %arg2
// CHECK-NOT: rock.attention
func.func @few_rows(%x: tensor<1x64x512xf16>, %up: tensor<1x512x2048xf16>, %down: tensor<1x2048x512xf16>)
    -> tensor<1x64x512xf16> {
  %y = rock.attention %x, %up, %down {no_softmax}
      : tensor<1x64x512xf16>, tensor<1x512x2048xf16>, tensor<1x2048x512xf16> -> tensor<1x64x512xf16> {
  ^bb0(%sum: f32):
    %r = math.tanh %sum : f32
    rock.yield %r : f32
  }
  return %y : tensor<1x64x512xf16>
}

// The value in between is eight times the input.
// CHECK-LABEL: @narrow
// CHECK: rock.attention
func.func @narrow(%x: tensor<1x65536x64xf16>, %up: tensor<1x64x512xf16>, %down: tensor<1x512x64xf16>)
    -> tensor<1x65536x64xf16> {
  %y = rock.attention %x, %up, %down {no_softmax}
      : tensor<1x65536x64xf16>, tensor<1x64x512xf16>, tensor<1x512x64xf16> -> tensor<1x65536x64xf16> {
  ^bb0(%sum: f32):
    %r = math.tanh %sum : f32
    rock.yield %r : f32
  }
  return %y : tensor<1x65536x64xf16>
}
