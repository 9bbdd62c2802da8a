// RUN: chert-opt %s --arch gfx942 --rock-split-reductions | FileCheck %s --implicit-check-not=rock.reduce

// One long sum becomes 64 short ones and their sum. The partial sums stay in f32.
// CHECK-LABEL: @one_long_row
// CHECK: arith.extf
// CHECK: %[[PARTS:.*]] = rock.reduce sum {{.*}} : tensor<64x1024xf32> to tensor<64x1xf32>
// CHECK: rock.reduce sum %[[PARTS]] : tensor<64x1xf32> to tensor<1x1xf32>
// CHECK: arith.truncf
func.func @one_long_row(%x: tensor<65536xf16>) -> tensor<1xf16> {
  %sum = rock.reduce sum %x : tensor<65536xf16> to tensor<1xf16>
  return %sum : tensor<1xf16>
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
