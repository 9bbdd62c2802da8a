#ifndef CHERT_FUSE_PASSES
#define CHERT_FUSE_PASSES

include "mlir/Pass/PassBase.td"

def RecordSourcePass : Pass<"chert-record-source", "::mlir::ModuleOp"> {
  let summary = "Keep the problem's text in the module, for the reference to judge results by";
}

def UntanglePass : Pass<"rock-untangle", "::mlir::ModuleOp"> {
  let summary = "Store the values past which index expressions would grow without bound";
  let description = [{
    Each reshape that does not cancel, and each value that is read through two views, can double what a
    fused kernel computes for one element.
  }];
}

def FitChannelsPass : Pass<"rock-fit-channels", "::mlir::ModuleOp"> {
  let summary = "Give large convolutions as many channels as a copy engine can fetch at once";
  let description = [{
    Both operands are stored with their channels last and padded with zeros. Where there are very few,
    a whole row of the filter's taps first becomes the channels of one.
  }];
}

def ConvToGemmPass : Pass<"rock-conv-to-gemm", "::mlir::ModuleOp"> {
  let summary = "Rewrite convolutions as products over views";
  let description = [{
    Pixels become M, filters N, and taps times channels K. A strided data gradient becomes one batch
    for each phase of the stride, so that no product multiplies by the holes between outputs.
  }];
}

def ReshapeWorkPass : Pass<"rock-reshape-work", "::mlir::ModuleOp"> {
  let summary = "Restate products and reductions in the form that the chip does best";
  let description = [{
    Folds block scales into the operands where no instruction takes them, packs the query heads that
    share their keys into one tile, trades batches for rows and rows for columns, makes depthwise
    products plain sums, cuts long reductions in two levels, and repacks large operands that a copy
    engine could not address.
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def ConfigurePass : Pass<"rock-configure", "::mlir::ModuleOp"> {
  let summary = "Complete the perf_config of each product, and carry out its split";
  let description = [{
    The cost model chooses what the user has not. A split becomes more batches and a merge, so the
    rest of the compiler never sees one.
  }];
}

def PartitionPass : Pass<"rock-partition", "::mlir::ModuleOp"> {
  let summary = "Cut each function into kernels, and leave launches in its place";
  let description = [{
    A kernel is one product or reduction, the views and maps that feed it, and those after it that use
    each of its elements once. What remains goes into element-wise kernels.
  }];
}

#endif
