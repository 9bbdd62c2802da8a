#include "passes/analysis/MemoryOrder.h"

#include "targets/Costs.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

#include <set>

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

bool takesNoMemory(Value value) {
  SplatElementsAttr splat;
  return matchPattern(value, m_Constant(&splat)) ||
         isa_and_present<rock::IotaOp, rock::UnwrittenOp>(value.getDefiningOp());
}

Read readOf(Value buffer, const Position &position) {
  return {buffer, linearize(position.coordinates, shapeOf(buffer)), position.bounds};
}

} // namespace

int64_t Read::elementBytes() const {
  return llvm::divideCeil(getElementTypeOrSelf(buffer).getIntOrFloatBitWidth(), 8);
}

Reads::Reads(Value tensor) {
  Position everything{Index::variables(shapeOf(tensor))};
  llvm::MapVector<Value, Position> reached;
  reached.insert({tensor, everything});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, position] = *(reached.begin() + next);
    value = rock::lookThroughGathers(value, position);
    Operation *op = value.getDefiningOp();
    if (isa_and_present<rock::MapOp, rock::RowOpInterface>(op)) {
      for (Value input : op->getOperands())
        reached.insert({input, position});
    } else if (!takesNoMemory(value)) {
      all.push_back(readOf(value, position));
      bytes += std::max<int64_t>(all.back().elementBytes(), 2);
    }
  }
  largest = all.empty() ? readOf(tensor, everything)
                        : *llvm::max_element(all, [](const Read &a, const Read &b) {
                            return a.size() < b.size();
                          });
  // An anchor's kernel will store the end of its epilogue, in the order that this has.
  if (isa_and_present<rock::MatmulOpInterface, rock::ReduceOp>(largest.buffer.getDefiningOp())) {
    Value stored = rock::lookThroughViews(tensor, everything);
    largest = readOf(stored, everything);
  }
}

int64_t stepAlong(const Index &offset, unsigned axis, size_t rank) {
  SmallVector<int64_t> at(rank, 0);
  int64_t start = offset.evaluate(at);
  at[axis] = 1;
  return offset.evaluate(at) - start;
}

Digitized::Digitized(const Sizes &tensor, ArrayRef<Index> indices) {
  for (auto [axis, extent] : llvm::enumerate(tensor)) {
    OrderedSizes cuts{1};
    for (const Index &index : indices)
      for (const auto &[atom, coefficient] : index.terms())
        if (atom->isDigit() && atom->base == Index::variable(axis, extent) &&
            shape.size() + cuts.size() + 2 <= Index::maxVariables / 4)
          cuts.insert({atom->divisor, atom->divisor * (atom->modulus == 0 ? 1 : atom->modulus)});
    Index coordinate;
    Size above = extent;
    for (const Size &cut : llvm::reverse(cuts))
      if (cut != above && above % cut == 0) {
        coordinate = coordinate + Index::variable(shape.size(), above / cut) * cut;
        shape.push_back(std::exchange(above, cut) / cut);
        parents.push_back(axis);
      }
    coordinates.push_back(coordinate);
  }
}

Axes Digitized::inOrderOf(const Index &offset) const {
  Index own = offset.substitute(coordinates);
  auto axes = llvm::to_vector(llvm::seq<unsigned>(shape.size()));
  auto distance = [&](unsigned axis) {
    int64_t step = std::abs(stepAlong(own, axis, shape.size()));
    return step ? step : INT64_MAX;
  };
  llvm::stable_sort(axes, [&](unsigned a, unsigned b) { return distance(a) > distance(b); });
  return axes;
}

SmallVector<int64_t> reducedAxes(rock::ReduceOp reduce) {
  SmallVector<int64_t> axes;
  for (auto [axis, from, to] : llvm::enumerate(shapeOf(reduce.getSource()), shapeOf(reduce)))
    if (from != to)
      axes.push_back(int64_t(axis));
  return axes;
}

RowOrder::RowOrder(Value source, ArrayRef<int64_t> axes)
    : reads(source), space(shapeOf(source), reads.largest.offset) {
  const Sizes &shape = space.shape;
  Axes order = space.inOrderOf(reads.largest.offset);
  for (unsigned axis : order) {
    isAlong = llvm::is_contained(axes, space.parents[axis]);
    (isAlong ? reduced : kept).push_back(axis);
    (isAlong ? exactLength : exactRows) *= shape[axis];
  }
  rows = exactRows.typical();
  length = exactLength.most() <= rock::longestHeldRow ? exactLength.most() : exactLength.typical();
  for (unsigned axis : llvm::reverse(order)) {
    if (llvm::is_contained(axes, space.parents[axis]) != isAlong)
      break;
    contiguous *= shape[axis].typical();
    ++contiguousAxes;
  }
}

bool RowOrder::isInterleaved(const Costs &costs) const {
  return isAlong && contiguous < exactLength.typical() &&
         2 * contiguous * reads.largest.elementBytes() < costs.lineBytes &&
         rows * length <= 2 * reads.largest.size();
}

bool RowOrder::canHold(const Costs &costs) const {
  // For so few elements, another launch costs more than loads that are not coalesced.
  constexpr int64_t fewElements = 1 << 18;
  if (exactLength.most() > rock::longestHeldRow || exactLength.mayBeZero())
    return false;
  if (rows * length <= fewElements)
    return true;
  int64_t together = std::min(contiguous, costs.sectorBytes / reads.largest.elementBytes());
  return isAlong ? !isInterleaved(costs) : together * length <= rock::longestHeldRow;
}

} // namespace chert
