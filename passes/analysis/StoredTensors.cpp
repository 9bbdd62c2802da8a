#include "passes/analysis/StoredTensors.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

llvm::SetVector<Value> sourcesOf(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp();
        isa_and_present<rock::MapOp, rock::ViewOp>(op))
      sources.insert_range(op->getOperands());
  return sources;
}

bool isStored(Value value) {
  return !value.getDefiningOp() || value.getDefiningOp<rock::MaterializeOp>() ||
         llvm::any_of(sourcesOf(value), [](Value source) {
           return isa_and_present<rock::GemmOp, rock::AttentionOp, rock::ConvOp, rock::ReduceOp,
                                  rock::RowOpInterface>(source.getDefiningOp());
         });
}

std::optional<Access> plainAccess(Value matrices) {
  ArrayRef<int64_t> shape = rock::shapeOf(matrices);
  Position position{Index::variables(shape)};
  Value root = rock::lookThroughViews(matrices, position);
  if (!isStored(root) || getElementTypeOrSelf(root).getIntOrFloatBitWidth() < 8)
    return std::nullopt;
  return Access::of({shape[0], shape[1], shape[2]}, position, rock::shapeOf(root));
}

} // namespace chert
