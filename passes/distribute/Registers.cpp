#include "passes/distribute/Registers.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

static int64_t lengthOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Type groupType(Type element, int64_t count) {
  return count == 1 ? element : VectorType::get(count, element);
}

Value gather(Emitter &b, ArrayRef<Cell> cells) {
  Value first = cells[0].source;
  Type type = groupType(getElementTypeOrSelf(first), int64_t(cells.size()));
  if (cells.size() == 1)
    return isa<VectorType>(first.getType()) ? vector::ExtractOp::create(b, first, cells[0].index)
                                            : first;
  if (llvm::all_equal(cells))
    return vector::BroadcastOp::create(b, type, gather(b, cells[0]));

  llvm::SmallSetVector<Value, 4> sources;
  SmallVector<int64_t> mask;
  for (const Cell &cell : cells) {
    sources.insert(cell.source);
    mask.push_back(cell.index + (cell.source == first ? 0 : lengthOf(first)));
  }
  if (first.getType() == type && llvm::equal(mask, llvm::seq<int64_t>(lengthOf(first))))
    return first;
  if (sources.size() <= 2 && isa<VectorType>(first.getType()) &&
      sources.back().getType() == first.getType())
    return vector::ShuffleOp::create(b, first, sources.back(), mask);
  return vector::FromElementsOp::create(b, type, gatherAll(b, cells, 1));
}

SmallVector<Value> gatherAll(Emitter &b, ArrayRef<Cell> cells, int64_t size) {
  SmallVector<Value> groups;
  for (; !cells.empty(); cells = cells.drop_front(size))
    groups.push_back(gather(b, cells.take_front(size)));
  return groups;
}

Cells cellsOf(ValueRange groups) {
  Cells cells;
  for (Value group : groups)
    for (int64_t index = 0; index < lengthOf(group); ++index)
      cells.push_back({group, index});
  return cells;
}

static Type fragmentType(Type tile) {
  return groupType(getElementTypeOrSelf(tile), tile::layoutOf(tile).fragmentSize());
}

static Type inWords(Emitter &b, Type type) {
  unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  return bits >= 8 && bits < 32 && bytesOf(type) % 4 == 0 ? bitsType(b, bytesOf(type)) : type;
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
