#include "dialect/rock/Rock.h"

#include "dialect/rock/Launch.h"
#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert::rock {
namespace {

ParseResult parseBareMap(OpAsmParser &parser, Attribute &attr) {
  FailureOr<IndexMap> map = parseIndexMap(parser);
  attr = succeeded(map) ? map->toAttribute() : Attribute();
  return LogicalResult(map);
}

void printBareMap(OpAsmPrinter &printer, Operation *, Attribute attr) {
  printIndexMap(printer, IndexMap::of(attr));
}

LogicalResult verifyNotEmpty(Operation *op) {
  for (Type type : llvm::concat<Type>(llvm::to_vector(op->getOperandTypes()),
                                      llvm::to_vector(op->getResultTypes())))
    if (llvm::is_contained(cast<ShapedType>(type).getShape(), 0))
      return op->emitOpError("has a tensor with no elements: ") << type;
  return success();
}

LogicalResult verifyShape(Operation *op, StringRef role, Value value, const Sizes &shape) {
  if (!value || shapeOf(value) == shape)
    return success();
  return op->emitOpError("needs ")
         << role << " of shape [" << shape << "], but has " << value.getType();
}

LogicalResult verifyMatmulTypes(Operation *op, Type lhs, Type rhs, Type result) {
  lhs = getElementTypeOrSelf(lhs);
  rhs = getElementTypeOrSelf(rhs);
  result = getElementTypeOrSelf(result);
  if (lhs.isInteger() != rhs.isInteger() || (result.isInteger() && !lhs.isInteger()))
    return op->emitOpError("cannot multiply ") << lhs << " by " << rhs << " to give " << result;
  return success();
}

/// The region takes `arguments` and computes one scalar with pure `arith` and `math` ops.
LogicalResult verifyElementwise(Operation *op, TypeRange arguments) {
  Block &block = op->getRegion(0).front();
  if (!llvm::equal(block.getArgumentTypes(), arguments))
    return op->emitOpError("needs a region that takes (") << arguments << ")";
  if (!isa<YieldOp>(block.back()))
    return op->emitOpError("needs a region that ends in rock.yield");
  return verifyScalarOps(block);
}

Type yieldedType(Region &region) { return region.front().back().getOperand(0).getType(); }

} // namespace

LogicalResult verifyScalarOps(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op.getDialect()) ||
        !llvm::all_of(op.getResultTypes(), [](Type type) { return type.isIntOrFloat(); }))
      return op.emitOpError("is not a scalar integer or float op of arith or math");
    for (Type type : op.getResultTypes())
      if (type.getIntOrFloatBitWidth() > 64 || type.getIntOrFloatBitWidth() == 0 || type.isTF32())
        return op.emitOpError("gives ") << type << ", in which no chip computes";
  }
  return success();
}

void RockDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "dialect/rock/ops.cpp.inc"
      >();
}

Operation *RockDialect::materializeConstant(OpBuilder &b, Attribute value, Type type,
                                            Location loc) {
  return arith::ConstantOp::materialize(b, value, type, loc);
}

LogicalResult ViewOp::verify() {
  AffineMap map = getMap().affine;
  if (map.getNumDims() != shapeOf(*this).size() ||
      map.getNumResults() != shapeOf(getSource()).size())
    return emitOpError("needs a map from the result's axes to the source's");
  if (!isIndexMap(getMap()))
    return emitOpError(
        "needs a map of at most 32 axes, with no symbols but sizes, and positive divisors");
  return verifyNotEmpty(*this);
}

static LogicalResult verifyIndexed(IndexedOpInterface op) {
  AffineMap map = op.getMap().affine;
  ArrayRef<int64_t> axes = op.getAxes();
  Sizes small = shapeOf(op.getSmall());
  if (map.getNumDims() != small.size() || map.getNumResults() != shapeOf(op.getLarge()).size() ||
      !isIndexMap(op.getMap()))
    return op.emitOpError(
        "needs a map between its tensors' axes, with no symbols but sizes, and positive divisors");
  if (!llvm::all_equal({op.getIndices().size(), axes.size(), op.getSteps().size()}) ||
      (!axes.empty() && (axes.front() < 0 || axes.back() >= map.getNumResults())) ||
      !llvm::all_of(op.getSteps(), [](int64_t step) { return llvm::isInt<32>(step); }))
    return op.emitOpError("needs an axis, and a step of 32 bits, for each index tensor");
  for (Value index : op.getIndices())
    if (failed(verifyShape(op, "indices", index, small)))
      return failure();
  return verifyNotEmpty(op);
}

LogicalResult GatherOp::verify() { return verifyIndexed(*this); }

LogicalResult ScatterOp::verify() {
  if (getType().getElementTypeBitWidth() == 4)
    return emitOpError("cannot update elements of 4 bits");
  return verifyIndexed(*this);
}

LogicalResult BroadcastLseOp::verify() {
  auto attention = getOutput().getDefiningOp<AttentionOp>();
  if (!attention || attention.getResult() != getOutput() || attention.getLse() != getLse() ||
      attention.hasLseTerms())
    return emitOpError("needs the two results of one rock.attention");
  return success();
}

LogicalResult MapOp::verifyRegions() {
  auto elements = llvm::map_to_vector(getInputs(), [](Value v) { return getElementTypeOrSelf(v); });
  if (failed(verifyElementwise(*this, elements)))
    return failure();
  if (yieldedType(getRegion()) != getElementTypeOrSelf(getType()))
    return emitOpError("yields ") << yieldedType(getRegion()) << " for a result of " << getType();
  for (Value input : getInputs())
    if (failed(verifyShape(*this, "inputs", input, shapeOf(*this))))
      return failure();
  return verifyNotEmpty(*this);
}

void GemmOp::build(OpBuilder &builder, OperationState &state, Value a, Value b, Type element) {
  auto type = tensorType({shapeOf(a)[0], shapeOf(a)[1], shapeOf(b)[2]}, element);
  build(builder, state, type, a, b, Value(), Value(), StringAttr());
}

int64_t GemmOp::getScaleBlock() { return (shapeOf(getA())[2] / shapeOf(getScaleA())[2]).value(); }

void GemmOp::standInFor(GemmOp other) {
  setPerfConfigAttr(other.getPerfConfigAttr());
  setTypicalUsedAttr(other.getTypicalUsedAttr());
  if (other.getUsed())
    getUsedMutable().assign(other.getUsed());
}

LogicalResult GemmOp::verify() {
  Size g = shapeOf(getA())[0], m = shapeOf(getA())[1], k = shapeOf(getA())[2];
  Size n = shapeOf(getB())[2];
  if (failed(verifyNotEmpty(*this)) || failed(verifyShape(*this, "B", getB(), {g, k, n})) ||
      failed(verifyShape(*this, "a result", getResult(), {g, m, n})) ||
      failed(verifyMatmulTypes(*this, getA().getType(), getB().getType(), getType())))
    return failure();
  if (getUsed() && failed(verifyShape(*this, "a count of used batches", getUsed(), {1})))
    return failure();
  if (!getScaleA() != !getScaleB())
    return emitOpError("needs both scales or neither");
  if (!getScaleA())
    return success();
  Size blocks = shapeOf(getScaleA())[2];
  if (k % blocks != 0 || !(k / blocks).isStatic())
    return emitOpError("cannot divide K = ") << k << " among " << blocks << " scales";
  for (Value value : std::array<Value, 3>{getScaleA(), getScaleB(), getResult()})
    if (!isa<FloatType>(getElementTypeOrSelf(value)))
      return emitOpError("needs floats as its scales and their result, but has ")
             << value.getType();
  return success(succeeded(verifyShape(*this, "scales for A", getScaleA(), {g, m, blocks})) &&
                 succeeded(verifyShape(*this, "scales for B", getScaleB(), {g, blocks, n})));
}

LogicalResult SiblingGemmOp::verify() {
  auto leader = getLeader().getDefiningOp<GemmOp>();
  if (!leader || leader.getScaleA() || leader->getBlock() != (*this)->getBlock())
    return emitOpError("needs a rock.gemm without scales as its leader");
  if ((getA() == leader.getA()) == (getB() == leader.getB()))
    return emitOpError("needs to share exactly one operand with its leader");
  for (auto [own, other] : llvm::zip(getOperands().take_front(2), leader.getOperands())) {
    if (getElementTypeOrSelf(own) != getElementTypeOrSelf(other))
      return emitOpError("needs operands of its leader's element types");
    if (Operation *source = own.getDefiningOp(); source && !source->isBeforeInBlock(leader))
      return emitOpError("needs operands that exist before its leader");
  }
  for (Operation *user : leader->getUsers())
    if (auto other = dyn_cast<SiblingGemmOp>(user);
        other && other.getLeader() == leader &&
        (other.getSameTile() != getSameTile() ||
         (other.getA() == leader.getA()) != (getA() == leader.getA())))
      return emitOpError("needs to share the same operand, in the same way, as the other siblings");
  Size g = shapeOf(getA())[0], m = shapeOf(getA())[1], k = shapeOf(getA())[2];
  Size n = shapeOf(getB())[2];
  return success(
      succeeded(verifyNotEmpty(*this)) && succeeded(verifyShape(*this, "B", getB(), {g, k, n})) &&
      succeeded(verifyShape(*this, "a result", getResult(), {g, m, n})) &&
      (!getSameTile() || succeeded(verifyShape(*this, "a leader", leader, {g, m, n}))) &&
      succeeded(verifyMatmulTypes(*this, getA().getType(), getB().getType(), getType())));
}

LogicalResult ReduceTilesOp::verify() {
  if (!getGemm().getDefiningOp<GemmOp>() || numElements(getSource()) != numElements(getGemm()))
    return emitOpError("needs a rock.gemm with as many elements as its source");
  Sizes shape(shapeOf(getGemm()));
  shape[getAxis()] = ceilDiv(shape[getAxis()], int64_t(getLength()));
  return verifyShape(*this, "a result", getResult(), shape);
}

Sizes ConvOp::getImageShape() {
  std::array<Value, 3> byDirection{getLhs(), getResult(), getRhs()};
  return shapeOf(byDirection[llvm::to_underlying(getDirection())]);
}

Sizes ConvOp::getFilterShape() {
  return shapeOf(getDirection() == Direction::BackwardWeight ? getResult() : getRhs());
}

Sizes ConvOp::getOutputShape() {
  return shapeOf(getDirection() == Direction::Forward ? getResult() : getLhs());
}

LogicalResult ConvOp::verify() {
  Sizes image = getImageShape(), filter = getFilterShape(), output = getOutputShape();
  size_t spatial = getStrides().size();
  if (getDilations().size() != spatial || getPadding().size() != spatial ||
      !llvm::all_equal({spatial + 3, image.size(), filter.size(), output.size()}))
    return emitOpError("needs a stride, a dilation and a padding for each axis after the third");
  if (!llvm::all_of(llvm::concat<const int64_t>(getStrides(), getDilations()),
                    [](int64_t step) { return step > 0; }))
    return emitOpError("needs positive strides and dilations");
  if (image[0] != output[0] || image[1] != filter[0] || output[1] != filter[0] ||
      image[2] != filter[2] || output[2] != filter[1])
    return emitOpError("needs image [N, G, C...], filter [G, K, C...] and output [N, G, K...], "
                       "but has [")
           << image << "], [" << filter << "] and [" << output << "]";
  if (failed(verifyNotEmpty(*this)))
    return failure();
  return verifyMatmulTypes(*this, getLhs().getType(), getRhs().getType(), getType());
}

LogicalResult PackOp::verify() {
  auto source = cast<ShapedType>(getSource().getType());
  if (source.getElementTypeBitWidth() != 4)
    return emitOpError("needs elements of 4 bits");
  return verifyShape(*this, "a result", getResult(), bufferSize(source));
}

LogicalResult AttentionOp::verifyRegions() {
  Sizes queries = shapeOf(getQueries());
  Size batch = queries[0], rows = queries[1], keys = shapeOf(getKeys())[2];
  Size width = shapeOf(getValues())[2];
  if (!queries[2].isStatic() || !width.isStatic())
    return emitOpError("needs queries and values of static lengths");
  if (failed(verifyNotEmpty(*this)) ||
      failed(verifyShape(*this, "keys", getKeys(), {batch, queries[2], keys})) ||
      failed(verifyShape(*this, "values", getValues(), {batch, keys, width})) ||
      failed(verifyShape(*this, "a result", getResult(), {batch, rows, width})) ||
      failed(verifyShape(*this, "a log-sum-exp", getLse(),
                         Sizes{batch, rows, 2}.drop_back(!hasLseTerms()))))
    return failure();
  for (Value mask : std::array<Value, 3>{getFirst(), getLast(), getDiagonal()})
    if (failed(verifyShape(*this, "a mask operand", mask, {batch})))
      return failure();
  if (failed(verifyShape(*this, "a mask", getMask(), {batch, rows, keys})))
    return failure();
  if (!getBounds().empty() && (getBounds().size() != 4 || !getMask() || !getPlanAttr()))
    return emitOpError("has four bounds or none, and those need a mask and a plan");
  for (Value bound : getBounds())
    if (failed(verifyShape(*this, "bounds", bound,
                           {batch, ceilDiv(rows, getPlanAttr().getTile()[0])})))
      return failure();
  if (getNoSoftmax() && (getFirst() || getLast() || getDiagonal() || getMask() || getLse()))
    return emitOpError("has no masks and no log-sum-exp without a softmax");

  if (getRegion().getNumArguments() == 0)
    return emitOpError("needs a region that takes the score");
  SmallVector<Type> arguments{getRegion().getArgument(0).getType()};
  for (Value extra : getExtras()) {
    if (failed(verifyShape(*this, "extra operands", extra, {batch, rows, keys})))
      return failure();
    arguments.push_back(getElementTypeOrSelf(extra));
  }
  if (!arguments[0].isIntOrFloat())
    return emitOpError("needs an integer or float score");
  if (failed(verifyElementwise(*this, arguments)) ||
      failed(verifyMatmulTypes(*this, getQueries().getType(), getKeys().getType(), arguments[0])))
    return failure();
  Type yielded = yieldedType(getRegion());
  if (!getNoSoftmax() &&
      (yielded.isInteger() || (getLse() && getElementTypeOrSelf(getLse()).isInteger())))
    return emitOpError("needs floats for the softmax's input and the log-sum-exp");
  return verifyMatmulTypes(*this, yielded, getValues().getType(), getResult().getType());
}

static LogicalResult verifyCombiner(Operation *op, Combiner combiner) {
  bool isUnsigned = combiner == Combiner::UnsignedMax || combiner == Combiner::UnsignedMin;
  if (isUnsigned && !getElementTypeOrSelf(op->getResult(0)).isInteger())
    return op->emitOpError("compares floats as unsigned");
  return success();
}

static LogicalResult verifyRows(RowOpInterface op) {
  Sizes shape = shapeOf(op->getResult(0));
  Size length = 1;
  for (int64_t axis : op.getAxes()) {
    if (axis < 0 || axis >= std::ssize(shape))
      return op.emitOpError("has no axis ") << axis;
    length *= shape[axis];
  }
  if (length.most() > longestHeldRow ||
      getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth() < 8)
    return op.emitOpError("needs rows of at most ") << longestHeldRow << " elements of whole bytes";
  return verifyNotEmpty(op);
}

LogicalResult ReduceOp::verify() {
  for (auto [from, to] : llvm::zip(shapeOf(getSource()), shapeOf(*this)))
    if (to != from && to != 1)
      return emitOpError("must keep each axis or reduce it to length 1");
  return failed(verifyCombiner(*this, getCombiner())) ? failure() : verifyNotEmpty(*this);
}

LogicalResult HoldRowsOp::verify() { return verifyRows(*this); }

LogicalResult AllReduceOp::verify() {
  return failed(verifyCombiner(*this, getCombiner())) ? failure() : verifyRows(*this);
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : Value();
}

LogicalResult ExpandStridesOp::verify() {
  bool onTensors = isa<TensorType>(getInput().getType());
  if (onTensors != isa<TensorType>(getOutput().getType()) || onTensors != bool(getResult()))
    return emitOpError("takes two tensors and gives a tensor, or two memrefs and gives nothing");
  for (auto [axis, small, big] : llvm::enumerate(dimsOf(getInput()), dimsOf(getOutput())))
    if (small > big)
      return emitOpError("cannot fit length ") << small << " into " << big << " on axis " << axis;
  return success();
}

void ExpandStridesOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getResult())
    return;
  effects.emplace_back(MemoryEffects::Read::get(), &getInputMutable());
  effects.emplace_back(MemoryEffects::Write::get(), &getOutputMutable());
}

} // namespace chert::rock

#include "dialect/rock/dialects.cpp.inc"
#include "dialect/rock/enums.cpp.inc"
#include "dialect/rock/op-interfaces.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/rock/ops.cpp.inc"
