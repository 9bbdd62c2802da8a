#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LOWERCONVERSIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

bool hasVectorsAlong(const Layout &layout, unsigned axis) {
  return !layout.elements.empty() && layout.elements[0].axis == axis && layout.elements[0].size > 1;
}

/// The buffer's rows run along the lanes' vectors, which otherwise would meet in the same banks.
Value throughShared(Emitter &b, Value tile, const Layout &layout, const Chip &chip) {
  auto wants = [&](unsigned axis) {
    return hasVectorsAlong(layout, axis) || hasVectorsAlong(tile::layoutOf(tile), axis);
  };
  return tile::SharedLoadOp::create(b, tile::withLayout(tile.getType(), layout),
                                    storeToShared(b, tile, /*inner=*/wants(1) || !wants(0), chip),
                                    ArrayRef<int64_t>{0, 0});
}

/// Shared memory holds whole bytes, so elements of other widths travel in wider integers.
Value lower(tile::ConvertLayoutOp op, const Chip &chip) {
  Emitter b(op.getLoc(), op);
  const Layout &layout = tile::layoutOf(op.getType());
  Type element = op.getType().getElementType();
  if (tile::isStorable(element))
    return throughShared(b, op.getSource(), layout, chip);
  unsigned width = element.getIntOrFloatBitWidth();
  Type bits = b.getIntegerType(width), wide = b.getIntegerType(std::max(llvm::bit_ceil(width), 8U));
  Value sent = mapInLayout(b, op.getSource(), wide, [&](Emitter &e, ValueRange x) -> Value {
    return arith::ExtUIOp::create(e, wide, e.createOrFold<arith::BitcastOp>(bits, x[0]));
  });
  return mapInLayout(
      b, throughShared(b, sent, layout, chip), element, [&](Emitter &e, ValueRange x) {
        return e.createOrFold<arith::BitcastOp>(element, arith::TruncIOp::create(e, bits, x[0]));
      });
}

LogicalResult lowerConversions(TileKernel &kernel) {
  for (auto op : tile::collect<tile::ConvertLayoutOp>(kernel.op)) {
    if (tile::staysInRegisters(op.getSource().getType(), tile::layoutOf(op.getType())))
      continue;
    op.replaceAllUsesWith(lower(op, kernel.chip()));
    op.erase();
  }
  return success();
}

struct LowerConversions : TileKernelPass<impl::LowerConversionsPassBase<LowerConversions>,
                                         withLayouts<lowerConversions>> {};

} // namespace
} // namespace chert
