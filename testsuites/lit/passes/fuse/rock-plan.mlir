// RUN: chert-opt %s --rock-plan --split-input-file --verify-diagnostics | FileCheck %s

!m = tensor<1x512x512xf16>
module attributes {rock.arch = "gfx942"} {
  // The plan takes the string's place, and keeps all that the user gave.
  // CHECK-LABEL: @given
  // CHECK-SAME: rock.perf_config = "tile=128x64x32,waves=2x2,instruction=16,split=2,merge=launch,schedule=double"
  // CHECK: rock.gemm %arg0, %arg0 {plan = #rock.plan<tile = [128, 64, 32], instructions = ["mfma.f32.16x16x16f16"], split = 2,
  // CHECK-SAME: schedule = <waves = [2, 2], stages = 2
  func.func @given(%a: !m) -> !m {
    %c = rock.gemm %a, %a {perf_config = "tile=128x64x32,waves=2x2,instruction=16,split=2,schedule=double"} : !m, !m -> !m
    return %c : !m
  }

  // Attention gets an instruction for each dot, and a fourth length.
  // CHECK-LABEL: @chosen
  // CHECK: plan = #rock.plan<tile = [{{[0-9]+, [0-9]+, [0-9]+}}, 64], instructions = ["mfma{{[^"]*}}", "mfma{{[^"]*}}"]
  func.func @chosen(%q: tensor<1x64x64xf16>) -> tensor<1x64x64xf16> {
    %o = rock.attention %q, %q, %q : tensor<1x64x64xf16>, tensor<1x64x64xf16>, tensor<1x64x64xf16> -> tensor<1x64x64xf16> {
    ^bb0(%score: f32):
      rock.yield %score : f32
    }
    return %o : tensor<1x64x64xf16>
  }

  // A plan is decided once, however slow it is.
  // CHECK-LABEL: @planned
  // CHECK: {plan = #rock.plan<tile = [16, 16, 4], instructions = ["fma.f32"], schedule = <waves = [1, 1]>>}
  func.func @planned(%a: !m) -> !m {
    %c = rock.gemm %a, %a {plan = #rock.plan<tile = [16, 16, 4], instructions = ["fma.f32"], schedule = <waves = [1, 1]>>} : !m, !m -> !m
    return %c : !m
  }
}

// -----

!m = tensor<1x512x512xf16>
module attributes {rock.arch = "sm_90"} {
  // A schedule's name becomes what it stands for.
  // CHECK-LABEL: @ping_pong
  // CHECK: schedule = <waves = [4, 1], loads = tma, stages = {{[0-9]+}}, ping_pong = true, cluster = 2
  func.func @ping_pong(%a: !m) -> !m {
    %c = rock.gemm %a, %a {perf_config = "tile=64x128x64,schedule=pingpong,cluster=2"} : !m, !m -> !m
    return %c : !m
  }
}

// -----

!m = tensor<1x512x512xf16>
func.func @too_large(%a: !m) -> !m attributes {rock.arch = "gfx1100"} {
  // expected-error @+1 {{perf_config 'tile=256x128x128': needs 96 KiB of LDS; gfx1100 has 64}}
  %c = rock.gemm %a, %a {perf_config = "tile=256x128x128"} : !m, !m -> !m
  return %c : !m
}

// -----

!m = tensor<1x512x512xf16>
func.func @misspelt(%a: !m) -> !m attributes {rock.arch = "gfx1100"} {
  // expected-error @+1 {{perf_config 'tyle=64x64x32'}}
  %c = rock.gemm %a, %a {perf_config = "tyle=64x64x32"} : !m, !m -> !m
  return %c : !m
}
