#include "passes/analysis/Dependences.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace chert {
namespace {

SmallVector<Value> inputsOf(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
  if (isa<tile::StageOp>(op))
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return llvm::to_vector(inputs);
}

bool isRecomputable(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return tile::loopCountedBy(value) || isa<tile::GridOp>(value.getParentBlock()->getParentOp());
  if (tile::inRegisters(value) && tile::tileShape(value) != Pair{1, 1})
    return false;
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return !tile::isStoredTo(load.getBuffer());
  return isa<tile::MapOp, tile::IndexOp, tile::InsideOp, tile::ScalarOp>(op) ||
         isa<arith::ArithDialect>(op->getDialect());
}

/// A lower bound on `a - b`, if constants, `arith.maxsi` and `arith.addi` prove one.
std::optional<int64_t> leastDifference(Value a, Value b, int depth = 4) {
  if (a == b)
    return 0;
  std::optional<int64_t> x = getConstantIntValue(a), y = getConstantIntValue(b);
  if (x && y)
    return *x - *y;
  if (depth == 0)
    return std::nullopt;
  if (auto max = a.getDefiningOp<arith::MaxSIOp>())
    return std::max(leastDifference(max.getLhs(), b, depth - 1),
                    leastDifference(max.getRhs(), b, depth - 1));
  if (auto sum = a.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> addend = getConstantIntValue(sum.getRhs()))
      if (std::optional<int64_t> least = leastDifference(sum.getLhs(), b, depth - 1))
        return *least + *addend;
  return std::nullopt;
}

} // namespace

void BackwardSlice::add(Operation *root) {
  auto visit = [&](Operation *op) {
    if (op && scope->isProperAncestor(op))
      ops.insert(op);
  };
  size_t next = ops.size();
  for (visit(root); next < ops.size(); ++next) {
    Operation *op = ops[next];
    visit(op->getParentOp());
    for (Value input : inputsOf(op))
      if (scope->isAncestor(input.getParentBlock()->getParentOp())) {
        values.insert(input);
        visit(input.getDefiningOp());
      }
  }
}

bool BackwardSlice::isRecomputable() const { return llvm::all_of(values, chert::isRecomputable); }

bool canRunAhead(Operation *op, Operation *scope) {
  BackwardSlice slice(scope);
  slice.add(op);
  return slice.isRecomputable();
}

Value recompute(OpBuilder &b, Value value, Operation *scope, IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (!mapping.contains(value) && op && scope->isProperAncestor(op)) {
    for (Value operand : op->getOperands())
      recompute(b, operand, scope, mapping);
    b.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

bool isNonEmpty(scf::ForOp loop) {
  return leastDifference(loop.getUpperBound(), loop.getLowerBound()) > 0;
}

SmallVector<SmallVector<tile::StageOp>> stageGroups(Block &block,
                                                    function_ref<bool(tile::StageOp)> filter) {
  SmallVector<SmallVector<tile::StageOp>> groups(1);
  for (Operation &op : block) {
    auto stage = dyn_cast<tile::StageOp>(op);
    bool ends = isa<scf::ForOp, scf::IfOp>(op) || llvm::any_of(groups.back(), [&](Value member) {
                  return llvm::is_contained(op.getOperands(), member);
                });
    if (stage && filter(stage))
      groups.back().push_back(stage);
    else if (ends && !groups.back().empty())
      groups.emplace_back();
  }
  if (groups.back().empty())
    groups.pop_back();
  return groups;
}

bool isReadOnly(Value buffer) {
  return llvm::all_of(buffer.getUsers(),
                      llvm::IsaPred<tile::LoadOp, tile::TmaLoadOp, tile::AsyncCopyOp>);
}

} // namespace chert
