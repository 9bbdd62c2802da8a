// RUN: chert-opt %s --arch gfx942 --rock-reduce-in-epilogue | FileCheck %s --implicit-check-not=rock.reduce

!a = tensor<1x128x64xf16>
!b = tensor<1x64x160xf16>
!c = tensor<1x128x160xf32>

// CHECK-LABEL: @rows
// CHECK: %[[C:.*]] = rock.gemm
// CHECK: rock.reduce_tiles max %[[C]] of %[[C]] along 2 by 64 {{.*}} to tensor<1x128x3xf32>
// CHECK: rock.materialize {{.*}} : tensor<1x3x128xf32>
// CHECK: rock.map
// CHECK-COUNT-2: arith.maximumf
func.func @rows(%a: !a, %b: !b) -> tensor<1x128x1xf32> {
  %c = rock.gemm %a, %b {perf_config = "tile=32x64x32"} : !a, !b -> !c
  %most = rock.reduce max %c : !c to tensor<1x128x1xf32>
  return %most : tensor<1x128x1xf32>
}

// The reduction's last axis is the matmul's rows. One tile has all of them.
// CHECK-LABEL: @turned
// CHECK: rock.reduce_tiles sum {{.*}} along 1 by 128 {{.*}} to tensor<1x1x160xf32>
// CHECK-NOT: rock.map
// CHECK: return
func.func @turned(%a: !a, %b: !b) -> tensor<160x1xf32> {
  %c = rock.gemm %a, %b {perf_config = "tile=128x32x32"} : !a, !b -> !c
  %turned = rock.view %c by (n, m) -> (0, m, n) : !c to tensor<160x128xf32>
  %sums = rock.reduce sum %turned : tensor<160x128xf32> to tensor<160x1xf32>
  return %sums : tensor<160x1xf32>
}

// CHECK-LABEL: @part_of_a_row
// CHECK: rock.reduce sum
func.func @part_of_a_row(%a: !a, %b: !b) -> tensor<128x4x1xf32> {
  %c = rock.gemm %a, %b : !a, !b -> !c
  %heads = rock.view %c by (m, h, d) -> (0, m, h * 40 + d) : !c to tensor<128x4x40xf32>
  %sums = rock.reduce sum %heads : tensor<128x4x40xf32> to tensor<128x4x1xf32>
  return %sums : tensor<128x4x1xf32>
}

// The parts of a split have no epilogue.
// CHECK-LABEL: @split
// CHECK: rock.reduce sum
func.func @split(%a: !a, %b: !b) -> tensor<1x128x1xf32> {
  %c = rock.gemm %a, %b {perf_config = "tile=32x64x32,split=2"} : !a, !b -> !c
  %sums = rock.reduce sum %c : !c to tensor<1x128x1xf32>
  return %sums : tensor<1x128x1xf32>
}
