#include "dialect/rock/Scalars.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_RESHAPEWORKPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// With more queries or rows than this, a batch fills its tiles well enough alone.
constexpr int64_t fewQueries = 64;
constexpr int64_t fewRows = 2048;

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

bool isWindow(Value matrices) {
  Position position{Index::variables(shapeOf(matrices))};
  lookThroughViews(matrices, position);
  return llvm::any_of(position.coordinates,
                      [](const Index &index) { return index.dependsOn(1) && index.dependsOn(2); });
}

bool turnsMatrixOff(StringAttr text, const Chip &chip) {
  auto config = llvm::expectedToOptional(Config::parse(text ? text.getValue() : "", chip));
  return config && config->matrixOff;
}

/// By the product of other operands, which `restore` brings into the old one's shape.
GemmOp replaceGemm(GemmOp old, Value lhs, Value rhs, function_ref<Value(Value)> restore) {
  OpBuilder b(old);
  auto gemm = GemmOp::create(b, old.getLoc(), lhs, rhs, old.getType().getElementType());
  gemm.setPerfConfigAttr(old.getPerfConfigAttr());
  old.replaceAllUsesWith(restore(gemm));
  old.erase();
  return gemm;
}

/// Batches that share their B are more rows of one product.
GemmOp foldBatches(GemmOp gemm) {
  auto [batches, rows] = std::pair(shapeOf(gemm)[0], shapeOf(gemm)[1]);
  if (batches == 1 || rows >= fewRows || gemm.getScaleA() || !ignores(gemm.getB(), {1, batches}))
    return gemm;
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  SmallVector<int64_t> first{1, shapeOf(gemm.getB())[1], shapeOf(gemm.getB())[2]};
  return replaceGemm(gemm, createReshape(b, loc, gemm.getA(), {1, batches * rows, first[1]}),
                     createView(b, loc, gemm.getB(), first, Index::variables(first)),
                     [&](Value folded) { return createReshape(b, loc, folded, shapeOf(gemm)); });
}

/// An instruction with many rows and few columns wastes less on the transposed product.
GemmOp turnIfFlat(GemmOp gemm, const Chip &chip) {
  const MatrixInstruction &row = instructionsOf(chip).front();
  if (row.m == row.n || 2 * shapeOf(gemm)[1] > row.m || shapeOf(gemm)[2] <= row.m ||
      gemm.getScaleA())
    return gemm;
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  emitRemark(loc, "this product has few rows, so it is computed, and tiled, as its transpose");
  auto turn = [&](Value matrices) { return createTranspose(b, loc, matrices, {0, 2, 1}); };
  Value lhs = turn(gemm.getB());
  return replaceGemm(gemm, lhs, turn(gemm.getA()), turn);
}

struct ReshapeWork : impl::ReshapeWorkPassBase<ReshapeWork> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      std::optional<Machine> machine = machineOf(function);
      if (!machine)
        return signalPassFailure();
      function.walk([&](GemmOp gemm) {
        gemm = foldScales(gemm, machine->chip,
                          turnsMatrixOff(gemm.getPerfConfigAttr(), machine->chip));
        if (!reduceDepthwise(gemm))
          repackOperands(turnIfFlat(foldBatches(gemm), machine->chip), *machine);
      });
      function.walk([&](AttentionOp attention) { repackOperands(packHeads(attention), *machine); });
      function.walk([&](ReduceOp reduce) { splitReduction(reduce, *machine); });
    }
  }
};

} // namespace

GemmOp foldScales(GemmOp gemm, const Chip &chip, bool matrixOff) {
  if (!gemm.getScaleA())
    return gemm;
  auto types =
      llvm::map_to_vector(gemm.getOperands(), [](Value v) { return getElementTypeOrSelf(v); });
  int64_t block = shapeOf(gemm.getA())[2] / shapeOf(gemm.getScaleA())[2];
  bool areExponents = isa<Float8E8M0FNUType>(types[2]) && isa<Float8E8M0FNUType>(types[3]);
  if (areExponents && block == elementsPerScale && !matrixOff &&
      !suitableInstructions(chip, types[0], types[1], 16, /*scaled=*/true).empty())
    return gemm;

  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  bool fitsBf16 =
      areExponents && canHold(b.getBF16Type(), types[0]) && canHold(b.getBF16Type(), types[1]);
  Type wide = fitsBf16 ? Type(b.getBF16Type()) : b.getF32Type();
  emitRemark(loc) << chip.name << " has no instruction for these block scales, so they are "
                  << "multiplied into " << wide << " operands";
  auto scaled = [&](Value operand, Value scales, unsigned axis) {
    SmallVector<Index> at = Index::variables(shapeOf(operand));
    at[axis] = at[axis] / block;
    Value each = createView(b, loc, scales, shapeOf(operand), at);
    return createMap(b, loc, {operand, each}, [&](ValueRange x) {
      Value element = convertScalar(b, loc, x[0], b.getF32Type());
      Value scale = convertScalar(b, loc, x[1], b.getF32Type());
      return convertScalar(b, loc, createMultiply(b, loc, element, scale), wide);
    });
  };
  gemm.getAMutable().assign(scaled(gemm.getA(), gemm.getScaleA(), 2));
  gemm.getBMutable().assign(scaled(gemm.getB(), gemm.getScaleB(), 1));
  gemm.getScaleAMutable().clear();
  gemm.getScaleBMutable().clear();
  return gemm;
}

bool reduceDepthwise(GemmOp gemm) {
  ArrayRef<int64_t> result = shapeOf(gemm);
  bool isThin =
      (result[2] == 1 && isWindow(gemm.getA())) || (result[1] == 1 && isWindow(gemm.getB()));
  if (result[0] == 1 || !isThin || gemm.getPerfConfig() || gemm.getScaleA())
    return false;
  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  emitRemark(loc, "each group has one filter, so this product runs as a reduction");
  SmallVector<int64_t> shape{result[0], result[1], result[2], shapeOf(gemm.getA())[2]};
  SmallVector<Index> at = Index::variables(shape);
  Value lhs = createView(b, loc, gemm.getA(), shape, {at[0], at[1], at[3]});
  Value rhs = createView(b, loc, gemm.getB(), shape, {at[0], at[3], at[2]});
  Type type = sumTypeOf(gemm.getA().getType(), gemm.getB().getType());
  Value terms = createMap(b, loc, {lhs, rhs}, [&](ValueRange x) {
    Value first = convertScalar(b, loc, x[0], type);
    return createMultiply(b, loc, first, convertScalar(b, loc, x[1], type));
  });
  shape.back() = 1;
  Value sum =
      b.createOrFold<ReduceOp>(loc, RankedTensorType::get(shape, type), Combiner::Sum, terms);
  gemm.replaceAllUsesWith(
      createConvert(b, loc, createReshape(b, loc, sum, result), gemm.getType().getElementType()));
  gemm.erase();
  return true;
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
