// RUN: chert-opt %s --rock-partition --rock-add-scratch --rock-add-scratch | grep -v chert.source | FileCheck %s

!m = tensor<1x64x64xf32>
#three = #rock.plan<tile = [32, 32, 8], instructions = ["fma.f32"], stream_k = 3, schedule = <waves = [1, 1]>>
#five = #rock.plan<tile = [32, 32, 8], instructions = ["fma.f32"], stream_k = 5, schedule = <waves = [1, 1]>>
#whole = #rock.plan<tile = [32, 32, 8], instructions = ["fma.f32"], schedule = <waves = [1, 1]>>

// One buffer serves both kernels: 4,096 counters, and two tiles for each of five workgroups.
// CHECK:      rock.launch @chert.kernels::@f_gemm(%arg0)
// CHECK-NEXT: %[[SCRATCH:.*]] = rock.launch @chert.kernels::@clear_counters() : () -> tensor<14336xi32>
// CHECK-NEXT: rock.launch @chert.kernels::@f_gemm_1(%{{[0-9]+}}, %[[SCRATCH]])
// CHECK-NEXT: rock.launch @chert.kernels::@f_gemm_2(%{{[0-9]+}}, %[[SCRATCH]])
// CHECK:      func.func @f_gemm_1(%arg0: tensor<1x64x64xf32>, %arg1: tensor<14336xi32> {rock.scratch})
// CHECK:      func.func @clear_counters
// CHECK:      rock.expand_strides {{.*}} tensor<4096xi32> into tensor<14336xi32>
func.func @f(%a: !m) -> !m {
  %0 = rock.gemm %a, %a {plan = #whole} : !m, !m -> !m
  %1 = rock.gemm %0, %0 {plan = #three} : !m, !m -> !m
  %2 = rock.gemm %1, %1 {plan = #five} : !m, !m -> !m
  return %2 : !m
}
