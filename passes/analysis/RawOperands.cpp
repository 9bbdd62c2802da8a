#include "passes/analysis/RawOperands.h"

#include "passes/analysis/StoredTensors.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {
namespace {

/// The access to every second row or column, if each reads the same as the one after it.
std::optional<Access> halved(const Access &access, unsigned axis) {
  Extents shape = access.shape;
  if (shape[axis + 1] % 2 != 0)
    return std::nullopt;
  shape[axis + 1] /= 2;
  SmallVector<Index> at = Index::variables(shape);
  at[axis + 1] = at[axis + 1] * 2 + Index::variable(3, 2);
  Access half = access.substitute(shape, at);
  for (Bound &bound : half.address.bounds)
    bound = reduced(bound);
  return half.dependsOnVariable(3) ? std::nullopt : std::optional(half);
}

} // namespace

std::optional<RawAccess> RawAccess::of(const Access &access, int64_t elementBytes) {
  if (!access.dependsOn(0) || !access.dependsOn(1))
    return std::nullopt;
  RawAccess raw{access, elementBytes, {1, 1}};
  for (unsigned axis : {0, 1})
    while (std::optional<Access> half = halved(raw.access, axis)) {
      raw.access = *half;
      raw.repeats[axis] *= 2;
      if (raw.bytesEach() < 1.0 / 8 || raw.repeats[axis] > 16)
        return std::nullopt;
    }
  raw.inner = raw.access.step(0) == 1 ? 0 : 1;
  return raw;
}

std::optional<Pair> RawAccess::tileBehind(Pair tile) const {
  Pair raw{tile[0] / repeats[0], tile[1] / repeats[1]};
  bool fits = tile[0] % repeats[0] == 0 && tile[1] % repeats[1] == 0 &&
              raw[inner] * elementBytes % 32 == 0 && raw[inner ^ 1] % 8 == 0;
  return fits ? std::optional(raw) : std::nullopt;
}

Position positionToCompute(rock::ViewOp view, const Position &position) {
  Position source = rock::sourcePosition(view, position);
  if (!view.getSource().getDefiningOp<rock::MapOp>())
    return source;
  for (auto [coordinate, extent] : llvm::zip(source.coordinates, rock::shapeOf(view.getSource())))
    if (Bound bound{coordinate, 1}; extent == 1 && !llvm::is_contained(position.bounds, bound)) {
      llvm::erase(source.bounds, bound);
      coordinate = 0;
    }
  return source;
}

SmallVector<RawAccess, 1> rawAccessesOf(Value matrices) {
  // Paths that fork and meet again could multiply the positions without end.
  constexpr size_t mostVisits = 256;
  Sizes shape = rock::shapeOf(matrices);
  SmallVector<std::pair<Value, Position>, 8> visits{{matrices, {Index::variables(shape)}}};
  SmallVector<RawAccess, 1> found;
  for (size_t next = 0; next < visits.size() && next < mostVisits; ++next) {
    auto [tensor, position] = visits[next];
    Operation *op = tensor.getDefiningOp();
    if (auto gather = dyn_cast_if_present<rock::GatherOp>(op)) {
      visits.emplace_back(gather.getSource(), rock::indexedPosition(gather, position));
      continue;
    }
    if (!isa_and_present<rock::ViewOp, rock::MapOp>(op)) {
      if (!isStored(tensor))
        continue;
      Access access = Access::of({shape[0], shape[1], shape[2]}, position, rock::shapeOf(tensor));
      if (getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() == 4)
        access.address.offset = access.address.offset / 2;
      if (std::optional<RawAccess> raw =
              RawAccess::of(access, tile::elementBytes(tensor.getType())))
        found.push_back(*raw);
      continue;
    }
    if (auto view = tensor.getDefiningOp<rock::ViewOp>())
      position = positionToCompute(view, position);
    for (Value input : op->getOperands())
      if (std::pair visit(input, position); !llvm::is_contained(visits, visit))
        visits.push_back(visit);
  }
  return found;
}

} // namespace chert
