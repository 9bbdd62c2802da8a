#include "passes/analysis/ElementGraph.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {
namespace {

TypedAttr constantOf(Value x) {
  TypedAttr value;
  return matchPattern(x, m_Constant(&value)) ? value : nullptr;
}

/// The nodes that `root` needs, each after its operands.
SmallVector<Value> nodesOf(Value root) {
  SmallVector<Value> order;
  DenseSet<Value> seen{root};
  SmallVector<std::pair<Value, unsigned>> path{{root, 0}};
  while (!path.empty()) {
    auto [node, next] = path.back();
    Operation *op = node.getDefiningOp();
    ++path.back().second;
    if (!op || next == op->getNumOperands())
      order.push_back(path.pop_back_val().first);
    else if (seen.insert(op->getOperand(next)).second)
      path.emplace_back(op->getOperand(next), 0);
  }
  return order;
}

/// Bounds the number of terms in an index, which each reshape in a chain can double.
bool isSmall(const Index &index, int64_t &termsLeft) {
  return llvm::all_of(index.terms(), [&](const Index::Term &term) {
    return --termsLeft > 0 && isSmall(term.atom->base, termsLeft);
  });
}

bool isSmall(const Index &index) {
  int64_t termsLeft = 256;
  return isSmall(index, termsLeft);
}

/// A value that is one of two constants.
struct Choice {
  Value condition;
  TypedAttr onTrue, onFalse;
};

Choice choiceOf(Value x) {
  if (TypedAttr value = constantOf(x))
    return {nullptr, value, value};
  if (auto select = x.getDefiningOp<arith::SelectOp>())
    return {select.getCondition(), constantOf(select.getTrueValue()),
            constantOf(select.getFalseValue())};
  if (!x.getType().isInteger(1))
    return {};
  TypedAttr yes = IntegerAttr::get(x.getType(), APInt(1, 1)), no = IntegerAttr::get(x.getType(), 0);
  auto negation = x.getDefiningOp<arith::XOrIOp>();
  if (negation && constantOf(negation.getRhs()) == yes)
    return {negation.getLhs(), no, yes};
  return {x, yes, no};
}

TypedAttr evaluate(Operation *op, ArrayRef<Attribute> operands) {
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(operands, results)) || results.empty())
    return nullptr;
  auto result = dyn_cast<Attribute>(results[0]);
  for (auto [operand, value] : llvm::zip(op->getOperands(), operands))
    if (results[0] == OpFoldResult(operand))
      result = value;
  return isa_and_present<IntegerAttr, FloatAttr>(result) ? cast<TypedAttr>(result) : nullptr;
}

} // namespace

Value ElementGraph::leaf(Value tensor, ArrayRef<Index> coordinates) {
  Value &known = knownLeaves[{tensor.getAsOpaquePointer(), Indices(coordinates)}];
  if (known)
    return known;
  Type type = tensor ? getElementTypeOrSelf(tensor)
                     : b.getIntegerType(llvm::isInt<32>(coordinates[0].max()) ? 32 : 64);
  known = block.addArgument(type, b.getLoc());
  leaves.push_back({tensor, Indices(coordinates)});
  for (const Index &coordinate : coordinates)
    variables[known] |= coordinate.variableMask();
  return known;
}

Value ElementGraph::read(Value tensor, ArrayRef<Index> coordinates) {
  if (TypedAttr splat = rock::splatValueOf(tensor))
    return constant(splat);
  if (tensor.getDefiningOp<rock::IotaOp>())
    return index(coordinates[0], getElementTypeOrSelf(tensor));
  return leaf(tensor, coordinates);
}

Value ElementGraph::trace(Value tensor, ArrayRef<Index> coordinates) {
  Indices at(coordinates);
  while (auto view = tensor.getDefiningOp<rock::ViewOp>()) {
    if (--tracingLeft < 0 || !llvm::all_of(at, [](const Index &index) { return isSmall(index); }))
      break;
    Position source = rock::sourcePosition(view, {at});
    if (llvm::any_of(source.bounds, std::mem_fn(&Bound::neverHolds)))
      return constant(b.getZeroAttr(getElementTypeOrSelf(tensor)));
    if (!source.bounds.empty())
      break;
    traced.insert(view);
    at = source.coordinates;
    tensor = view.getSource();
  }
  Value &known = knownElements[{tensor.getAsOpaquePointer(), at}];
  if (known)
    return known;
  auto map = tensor.getDefiningOp<rock::MapOp>();
  if (!map || (isOpaque && isOpaque(map)) || --tracingLeft < 0 ||
      llvm::any_of(map.getRegion().front(), [](Operation &op) { return op.getNumResults() > 1; }))
    return known = read(tensor, at);

  traced.insert(map);
  Block &body = map.getRegion().front();
  DenseMap<Value, Value> nodes;
  for (auto [argument, input] : llvm::zip(body.getArguments(), map.getInputs()))
    nodes[argument] = trace(input, at);
  for (Operation &op : body.without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value x) { return nodes[x]; });
    nodes[op.getResult(0)] = apply(op, operands, op.getResult(0).getType());
  }
  return known = nodes[body.back().getOperand(0)];
}

Value ElementGraph::constant(TypedAttr value) { return share(arith::ConstantOp::create(b, value)); }

Value ElementGraph::index(const Index &index, Type type) {
  int64_t offset = index.isConstant() ? index.constant() : std::min<int64_t>(index.min(), 0);
  APInt bits = APInt(64, offset, /*isSigned=*/true).sextOrTrunc(type.getIntOrFloatBitWidth());
  Value base = constant(b.getIntegerAttr(type, bits));
  if (index.isConstant())
    return base;
  return create<arith::AddIOp>(resizeInteger(leaf(nullptr, index - offset), type), base);
}

Value ElementGraph::resizeInteger(Value x, Type type) {
  if (x.getType() == type)
    return x;
  bool extends = x.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth();
  return extends ? create<arith::ExtSIOp>(type, x) : create<arith::TruncIOp>(type, x);
}

Value ElementGraph::apply(Operation &model, ValueRange operands, Type type) {
  Operation *op = b.clone(model);
  op->setOperands(operands);
  op->getResult(0).setType(type);
  return intern(op);
}

Value ElementGraph::substitute(Value root, IRMapping replacements) {
  for (Value node : nodesOf(root)) {
    Operation *op = node.getDefiningOp();
    if (!op || replacements.contains(node))
      continue;
    auto operands = llvm::map_to_vector(op->getOperands(),
                                        [&](Value x) { return replacements.lookupOrDefault(x); });
    replacements.map(node, apply(*op, operands, node.getType()));
  }
  return replacements.lookupOrDefault(root);
}

Value ElementGraph::intern(Operation *op) {
  if (Value simpler = isa<arith::ConstantOp>(op) ? nullptr : fold(op)) {
    op->erase();
    return simpler;
  }
  return share(op);
}

Value ElementGraph::share(Operation *op) {
  Value result = op->getResult(0);
  SmallVector<const void *> key{op->getName().getAsOpaquePointer(),
                                op->getAttrDictionary().getAsOpaquePointer(),
                                result.getType().getAsOpaquePointer()};
  uint64_t mask = 0;
  for (Value operand : op->getOperands()) {
    key.push_back(operand.getAsOpaquePointer());
    mask |= variablesOf(operand);
  }
  auto [known, isNew] = knownOps.try_emplace(std::move(key), result);
  if (isNew)
    variables[result] = mask;
  else
    op->erase();
  return known->second;
}

Value ElementGraph::fold(Operation *op) {
  // Drop a round trip from f32 through f16 or bf16. A fused value may keep more precision, and
  // MIGraphX relies on that between a matmul and its softmax.
  if (isa<arith::ExtFOp>(op))
    if (auto rounding = op->getOperand(0).getDefiningOp<arith::TruncFOp>();
        rounding && !rounding.getRoundingmode() &&
        rounding.getType().getIntOrFloatBitWidth() == 16 &&
        rounding.getIn().getType() == op->getResult(0).getType())
      return rounding.getIn();

  // A fold in place, such as moving a constant to the right, may allow another.
  SmallVector<OpFoldResult> results;
  for (int round = 0; round < 3 && results.empty(); ++round)
    if (failed(op->fold(results)))
      break;
  if (results.empty())
    return foldBothWays(op);
  if (auto value = dyn_cast<Value>(results[0]))
    return value;
  auto value = cast<Attribute>(results[0]);
  return isa<IntegerAttr, FloatAttr>(value) ? constant(cast<TypedAttr>(value)) : nullptr;
}

/// `f(c ? x : y)` is `c ? f(x) : f(y)`. Graphs carry a condition as 0 or 1 through conversions and
/// back into a test; this recovers the condition.
Value ElementGraph::foldBothWays(Operation *op) {
  Value condition;
  SmallVector<Attribute> ifTrue, ifFalse;
  for (Value operand : op->getOperands()) {
    Choice choice = choiceOf(operand);
    if (!choice.onTrue || !choice.onFalse ||
        (condition && choice.condition && choice.condition != condition))
      return nullptr;
    condition = choice.condition ? choice.condition : condition;
    ifTrue.push_back(choice.onTrue);
    ifFalse.push_back(choice.onFalse);
  }
  TypedAttr onTrue = condition ? evaluate(op, ifTrue) : nullptr;
  TypedAttr onFalse = onTrue ? evaluate(op, ifFalse) : nullptr;
  if (!onFalse)
    return nullptr;
  Value x = constant(onTrue), y = constant(onFalse);
  if (x == y)
    return x;
  if (!x.getType().isInteger(1))
    return share(arith::SelectOp::create(b, condition, x, y));
  return matchPattern(y, m_Zero()) ? condition : share(arith::XOrIOp::create(b, condition, y));
}

const ElementGraph::Leaf *ElementGraph::asLeaf(Value x) const {
  auto argument = dyn_cast<BlockArgument>(x);
  return argument ? &leaves[argument.getArgNumber()] : nullptr;
}

SmallVector<Value> ElementGraph::leavesOf(Value root) const {
  return llvm::filter_to_vector(nodesOf(root), llvm::IsaPred<BlockArgument>);
}

Value ElementGraph::emit(OpBuilder &builder, Value root, ValueRange leaves, ValueRange elements) {
  IRMapping mapping;
  mapping.map(leaves, elements);
  for (Value node : nodesOf(root))
    if (Operation *op = node.getDefiningOp())
      builder.clone(*op, mapping);
  return mapping.lookup(root);
}

Value ElementGraph::tabulate(OpBuilder &builder, Value root, const Sizes &extents) const {
  Sizes shape(extents);
  for (auto [variable, extent] : llvm::enumerate(shape))
    if ((variablesOf(root) >> variable & 1) == 0)
      extent = 1;
  return materialize(builder, root, shape, Index::variables(shape));
}

Value ElementGraph::readTable(Value tensor) {
  return read(tensor, Index::variables(rock::shapeOf(tensor)));
}

Value ElementGraph::materialize(OpBuilder &builder, Value root, const Sizes &shape,
                                ArrayRef<Index> values) const {
  Location loc = b.getLoc();
  if (TypedAttr value = constantOf(root))
    return rock::createSplat(builder, loc, shape, value);
  if (const Leaf *element = asLeaf(root)) {
    Indices at = Position{element->coordinates}.substitute(values).coordinates;
    Value source = element->tensor;
    if (!source)
      source =
          rock::IotaOp::create(builder, loc, rock::tensorType(at[0].highest() + 1, root.getType()));
    return rock::createView(builder, loc, source, shape, at);
  }
  SmallVector<Value> inputs = leavesOf(root);
  // rock.map needs an input to take its shape from. If all operands are constants that did not
  // fold, one of them serves.
  if (inputs.empty())
    inputs.push_back(nodesOf(root).front());
  auto tensors =
      llvm::map_to_vector(inputs, [&](Value x) { return materialize(builder, x, shape, values); });
  return rock::createMap(builder, loc, tensors, [&](ValueRange elements) {
    return emit(builder, root, inputs, elements);
  });
}

} // namespace chert
