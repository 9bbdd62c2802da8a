#ifndef CHERT_IMPORT_PASSES
#define CHERT_IMPORT_PASSES

include "mlir/Pass/PassBase.td"

def SourceToRockPass : Pass<"source-to-rock", "::mlir::ModuleOp"> {
  let summary = "Convert whichever source dialects the module holds to rock";
  let description = [{
    Runs only the conversions that the module needs, and refuses any op that is left over.
  }];
  // The dialects that a conversion needs are loaded along with its source dialect.
  let dependentDialects = ["::chert::rock::RockDialect"];
}

def MIGraphXToLinalgPass : Pass<"migraphx-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Convert migraphx ops to linalg on tensors";
  let description = [{
    An argument or result becomes its flat buffer, and a result with gaps a `rock.expand_strides`.
    Integers become signless, with unsigned `arith` ops where the type was unsigned.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect",
                           "::chert::rock::RockDialect"];
}

def MIGraphXToTosaPass : Pass<"migraphx-to-tosa", "::mlir::ModuleOp"> {
  let summary = "Convert migraphx ops to TOSA";
  let description = [{
    The boundary is that of `migraphx-to-linalg`. An op whose exact meaning TOSA cannot say, such as
    an unsigned `max` or a grouped convolution, becomes a `tosa.custom` of the domain `migraphx`.
  }];
  let dependentDialects = ["::mlir::tosa::TosaDialect"];
}

def TosaToLinalgOnTensorsPass : Pass<"tosa-to-linalg-on-tensors", "::mlir::ModuleOp"> {
  let summary = "Convert TOSA to linalg by upstream's passes, or by chert's own where those are wrong";
}

def LinalgToRockPass : Pass<"linalg-to-rock", "::mlir::ModuleOp"> {
  let summary = "Convert linalg, tensor and element-wise ops on tensors to rock";
  let description = [{
    A structured op is judged by its maps and its body, not by its name. A sum of products becomes a
    `rock.gemm`, or a `rock.conv` if a factor is read through windows.
  }];
  let dependentDialects = ["::chert::rock::RockDialect"];
}

def ComputeLiteralsPass : Pass<"rock-compute-literals", "::mlir::ModuleOp"> {
  let summary = "Compute ramps and triangles from their indices instead of storing them";
  let dependentDialects = ["::chert::rock::RockDialect"];
}

def RecognizeUpdatesPass : Pass<"rock-recognize-updates", "::mlir::ModuleOp"> {
  let summary = "Turn a selection of one position in a result with `rock.in_place` into a scatter";
  let dependentDialects = ["::chert::rock::RockDialect"];
}

def RecognizeAttentionPass : Pass<"rock-recognize-attention", "::mlir::ModuleOp"> {
  let summary = "Fuse two matmuls, and what lies between them, into one rock.attention";
  let description = [{
    Between the matmuls may lie views, maps and a softmax along the second matmul's K axis. A condition
    under which scores become minus infinity turns into `first`, `last` or `mask`, unless it loads something for each score.
    A softmax over the scores and one sink becomes attention and a factor for each row. Without a softmax, matmuls are fused only if nothing else needs the first.
  }];
  let dependentDialects = ["::chert::rock::RockDialect"];
}

#endif
