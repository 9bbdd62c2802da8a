#include "dialect/rock/Combiners.h"
#include "dialect/rock/Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "passes/tile/Fusion.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

/// A constant as a flat array of integers, which can hold any bit pattern. Elements of fewer than 8
/// bits take a byte each.
DenseIntElementsAttr flatConstant(DenseElementsAttr value) {
  Type stored = storageType(value.getElementType());
  unsigned bits = stored.getIntOrFloatBitWidth();
  SmallVector<APInt> elements;
  if (value.getElementType().isInteger())
    for (const APInt &element : value.getValues<APInt>())
      elements.push_back(element.zext(bits));
  else
    for (const APFloat &element : value.getValues<APFloat>())
      elements.push_back(element.bitcastToAPInt().zext(bits));
  Type integer = IntegerType::get(value.getContext(), bits);
  return DenseIntElementsAttr::get(RankedTensorType::get(value.getNumElements(), integer),
                                   elements);
}

/// The window's rows or columns alone.
Window lineOf(Emitter &b, Window window, unsigned axis) {
  unsigned other = axis ^ 1;
  window.shape[other + 1] = window.tile[other] = 1;
  window.block[other + 1] = constantI32(b, 0);
  return window;
}

template <typename Op, typename... Operands>
Op createAccess(Emitter &b, const Window &window, const Access &access, Operands... operands) {
  return Op::create(b, operands..., window.block[0], window.block[1], window.block[2],
                    tile::AccessAttr::get(b.getContext(), access));
}

} // namespace

KernelBuilder::KernelBuilder(func::FuncOp source, tile::KernelOp target)
    : source(source), target(target), epilogues(source.front()),
      b(Emitter::atBlockEnd(source.getLoc(), target.getBody())) {
  for (auto [tensor, buffer] : llvm::zip(source.getArguments(), target.getArguments()))
    buffers[tensor] = buffer;
  for (auto constant : source.getOps<arith::ConstantOp>())
    if (auto value = cast<DenseElementsAttr>(constant.getValue()); !value.isSplat())
      buffers[constant] = tile::ConstantOp::create(
          b, MemRefType::get(value.getNumElements(), storageType(value.getElementType())),
          flatConstant(value));
}

Value KernelBuilder::bufferOf(Value tensor) { return buffers.lookup(tensor); }

Value KernelBuilder::tileOf(Value tensor, const Window &window, const Position &position,
                            Type element) {
  Position inBuffer = position;
  Value root = rock::lookThroughGathers(tensor, inBuffer);
  Type stored = getElementTypeOrSelf(root);
  if (Value buffer = bufferOf(root); buffer && storageType(stored) == stored) {
    Value tile = createAccess<tile::LoadOp>(b, window, accessTo(root, window.shape, inBuffer),
                                            RankedTensorType::get(window.tile, stored), buffer);
    return convertTile(b, tile, element);
  }
  Fusion fusion(*this, window);
  return fusion.map.finish(fusion.element(tensor, position), window.tile, element);
}

Value KernelBuilder::scalarOf(Value tensor, Value batch, Value row) {
  if (TypedAttr splat = rock::splatValueOf(tensor))
    return arith::ConstantOp::create(b, splat);
  Value zero = constantI32(b, 0);
  Sizes shape = shapeOf(tensor);
  Window window{{shape[0], row ? shape[1] : 1, 1}, {1, 1}, {batch, row ? row : zero, zero}};
  return tile::ScalarOp::create(b,
                                tileOf(tensor, window, {Index::variables(shape)}, b.getI32Type()));
}

Value KernelBuilder::coordinates(const Window &window, unsigned axis) {
  Window line = lineOf(b, window, axis);
  // Rounded up, so that the numbers go on past the edge.
  line.shape[axis + 1] = Access{line.shape}.blocks(line.tile)[axis + 1] * line.tile[axis];
  return createAccess<tile::IndexOp>(b, line,
                                     {line.shape, {line.everything().coordinates[axis + 1]}},
                                     RankedTensorType::get(line.tile, b.getI32Type()));
}

Value KernelBuilder::inside(const Window &window, unsigned axis) {
  Window line = lineOf(b, window, axis);
  return createAccess<tile::InsideOp>(b, line, {line.shape},
                                      RankedTensorType::get(line.tile, b.getI1Type()));
}

Value KernelBuilder::clearBeyond(Value tile, const Window &window, unsigned axis) {
  if (fillsTiles(window.shape[axis + 1], window.tile[axis]))
    return tile;
  MapBuilder map(b);
  Value isInside = map.input(inside(window, axis));
  Value kept = map.zeroUnless(isInside, map.input(tile));
  return map.finish(kept, window.tile, getElementTypeOrSelf(tile));
}

void KernelBuilder::storeResults(Value root, Value tile, const Window &window,
                                 ArrayRef<Index> coordinates, function_ref<bool(Value)> filter) {
  // In the order of the program, so that each result can continue from the earlier ones.
  auto results =
      llvm::to_vector(llvm::make_pointer_range(source.front().getTerminator()->getOpOperands()));
  llvm::stable_sort(results, [](OpOperand *a, OpOperand *b) {
    return a->get().getDefiningOp()->isBeforeInBlock(b->get().getDefiningOp());
  });
  llvm::SaveAndRestore onlyForThisTile(computed);
  for (OpOperand *use : results) {
    Value result = use->get();
    if (epilogues.originOf(result)->root != root || (filter && !filter(result)))
      continue;
    Fusion fusion(*this, window);
    fusion.bind(root, tile, coordinates);
    Position position = fusion.positionOf(result);
    Value scalar = fusion.element(result, position);
    Type element = getElementTypeOrSelf(result);
    if (isAddedAtomically(result)) {
      Value terms = fusion.map.finish(scalar, window.tile, rock::accumulatorTypeOf(element));
      addToResult(use->getOperandNumber(), terms, window, position);
      continue;
    }
    Value values = fusion.map.finish(scalar, window.tile, element);
    storeResult(use->getOperandNumber(), values, window, position);
    while (isa<rock::ViewOp, rock::ScatterOp, rock::ExpandStridesOp>(result.getDefiningOp()))
      result = result.getDefiningOp()->getOperand(0);
    computed.try_emplace(result, values);
  }
  for (auto partial : source.getOps<rock::ReduceTilesOp>())
    if (partial.getGemm() == root)
      reduceTiles(partial, tile, window);
}

/// Along an axis on which a tile's terms all go to one total, they are first added in the tile.
void KernelBuilder::addToResult(unsigned number, Value terms, Window window, Position position) {
  for (unsigned axis : {0, 1}) {
    IndexPair place{Index::variable(Access::firstPlaceVariable, window.tile[0]),
                    Index::variable(Access::firstPlaceVariable + 1, window.tile[1])};
    if (window.tile[axis] == 1 || !position.bounds.empty() ||
        resultAccess(number, window, position)
            .at(window.tile, place)
            .offset.dependsOn(Access::firstPlaceVariable + axis))
      continue;
    terms = reduceTile(b, clearBeyond(terms, window, axis), axis, [](Emitter &body, ValueRange x) {
      return rock::createAdd(body, body.getLoc(), x[0], x[1]);
    });
    int64_t length = std::exchange(window.tile[axis], 1);
    window.shape[axis + 1] = ceilDiv(window.shape[axis + 1], length);
    SmallVector<Index> first = window.everything().coordinates;
    first[axis + 1] = first[axis + 1] * length;
    position = position.substitute(first);
  }
  createAccess<tile::AtomicAddOp>(b, window, resultAccess(number, window, position), terms,
                                  resultBuffer(number));
}

void KernelBuilder::reduceTiles(rock::ReduceTilesOp op, Value tile, const Window &window) {
  auto axis = unsigned(op.getAxis() - 1);
  Type element = op.getType().getElementType();
  Fusion fusion(*this, window);
  Emitter &body = fusion.map.body;
  fusion.bind(op.getGemm(), tile, window.everything().coordinates);
  Value term = fusion.element(op.getSource(), fusion.positionOf(op.getSource()));
  if (window.shape[axis + 1] % window.tile[axis] != 0) {
    Value isInside = fusion.map.input(inside(window, axis));
    Value neutral =
        arith::ConstantOp::create(body, rock::neutralOf(op.getCombiner(), term.getType()));
    term = arith::SelectOp::create(body, isInside, term, neutral);
  }
  Value totals = reduceTile(b, fusion.map.finish(term, window.tile, term.getType()), axis,
                            [&](Emitter &inner, ValueRange x) {
                              return arith::getReductionOp(rock::kindOf(op.getCombiner(), element),
                                                           inner, inner.getLoc(), x[0], x[1]);
                            });
  Window line = window;
  line.shape[axis + 1] = shapeOf(op)[axis + 1];
  line.tile[axis] = 1;
  storeResults(op, totals, line, line.everything().coordinates);
}

Value KernelBuilder::resultBuffer(unsigned number) {
  return target.getArgument(source.getNumArguments() + number);
}

Access KernelBuilder::resultAccess(unsigned number, const Window &window,
                                   const Position &position) {
  return Access::of(window.shape, position, shapeOf(source.getResultTypes()[number]));
}

Value KernelBuilder::loadResult(unsigned number, const Window &window, const Position &position) {
  Value buffer = resultBuffer(number);
  return createAccess<tile::LoadOp>(
      b, window, resultAccess(number, window, position),
      RankedTensorType::get(window.tile, getElementTypeOrSelf(buffer)), buffer);
}

void KernelBuilder::storeResult(unsigned number, Value tile, const Window &window,
                                const Position &position) {
  Value buffer = resultBuffer(number);
  Type element = getElementTypeOrSelf(buffer);
  tile = convertTile(b, tile, element);
  if (source.getResultAttr(number, rock::accumulateAttrName)) {
    Value old = loadResult(number, window, position);
    tile = mapTiles(b, {old, tile}, [&](Emitter &body, ValueRange x) {
      Value first =
          rock::convertScalar(body, body.getLoc(), x[0], rock::accumulatorTypeOf(element));
      Value second = rock::convertScalar(body, body.getLoc(), x[1], first.getType());
      return rock::convertScalar(body, body.getLoc(),
                                 rock::createAdd(body, body.getLoc(), first, second), element);
    });
  }
  createAccess<tile::StoreOp>(b, window, resultAccess(number, window, position), tile, buffer);
}

std::array<Value, 3> KernelBuilder::enterGrid(const Extents &extents, int64_t band, bool uneven) {
  auto grid = tile::GridOp::create(b, extents, ValueRange(), uint64_t(band), uneven);
  Block *body = b.createBlock(&grid.getRegion(), {}, SmallVector<Type>(3, b.getI32Type()),
                              SmallVector<Location>(3, b.getLoc()));
  return {body->getArgument(0), body->getArgument(1), body->getArgument(2)};
}

} // namespace chert
