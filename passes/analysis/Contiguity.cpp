#include "passes/analysis/Contiguity.h"

using namespace mlir;

namespace chert {

Contiguity::Contiguity(ArrayRef<Operation *> ops, Pair shape, const Chip &chip) {
  Pair bytes{};
  for (Operation *operation : ops) {
    auto op = dyn_cast<tile::AccessOpInterface>(operation);
    if (!op || !op.getGlobal() || tile::tileShape(op.getTile()) != shape)
      continue;
    Access access = op.getAccess().getValue();
    int64_t element = tile::elementBytes(op.getTile().getType());
    for (unsigned along : {0, 1}) {
      double step = access.step(along);
      if (step == 0 || step > 1 || shape[along] == 1)
        continue;
      auto limit = int64_t(double(vectorBytes) / double(element) / step);
      run[along] =
          std::max(run[along], access.run(along, limit, !chip.has(Capability::UnalignedAccess)));
      bytes[along] += element;
    }
  }
  if (bytes != Pair{})
    axis = bytes[1] >= bytes[0];
}

Contiguity::Contiguity(tile::StageOp stage, const Chip &chip)
    : Contiguity(llvm::to_vector(llvm::make_pointer_range(stage.getOps())),
                 tile::tileShape(stage.getType()), chip) {}

} // namespace chert
