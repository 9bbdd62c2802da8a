#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LOWERCONVERSIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

Value throughShared(Emitter &b, Value tile, const Layout &layout, const Chip &chip) {
  return tile::SharedLoadOp::create(b, tile::withLayout(tile.getType(), layout),
                                    storeToShared(b, tile, /*inner=*/1, chip),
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
