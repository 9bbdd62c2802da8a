#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

void Position::require(const Index &index, const Size &extent) {
  Bound bound{index, extent};
  if (!index.isWithin(extent) && !llvm::is_contained(bounds, bound))
    bounds.push_back(std::move(bound));
}

Position Position::substitute(ArrayRef<Index> values) const {
  Position result;
  for (const Index &coordinate : coordinates)
    result.coordinates.push_back(coordinate.substitute(values));
  for (const Bound &bound : bounds)
    result.require(bound.index.substitute(values), bound.extent);
  return result;
}

IndexMap toIndexMap(ArrayRef<Index> results, unsigned variables, MLIRContext *context,
                    ArrayRef<Index> lookups) {
  SmallVector<Index> symbols(lookups);
  auto exprs =
      llvm::map_to_vector(results, [&](const Index &i) { return i.toAffine(context, symbols); });
  return {AffineMap::get(variables, symbols.size(), exprs, context),
          llvm::map_range(llvm::drop_begin(symbols, lookups.size()), std::mem_fn(&Index::uniform))};
}

SmallVector<Index> applyMap(const IndexMap &map, ArrayRef<Index> dimensions,
                            ArrayRef<Index> lookups) {
  SmallVector<Index> symbols(lookups), results;
  llvm::append_range(symbols, map.sizes);
  for (AffineExpr expr : map.affine.getResults())
    results.push_back(Index::fromAffine(expr, dimensions, symbols));
  return results;
}

bool isIndexMap(const IndexMap &map, unsigned lookups) {
  bool holds = map.affine.getNumSymbols() == lookups + map.sizes.size() &&
               map.affine.getNumDims() <= Index::maxVariables / 2;
  auto isSize = [&](AffineExpr expr) {
    return expr.isSymbolicOrConstant() && llvm::none_of(llvm::seq(lookups), [&](unsigned lookup) {
             return expr.isFunctionOfSymbol(lookup);
           });
  };
  auto isDivisor = [&](AffineExpr expr) {
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
      return isSize(expr) && map.sizes[symbol.getPosition() - lookups].most() > 0;
    return isa<AffineConstantExpr>(expr) && cast<AffineConstantExpr>(expr).getValue() > 0;
  };
  map.affine.walkExprs([&](AffineExpr expr) {
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
        binary && expr.getKind() != AffineExprKind::Add)
      holds = holds && (expr.getKind() == AffineExprKind::Mul
                            ? isSize(binary.getLHS()) || isSize(binary.getRHS())
                            : isDivisor(binary.getRHS()));
  });
  return holds;
}

namespace rock {

Position sourcePosition(ViewOp view, const Position &position) {
  Position source{applyMap(view.getMap(), position.coordinates), position.bounds};
  // A coordinate that stays inside for the whole result needs no bound, whatever the position.
  SmallVector<Index> whole = applyMap(view.getMap(), Index::variables(shapeOf(view)));
  for (auto [axis, extent] : llvm::enumerate(shapeOf(view.getSource())))
    if (!whole[axis].isWithin(extent))
      source.require(source.coordinates[axis], extent);
  return source;
}

bool pads(ViewOp view) {
  return !sourcePosition(view, {Index::variables(shapeOf(view))}).bounds.empty();
}

bool overlaps(ViewOp view) {
  auto mixes = [](const Index &index) { return llvm::popcount(index.variableMask()) > 1; };
  return numElements(view).typical() > numElements(view.getSource()).typical() &&
         llvm::any_of(applyMap(view.getMap(), Index::variables(shapeOf(view))), mixes);
}

namespace {

/// A run of digits of one axis of a view's result, and its step in the row-major source.
struct Place {
  unsigned axis;
  Size value;
  Size size;
  Size step;
};

/// The offset as places, largest step first. Nothing if it has other terms, or if two elements of
/// the result could share an element of the source.
std::optional<SmallVector<Place>> placesOf(const Index &offset, const Sizes &shape) {
  SmallVector<Place> places;
  for (const auto &[atom, step] : offset.terms()) {
    if (atom->isUnit)
      continue;
    unsigned axis = llvm::countr_zero(atom->variableMask);
    if (!step.isAtLeast(0) || axis >= shape.size() ||
        (!atom->variable && atom->base != Index::variable(axis, shape[axis])))
      return std::nullopt;
    places.push_back({axis, atom->divisor, atom->max + 1, step});
  }
  llvm::sort(places,
             [](const Place &a, const Place &b) { return Size::compare(a.value, b.value) < 0; });
  Sizes covered(shape.size(), 1);
  for (const Place &place : places) {
    if (place.value != covered[place.axis])
      return std::nullopt;
    covered[place.axis] *= place.size;
  }
  for (auto [have, extent] : llvm::zip(covered, shape))
    if (!have.isAtLeast(extent))
      return std::nullopt;
  llvm::sort(places,
             [](const Place &a, const Place &b) { return Size::compare(a.step, b.step) > 0; });
  Size reach = 0;
  for (const Place &place : llvm::reverse(places)) {
    if (!place.step.isAtLeast(reach + 1))
      return std::nullopt;
    reach += place.step * (place.size - 1);
  }
  return places;
}

Index sourceOffset(const IndexMap &map, const Sizes &shape, const Sizes &sourceShape) {
  return linearize(applyMap(map, Index::variables(shape)), sourceShape);
}

} // namespace

std::optional<Position> resultPosition(ViewOp view, const Position &position) {
  Sizes shape = shapeOf(view);
  Sizes sourceShape = shapeOf(view.getSource());
  Index offset = sourceOffset(view.getMap(), shape, sourceShape);
  auto places = placesOf(offset, shape);
  if (!places || pads(view))
    return std::nullopt;

  Position inverse{SmallVector<Index>(shape.size())};
  Index rest = linearize(Index::variables(sourceShape), sourceShape) - offset.uniform();
  for (const Place &place : *places) {
    Index digit = rest / place.step;
    inverse.require(digit, place.size);
    inverse.coordinates[place.axis] = inverse.coordinates[place.axis] + digit * place.value;
    rest = rest % place.step;
  }
  inverse.require(rest, 1);
  for (auto [coordinate, extent] : llvm::zip(inverse.coordinates, shape))
    inverse.require(coordinate, extent);
  // A view that keeps every element needs no bounds, though ranges alone may not prove it.
  if (shape.product() == sourceShape.product())
    inverse.bounds.clear();

  Position result = inverse.substitute(position.coordinates);
  for (const Bound &bound : position.bounds)
    result.require(bound.index, bound.extent);
  return result;
}

Value lookThroughViews(Value value, Position &position) {
  while (auto view = value.getDefiningOp<ViewOp>()) {
    position = sourcePosition(view, position);
    value = view.getSource();
  }
  return value;
}

bool isReshape(ViewOp view) {
  SmallVector<Index> at = Index::variables(shapeOf(view));
  Position source = sourcePosition(view, {at});
  return numElements(view) == numElements(view.getSource()) && source.bounds.empty() &&
         linearize(source.coordinates, shapeOf(view.getSource())) == linearize(at, shapeOf(view));
}

Value beforeReshapes(Value value) {
  for (ViewOp view; (view = value.getDefiningOp<ViewOp>()) && isReshape(view);)
    value = view.getSource();
  return value;
}

Position indexedPosition(IndexedOpInterface op, const Position &position) {
  Sizes shape = shapeOf(op.getLarge());
  Position large{applyMap(op.getMap(), position.coordinates), position.bounds};
  SmallVector<Index> whole = applyMap(op.getMap(), Index::variables(shapeOf(op.getSmall())));
  for (auto [indices, axis, step] : llvm::zip(op.getIndices(), op.getAxes(), op.getSteps())) {
    Position entry{position.coordinates};
    Value table = lookThroughViews(indices, entry);
    auto argument = dyn_cast<BlockArgument>(table);
    // The indices that can reach the tensor. All others become the one after them, which cannot.
    Size least = ceilDiv(-whole[axis].highest(), step);
    Size most = (shape[axis] - 1 - whole[axis].lowest()) / step;
    Lookup lookup{argument ? argument.getArgNumber() : 0, -least, most - least + 1};
    large.coordinates[axis] =
        large.coordinates[axis] +
        (Index::lookup(lookup, linearize(entry.coordinates, shapeOf(table))) + least) * step;
  }
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (llvm::is_contained(op.getAxes(), axis) || !whole[axis].isWithin(extent))
      large.require(large.coordinates[axis], extent);
  return large;
}

Value lookThroughGathers(Value value, Position &position) {
  value = lookThroughViews(value, position);
  while (auto gather = value.getDefiningOp<GatherOp>()) {
    position = indexedPosition(gather, position);
    value = lookThroughViews(gather.getSource(), position);
  }
  return value;
}

/// Composes two views if neither pads and the composed offset is a sum of digits of single
/// variables, so that an invertible view stays invertible. A sliding window is not composed, since
/// --rock-repack-operands may have to find the image under it.
OpFoldResult ViewOp::fold(FoldAdaptor adaptor) {
  SmallVector<Index> variables = Index::variables(shapeOf(*this));
  SmallVector<Index> coordinates = applyMap(getMap(), variables);
  if (getSource().getType() == getType() && coordinates == variables)
    return getSource();
  if (pads(*this))
    return {};
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSource());
      splat && getType().hasStaticShape())
    return splat.resizeSplat(getType());

  auto inner = getSource().getDefiningOp<ViewOp>();
  if (!inner || pads(inner) || overlaps(*this))
    return {};
  coordinates = applyMap(inner.getMap(), coordinates);
  Sizes sourceShape = shapeOf(inner.getSource());
  Index offset = linearize(coordinates, sourceShape);
  for (const Index::Term &term : offset.terms())
    if (term.atom->isDigit() &&
        (term.atom->base.terms().size() != 1 || !term.atom->base.terms()[0].atom->variable ||
         term.atom->base.terms()[0].coefficient != 1 || term.atom->base.constant() != 0))
      return {};
  for (auto [coordinate, extent] : llvm::zip(coordinates, sourceShape))
    if (!coordinate.isWithin(extent))
      return {};
  getSourceMutable().assign(inner.getSource());
  setMapAttr(toIndexMap(coordinates, variables.size(), getContext()).toAttribute());
  if (getSource().getType() == getType() && offset == linearize(variables, sourceShape))
    return getSource();
  return getResult();
}

Value createView(OpBuilder &b, Location loc, Value source, const Sizes &shape,
                 ArrayRef<Index> coordinates) {
  auto type = tensorType(shape, getElementTypeOrSelf(source));
  return b.createOrFold<ViewOp>(loc, type, source,
                                toIndexMap(coordinates, shape.size(), b.getContext()));
}

Value createReshape(OpBuilder &b, Location loc, Value source, const Sizes &shape) {
  Index position = linearize(Index::variables(shape), shape);
  return createView(b, loc, source, shape, delinearize(position, shapeOf(source)));
}

Value createTranspose(OpBuilder &b, Location loc, Value source, ArrayRef<int64_t> permutation) {
  Sizes shape;
  SmallVector<Index> coordinates(permutation.size());
  for (auto [axis, from] : llvm::enumerate(permutation)) {
    shape.push_back(shapeOf(source)[from]);
    coordinates[from] = Index::variable(axis, shape.back());
  }
  return createView(b, loc, source, shape, coordinates);
}

Value createBroadcast(OpBuilder &b, Location loc, Value source, const Sizes &shape) {
  return createView(b, loc, source, shape, Index::variables(shapeOf(source)));
}

Value createSplat(OpBuilder &b, Location loc, const Sizes &shape, TypedAttr element) {
  auto type = tensorType(shape.isStatic() ? shape : Sizes(), element.getType());
  Value constant =
      arith::ConstantOp::create(b, loc, DenseElementsAttr::get(type, Attribute(element)));
  return shape.isStatic() ? constant : createView(b, loc, constant, shape, {});
}

TypedAttr splatValueOf(Value tensor) {
  if (auto view = tensor.getDefiningOp<ViewOp>(); view && dimsOf(view.getSource()).empty())
    tensor = view.getSource();
  SplatElementsAttr splat;
  return matchPattern(tensor, m_Constant(&splat)) ? splat.getSplatValue<TypedAttr>() : nullptr;
}

Value createIndexTensor(OpBuilder &b, Location loc, const Sizes &shape, const Index &index) {
  Value ramp = IotaOp::create(b, loc, tensorType(index.highest() + 1, b.getI32Type()));
  return createView(b, loc, ramp, shape, index);
}

Value createMap(OpBuilder &b, Location loc, ValueRange inputs,
                function_ref<Value(ValueRange)> body) {
  auto map = MapOp::create(b, loc, inputs.front().getType(), inputs);
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&map.getRegion());
  for (Value input : inputs)
    block->addArgument(getElementTypeOrSelf(input), loc);
  Value element = body(block->getArguments());
  YieldOp::create(b, loc, element);
  map.getResult().setType(tensorType(shapeOf(inputs.front()), element.getType()));
  return map;
}

} // namespace rock
} // namespace chert
