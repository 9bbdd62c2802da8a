#include "passes/distribute/Carriers.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

static Type fragmentType(Type tile) {
  return groupType(getElementTypeOrSelf(tile), tile::layoutOf(tile).fragmentSize());
}

/// Packs narrow elements into i32 words where they fill whole ones. LLVM has no types for the small
/// floats, so those always travel as integers.
static Type inWords(Emitter &b, Type type) {
  Type element = getElementTypeOrSelf(type);
  unsigned bits = element.getIntOrFloatBitWidth();
  if ((bits == 8 || bits == 16) && bytesOf(type) % 4 == 0)
    return bitsType(b, bytesOf(type));
  if (auto vector = dyn_cast<VectorType>(type); bits <= 8)
    return groupType(b.getIntegerType(bits), vector ? vector.getNumElements() : 1);
  return type;
}

SmallVector<Type> carrierTypes(Emitter &b, Type tile) {
  return SmallVector<Type>(tile::layoutOf(tile).fragmentCount(), inWords(b, fragmentType(tile)));
}

SmallVector<Value> toCarriers(Emitter &b, ArrayRef<Cell> cells, Type tile) {
  Type carrier = carrierTypes(b, tile)[0];
  return llvm::map_to_vector(gatherAll(b, cells, tile::layoutOf(tile).fragmentSize()),
                             [&](Value fragment) { return reinterpret(b, fragment, carrier); });
}

Cells fromCarriers(Emitter &b, ValueRange carriers, Type tile) {
  return cellsOf(llvm::map_to_vector(
      carriers, [&](Value carrier) { return reinterpret(b, carrier, fragmentType(tile)); }));
}

SmallVector<Value> holdersOf(Emitter &b, ArrayRef<Cell> cells) {
  llvm::SetVector<Value> sources(llvm::from_range,
                                 llvm::map_range(cells, std::mem_fn(&Cell::source)));
  return llvm::map_to_vector(
      sources, [&](Value source) { return reinterpret(b, source, inWords(b, source.getType())); });
}

Cells inOtherHolders(Emitter &b, ArrayRef<Cell> cells, ValueRange &holders) {
  DenseMap<Value, Value> others;
  return llvm::map_to_vector<0>(cells, [&](const Cell &cell) {
    Value &other = others[cell.source];
    if (!other)
      other =
          reinterpret(b, std::exchange(holders, holders.drop_front())[0], cell.source.getType());
    return Cell{other, cell.index};
  });
}

} // namespace chert
