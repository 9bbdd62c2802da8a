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

def OrderAxesPass : Pass<"rock-order-axes", "::mlir::ModuleOp"> {
  let summary = "Give the values between kernels the order of axes in which matmuls and convolutions write";
  let description = [{
    So a network in NCHW runs with its channels last, and a matmul takes its rows in the order that they
    have in memory. Arguments and results keep their layouts.
  }];
}

def FoldWeightsPass : Pass<"rock-fold-weights", "::mlir::ModuleOp"> {
  let summary = "Store what is computed from weights alone, unless that takes more bytes than they do";
}

def PackWeightsPass : Pass<"rock-pack-weights", "::mlir::ModuleOp"> {
  let summary = "Store the weights of matmuls with K contiguous, unless they load well as they are";
}

def FitChannelsPass : Pass<"rock-fit-channels", "::mlir::ModuleOp"> {
  let summary = "Give large convolutions as many channels as TMA can fetch at once";
  let description = [{
    Both operands are stored with their channels last and padded with zeros. Where there are very few,
    a whole row of the filter's taps first becomes the channels of one.
  }];
}

def ConvToGemmPass : Pass<"rock-conv-to-gemm", "::mlir::ModuleOp"> {
  let summary = "Rewrite convolutions as matmuls over views";
  let description = [{
    Pixels become M, filters N, and taps times channels K. A strided data gradient becomes one batch
    for each phase of the stride, so that no matmul multiplies by the holes between outputs.
  }];
}

def LimitFusionPass : Pass<"rock-limit-fusion", "::mlir::ModuleOp"> {
  let summary = "Store the values past which a kernel would grow with the graph";
  let description = [{
    These are the ends of very long chains of maps, and the operands of matmuls that read many
    tensors, as a concatenation of all earlier layers does.
  }];
}

def FoldScalesPass : Pass<"rock-fold-scales", "::mlir::ModuleOp"> {
  let summary = "Multiply block scales into the operands, unless the chip's instructions take them";
}

// A convolution must have its final types before --rock-fit-channels stores its operands, and a
// matmul must keep its own until attention has been recognised.
class OperandPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [Option<"onlyConvolutions", "only-convolutions", "bool", "false",
                        "Leave matmuls and attention alone">];
}

def HoistScalesPass : OperandPass<"rock-hoist-scales"> {
  let summary = "Apply the factors of an operand that do not vary along K to the sums instead";
  let description = [{
    `(x * s) w` becomes `(x w) * s`, in the epilogue or in attention's score function. A factor moves
    if that leaves its operand narrower, or a plain load, and both operands then fit one type of at
    most 16 bits. They are left widened to f32, for `--rock-narrow-operands`.
  }];
}

def ExtractBlockScalesPass : Pass<"rock-extract-block-scales", "::mlir::ModuleOp"> {
  let summary = "Make the factors that 8-bit floats share along blocks of K the scales of their matmul";
  let description = [{
    The blocks are as long as possible, from 32 to 256 terms. The kernel multiplies the 8-bit values, and
    scales the sum of each step of its K loop in f32.
  }];
}

def JoinBlockSumsPass : Pass<"rock-join-block-sums", "::mlir::ModuleOp"> {
  let summary = "Make a sum over scaled matmuls of 8-bit floats, one for each block of K, one matmul with scales";
}

def NarrowOperandsPass : OperandPass<"rock-narrow-operands"> {
  let summary = "Multiply operands that were only widened in the type that they had before";
  let description = [{
    Both must fit one type of at most 16 bits, or be floats of 8 bits. Accumulators stay as wide.
  }];
}

def NarrowValuesPass : Pass<"rock-narrow-values", "::mlir::ModuleOp"> {
  let summary = "Keep attention's values in f16 or bf16 if its result is rounded to that type";
  let description = [{
    The probabilities take the values' type, so this rounds them as a 16-bit source would have.
  }];
}

def ExpandDepthwisePass : Pass<"rock-expand-depthwise", "::mlir::ModuleOp"> {
  let summary = "Compute convolutions with very few filters in a group without matrix instructions";
  let description = [{
    They would fill only a few columns of each matrix instruction, and load a few bytes of each cache
    line. The matmul becomes a reduction of products, which is tiled as a stencil. So does a batch of
    weighted sums of a few rows, such as those of a token's experts.
  }];
}

def MergeBatchesPass : Pass<"rock-merge-batches", "::mlir::ModuleOp"> {
  let summary = "Make short batches that share their B the rows of one matmul";
}

def OrientGemmPass : Pass<"rock-orient-gemm", "::mlir::ModuleOp"> {
  let summary = "Transpose the matmuls that TMA and a warpgroup's instruction would serve badly";
  let description = [{
    These have few rows, or rows that are contiguous in memory, as a 1x1 convolution's are in NCHW.
  }];
}

def PackHeadsPass : Pass<"rock-pack-heads", "::mlir::ModuleOp"> {
  let summary = "With few queries, make the heads that share keys and values the rows of one tile";
}

def BroadcastLsePass : Pass<"rock-broadcast-lse", "::mlir::ModuleOp"> {
  let summary = "Let attention's epilogue use the log-sum-exp of its own rows, as sinks do";
}

def StoreIndicesPass : Pass<"rock-store-indices", "::mlir::ModuleOp"> {
  let summary = "Store the computed indices of gathers and scatters, and the tensors that scatters update";
}

def SortByIndexPass : Pass<"rock-sort-by-index", "::mlir::ModuleOp"> {
  let summary = "Turn many small matmuls that each choose their B by an index into a grouped GEMM";
  let description = [{
    These are the tokens of a mixture of experts. They are sorted by expert if that saves more reading of
    weights than the launches of the sort cost.
  }];
}

def RepackOperandsPass : Pass<"rock-repack-operands", "::mlir::ModuleOp"> {
  let summary = "Copy operands that TMA cannot address or loads slowly, and block scales, into a better layout";
}

def TieResultsPass : Pass<"rock-tie-results", "::mlir::ModuleOp"> {
  let summary = "For `--one-launch`, put a result that follows no anchor in the epilogue of another";
  let description = [{
    Folding can cut a result off from its matmul, as in `x - x`, and a matmul with a K of 1 is element-wise. Such a
    result gets the other as an input that it does not use. If none has an anchor, a sum of one term becomes that.
  }];
}

def SumAtomicallyPass : Pass<"rock-sum-atomically", "::mlir::ModuleOp"> {
  let summary = "For `--one-launch`, have epilogues add sums of 32 bits or of f16 straight to their results";
}

def KeepRowsPass : Pass<"rock-keep-rows", "::mlir::ModuleOp"> {
  let summary = "Keep rows in registers through the reductions that are broadcast back over them";
  let description = [{
    A softmax, an RMSNorm or a LayerNorm then is one launch that reads its input once. So are several
    reductions of the same rows. A workgroup must be able to hold the rows that share a sector of memory,
    which is 32,768 elements in all.
  }];
}

def SplitReductionsPass : Pass<"rock-split-reductions", "::mlir::ModuleOp"> {
  let summary = "Reduce long rows in parts, and merge the parts' results";
  let description = [{
    One reduction is split where it would leave most of the chip idle. Several of the same rows are split
    so that they read them once: also a sum of exponentials beside its maximum, and a variance beside its mean.
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def SplitMergedGemmPass : Pass<"rock-split-merged-gemm", "::mlir::ModuleOp"> {
  let summary = "Give each part of a merged weight its own matmul, if their results meet again";
  let description = [{
    The gate of a SwiGLU then needs one element of each matmul, and not two of one, so it fits an
    epilogue.
  }];
}

def StoreOperandsPass : Pass<"rock-store-operands", "::mlir::ModuleOp"> {
  let summary = "Store each computed operand of a matmul, unless its prologue is the cheaper way";
  let description = [{
    An operand that lies in another kernel's epilogue is stored from there. For any other, the cost
    model weighs a launch of its own against computing it again for every tile and tap, without TMA.
  }];
}

def SplitChainsPass : Pass<"rock-split-chains", "::mlir::ModuleOp"> {
  let summary = "Give two chained matmuls a kernel each, where the cost model expects that to be faster";
}

def GroupGemmsPass : Pass<"rock-group-gemms", "::mlir::ModuleOp"> {
  let summary = "Give matmuls that share an operand one kernel, where the cost model expects a gain";
  let description = [{
    All but the first become a `rock.sibling_gemm`.
  }];
}

def ReduceInEpiloguePass : Pass<"rock-reduce-in-epilogue", "::mlir::ModuleOp"> {
  let summary = "Reduce the rows or columns of a matmul's result tile by tile, in its epilogue";
  let description = [{
    Whoever reads the totals combines those of the tiles. With `--rock-hoist-scales`, an RMSNorm without
    a gain between two matmuls then has no pass over memory and no launch.
  }];
}

def CutEpiloguesPass : Pass<"rock-cut-epilogues", "::mlir::ModuleOp"> {
  let summary = "Choose the values of each epilogue that are stored for later kernels";
  let description = [{
    They are a minimum cut between the kernel's anchor and its readers, which compute the rest again.
  }];
}

def StoreSharedPass : Pass<"rock-store-shared", "::mlir::ModuleOp"> {
  let summary = "Store the values that it would cost more to compute again wherever they are read";
  let description = [{
    These lie in no epilogue, and are read by several kernels, as a chain of residuals is, or through
    a large broadcast. A value that is stored only to be copied is computed by the copy.
  }];
}

def PlanPass : Pass<"rock-plan", "::mlir::ModuleOp"> {
  let summary = "Give each matmul its `#rock.plan`";
  let description = [{
    The cost model chooses what the user's `perf_config` leaves open. No later pass reads that string.
  }];
}

def SplitKPass : Pass<"rock-split-k", "::mlir::ModuleOp"> {
  let summary = "Carry out the split of each plan";
  let description = [{
    The parts of K, or of the keys, become more batches, and a merge follows. So the rest of the
    compiler never sees a split.
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def BoundKeysPass : Pass<"rock-bound-keys", "::mlir::ModuleOp"> {
  let summary = "Find, by range analysis of attention's mask, the keys that each tile of queries can see";
  let description = [{
    The kernel visits only the blocks between those bounds, and evaluates the mask only in the blocks where it
    may hide something. A mask that reads data for each query or key takes up to three small launches first, if the
    kernel is long enough to pay for them.
  }];
}

def LegalizeStoragePass : Pass<"rock-legalize-storage", "::mlir::ModuleOp"> {
  let summary = "Leave each function storing only whole bytes";
  let description = [{
    Results of 4 bits are packed in pairs, and such values pass between kernels as bytes. A
    `rock.expand_strides` into a tensor that has values becomes a select.
  }];
}

def PartitionPass : Pass<"rock-partition", "::mlir::ModuleOp"> {
  let summary = "Cut each function into kernels, and leave launches in its place";
  let description = [{
    A kernel is one matmul or reduction, the views and maps that feed it, and those after it that use
    each of its elements once. What remains goes into element-wise kernels.
  }];
}

def CopyUpdatesPass : Pass<"rock-copy-updates", "::mlir::ModuleOp"> {
  let summary = "Add the copies that updates in place need";
  let description = [{
    A tensor is copied before its update if its old value is read later, or if it is an argument that the
    caller has not given up. A result with `rock.in_place` is copied only if its launch cannot write it there.
  }];
}

def AddScratchPass : Pass<"rock-add-scratch", "::mlir::ModuleOp"> {
  let summary = "Give the kernels with stream-K a buffer for their counters and partial sums";
  let description = [{
    One launch clears the counters. All such kernels of a function share the buffer, since each leaves
    them at zero.
  }];
}

def AddVersionsPass : Pass<"rock-add-versions", "::mlir::ModuleOp"> {
  let summary = "Give a matmul a kernel and a launch for each of its plans";
  let description = [{
    They all write the same buffers, and the sizes of a run let exactly one of them do so.
  }];
}

def FindSetupPass : Pass<"rock-find-setup", "::mlir::ModuleOp"> {
  let summary = "Mark the launches that depend only on weights, and put them first";
}

def RequireOneLaunchPass : Pass<"rock-require-one-launch", "::mlir::ModuleOp"> {
  let summary = "For `--one-launch`, give each function's one kernel all its arguments and results, or fail";
}

def MergeKernelsPass : Pass<"rock-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of identical kernels, and launch it in place of the others";
}

#endif
