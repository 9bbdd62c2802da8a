#ifndef CHERT_SCHEDULE_PASSES
#define CHERT_SCHEDULE_PASSES

include "mlir/Pass/PassBase.td"

def AssignLayoutsPass : Pass<"tile-assign-layouts", "::mlir::ModuleOp"> {
  let summary = "Give each tile a layout";
  let description = [{
    Around a product, tiles take the layout of its result. Inside a stage, and in a kernel with no
    product, they take the one in which memory is read and written in the widest pieces.
  }];
}

def SliceProductsPass : Pass<"tile-slice-products", "::mlir::ModuleOp"> {
  let summary = "Bring the operands of products into the registers that their instruction wants";
  let description = [{
    A product becomes a read of each operand and a smaller product for each slice of K. The result of
    another product is used where it is if the layouts allow, else it passes through shared memory.
  }];
}

def PipelinePass : Pass<"tile-pipeline", "::mlir::ModuleOp"> {
  let summary = "Generate the kernel's schedule";
  let description = [{
    Replaces the grid by a choice of tiles, and each stage by loads that run ahead of their use, with
    the barriers and waits that follow from that. Then places everything in shared memory.
  }];
}

def DrawLayoutsPass : Pass<"tile-draw-layouts", "::mlir::ModuleOp"> {
  let summary = "Print each layout as a picture, on standard error";
  let description = [{
    A cell shows the thread and, after a dot, which of its elements holds it; in shared memory, the
    address before the swizzle.
  }];
}

#endif
