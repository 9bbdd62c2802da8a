// Moving work between a product's batches, rows and columns.
#include "mlir/IR/Matchers.h"
#include "passes/fuse/Rewrites.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

/// With more queries or rows than this, a batch fills its tiles well enough alone.
constexpr int64_t fewQueries = 64;
constexpr int64_t fewRows = 2048;
constexpr int64_t longSum = 512, smallTile = 8192;

/// The digit of a batch number that has this place value and size.
struct BatchDigit {
  int64_t place, size;

  /// `rest` counts through the other digits.
  Index join(const Index &rest, const Index &digit) const {
    return (rest / place * size + digit) * place + rest % place;
  }
  Index restOf(const Index &batch) const { return batch / (place * size) * place + batch % place; }
};

bool ignores(Value tensor, BatchDigit digit) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  Position position{Index::variables(shape)};
  constexpr unsigned variable = 3;
  position.coordinates[0] =
      digit.join(Index::variable(0, shape[0] / digit.size), Index::variable(variable, digit.size));
  SmallVector<std::pair<Value, Position>> open{{tensor, position}};
  // The search need not be complete, so it gives up on a large graph.
  for (int budget = 64; !open.empty(); --budget) {
    auto [value, at] = open.pop_back_val();
    value = lookThroughViews(value, at);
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

/// The largest digit of the batch on which none of the tensors depends.
BatchDigit sharedDigit(ArrayRef<Value> tensors) {
  int64_t batches = shapeOf(tensors[0])[0];
  BatchDigit best{1, 1};
  for (int64_t place = 1; place < std::min<int64_t>(batches, 1024); ++place)
    for (int64_t size = 128; batches % place == 0 && size > best.size; --size)
      if (batches / place % size == 0 &&
          llvm::all_of(tensors, [&](Value v) { return !v || ignores(v, {place, size}); }))
        best = {place, size};
  return best;
}

/// Replaces a product by that of other operands, which `restore` brings into the old one's shape.
GemmOp replaceGemm(GemmOp old, Value lhs, Value rhs, function_ref<Value(Value)> restore) {
  OpBuilder b(old);
  auto gemm = GemmOp::create(b, old.getLoc(), lhs, rhs, old.getType().getElementType());
  gemm.setPerfConfigAttr(old.getPerfConfigAttr());
  old.replaceAllUsesWith(restore(gemm));
  old.erase();
  return gemm;
}

/// The same rows in so many batches, all with the first B.
GemmOp rebatch(GemmOp gemm, int64_t batches) {
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  ArrayRef<int64_t> old = shapeOf(gemm);
  SmallVector<int64_t> shape{batches, shapeOf(gemm.getB())[1], old[2]};
  SmallVector<Index> at = Index::variables(shape);
  Value lhs = createReshape(b, loc, gemm.getA(), {batches, old[0] * old[1] / batches, shape[1]});
  return replaceGemm(gemm, lhs, createView(b, loc, gemm.getB(), shape, {0, at[1], at[2]}),
                     [&](Value rows) { return createReshape(b, loc, rows, old); });
}

GemmOp transpose(GemmOp gemm, StringRef reason) {
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  emitRemark(loc) << reason << ", so it is computed, and tiled, as its transpose";
  auto turn = [&](Value matrices) { return createTranspose(b, loc, matrices, {0, 2, 1}); };
  Value lhs = turn(gemm.getB());
  return replaceGemm(gemm, lhs, turn(gemm.getA()), turn);
}

/// How many rows follow each other in memory, if the matrix is plain blocks of such. Else 0.
int64_t contiguousRows(Value matrices) {
  std::optional<Access> access = plainAccess(matrices);
  if (!access || !access->address.bounds.empty())
    return 0;
  for (const auto &[atom, coefficient] : access->address.offset.terms()) {
    int64_t rows = atom->modulus;
    if (coefficient != 1 || rows == 0 || access->shape[1] % rows != 0)
      continue;
    SmallVector<Index> at = Index::variables({access->shape[1] / rows, rows, access->shape[2]});
    auto steps =
        access->address.offset.substitute({0, at[0] * rows + at[1], at[2]}).linearCoefficients(3);
    if (steps && (*steps)[1] == 1)
      return rows;
  }
  return 0;
}

} // namespace

GemmOp rearrange(GemmOp gemm, const Machine &machine) {
  const Chip &chip = machine.chip;
  if (gemm.getScaleA())
    return gemm;
  int64_t batches = shapeOf(gemm)[0];
  if (batches > 1 && shapeOf(gemm)[1] < fewRows && ignores(gemm.getB(), {1, batches}))
    gemm = rebatch(gemm, 1);
  if (!chip.has(Capability::TensorCopies))
    return gemm;
  // The copy engine cannot cross from one such block, an image of a 1x1 convolution, to the next.
  if (int64_t rows = contiguousRows(gemm.getA());
      shapeOf(gemm)[0] == 1 && rows >= 256 && rows % 8 == 0) {
    gemm = rebatch(gemm, shapeOf(gemm)[1] / rows);
    // Its transpose is stored faster, but has only a few good widths with which to fill the chip.
    bool isFewLongSums = shapeOf(gemm.getA())[2] >= longSum &&
                         gemm.getType().getNumElements() < smallTile * machine.computeUnits;
    return isFewLongSums ? gemm : transpose(gemm, "this product's rows are contiguous");
  }
  // An instruction with many rows and few columns would mostly multiply padding.
  int64_t least = instructionsOf(chip).front().m;
  // A B that is computed, such as quantised weights, can then stay in registers.
  bool computesB = !plainAccess(gemm.getB()) && plainAccess(gemm.getA());
  if ((computesB ? 1 : 2) * shapeOf(gemm)[1] <= least && shapeOf(gemm)[2] > least)
    return transpose(gemm, "this product has few rows");
  return gemm;
}

AttentionOp packHeads(AttentionOp attention) {
  int64_t queries = shapeOf(attention.getQueries())[1];
  if (queries >= fewQueries)
    return attention;
  BatchDigit head = sharedDigit({attention.getKeys(), attention.getValues(), attention.getFirst(),
                                 attention.getLast(), attention.getDiagonal()});
  if (head.size == 1)
    return attention;

  OpBuilder b(attention);
  Location loc = attention.getLoc();
  emitRemark(loc) << head.size << " heads share their keys and values, and so a tile";
  // A causal mask needs the rows in the order of their queries. Memory prefers them by head.
  bool byQuery = bool(attention.getDiagonal());
  auto packedShape = [&](Value tensor, bool hasRows) {
    SmallVector<int64_t> shape(shapeOf(tensor));
    shape[0] /= head.size;
    if (hasRows)
      shape[1] *= head.size;
    return shape;
  };
  auto pack = [&](OpOperand &operand, bool hasRows) {
    SmallVector<int64_t> shape = packedShape(operand.get(), hasRows);
    SmallVector<Index> at = Index::variables(shape);
    at[0] = head.join(at[0], !hasRows ? 0 : byQuery ? at[1] % head.size : at[1] / queries);
    if (hasRows)
      at[1] = byQuery ? at[1] / head.size : at[1] % queries;
    operand.set(createView(b, loc, operand.get(), shape, at));
  };
  size_t firstMask = 3 + attention.getExtras().size();
  for (OpOperand &operand : attention->getOpOperands()) {
    size_t number = operand.getOperandNumber();
    pack(operand, number == 0 || (number >= 3 && number < firstMask));
  }
  if (byQuery)
    attention.setRowsPerQuery(attention.getRowsPerQuery() * head.size);

  b.setInsertionPointAfter(attention);
  for (Value result : attention.getResults()) {
    auto type = cast<RankedTensorType>(result.getType());
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    result.setType(type.clone(packedShape(result, true)));
    SmallVector<Index> at = Index::variables(type.getShape());
    Index own = at[0] / head.place % head.size;
    at[1] = byQuery ? at[1] * head.size + own : own * queries + at[1];
    at[0] = head.restOf(at[0]);
    Value unpacked = createView(b, loc, result, type.getShape(), at);
    for (OpOperand *use : uses)
      use->set(unpacked);
  }
  return attention;
}

} // namespace chert
