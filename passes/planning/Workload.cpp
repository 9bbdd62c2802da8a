#include "passes/planning/Workload.h"

#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

#include <set>

using namespace mlir;

namespace chert {
namespace {

/// The bytes that an extra operand loads for each element, or 0 if it is mostly broadcast.
int64_t denseBytes(Value value) {
  Position position{Index::variables(rock::shapeOf(value))};
  Value root = rock::lookThroughViews(value, position);
  bool isDense = 4 * rock::numElements(root).typical() > rock::numElements(value).typical();
  return isDense && !matchPattern(value, m_Constant()) ? tile::elementBytes(root.getType()) : 0;
}

/// The views and maps that follow from the results, and that need no later kernel.
llvm::SetVector<Value> epilogueOf(ArrayRef<Operation *> matmuls) {
  auto isEarlier = [](Operation *a, Operation *b) { return a != b && a->isBeforeInBlock(b); };
  std::set<Operation *, decltype(isEarlier)> open(matmuls.begin(), matmuls.end());
  llvm::SetVector<Value> epilogue;
  while (!open.empty()) {
    Operation *op = open.extract(open.begin()).value();
    if (isa<rock::MapOp>(op) && !llvm::all_of(op->getOperands(), [&](Value input) {
          return epilogue.contains(input) || isReadyBefore(input, matmuls[0]);
        }))
      continue;
    epilogue.insert(op->getResult(0));
    for (Operation *user : op->getResult(0).getUsers())
      if (isa<rock::MapOp, rock::ViewOp, rock::BroadcastLseOp>(user))
        open.insert(user);
  }
  return epilogue;
}

/// Siblings count as one wide matmul, so their costs are averaged.
void measureEpilogue(Workload &work) {
  ArrayRef<Operation *> matmuls = work.siblings.ops;
  llvm::SetVector<Value> epilogue = epilogueOf(matmuls), extras;
  for (Value value : epilogue) {
    if (llvm::any_of(value.getUsers(), [&](Operation *user) {
          return user->getNumResults() == 0 ||
                 (!epilogue.contains(user->getResult(0)) && !isa<rock::ReduceTilesOp>(user));
        }))
      work.resultBytes += tile::elementBytes(value.getType());
    if (auto map = value.getDefiningOp<rock::MapOp>()) {
      work.epilogueOps += costOf(map.getRegion());
      for (Value input : map.getInputs())
        if (!epilogue.contains(input) && extras.insert(input))
          work.extraBytes += denseBytes(input);
    }
  }
  for (Operation *user : matmuls[0]->getUsers())
    if (auto partial = dyn_cast<rock::ReduceTilesOp>(user)) {
      work.reducedTile[partial.getAxis() - 1] = int64_t(partial.getLength());
      ++work.epilogueOps;
    }
  for (int64_t *cost : {&work.resultBytes, &work.extraBytes, &work.epilogueOps})
    *cost = llvm::divideCeilSigned(*cost, std::ssize(matmuls));
}

bool mayDependOn(unsigned variable, Value tensor, Position at, int &budget) {
  tensor = rock::lookThroughViews(tensor, at);
  SplatElementsAttr splat;
  if (matchPattern(tensor, m_Constant(&splat)) ||
      llvm::none_of(at.coordinates, [&](const Index &i) { return i.dependsOn(variable); }))
    return false;
  auto map = tensor.getDefiningOp<rock::MapOp>();
  return !map || --budget < 0 ||
         llvm::any_of(
             map.getInputs(),
             [&](Value input) { return mayDependOn(variable, input, at, budget); });
}

/// The longest runs of columns, a power of two, that read the same elements.
int64_t equalColumns(Value matrices) {
  Sizes shape = rock::shapeOf(matrices);
  for (int64_t run = 256; run > 1; run /= 2) {
    SmallVector<Index> at = Index::variables(shape);
    at[2] = Index::variable(2, ceilDiv(shape[2], run)) * run + Index::variable(3, run);
    int budget = 64;
    if (!mayDependOn(3, matrices, {at}, budget))
      return run;
  }
  return 1;
}

bool isCopyable(const RawAccess &raw, const Chip &chip) {
  int64_t vector = 16 / raw.elementBytes;
  if (const Tma *tma = InstructionSet::of(chip).tma)
    return tma->matchLoad(raw.access, {64, 64}, raw.elementBytes).has_value();
  return raw.access.step(raw.inner) == 1 && raw.access.shape[raw.inner + 1] % vector == 0 &&
         raw.access.run(raw.inner, vector, /*aligned=*/true) == vector;
}

Operand measureOperand(Value matrices, unsigned depthAxis, const Chip &chip) {
  Operand operand{matrices, depthAxis};
  int64_t bytes = tile::elementBytes(matrices.getType());
  double opsPerLoad = 3;
  operand.bytesEach = double(bytes);
  if (std::optional<Access> access = plainAccess(matrices)) {
    operand.isTransposed = access->step(depthAxis) != 1 && access->step(depthAxis ^ 1) == 1;
    operand.loadBytes = bytes * access->run(depthAxis ^ unsigned(operand.isTransposed), 16 / bytes,
                                            !chip.has(Capability::UnalignedAccess));
    operand.spansAxes =
        llvm::any_of(access->address.offset.terms(),
                     [&](const Index::Term &term) {
                       return !term.atom->variable && term.atom->base.dependsOn(depthAxis + 1);
                     }) ||
        llvm::any_of(access->address.bounds,
                     [&](const Bound &b) { return b.index.dependsOn(depthAxis + 1); });
    operand.isGathered = access->address.offset.hasLookups();
    if (operand.isGathered || operand.spansAxes) {
      Position position{Index::variables(rock::shapeOf(matrices))};
      operand.mostBytes =
          double(bytes * rock::numElements(rock::lookThroughGathers(matrices, position)).typical());
    }
    opsPerLoad += 2 * double(access->address.bounds.size());
  } else {
    operand.isComputed = true;
    operand.raw = rawAccessesOf(matrices);
    if (!operand.raw.empty())
      operand.bytesEach =
          llvm::sum_of(llvm::map_range(operand.raw, std::mem_fn(&RawAccess::bytesEach)));
    if (!llvm::all_of(operand.raw, [&](const RawAccess &raw) { return isCopyable(raw, chip); }))
      operand.raw.clear();
    for (Value source : sourcesOf(matrices))
      if (auto map = source.getDefiningOp<rock::MapOp>())
        operand.ops += double(costOf(map.getRegion()));
  }
  operand.ops += opsPerLoad * double(bytes) / double(operand.loadBytes);
  return operand;
}

} // namespace

int64_t costOf(Region &region) {
  int64_t cost = 0;
  for (Operation &op : region.front().without_terminator())
    cost += isa<math::MathDialect>(op.getDialect()) ? 10 : !isa<arith::ConstantOp>(op);
  return cost;
}

Workload::Workload(rock::MatmulOpInterface matmul, const Machine &machine)
    : chip(machine.chip), computeUnits(machine.computeUnits), hasWorkspace(!machine.hasOneLaunch),
      siblings(matmul) {
  for (OpOperand &use : matmul.getMatrices())
    operands.push_back(measureOperand(use.get(), use.getOperandNumber() == Lhs ? 1 : 0, chip));
  Sizes lhs = rock::shapeOf(operands[Lhs].value);
  exact = {lhs[0], lhs[1], rock::shapeOf(operands[Rhs].value)[2], lhs[2]};
  Operation *op = matmul;
  for (Operation *sibling : llvm::drop_begin(siblings.ops))
    exact[siblings.axis + 1] += siblings.extentOf(sibling);
  SmallVector<int64_t> typical = exact.typical();
  std::tie(batches, m, n, k) = std::tie(typical[0], typical[1], typical[2], typical[3]);
  measureEpilogue(*this);
  auto attention = dyn_cast<rock::AttentionOp>(op);
  if (!attention) {
    mayAddAtomically = op->getParentOp()->hasAttr(rock::splitKAttrName) &&
                       getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth() == 32 &&
                       siblings.ops.size() == 1 && isOnlyReturned(op->getResult(0));
    skipsBatches = bool(cast<rock::GemmOp>(op).getUsed());
    if (skipsBatches)
      batches = int64_t(cast<rock::GemmOp>(op).getTypicalUsed().value_or(batches));
    if (Value scales = cast<rock::GemmOp>(op).getScaleB()) {
      isScaled = isa<Float8E8M0FNUType>(getElementTypeOrSelf(scales));
      scaleBlock = isScaled ? 0 : cast<rock::GemmOp>(op).getScaleBlock();
      columnsPerScale = equalColumns(scales);
    }
    return;
  }
  width = rock::shapeOf(attention.getValues())[2].value();
  hasSoftmax = !attention.getNoSoftmax();
  if (attention.getMask())
    mask.emplace(attention.getMask());
  hasKeyRange = attention.getFirst() || attention.getLast();
  scoreOps = costOf(attention.getRegion());
  extraBytes = 0;
  for (Value extra : attention.getExtras())
    extraBytes += denseBytes(extra);
}

InstructionChoices suitableInstructions(const Workload &work, int64_t size) {
  auto types = llvm::map_to_vector(work.operands,
                                   [](const Operand &o) { return getElementTypeOrSelf(o.value); });
  InstructionChoices choices;
  choices[0] = suitableInstructions(work.chip, types[Lhs], types[Rhs], size, work.isScaled);
  if (!work.isChain())
    return choices;
  // Most probabilities would vanish in 8 bits.
  Type values = types[SecondRhs];
  if (isa<FloatType>(values) && values.getIntOrFloatBitWidth() < 16)
    values = Float16Type::get(values.getContext());
  choices[1] = suitableInstructions(work.chip, values, values, size, false);
  return choices[1].empty() ? InstructionChoices() : choices;
}

} // namespace chert
