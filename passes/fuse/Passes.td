#ifndef CHERT_FUSE_PASSES
#define CHERT_FUSE_PASSES

include "mlir/Pass/PassBase.td"

def ConvToGemmPass : Pass<"rock-conv-to-gemm", "::mlir::ModuleOp"> {
  let summary = "Rewrite convolutions as products over views";
  let description = [{
    Pixels become M, filters N, and taps times channels K. A strided data gradient becomes one batch
    for each phase of the stride, so that no product multiplies by the holes between outputs.
  }];
}

#endif
