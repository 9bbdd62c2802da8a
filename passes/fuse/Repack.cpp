// A copy in the right layout costs little beside a large product that runs without the copy engine.
#include "dialect/tile/Tile.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/config/CostModel.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

/// Below so many multiply-adds another launch costs more than it saves, and below so many for each
/// element that is copied, the copy does.
struct BreakEven {
  double work, reuse;
};
constexpr BreakEven againstWideLoads{4e8, 128}, againstNarrowLoads{8e7, 32};

class Operand {
public:
  Operand(OpOperand &use, OpBuilder &b) : use(use), b(b), loc(use.getOwner()->getLoc()) {
    for (auto view = use.get().getDefiningOp<ViewOp>(); view;
         view = view.getSource().getDefiningOp<ViewOp>()) {
      views.push_back(view);
      bool grows =
          view.getType().getNumElements() > 2 * view.getSource().getType().getNumElements();
      if (overlaps(view) || grows)
        windowDepth = views.size();
    }
  }

  bool isCopyable(Value matrices) const {
    std::optional<Access> access = plainAccess(matrices);
    int64_t bytes = tile::elementBytes(matrices.getType());
    return access && llvm::any_of(std::array{64, 32}, [&](int64_t rowBytes) {
             Pair tile{64, 64};
             tile[depthAxis() - 1] = rowBytes / bytes;
             return chert::isCopyable(*access, use.getOperandNumber(), tile, bytes);
           });
  }

  /// What would be copied: the image under a window, else the matrices themselves.
  Value source() const {
    return windowDepth ? ViewOp(views[windowDepth - 1]).getSource() : use.get();
  }

  bool repack() {
    SmallVector<unsigned> axes(llvm::reverse(llvm::seq<unsigned>(shapeOf(source()).size())));
    if (!windowDepth) {
      unsigned other = 3 - depthAxis();
      bool keepsOrder = plainAccess(use.get())->step(other - 1) == 1;
      axes = {keepsOrder ? other : depthAxis(), depthAxis()};
    }
    // Attempts that fail are left unused, and so are never computed.
    for (unsigned axis : axes) {
      Value value = repacked(b, loc, source(), axis);
      for (ViewOp view : llvm::reverse(ArrayRef(views).take_front(windowDepth)))
        value = ViewOp::create(b, loc, view.getType(), value, view.getMap());
      if (isCopyable(value)) {
        use.set(value);
        return true;
      }
    }
    return false;
  }

private:
  unsigned depthAxis() const { return use.getOperandNumber() == 0 ? 2 : 1; }

  OpOperand &use;
  OpBuilder &b;
  Location loc;
  SmallVector<ViewOp> views;
  size_t windowDepth = 0;
};

} // namespace

Value repacked(OpBuilder &b, Location loc, Value tensor, unsigned axis) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  auto order = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Value moved = createTranspose(b, loc, tensor, order);
  SmallVector<int64_t> padded(shapeOf(moved));
  padded.back() = int64_t(llvm::alignTo(padded.back(), 32 / tile::elementBytes(tensor.getType())));
  Value stored =
      MaterializeOp::create(b, loc, createView(b, loc, moved, padded, Index::variables(padded)));
  SmallVector<Index> at = Index::variables(shape);
  std::rotate(at.begin() + axis, at.begin() + axis + 1, at.end());
  return createView(b, loc, stored, shape, at);
}

void repackOperands(Operation *op, const Machine &machine) {
  if (!machine.chip.has(Capability::TensorCopies))
    return;
  Product product(op, machine);
  double work = double(product.batches) * double(product.m) * double(product.n) *
                double(product.k + product.width);
  InstructionChoices choices = suitableInstructions(product, 64);
  bool isNarrow = llvm::any_of(product.feeds, [](const Feed &feed) { return feed.loadBytes < 8; });
  BreakEven least = isNarrow ? againstNarrowLoads : againstWideLoads;
  if (work < least.work || choices[0].empty() || product.hasKeyRange)
    return;

  OpBuilder b(op);
  SmallVector<Operand, 3> misfits;
  for (auto [number, value] : llvm::enumerate(product.operands)) {
    Operand operand(op->getOpOperand(number), b);
    Element taken = number == 0 ? choices[0][0]->typeA : choices[number - 1][0]->typeB;
    if (!plainAccess(value) || getElementTypeOrSelf(value) != typeOf(taken, b.getContext()))
      return;
    if (operand.isCopyable(value))
      continue;
    if (work < least.reuse * double(cast<ShapedType>(operand.source().getType()).getNumElements()))
      return;
    misfits.push_back(operand);
  }
  // One operand that stays behind keeps all from the copy engine.
  SmallVector<Value> before(op->getOperands());
  if (!llvm::all_of(misfits, [](Operand &operand) { return operand.repack(); }))
    op->setOperands(before);
  else if (!misfits.empty())
    emitRemark(op->getLoc()) << "the copy engine cannot address " << misfits.size()
                             << " of the operands, so a launch repacks each first";
}

} // namespace chert
