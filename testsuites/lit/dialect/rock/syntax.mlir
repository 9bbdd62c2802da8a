// RUN: chert-opt %s | chert-opt --mlir-print-op-generic | chert-opt | FileCheck %s
// RUN: chert-opt %s --canonicalize | FileCheck %s --check-prefix=FOLDED

// CHECK: rock.view %arg0 by (d0, d1) -> (d1 - 1, d0) : tensor<4x8xf16> to tensor<8x6xf16>
// CHECK: rock.reduce max %{{.*}} : tensor<8x6xf16> to tensor<8x1xf16>
func.func @views(%x: tensor<4x8xf16>) -> tensor<8x1xf16> {
  %padded = rock.view %x by (d0, d1) -> (d1 - 1, d0) : tensor<4x8xf16> to tensor<8x6xf16>
  %rows = rock.reduce max %padded : tensor<8x6xf16> to tensor<8x1xf16>
  return %rows : tensor<8x1xf16>
}

// FOLDED-LABEL: @there_and_back
// FOLDED-NEXT: return %arg0
func.func @there_and_back(%x: tensor<4x6xi8>) -> tensor<4x6xi8> {
  %flat = rock.view %x by (d0) -> (d0 floordiv 6, d0 mod 6) : tensor<4x6xi8> to tensor<24xi8>
  %again = rock.view %flat by (d0, d1) -> (d0 * 6 + d1) : tensor<24xi8> to tensor<4x6xi8>
  return %again : tensor<4x6xi8>
}

// CHECK: rock.expand_strides %arg0 into %{{.*}} : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
// CHECK: rock.expand_strides %arg1 into %arg2 : memref<2x3xf8E5M2> into memref<5x3xf8E5M2>
func.func @gaps(%x: tensor<2x3xi32>, %small: memref<2x3xf8E5M2>, %big: memref<5x3xf8E5M2>) -> tensor<2x7xi32> {
  %old = rock.unwritten : tensor<2x7xi32>
  %new = rock.expand_strides %x into %old : tensor<2x3xi32> into tensor<2x7xi32> -> tensor<2x7xi32>
  rock.expand_strides %small into %big : memref<2x3xf8E5M2> into memref<5x3xf8E5M2>
  return %new : tensor<2x7xi32>
}
