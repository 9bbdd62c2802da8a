#include "passes/schedule/Builders.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

Value allocate(Emitter &b, Type shared, int64_t buffers) {
  return tile::SharedAllocOp::create(b, shared, uint64_t(buffers), IntegerAttr());
}

Value storeToShared(Emitter &b, Value tile, unsigned inner, const Chip &chip) {
  Value buffer = allocate(b, tile::sharedType(tile::tileShape(tile), getElementTypeOrSelf(tile),
                                              chip.bankBytes, inner));
  tile::SharedStoreOp::create(b, tile, buffer);
  return buffer;
}

Value mapInLayout(Emitter &b, ValueRange inputs, Type element, ScalarFunction compute) {
  MapBuilder map(b);
  Value scalar =
      compute(map.body, llvm::map_to_vector(inputs, [&](Value v) { return map.input(v); }));
  Value result = map.finish(scalar, tile::tileShape(inputs[0]), element);
  result.setType(tile::withLayout(result.getType(), tile::layoutOf(inputs[0])));
  return result;
}

Value cloneReduction(Emitter &b, tile::ReduceOp reduce, Value source, const Layout &layout) {
  Pair shape = tile::tileShape(source);
  shape[reduce.getAxis()] = layout.extent()[reduce.getAxis()];
  auto copy = cast<tile::ReduceOp>(b.clone(*reduce));
  copy.getSourceMutable().assign(source);
  copy.getResult().setType(RankedTensorType::get(shape, getElementTypeOrSelf(source),
                                                 tile::LayoutAttr::get(b.getContext(), layout)));
  return copy;
}

} // namespace chert
