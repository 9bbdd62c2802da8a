#include "dialect/tile/Tile.h"

#include "support/Check.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace chert::tile {

LayoutAttr layoutAttrOf(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return dyn_cast_if_present<LayoutAttr>(tensor.getEncoding());
  return dyn_cast_if_present<LayoutAttr>(cast<MemRefType>(type).getMemorySpace());
}

const Layout &layoutOf(Type type) {
  LayoutAttr layout = layoutAttrOf(type);
  check(bool(layout), "a scheduled tile has a layout");
  return layout.getValue();
}

Type withLayout(Type type, const Layout &layout) {
  auto attr = LayoutAttr::get(type.getContext(), layout);
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.cloneWithEncoding(attr);
  return MemRefType::Builder(cast<MemRefType>(type)).setMemorySpace(attr);
}

int64_t elementBytes(Type type) {
  return llvm::divideCeil(getElementTypeOrSelf(type).getIntOrFloatBitWidth(), 8);
}

int64_t tileBytes(Type type) {
  return cast<ShapedType>(type).getNumElements() * elementBytes(type);
}

MemRefType rowMajorShared(Pair shape, Type element, int64_t bankBytes) {
  int64_t bytes = elementBytes(element);
  Layout layout =
      sharedLayout(shape, 1, bytes, std::gcd(shape[1] * bytes, longestRowBytes), bankBytes);
  return cast<MemRefType>(withLayout(MemRefType::get(shape, element), layout));
}

int64_t slotAlignment(Type type) {
  return std::clamp<int64_t>(layoutOf(type).swizzle.period(), 16, 1024);
}

int64_t slotBytes(Type type) {
  return int64_t(llvm::alignTo(tileBytes(type), slotAlignment(type)));
}

unsigned innerAxis(Type shared) { return layoutOf(shared).elements.front().axis; }

Pair panelShape(Type shared) {
  Pair shape = tileShape(shared);
  shape[innerAxis(shared)] = layoutOf(shared).elements.front().size;
  return shape;
}

LoadOp plainLoad(StageOp stage) { return stage.getYielded().getDefiningOp<LoadOp>(); }

LogicalResult GridOp::verify() {
  if (getRegion().getNumArguments() != 3 ||
      !llvm::all_of(getRegion().getArgumentTypes(), [](Type type) { return type.isInteger(32); }))
    return emitOpError("needs a region that takes three i32");
  return success();
}

LogicalResult ScalarOp::verify() {
  if (tileShape(getSource()) != Pair{1, 1} || getElementTypeOrSelf(getSource()) != getType())
    return emitOpError("needs a 1x1 tile of i32");
  return success();
}

LogicalResult MapOp::verifyRegions() {
  auto elements = llvm::map_to_vector(getInputs(), [](Value v) { return getElementTypeOrSelf(v); });
  Block &body = getRegion().front();
  if (!llvm::equal(body.getArgumentTypes(), elements) || !isa<YieldOp>(body.back()) ||
      body.back().getOperand(0).getType() != getType().getElementType())
    return emitOpError("needs a region from an element of each input to one of the result");
  for (Type type : getInputs().getTypes()) {
    if (!isa<TensorType>(type))
      continue;
    for (auto [own, whole] : llvm::zip(tileShape(type), tileShape(getType())))
      if (own != whole && own != 1)
        return emitOpError("cannot broadcast ") << type << " to " << getType();
    LayoutAttr layout = layoutAttrOf(getType());
    if (bool(layout) != bool(layoutAttrOf(type)) ||
        (layout && layoutOf(type) != layout.getValue().fitted(tileShape(type))))
      return emitOpError("has an input in another layout than its result");
  }
  return success();
}

LogicalResult ReduceOp::verify() {
  if (tileShape(getType()) != Pair{tileShape(getSource())[0], 1})
    return emitOpError("must give one element for each row");
  if ((getScope() == Scope::Lanes) != getLike().has_value())
    return emitOpError("names the tile that its shares came from with scope lanes, and only then");
  auto name = RegisteredOperationName::lookup(getCombiner(), getContext());
  if (!name || !name->hasTrait<OpTrait::IsCommutative>())
    return emitOpError("needs a commutative op as its combiner");
  return success();
}

LogicalResult StageOp::verifyRegions() {
  if (!isa<YieldOp>(getRegion().front().back()))
    return emitOpError("needs a region that ends in tile.yield");
  auto tile = dyn_cast<RankedTensorType>(getYielded().getType());
  if (!tile || tile.getShape() != getType().getShape() ||
      tile.getElementType() != getType().getElementType())
    return emitOpError("must yield a tile of its result's shape and element type");
  for (Operation &op : getRegion().front())
    for (Value operand : op.getOperands())
      if (isa<TensorType>(operand.getType()) && operand.getParentRegion() != &getRegion())
        return op.emitOpError("uses a tile from outside its stage");
  return success();
}

LogicalResult DotOp::verify() {
  Pair a = tileShape(getA());
  Pair b = tileShape(getB());
  bool packed =
      getElementTypeOrSelf(getA()).isInteger() != getType().getElementType().isInteger() ||
      getElementTypeOrSelf(getB()).isInteger() != getType().getElementType().isInteger();
  if (tileShape(getType()) != Pair{a[0], b[1]} || (!packed && a[1] != b[0]))
    return emitOpError("needs shapes MxK, KxN and MxN");
  if (!getScales().empty() && getScales().size() != 2)
    return emitOpError("needs both scales or neither");
  Type values = getB().getType();
  if (!getWithin().empty() && (getWithin().size() != 2 || !isa<MemRefType>(values) ||
                               (layoutAttrOf(values) && innerAxis(values) != 1)))
    return emitOpError("can keep only one range of rows, of a B that has them in shared memory");
  return success();
}

LogicalResult ReadOp::verify() {
  for (auto [first, length, whole] :
       llvm::zip(getOrigin(), tileShape(getType()), tileShape(getSource())))
    if (first < 0 || first + length > whole)
      return emitOpError("reaches outside its source");
  if (!layoutAttrOf(getType()) || !layoutAttrOf(getSource().getType()))
    return emitOpError("needs layouts");
  const Layout &from = layoutOf(getSource());
  auto reaches = [&](const Layout &held) {
    return registerMoves(held, layoutOf(getType()), {getOrigin()[0], getOrigin()[1]}).has_value();
  };
  if (isa<TensorType>(getSource().getType()) && !reaches(from) && !reaches(from.pairedUp()))
    return emitOpError("would move elements between lanes");
  return success();
}

} // namespace chert::tile

#include "dialect/tile/dialects.cpp.inc"
#include "dialect/tile/enums.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/tile/ops.cpp.inc"
