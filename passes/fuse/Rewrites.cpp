#include "passes/fuse/Rewrites.h"

#include "dialect/tile/Tile.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

bool ignores(Value tensor, BatchDigit digit) {
  Sizes shape = shapeOf(tensor);
  Position position{Index::variables(shape)};
  constexpr unsigned variable = 3;
  position.coordinates[0] =
      digit.join(Index::variable(0, shape[0] / digit.size), Index::variable(variable, digit.size));
  SmallVector<std::pair<Value, Position>, 4> open{{tensor, position}};
  // The search need not be complete, so it gives up on a large graph.
  for (int budget = 64; !open.empty(); --budget) {
    auto [value, at] = open.pop_back_val();
    value = lookThroughGathers(value, at);
    auto depends = [](const Index &index) { return index.dependsOn(variable); };
    if (budget == 0 || llvm::any_of(at.bounds, [&](const Bound &b) { return depends(b.index); }))
      return false;
    SplatElementsAttr splat;
    if (llvm::none_of(at.coordinates, depends) || matchPattern(value, m_Constant(&splat)))
      continue;
    auto map = value.getDefiningOp<MapOp>();
    if (!map)
      return false;
    for (Value input : map.getInputs())
      open.emplace_back(input, at);
  }
  return true;
}

/// Replaces a matmul by that of other operands, which `restore` brings into the old one's shape.
static GemmOp replaceGemm(GemmOp old, Value lhs, Value rhs, function_ref<Value(Value)> restore) {
  OpBuilder b(old);
  auto gemm = GemmOp::create(b, old.getLoc(), lhs, rhs, old.getType().getElementType());
  if (shapeOf(gemm)[0] == shapeOf(old)[0])
    gemm.standInFor(old);
  else
    gemm.setPerfConfigAttr(old.getPerfConfigAttr());
  old.replaceAllUsesWith(restore(gemm));
  old.erase();
  return gemm;
}

GemmOp rebatch(GemmOp gemm, const Size &batches) {
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  Sizes old = shapeOf(gemm);
  Sizes shape{batches, shapeOf(gemm.getB())[1], old[2]};
  SmallVector<Index> at = Index::variables(shape);
  Value lhs = createReshape(b, loc, gemm.getA(), {batches, old[0] * old[1] / batches, shape[1]});
  return replaceGemm(gemm, lhs, createView(b, loc, gemm.getB(), shape, {0, at[1], at[2]}),
                     [&](Value rows) { return createReshape(b, loc, rows, old); });
}

GemmOp batchColumns(GemmOp gemm, const Size &columns) {
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  Sizes old = shapeOf(gemm);
  Size parts = old[2] / columns, depth = shapeOf(gemm.getA())[2];
  Sizes left{old[0] * parts, old[1], depth}, right{old[0] * parts, depth, columns};
  SmallVector<Index> l = Index::variables(left), r = Index::variables(right);
  Value lhs = createView(b, loc, gemm.getA(), left, {l[0] / parts, l[1], l[2]});
  Value rhs =
      createView(b, loc, gemm.getB(), right, {r[0] / parts, r[1], r[0] % parts * columns + r[2]});
  return replaceGemm(gemm, lhs, rhs, [&](Value batches) {
    SmallVector<Index> at = Index::variables(old);
    return createView(b, loc, batches, old,
                      {at[0] * parts + at[2] / columns, at[1], at[2] % columns});
  });
}

GemmOp transpose(GemmOp gemm) {
  OpBuilder b(gemm);
  auto turn = [&, loc = gemm.getLoc()](Value matrices) {
    return createTranspose(b, loc, matrices, {0, 2, 1});
  };
  Value lhs = turn(gemm.getB());
  Value rhs = turn(gemm.getA());
  Value ofRows = gemm.getScaleB() ? turn(gemm.getScaleB()) : Value();
  Value ofColumns = gemm.getScaleA() ? turn(gemm.getScaleA()) : Value();
  GemmOp turned = replaceGemm(gemm, lhs, rhs, turn);
  if (ofRows) {
    turned.getScaleAMutable().assign(ofRows);
    turned.getScaleBMutable().assign(ofColumns);
  }
  return turned;
}

void materialize(Value result, StringRef reason) {
  emitRemark(result.getLoc(), reason);
  OpBuilder b(result.getDefiningOp()->getNextNode());
  auto stored = rock::MaterializeOp::create(b, result.getLoc(), result);
  result.replaceAllUsesExcept(stored, stored);
}

OpOperand *findBuffer(Value tensor) {
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    if (isa<MaterializeOp>(user) ||
        (isa<func::ReturnOp>(user) && !user->getParentOfType<func::FuncOp>().getResultAttr(
                                          use.getOperandNumber(), accumulateAttrName)))
      return &use;
    if (auto view = dyn_cast<ViewOp>(user); view && isReshape(view))
      if (OpOperand *found = findBuffer(view))
        return found;
  }
  return nullptr;
}

Value readBack(Value result) {
  OpBuilder b(result.getDefiningOp()->getNextNode());
  Location loc = result.getLoc();
  OpOperand *use = findBuffer(result);
  if (!use)
    return MaterializeOp::create(b, loc, result);
  auto stored = dyn_cast<MaterializeOp>(use->getOwner());
  if (!stored) {
    b.setInsertionPoint(use->getOwner());
    stored = MaterializeOp::create(b, loc, use->get());
    use->set(stored);
  }
  hoistAbove(stored, result.getDefiningOp()->getNextNode());
  b.setInsertionPointAfter(stored);
  return createReshape(b, loc, stored, shapeOf(result));
}

Value withSource(OpBuilder &b, Value tensor, Value source) {
  auto view = tensor.getDefiningOp<ViewOp>();
  return view ? ViewOp::create(b, view.getLoc(), view.getType(),
                               withSource(b, view.getSource(), source), view.getMap())
              : source;
}

void hoistAbove(Value tensor, Operation *op) {
  llvm::SetVector<Operation *> late;
  auto visit = [&](Value value) {
    if (Operation *source = value.getDefiningOp(); source && !source->isBeforeInBlock(op))
      late.insert(source);
  };
  visit(tensor);
  for (size_t next = 0; next < late.size(); ++next)
    llvm::for_each(late[next]->getOperands(), visit);
  SmallVector<Operation *> ordered(late.takeVector());
  llvm::sort(ordered, [](Operation *a, Operation *b) { return a != b && a->isBeforeInBlock(b); });
  for (Operation *source : ordered)
    if (source == op)
      op = op->getNextNode();
    else
      source->moveBefore(op);
}

Value repacked(OpBuilder &b, Location loc, Value tensor, unsigned axis, bool alignsRows) {
  Sizes shape = shapeOf(tensor);
  auto order = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Value moved = createTranspose(b, loc, tensor, order);
  Sizes padded(shapeOf(moved));
  if (alignsRows)
    padded.back() = roundUp(padded.back(), 32 / tile::elementBytes(tensor.getType()));
  Value stored =
      MaterializeOp::create(b, loc, createView(b, loc, moved, padded, Index::variables(padded)));
  SmallVector<Index> at = Index::variables(shape);
  std::rotate(at.begin() + axis, at.begin() + axis + 1, at.end());
  return createView(b, loc, stored, shape, at);
}

void addAtomically(rock::ReduceOp sum) {
  emitRemark(sum.getLoc(), "this sum is added atomically, so its last bits may vary");
  sum.setAtomic(true);
}

} // namespace chert
