// RUN: chert-opt %s --rock-store-operands | FileCheck %s --implicit-check-not=rock.materialize

!m = tensor<1x64x64xf16>
#tma = #rock.plan<tile = [64, 64, 64], instructions = ["wgmma.f32.f16.f16"], schedule = <waves = [4, 1], loads = tma, stages = 2>>
#registers = #rock.plan<tile = [64, 64, 64], instructions = ["wgmma.f32.f16.f16"], schedule = <waves = [4, 1]>>

// TMA cannot compute, so the map's result is stored, once for both operands. The view stays fused.
// CHECK-LABEL: @computed
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: %[[STORED:.*]] = rock.materialize %[[MAP]]
// CHECK: %[[B:.*]] = rock.view %[[STORED]]
// CHECK: rock.gemm %[[STORED]], %[[B]]
func.func @computed(%x: !m) -> !m {
  %a = rock.map %x : !m -> !m {
  ^bb0(%e: f16):
    %r = math.absf %e : f16
    rock.yield %r : f16
  }
  %b = rock.view %a by (g, k, n) -> (g, n, k) : !m to !m
  %c = rock.gemm %a, %b {plan = #tma} : !m, !m -> !m
  return %c : !m
}

// Loads through registers compute on the way.
// CHECK-LABEL: @through_registers
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: rock.gemm %[[MAP]], %arg0
func.func @through_registers(%x: !m) -> !m {
  %a = rock.map %x : !m -> !m {
  ^bb0(%e: f16):
    %r = math.absf %e : f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %x {plan = #registers} : !m, !m -> !m
  return %c : !m
}

// An earlier matmul's epilogue is stored anyway.
// CHECK-LABEL: @epilogue
// CHECK: %[[MAP:.*]] = rock.map
// CHECK: rock.gemm %[[MAP]], %arg0
func.func @epilogue(%x: !m) -> !m {
  %square = rock.gemm %x, %x {plan = #tma} : !m, !m -> !m
  %a = rock.map %square : !m -> !m {
  ^bb0(%e: f16):
    %r = math.absf %e : f16
    rock.yield %r : f16
  }
  %c = rock.gemm %a, %x {plan = #tma} : !m, !m -> !m
  return %c : !m
}
