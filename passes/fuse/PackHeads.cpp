#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_PACKHEADSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// With more queries than this, a batch fills its tiles well enough alone.
constexpr int64_t fewQueries = 64;

/// The largest digit of the batch on which none of the tensors depends.
BatchDigit sharedDigit(ArrayRef<Value> tensors) {
  int64_t batches = shapeOf(tensors[0])[0].divisor();
  BatchDigit best{1, 1};
  for (int64_t place = 1; place < std::min<int64_t>(batches, 1024); ++place)
    for (int64_t size = 128; batches % place == 0 && size > best.size.value(); --size)
      if (batches / place % size == 0 &&
          llvm::all_of(tensors, [&](Value v) { return !v || ignores(v, {place, size}); }))
        best = {place, size};
  return best;
}

void packHeads(AttentionOp attention, const Machine &) {
  Size queries = shapeOf(attention.getQueries())[1];
  if (queries.typical() >= fewQueries || attention.getDiagonal())
    return;
  BatchDigit head = sharedDigit(
      {attention.getKeys(), attention.getValues(), attention.getFirst(), attention.getLast()});
  if (head.size == 1)
    return;

  OpBuilder b(attention);
  Location loc = attention.getLoc();
  emitRemark(loc) << head.size << " heads share their keys and values, and so a tile";
  // A mask hides the most from a tile if its rows are sorted by query. Otherwise they are sorted by
  // head, as in memory.
  bool byQuery = bool(attention.getMask());
  auto packedShape = [&](Value tensor, bool hasRows) {
    Sizes shape(shapeOf(tensor));
    shape[0] /= head.size;
    if (hasRows)
      shape[1] *= head.size;
    return shape;
  };
  auto pack = [&](OpOperand &operand, bool hasRows) {
    Sizes shape = packedShape(operand.get(), hasRows);
    SmallVector<Index> at = Index::variables(shape);
    at[0] = head.join(at[0], !hasRows ? 0 : byQuery ? at[1] % head.size : at[1] / queries);
    if (hasRows)
      at[1] = byQuery ? at[1] / head.size : at[1] % queries;
    operand.set(createView(b, loc, operand.get(), shape, at));
  };
  // Keys, values and what is given for each batch have no rows.
  for (OpOperand &operand : attention->getOpOperands())
    pack(operand, operand.getOperandNumber() == 0 ||
                      (operand.getOperandNumber() >= 3 && shapeOf(operand.get()).size() == 3));

  b.setInsertionPointAfter(attention);
  for (Value result : attention.getResults()) {
    Sizes shape = shapeOf(result);
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    result.setType(tensorType(packedShape(result, true), getElementTypeOrSelf(result)));
    SmallVector<Index> at = Index::variables(shape);
    Index own = at[0] / head.place % head.size;
    at[1] = byQuery ? at[1] * head.size + own : own * queries + at[1];
    at[0] = head.restOf(at[0]);
    Value unpacked = createView(b, loc, result, shape, at);
    for (OpOperand *use : uses)
      use->set(unpacked);
  }
}

struct PackHeads : RewritePass<impl::PackHeadsPassBase<PackHeads>, AttentionOp, packHeads> {};

} // namespace
} // namespace chert
