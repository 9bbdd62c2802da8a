// RUN: chert-opt %s --arch gfx942 --one-launch --rock-import --rock-sum-atomically | FileCheck %s
// RUN: chert-opt %s --arch gfx942 --rock-import --rock-sum-atomically | not grep atomic
// RUN: chert-opt %s --arch gfx942 --one-launch --rock-import --rock-sum-atomically --rock-plan \
// RUN:   --rock-partition --rock-require-one-launch | FileCheck %s --check-prefix=KERNEL
// RUN: chert-translate %s --arch gfx942 --one-launch --emit=json | FileCheck %s --check-prefix=JSON
// RUN: chert-gen %{root}/testsuites/e2e/graphs/gemm-cut-off.mlir -D k=8 --arch gfx942 \
// RUN:   | chert-opt --one-launch --rock-import --rock-tie-results | FileCheck %s --check-prefix=TIED
// TIED: %[[tied:.*]] = rock.map %{{.*}}, %{{.*}} : tensor<1824xi32>, tensor<1824xf32>
// TIED: return %{{.*}}, %[[tied]]

// RUN: %{status} 2 chert-translate %s --arch sm_90 --one-launch 2>&1 | grep 'need dynamic shared memory'
// RUN: chert-gen --arch gfx942 -m 8 -n 8 -k 8 -dynamic m | %{status} 2 chert-translate --one-launch 2>&1 \
// RUN:   | grep 'a size at run time'
// RUN: chert-opt %s --arch gfx942 -c | %{status} 2 chert-run --one-launch 2>&1 | grep 'lowered without --one-launch'
// RUN: sed 's/reduce_mean/reduce_max/' %s | %{status} 2 chert-translate --arch gfx942 --one-launch 2>&1 \
// RUN:   | grep 'this needs a second launch'

!a = !migraphx.shaped<64x32xf16, 32x1>
!b = !migraphx.shaped<32x4096xf16, 4096x1>
!c = !migraphx.shaped<64x4096xf16, 4096x1>
!means = !migraphx.shaped<64x1xf16, 1x1>

// The division moves before the sum, so that nothing is left to do after the last addition.
// CHECK: rock.gemm
// CHECK: arith.{{div|mul}}f
// CHECK: rock.reduce atomic sum {{.*}}xf16>
// CHECK-NOT: rock.map

// KERNEL: func.func @mean({{.*}} {rock.zeroed}
// KERNEL: rock.launch @chert.kernels::@mean(%arg0, %arg1, %arg2)

// JSON: "role": "zeroed"
// JSON: "kernel": "mean"
// JSON: "shared_bytes": 0
// JSON: "version": 2
// JSON: "workspace_bytes": 0
func.func @mean(%a: !a, %unused: !a, %b: !b) -> !means {
  %c = migraphx.dot %a, %b : !a, !b -> !c
  %means = migraphx.reduce_mean %c {axes = [1]} : !c -> !means
  return %means : !means
}
