#include "passes/common/Locations.h"

#include "dialect/rock/Rock.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include <set>

using namespace mlir;

namespace chert {

ArrayAttr sourceLocations(Operation *root, LocationAttr ignored) {
  std::set<std::tuple<StringRef, unsigned, unsigned>> places;
  // A view often bears the name of the node whose result it reads, so it counts only by itself.
  llvm::SetVector<Attribute> nodes, ofViews;
  root->walk([&](Operation *op) {
    if (LocationAttr(op->getLoc()) == ignored || isa<FunctionOpInterface>(op) ||
        op->hasTrait<OpTrait::ConstantLike>() || op->hasTrait<OpTrait::IsTerminator>())
      return;
    // Attention has the place of its second matmul, and its scores that of the first.
    Location loc = op->getLoc();
    if (isa<rock::AttentionOp>(op))
      loc = FusedLoc::get(loc.getContext(), {op->getRegion(0).getArgument(0).getLoc(), loc});
    loc->walk([&](Location part) {
      if (auto place = dyn_cast<FileLineColRange>(part))
        places.emplace(place.getFilename(), place.getStartLine(), place.getStartColumn());
      if (auto node = dyn_cast<NameLoc>(part); node && isa<UnknownLoc>(node.getChildLoc()))
        (isa<rock::ViewOp>(op) ? ofViews : nodes).insert(node.getName());
      return WalkResult::advance();
    });
  });
  if (nodes.empty())
    nodes = ofViews;
  if (places.empty() && nodes.empty() && ignored)
    return sourceLocations(root);
  MLIRContext *context = root->getContext();
  SmallVector<Attribute> texts(nodes.getArrayRef());
  for (auto [file, line, column] : places)
    texts.push_back(StringAttr::get(context, file + ":" + Twine(line) + ":" + Twine(column)));
  return ArrayAttr::get(context, texts);
}

} // namespace chert
