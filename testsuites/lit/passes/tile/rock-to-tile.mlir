// RUN: chert-opt %s --arch gfx942 --rock-to-tile --mlir-print-local-scope --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=rock.gemm --implicit-check-not=rock.view --implicit-check-not=rock.map

!m = tensor<1x100x100xf32>
!heads = tensor<2x64x16xf32>
#plan = #rock.plan<tile = [64, 32, 16], instructions = ["fma.f32"], schedule = <waves = [2, 2], stages = 2>>
#two_dots = #rock.plan<tile = [32, 16, 16, 16], instructions = ["fma.f32", "fma.f32"], schedule = <waves = [2, 1]>>

// A function outside @chert.kernels is the host's, and stays.
// CHECK-LABEL: func.func @host
func.func @host(%x: !m) -> !m {
  return %x : !m
}

module @chert.kernels {
  // The plan gives the grid, the loop and the schedule. The transpose is only B's access, and the map follows the loop.
  // CHECK-LABEL: tile.kernel @matmul(%arg0: memref<10000xf32>, %arg1: memref<10000xf32>)
  // CHECK-SAME: schedule = #rock.schedule<waves = [2, 2], stages = 2>
  // CHECK: tile.grid [1, 2, 4]
  // CHECK: %[[C:.*]] = scf.for {{.*}} to %c7_i32
  // CHECK: %[[A:.*]] = tile.stage loose 0 : memref<64x16xf32>
  // CHECK-NEXT: tile.load %arg0 {{.*}} -> (d1 * 100 + d2)>
  // CHECK: %[[B:.*]] = tile.stage loose 1 : memref<16x32xf32>
  // CHECK-NEXT: tile.load %arg0 {{.*}} -> (d1 + d2 * 100)>
  // CHECK: tile.dot %[[A]], %[[B]] plus %{{.*}} using "fma.f32"
  // CHECK: %[[Y:.*]] = tile.map %[[C]]
  // CHECK: math.absf
  // CHECK: tile.store %[[Y]], %arg1
  func.func @matmul(%a: !m) -> !m {
    %b = rock.view %a by (g, k, n) -> (g, n, k) : !m to !m
    %c = rock.gemm %a, %b {plan = #plan} : !m, !m -> !m
    %y = rock.map %c : !m -> !m {
    ^bb0(%e: f32):
      %r = math.absf %e : f32
      rock.yield %r : f32
    }
    return %y : !m
  }

  // The queries are staged once. The loop over 4 blocks of keys has both dots and the softmax.
  // CHECK-LABEL: tile.kernel @attention
  // CHECK: %[[Q:.*]] = tile.stage : memref<32x16xf32>
  // CHECK: scf.for {{.*}} to %c4_i32
  // CHECK: %[[SCORES:.*]] = tile.dot %[[Q]]
  // CHECK: tile.reduce %[[SCORES]] along 1
  // CHECK: math.exp2
  // CHECK: tile.dot {{.*}} plus {{.*}} : tensor<32x16xf32>, memref<16x16xf32>
  // CHECK: scf.yield
  // CHECK: tile.store
  func.func @attention(%q: !heads, %k: tensor<2x16x64xf32>, %v: !heads) -> !heads {
    %o = rock.attention %q, %k, %v {plan = #two_dots} : !heads, tensor<2x16x64xf32>, !heads -> !heads {
    ^bb0(%score: f32):
      rock.yield %score : f32
    }
    return %o : !heads
  }

  // A reduction needs no plan.
  // CHECK-LABEL: tile.kernel @reduction
  // CHECK: tile.load %arg0
  // CHECK: tile.reduce
  // CHECK-NEXT: ^bb0
  // CHECK-NEXT: arith.maxsi
  // CHECK: tile.store %{{.*}}, %arg1
  func.func @reduction(%x: tensor<8x512xi32>) -> tensor<8x1xi32> {
    %y = rock.reduce max %x : tensor<8x512xi32> to tensor<8x1xi32>
    return %y : tensor<8x1xi32>
  }

  // Padding becomes a limit of the access, and a run of maps one map.
  // CHECK-LABEL: tile.kernel @elementwise
  // CHECK: tile.load %arg0 {{.*}} under [1000]>
  // CHECK: tile.map
  // CHECK-NEXT: ^bb0
  // CHECK-NEXT: math.exp
  // CHECK-NEXT: arith.negf
  // CHECK: tile.store
  func.func @elementwise(%x: tensor<1000xf32>) -> tensor<1024xf32> {
    %padded = rock.view %x by (i) -> (i - 12) : tensor<1000xf32> to tensor<1024xf32>
    %powers = rock.map %padded : tensor<1024xf32> -> tensor<1024xf32> {
    ^bb0(%e: f32):
      %r = math.exp %e : f32
      rock.yield %r : f32
    }
    %y = rock.map %powers : tensor<1024xf32> -> tensor<1024xf32> {
    ^bb0(%e: f32):
      %r = arith.negf %e : f32
      rock.yield %r : f32
    }
    return %y : tensor<1024xf32>
  }
}

// -----

!m = tensor<1x16x16xf32>
module {
  module @chert.kernels {
    func.func @no_plan(%a: !m) -> !m {
      // expected-error @+1 {{needs the plan that --rock-plan and --rock-split-k give}}
      %c = rock.gemm %a, %a : !m, !m -> !m
      return %c : !m
    }
  }
}

// -----

!m = tensor<1x16x16xf32>
#plan = #rock.plan<tile = [16, 16, 16], instructions = ["mfma.f32.16x16x16f16"], schedule = <waves = [1, 1]>>
module {
  module @chert.kernels {
    func.func @lossy_plan(%a: !m) -> !m {
      // expected-error @+1 {{has a plan with an instruction that gfx942 lacks, or that does not fit its types and its tile}}
      %c = rock.gemm %a, %a {plan = #plan} : !m, !m -> !m
      return %c : !m
    }
  }
}

// -----

module {
  module @chert.kernels {
    // expected-error @+1 {{does not fit one kernel: run --rock-partition first}}
    func.func @two_reductions(%x: tensor<8x8xf32>) -> tensor<1x1xf32> {
      %rows = rock.reduce max %x : tensor<8x8xf32> to tensor<8x1xf32>
      %y = rock.reduce sum %rows : tensor<8x1xf32> to tensor<1x1xf32>
      return %y : tensor<1x1xf32>
    }
  }
}
