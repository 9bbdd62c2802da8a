// RUN: chert-opt %s --source-to-rock | FileCheck %s

!m = !migraphx.shaped<2x2xf32, 2x1>

// CHECK: @old({{.*}} attributes {rock.arch = "gfx90a", rock.kernel = "mixr", rock.num_cu = 104 : i64}
// CHECK: rock.gemm {{.*}} {perf_config = "split=2"}
// CHECK: rock.gemm {{.*}} {perf_config = "split=1"}
func.func @old(%x: !m) -> (!m, !m) attributes {arch = "gfx90a", kernel = "mixr", num_cu = 104, perf_config = "split=2"} {
  %0 = migraphx.dot %x, %x : !m, !m -> !m
  %1 = migraphx.dot %x, %x {perf_config = "split=1"} : !m, !m -> !m
  return %0, %1 : !m, !m
}

// CHECK: func.func private @unknown_chip(%arg0: tensor<4xf32> {mhal.read_access}) -> tensor<4xf32> attributes {rock.kernel} {
func.func private @unknown_chip(%x: !m {mhal.read_access}) -> !m attributes {rock.arch = "", rock.kernel, rock.num_cu = 0} {
  return %x : !m
}
