#include "passes/schedule/Layouts.h"

#include "passes/config/Plan.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using chert::tile::elementBytes;
using chert::tile::tileShape;

namespace chert {
namespace {

constexpr int64_t mostOperandElements = 128;

/// Has all that the stage reads take K in another order.
void reorderDepth(tile::StageOp stage, unsigned depthAxis,
                  function_ref<Index(const Index &)> order) {
  stage.walk([&](Operation *op) {
    auto attribute = op->getAttrOfType<tile::AccessAttr>("access");
    if (!attribute)
      return;
    Access access = attribute.getValue();
    SmallVector<Index> at = Index::variables(access.shape);
    at[depthAxis + 1] = order(at[depthAxis + 1]);
    op->setAttr("access",
                tile::AccessAttr::get(op->getContext(), access.substitute(access.shape, at)));
  });
}

} // namespace

Appetite::Appetite(Region &region, Pair shape, const Chip &chip) {
  Pair bytes{};
  auto visit = [&](Type type, tile::AccessAttr attr) {
    if (tileShape(type) != shape)
      return;
    Access access = attr.getValue();
    for (unsigned axis : {0, 1}) {
      double step = access.step(axis);
      if (step == 0 || step > 1 || shape[axis] == 1)
        continue;
      auto limit = int64_t(double(vectorBytes) / double(elementBytes(type)) / step);
      run[axis] =
          std::max(run[axis], access.run(axis, limit, !chip.has(Capability::UnalignedAccess)));
      bytes[axis] += elementBytes(type);
    }
  };
  region.walk([&](tile::LoadOp load) { visit(load.getType(), load.getAccess()); });
  region.walk([&](tile::StoreOp store) { visit(store.getValue().getType(), store.getAccess()); });
  if (bytes != Pair{})
    contiguous = bytes[1] >= bytes[0];
}

void setLayouts(Region &region, function_ref<Layout(Pair)> layoutFor) {
  auto assign = [&](Value value) {
    if (isa<RankedTensorType>(value.getType()))
      value.setType(
          tile::withLayout(value.getType(), layoutFor(tileShape(value)).fitted(tileShape(value))));
  };
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::for_each(op->getResults(), assign);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::for_each(loop.getRegionIterArgs(), assign);
    if (auto reduce = dyn_cast<tile::ReduceOp>(op); reduce && reduce.getLike())
      reduce.setLike(cast<RankedTensorType>(
          tile::withLayout(*reduce.getLike(), layoutFor(tileShape(*reduce.getLike())))));
    return isa<tile::StageOp, tile::MapOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
}

bool computeAsOperand(Workgroup &group, tile::DotOp dot, const Layout &operand) {
  auto left = dot.getA().getDefiningOp<tile::StageOp>();
  auto right = dot.getB().getDefiningOp<tile::StageOp>();
  if (!left || !right || left->getBlock() != right->getBlock() || tile::plainLoad(left) ||
      elementBytes(left.getType()) != 2 || group.config.waves[1] != 1 ||
      tileShape(dot.getType())[1] > widestBypass ||
      operand.fragmentSize() * operand.fragmentCount() > mostOperandElements)
    return false;
  Pair shape = tileShape(left.getType());
  Appetite appetite(left.getRegion(), shape, group.chip());
  // Four lanes take pairs of K in turn. A sum has no order, so each may as well have a whole run.
  constexpr int64_t lanes = 4, pair = 2;
  int64_t run = std::gcd(appetite.run[1], shape[1] / lanes);
  bool hasEdge = false;
  left.walk([&](tile::LoadOp load) {
    int64_t depth = load.getAccess().getValue().shape[2];
    hasEdge |= depth > 1 && depth % (lanes * run) != 0;
  });
  if (appetite.contiguous != 1 || run < 8 || hasEdge)
    return false;
  auto order = [&](const Index &k) {
    return k % pair + k / (pair * lanes) % (run / pair) * pair + k / pair % lanes * run +
           k / (lanes * run) * (lanes * run);
  };
  reorderDepth(left, 1, order);
  reorderDepth(right, 0, order);
  setLayouts(left.getRegion(), [&](Pair) { return operand; });
  return true;
}

} // namespace chert
