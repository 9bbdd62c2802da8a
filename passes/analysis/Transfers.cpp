#include "passes/analysis/Transfers.h"

#include "mlir/IR/TypeUtilities.h"
#include "targets/Costs.h"

using namespace mlir;
using chert::tile::elementBytes;
using chert::tile::tileShape;

namespace chert {

const AsyncCopy *asyncCopyFor(const Access &access, Value buffer, Type shared, const Chip &chip,
                              int64_t threads) {
  unsigned inner = tile::innerAxis(shared);
  int64_t element = elementBytes(shared);
  int64_t reach = std::max(rock::bufferSize(buffer.getType()).most(),
                           access.at(tileShape(shared), {}).offset.max() * element);
  // In a larger buffer, offsets count from the tile's corner, if all tiles are alike from there.
  Pair shape = tileShape(shared);
  IndexPair place{Index::variable(Access::firstPlaceVariable, shape[0]),
                  Index::variable(Access::firstPlaceVariable + 1, shape[1])};
  Index inTile = access.at(shape, place).offset - access.at(shape, {}).offset;
  if (inTile.variableMask() % (1 << Access::firstPlaceVariable) == 0 && !inTile.hasLookups() &&
      inTile.min() >= 0)
    reach = std::min(reach, inTile.max() * element);
  const AsyncCopy *best = nullptr;
  for (const AsyncCopy &row : InstructionSet::of(chip).asyncCopies) {
    int64_t run = row.bytes / element;
    if (run > 0 && tile::panelShape(shared)[inner] % run == 0 &&
        access.shape[inner + 1] % run == 0 && access.step(inner) == 1 &&
        access.run(inner, run, /*aligned=*/true) == run &&
        tile::tileBytes(shared) % (row.bytes * chip.waveSize) == 0 && reach < row.largestBuffer &&
        // Waves that sit out need a branch, across which nothing is interleaved.
        (!best || (chip.costs.interleavesLoads && tile::tileBytes(shared) < best->bytes * threads &&
                   tile::tileBytes(shared) % (row.bytes * threads) == 0)))
      best = &row;
  }
  return best;
}

std::optional<TmaCopy> tmaLoadFor(const Access &access, Value buffer, Type shared,
                                  const Chip &chip) {
  const Tma *tma = InstructionSet::of(chip).tma;
  if (!tma || !isa<BlockArgument>(buffer) || !tile::hasSwizzledRows(shared))
    return std::nullopt;
  std::optional<TmaCopy> copy = tma->matchLoad(access, tileShape(shared), elementBytes(shared));
  return copy && copy->inner == tile::innerAxis(shared) ? copy : std::nullopt;
}

Pair fragmentShape(const Layout &registers) {
  return Layout{registers.elements, {}, registers.lanes}.extent();
}

std::optional<TmaCopy> tmaStoreFor(const Access &access, Type registers, const Chip &chip) {
  const Tma *tma = InstructionSet::of(chip).tma;
  const Layout &layout = tile::layoutOf(registers);
  Pair shape = tileShape(registers), block = fragmentShape(layout);
  int64_t own = layout.fragmentSize() * layout.fragmentCount();
  int64_t bytes = elementBytes(registers);
  bool coversOnce = layout.extent() == shape &&
                    own * countOf(layout.lanes) * countOf(layout.waves) == shape[0] * shape[1];
  bool isBlock = block[0] * block[1] == layout.fragmentSize() * countOf(layout.lanes) &&
                 block[0] % 8 == 0 && longestRowBytes % (block[1] * bytes) == 0;
  if (!tma || !coversOnce || !isBlock || layout.registers.empty())
    return std::nullopt;
  auto [count, axis, stride] = layout.registers[0];
  if (axis != 1 || stride != block[1] || count * stride * bytes % 32 != 0)
    return std::nullopt;
  return tma->matchStore(access, shape, bytes);
}

bool canLoadByTma(const Access &access, unsigned depthAxis, Pair tile, int64_t elementBytes,
                  const Chip &chip) {
  const InstructionSet &set = InstructionSet::of(chip);
  std::optional<TmaCopy> copy =
      set.tma ? set.tma->matchLoad(access, tile, elementBytes) : std::nullopt;
  return copy && (elementBytes == set.asyncTransposedBytes || copy->inner == depthAxis);
}

} // namespace chert
