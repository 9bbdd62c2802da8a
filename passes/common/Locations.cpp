#include "passes/common/Locations.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

#include "llvm/ADT/SetVector.h"
#include <set>

using namespace mlir;

namespace chert {

ArrayAttr sourceLocations(Operation *root, LocationAttr ignored) {
  std::set<std::tuple<StringRef, unsigned, unsigned>> places;
  llvm::SetVector<Attribute> nodes;
  root->walk([&](Operation *op) {
    if (LocationAttr(op->getLoc()) == ignored || isa<FunctionOpInterface>(op) ||
        op->hasTrait<OpTrait::ConstantLike>() || op->hasTrait<OpTrait::IsTerminator>())
      return;
    op->getLoc()->walk([&](Location part) {
      if (auto place = dyn_cast<FileLineColRange>(part))
        places.emplace(place.getFilename(), place.getStartLine(), place.getStartColumn());
      if (auto node = dyn_cast<NameLoc>(part); node && isa<UnknownLoc>(node.getChildLoc()))
        nodes.insert(node.getName());
      return WalkResult::advance();
    });
  });
  if (places.empty() && nodes.empty() && ignored)
    return sourceLocations(root);
  MLIRContext *context = root->getContext();
  SmallVector<Attribute> texts(nodes.getArrayRef());
  for (auto [file, line, column] : places)
    texts.push_back(StringAttr::get(context, file + ":" + Twine(line) + ":" + Twine(column)));
  return ArrayAttr::get(context, texts);
}

} // namespace chert
