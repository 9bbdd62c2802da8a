#ifndef CHERT_TILE_PASSES
#define CHERT_TILE_PASSES

include "mlir/Pass/PassBase.td"

def TileKernelsPass : Pass<"rock-to-tile", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into one workgroup's program on tiles";
  let description = [{
    Each algorithm is written here once, for every chip: the matmul, attention, three kinds of reduction and
    the element-wise kernel. Views become the accesses of loads and stores, and a run of maps one `tile.map`.
  }];
  let dependentDialects = ["::chert::tile::TileDialect", "::mlir::math::MathDialect"];
}

#endif
