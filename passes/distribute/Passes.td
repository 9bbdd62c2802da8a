#ifndef CHERT_DISTRIBUTE_PASSES
#define CHERT_DISTRIBUTE_PASSES

include "mlir/Pass/PassBase.td"

def DistributePass : Pass<"tile-distribute", "::mlir::ModuleOp"> {
  let summary = "Turn each workgroup's program into one thread's";
  let description = [{
    A tile becomes the few vectors that one lane holds of it. Afterwards only upstream's dialects
    remain in the kernels.
  }];
}

def ToLlvmPass : Pass<"chert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower the thread level to the LLVM dialect, by upstream's patterns";
}

def SerializePass : Pass<"chert-serialize", "::mlir::ModuleOp"> {
  let summary = "Compile the kernels with LLVM, and leave a gpu.binary in their place";
  let description = [{ The size of each launch moves from its kernel to the `rock.launch`. }];
}

#endif
