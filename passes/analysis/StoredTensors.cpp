#include "passes/analysis/StoredTensors.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

llvm::SetVector<Value> sourcesOf(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp();
        isa_and_present<rock::MapOp, rock::ViewOp, rock::GatherOp>(op))
      sources.insert_range(op->getOperands());
  return sources;
}

bool isBuffer(Value value) {
  auto scatter = value.getDefiningOp<rock::ScatterOp>();
  return !value.getDefiningOp() || value.getDefiningOp<rock::MaterializeOp>() ||
         (scatter && !scatter.getDest().getDefiningOp<rock::UnwrittenOp>());
}

bool isStored(Value value) {
  return isBuffer(value) || llvm::any_of(sourcesOf(value), [](Value source) {
           return isa_and_present<rock::MatmulOpInterface, rock::SiblingGemmOp, rock::ReduceTilesOp,
                                  rock::BroadcastLseOp, rock::ConvOp, rock::ReduceOp,
                                  rock::RowOpInterface>(source.getDefiningOp());
         });
}

Value beforeViews(Value value) {
  while (auto view = value.getDefiningOp<rock::ViewOp>())
    value = view.getSource();
  return value;
}

bool isReadyBefore(Value tensor, Operation *op) {
  llvm::SetVector<Value> sources;
  sources.insert(tensor);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *source = sources[next].getDefiningOp();
    if (!source || source->isBeforeInBlock(op) || source->getNumOperands() == 0)
      continue;
    if (!isa<rock::MapOp, rock::ViewOp, rock::GatherOp>(source))
      return false;
    sources.insert_range(source->getOperands());
  }
  return true;
}

std::optional<Access> plainAccess(Value matrices) {
  Value root = beforeViews(matrices);
  while (auto gather = root.getDefiningOp<rock::GatherOp>())
    root = beforeViews(gather.getSource());
  return root.getDefiningOp<rock::MapOp>() ? std::nullopt : accessIfStored(matrices);
}

std::optional<Access> accessIfStored(Value matrices) {
  Sizes shape = rock::shapeOf(matrices);
  Position position{Index::variables(shape)};
  Value root = rock::lookThroughGathers(matrices, position);
  if (!isStored(root) || getElementTypeOrSelf(root).getIntOrFloatBitWidth() < 8)
    return std::nullopt;
  return Access::of({shape[0], shape[1], shape[2]}, position, rock::shapeOf(root));
}

} // namespace chert
