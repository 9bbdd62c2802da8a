#include "passes/tile/Fusion.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "passes/analysis/RawOperands.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

bool isPacked(Value tensor) {
  return isa<BlockArgument>(tensor) && getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() == 4;
}

/// For reading, a tensor with gaps is one padded with zeros.
Position positionInSource(Operation *op, const Position &position) {
  if (auto view = dyn_cast<rock::ViewOp>(op))
    return rock::sourcePosition(view, position);
  if (auto gather = dyn_cast<rock::GatherOp>(op))
    return rock::indexedPosition(gather, position);
  Position inner = position;
  for (auto [coordinate, extent] : llvm::zip(position.coordinates, shapeOf(op->getOperand(0))))
    inner.require(coordinate, extent);
  return inner;
}

/// An atomic sum passes each term on as it is.
bool isView(Operation *op) {
  if (auto sum = dyn_cast_if_present<rock::ReduceOp>(op))
    return sum.getAtomic();
  return isa_and_present<rock::ViewOp, rock::GatherOp, rock::ScatterOp, rock::ExpandStridesOp>(op);
}

} // namespace

Type storageType(Type element) {
  return element.getIntOrFloatBitWidth() < 8 ? IntegerType::get(element.getContext(), 8) : element;
}

Access accessTo(Value tensor, const Extents &shape, const Position &position) {
  Access access = Access::of(shape, position, shapeOf(tensor));
  if (isPacked(tensor))
    access.address.offset = access.address.offset / 2;
  return access;
}

void Fusion::bind(Value root, Value tile, ArrayRef<Index> coordinates) {
  boundRoot = root;
  boundTile = tile;
  boundAt.assign(coordinates);
}

Position Fusion::positionOf(Value value) const {
  return kernel.epilogues.originOf(value)->position.substitute(boundAt);
}

Fusion::Request &Fusion::request(Value value, const Position &position) {
  std::vector<Request> &known = requests[value];
  // A value in the anchor's epilogue has one position, by whichever path it is requested.
  bool follows = kernel.epilogues.originOf(value);
  for (Request &one : known)
    if (follows || one.position == position)
      return one;
  return known.emplace_back(follows ? positionOf(value) : position);
}

SmallVector<std::pair<Value, Position>, 2> Fusion::needs(Value value, const Position &position) {
  Operation *op = value.getDefiningOp();
  if (auto view = dyn_cast_if_present<rock::ViewOp>(op))
    return {{view.getSource(), positionToCompute(view, position)}};
  if (isView(op))
    return {{op->getOperand(0), positionInSource(op, position)}};
  SmallVector<std::pair<Value, Position>, 2> operands;
  if (isa_and_present<rock::MapOp>(op) && !kernel.computed.contains(value))
    for (Value input : op->getOperands())
      operands.emplace_back(input, position);
  return operands;
}

/// A backward pass collects the positions at which each value is needed, and a forward pass
/// computes them. Recursion could overflow the stack on a long chain of ops.
Value Fusion::element(Value tensor, const Position &position) {
  Block &block = kernel.source.front();
  SmallVector<Value> values(block.getArguments());
  for (Operation &op : block)
    llvm::append_range(values, op.getResults());

  request(tensor, position);
  for (Value value : llvm::reverse(values))
    for (size_t i = 0; requests.contains(value) && i < requests[value].size(); ++i)
      if (!requests[value][i].scalar)
        for (const auto &[operand, at] : needs(value, requests[value][i].position))
          request(operand, at);
  for (Value value : values)
    if (auto found = requests.find(value); found != requests.end())
      for (Request &one : found->second)
        if (!one.scalar)
          one.scalar = compute(value, one.position);
  return request(tensor, position).scalar;
}

/// The tile has length 1 on an axis that the access ignores.
template <typename Op, typename... Operands>
Value Fusion::accessTile(Access access, Type element, Operands... operands) {
  Emitter &b = kernel.b;
  Window own = window;
  for (unsigned axis : {0, 1})
    if (!access.dependsOn(axis)) {
      access.shape[axis + 1] = own.tile[axis] = 1;
      own.block[axis + 1] = constantI32(b, 0);
    }
  return map.input(Op::create(b, RankedTensorType::get(own.tile, element), operands...,
                              own.block[0], own.block[1], own.block[2],
                              tile::AccessAttr::get(b.getContext(), access)));
}

Value Fusion::load(Value tensor, const Position &position) {
  Emitter &body = map.body;
  Type element = getElementTypeOrSelf(tensor);
  Value stored = accessTile<tile::LoadOp>(accessTo(tensor, window.shape, position),
                                          storageType(element), kernel.bufferOf(tensor));
  if (storageType(element) == element)
    return stored;
  if (isPacked(tensor)) {
    Index shift = linearize(position.coordinates, shapeOf(tensor)) % 2 * 4;
    Value amount = shift.isConstant()
                       ? constantI32(body, shift.constant())
                       : accessTile<tile::IndexOp>({window.shape, {shift}}, body.getI32Type());
    stored = arith::ShRUIOp::create(body, stored,
                                    arith::TruncIOp::create(body, stored.getType(), amount));
  }
  Value bits =
      arith::TruncIOp::create(body, body.getIntegerType(element.getIntOrFloatBitWidth()), stored);
  return body.createOrFold<arith::BitcastOp>(element, bits);
}

Value Fusion::compute(Value value, const Position &position) {
  Type element = getElementTypeOrSelf(value);
  if (Value tile = value == boundRoot ? boundTile : kernel.computed.lookup(value))
    return map.convert(map.input(tile), element);
  if (kernel.bufferOf(value))
    return load(value, position);
  Operation *op = value.getDefiningOp();
  if (isa<rock::IotaOp>(op))
    return accessTile<tile::IndexOp>({window.shape, {position.coordinates[0]}}, element);
  if (!isa<rock::MapOp>(op) && !isView(op)) {
    SplatElementsAttr splat;
    TypedAttr scalar = matchPattern(op, m_Constant(&splat)) ? splat.getSplatValue<TypedAttr>()
                                                            : map.body.getZeroAttr(element);
    return map.convert(arith::ConstantOp::create(map.body, scalar), element);
  }

  SmallVector<Value> operands;
  for (const auto &[operand, at] : needs(value, position))
    operands.push_back(request(operand, at).scalar);
  if (auto elementwise = dyn_cast<rock::MapOp>(op))
    return map.inlineRegion(elementwise.getRegion(), operands);

  // A load gives zero for padding by itself. Anything computed has to be cleared again.
  Value root = value;
  while (isView(root.getDefiningOp()))
    root = root.getDefiningOp()->getOperand(0);
  if (kernel.bufferOf(root) || kernel.epilogues.originOf(value))
    return operands[0];
  SmallVector<Bound> bounds = positionInSource(op, {position.coordinates}).bounds;
  if (bounds.empty())
    return operands[0];
  return map.zeroUnless(holds(bounds), operands[0]);
}

Value Fusion::nibble(Value tensor, const Position &position, int64_t half) {
  Emitter &body = map.body;
  Value bits = body.createOrFold<arith::BitcastOp>(body.getI4Type(), element(tensor, position));
  return arith::ShLIOp::create(body, arith::ExtUIOp::create(body, body.getI8Type(), bits),
                               constantLike(body, body.getI8Type(), 4 * half));
}

Value Fusion::storedPair(Value tensor, Position low, Position high) {
  Value root = rock::lookThroughGathers(tensor, low);
  rock::lookThroughGathers(tensor, high);
  if (!isPacked(root))
    return nullptr;
  Index first = linearize(low.coordinates, shapeOf(root));
  auto boundsOf = [](const Position &at) { return llvm::map_to_vector(at.bounds, reduced); };
  if (first.divisor() % 2 != 0 || linearize(high.coordinates, shapeOf(root)) != first + 1 ||
      boundsOf(low) != boundsOf(high))
    return nullptr;
  low.bounds = boundsOf(low);
  return accessTile<tile::LoadOp>(accessTo(root, window.shape, low), map.body.getI8Type(),
                                  kernel.bufferOf(root));
}

Value Fusion::holds(ArrayRef<Bound> bounds) {
  return accessTile<tile::InsideOp>({window.shape, {0, llvm::to_vector(bounds)}},
                                    map.body.getI1Type());
}

} // namespace chert
