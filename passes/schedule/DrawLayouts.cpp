#include "passes/schedule/Passes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_DRAWLAYOUTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

struct DrawLayouts : impl::DrawLayoutsPassBase<DrawLayouts> {
  void runOnOperation() override {
    llvm::SetVector<tile::LayoutAttr> layouts;
    getOperation().walk([&](Operation *op) {
      for (Type type : op->getResultTypes())
        if (isa<RankedTensorType, MemRefType>(type) && tile::layoutAttrOf(type))
          layouts.insert(tile::layoutAttrOf(type));
    });
    std::string text;
    llvm::raw_string_ostream os(text);
    for (tile::LayoutAttr layout : layouts)
      drawLayout(layout.getValue(), os << layout << "\n");
    llvm::errs() << text;
  }
};

} // namespace
} // namespace chert
