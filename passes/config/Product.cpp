#include "dialect/tile/Tile.h"
#include "passes/config/Plan.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {
namespace {

/// Roughly, in multiply-adds.
int64_t costOf(Region &region) {
  int64_t cost = 0;
  for (Operation &op : region.front().without_terminator())
    cost += isa<math::MathDialect>(op.getDialect()) ? 10 : !isa<arith::ConstantOp>(op);
  return cost;
}

/// The size of an element, or 0 if few are broadcast to all.
int64_t denseBytes(Value value) {
  Position position{Index::variables(rock::shapeOf(value))};
  auto root = cast<ShapedType>(rock::lookThroughViews(value, position).getType());
  bool isDense = 4 * root.getNumElements() > cast<ShapedType>(value.getType()).getNumElements();
  return isDense && !matchPattern(value, m_Constant()) ? tile::elementBytes(root) : 0;
}

void measureTail(Value result, Product &product) {
  llvm::SetVector<Value> tail;
  tail.insert(result);
  for (size_t next = 0; next < tail.size(); ++next)
    for (Operation *user : tail[next].getUsers()) {
      if (isa<rock::MapOp, rock::ViewOp>(user))
        tail.insert(user->getResult(0));
      else
        product.resultBytes += tile::elementBytes(tail[next].getType());
    }
  llvm::SetVector<Value> extras;
  for (Value value : tail)
    if (auto map = value.getDefiningOp<rock::MapOp>()) {
      product.tailOps += costOf(map.getRegion());
      for (Value input : map.getInputs())
        if (!tail.contains(input) && extras.insert(input))
          product.extraBytes += denseBytes(input);
    }
}

/// The value, and all that it is made of by views and maps.
llvm::SetVector<Value> sourcesOf(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp();
        isa_and_present<rock::MapOp, rock::ViewOp>(op))
      sources.insert_range(op->getOperands());
  return sources;
}

Feed feedOf(Value matrices, unsigned depthAxis, const Chip &chip) {
  Feed feed;
  int64_t bytes = tile::elementBytes(matrices.getType());
  double opsPerLoad = 3;
  if (std::optional<Access> access = plainAccess(matrices)) {
    feed.runsAcross = access->step(depthAxis) != 1 && access->step(depthAxis ^ 1) == 1;
    feed.loadBytes = bytes * access->run(depthAxis ^ unsigned(feed.runsAcross), 16 / bytes,
                                         !chip.has(Capability::UnalignedAccess));
    feed.isTangled =
        llvm::any_of(access->address.offset.terms(),
                     [&](const Index::Term &term) {
                       return !term.atom->variable && term.atom->base.dependsOn(depthAxis + 1);
                     }) ||
        llvm::any_of(access->address.bounds,
                     [&](const Bound &b) { return b.index.dependsOn(depthAxis + 1); });
    opsPerLoad += 2 * double(access->address.bounds.size());
  } else {
    feed.isComputed = true;
    for (Value source : sourcesOf(matrices))
      if (auto map = source.getDefiningOp<rock::MapOp>())
        feed.ops += double(costOf(map.getRegion()));
  }
  feed.ops += opsPerLoad * double(bytes) / double(feed.loadBytes);
  return feed;
}

} // namespace

Product::Product(Operation *op, const Machine &machine)
    : chip(machine.chip), computeUnits(machine.computeUnits),
      batches(rock::shapeOf(op->getOperand(0))[0]), m(rock::shapeOf(op->getOperand(0))[1]),
      n(rock::shapeOf(op->getOperand(1))[2]), k(rock::shapeOf(op->getOperand(0))[2]),
      operands(op->getOperands().take_front(isa<rock::AttentionOp>(op) ? 3 : 2)) {
  for (auto [number, operand] : llvm::enumerate(operands))
    feeds.push_back(feedOf(operand, number == 0 ? 1 : 0, chip));
  measureTail(op->getResult(0), *this);
  auto attention = dyn_cast<rock::AttentionOp>(op);
  if (!attention) {
    isScaled = bool(cast<rock::GemmOp>(op).getScaleA());
    return;
  }
  width = rock::shapeOf(attention.getValues())[2];
  hasSoftmax = !attention.getNoSoftmax();
  isCausal = bool(attention.getDiagonal());
  hasKeyRange = attention.getFirst() || attention.getLast();
  scoreOps = costOf(attention.getRegion());
  extraBytes = 0;
  for (Value extra : attention.getExtras())
    extraBytes += denseBytes(extra);
}

bool isStored(Value value) {
  return !value.getDefiningOp() || value.getDefiningOp<rock::MaterializeOp>() ||
         llvm::any_of(sourcesOf(value), [](Value source) {
           return isa_and_present<rock::GemmOp, rock::AttentionOp, rock::ConvOp, rock::ReduceOp>(
               source.getDefiningOp());
         });
}

std::optional<Access> plainAccess(Value matrices) {
  ArrayRef<int64_t> shape = rock::shapeOf(matrices);
  Position position{Index::variables(shape)};
  Value root = rock::lookThroughViews(matrices, position);
  if (!isStored(root) || getElementTypeOrSelf(root).getIntOrFloatBitWidth() < 8)
    return std::nullopt;
  return Access::of({shape[0], shape[1], shape[2]}, position, rock::shapeOf(root));
}

SmallVector<const MatrixInstruction *> suitableInstructions(const Chip &chip, Type a, Type b,
                                                            int64_t size, bool scaled) {
  using Kind = MatrixInstruction::Kind;
  SmallVector<const MatrixInstruction *> found;
  for (const MatrixInstruction &row : instructionsOf(chip))
    if ((row.kind == Kind::Lanewise ? 0 : row.m) == size && (!scaled || row.kind == Kind::Scaled) &&
        canHold(typeOf(row.typeA, a.getContext()), a) &&
        canHold(typeOf(row.typeB, b.getContext()), b))
      found.push_back(&row);
  llvm::stable_sort(found, [](const MatrixInstruction *x, const MatrixInstruction *y) {
    return x->rate() > y->rate();
  });
  const MatrixInstruction *best = found.empty() ? nullptr : found.front();
  llvm::erase_if(found, [&](const MatrixInstruction *row) {
    return row->typeA != best->typeA || row->typeB != best->typeB;
  });
  return found;
}

InstructionChoices suitableInstructions(const Product &product, int64_t size) {
  auto types =
      llvm::map_to_vector(product.operands, [](Value v) { return getElementTypeOrSelf(v); });
  InstructionChoices choices;
  choices[0] = suitableInstructions(product.chip, types[0], types[1], size, product.isScaled);
  if (!product.isChain())
    return choices;
  // Most probabilities would vanish in 8 bits.
  Type values = types[2];
  if (isa<FloatType>(values) && values.getIntOrFloatBitWidth() < 16)
    values = Float16Type::get(values.getContext());
  choices[1] = suitableInstructions(product.chip, values, values, size, false);
  return choices[1].empty() ? InstructionChoices() : choices;
}

} // namespace chert
