// The invariants of tile IR. docs/tile-ir.md states them in words.
#include "dialect/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::tile {
namespace {

bool isScalar(Type type) { return type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64; }

/// The least and the greatest value that a block index is certain to take. They are known for a
/// constant, an argument of the grid, and the induction variable of a loop with constant bounds.
std::optional<Pair> reachedRange(Value index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return Pair{*constant, *constant};
  if (auto add = index.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> shift = getConstantIntValue(add.getRhs()))
      if (auto range = isa<BlockArgument>(add.getLhs()) ? reachedRange(add.getLhs()) : std::nullopt)
        return Pair{(*range)[0] + *shift, (*range)[1] + *shift};
  auto argument = dyn_cast<BlockArgument>(index);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  if (auto grid = dyn_cast_if_present<GridOp>(owner))
    return Pair{0, grid.getExtents()[argument.getArgNumber()].typical() - 1};
  if (scf::ForOp loop = loopCountedBy(index)) {
    std::optional<int64_t> begin = getConstantIntValue(loop.getLowerBound());
    std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
    if (begin && end && *begin < *end && isOneInteger(loop.getStep()))
      return Pair{*begin, *end - 1};
  }
  return std::nullopt;
}

/// The region takes `arguments`, and computes one `result` with scalar ops.
LogicalResult verifyScalarRegion(Operation *op, TypeRange arguments, Type result) {
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), arguments) || !isa<YieldOp>(body.back()) ||
      body.back().getOperand(0).getType() != result)
    return op->emitOpError("needs a region from (") << arguments << ") to " << result;
  return rock::verifyScalarOps(body);
}

LogicalResult verifyPart(Operation *op, ArrayRef<int64_t> origin, Pair repeats = {1, 1}) {
  Type source = op->getOperand(0).getType(), part = op->getResult(0).getType();
  for (auto [first, length, whole, count] :
       llvm::zip(origin, tileShape(part), tileShape(source), repeats))
    if (first < 0 || !llvm::isUInt<20>(count) || first > whole * count - length)
      return op->emitOpError("reaches outside its source");
  if (!layoutAttrOf(part) || !layoutAttrOf(source))
    return op->emitOpError("needs layouts");
  return success();
}

template <typename Op>
LogicalResult verifyMultiply(Op op, Pair b) {
  Pair a = tileShape(op.getA());
  auto isPacked = [&](Value operand) {
    return getElementTypeOrSelf(operand).isInteger() && !op.getType().getElementType().isInteger();
  };
  if (tileShape(op.getType()) != Pair{a[0], b[1]} ||
      a[1] << isPacked(op.getA()) != b[0] << isPacked(op.getB()))
    return op.emitOpError("needs shapes MxK, KxN and MxN");
  if (!op.getScales().empty() && op.getScales().size() != 2)
    return op.emitOpError("needs both scales or neither");
  return success();
}

/// A layout must cover its tile. Only one in registers may overhang it.
LogicalResult verifyLayout(Operation *op, Value value) {
  Type type = value.getType();
  bool isShared = inSharedMemory(value);
  if (!inRegisters(value) && !isShared)
    return success();
  Attribute given = isShared ? cast<MemRefType>(type).getMemorySpace()
                             : cast<RankedTensorType>(type).getEncoding();
  if (!given)
    return success();
  if (!layoutAttrOf(type))
    return op->emitOpError("has a tile whose encoding is no #tile.layout");
  const Layout &layout = layoutOf(type);
  Pair shape = tileShape(type), extent = layout.extent();
  bool fits = isShared ? extent == shape && !layout.elements.empty() &&
                             countOf(layout.elements) == shape[0] * shape[1]
                       : extent[0] >= shape[0] && extent[1] >= shape[1] &&
                             (shape[0] > 1 || extent[0] == 1) && (shape[1] > 1 || extent[1] == 1);
  return fits ? success() : op->emitOpError("has a layout that does not fit its tile: ") << type;
}

/// Whether the load feeds only a map, which feeds only a store of the same tile. No barrier orders
/// global memory between threads, so only such an update in place is safe.
bool isUpdate(LoadOp load) {
  auto onlyUser = [](Operation *op) { return op->hasOneUse() ? *op->user_begin() : nullptr; };
  auto map = dyn_cast_if_present<MapOp>(onlyUser(load));
  auto store = dyn_cast_if_present<StoreOp>(map ? onlyUser(map) : nullptr);
  return store && store.getBuffer() == load.getBuffer() && store.getAccess() == load.getAccess() &&
         tileShape(store.getValue()) == tileShape(load.getType()) &&
         llvm::equal(store.getBlock(), load.getBlock(),
                     [](Value a, Value b) { return isEqualConstantIntOrValue(a, b); }) &&
         !store->getParentOfType<scf::ForOp>();
}

/// Upstream's ops know nothing of tiles, so the kernel says which of them it takes.
LogicalResult verifyForeignOp(Operation *op) {
  if (isa_and_present<arith::ArithDialect>(op->getDialect())) {
    if (llvm::all_of(op->getOperandTypes(), isScalar) &&
        llvm::all_of(op->getResultTypes(), isScalar))
      return success();
    return op->emitOpError("must be on integer scalars; tiles and floats belong in a tile.map");
  }
  if (!isa<scf::ForOp, scf::IfOp, scf::YieldOp>(op))
    return op->emitOpError("cannot be part of a tile kernel");
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && (!loop.getStep().getType().isInteger(32) || loop.getUnsignedCmp()))
    return op->emitOpError("must count in signed i32");
  for (Value result : op->getResults())
    if (!isScalar(result.getType()) && !(inRegisters(result) && hasTileShape(result.getType())))
      return op->emitOpError("can pass on only integers and tiles in registers");
  return success();
}

LogicalResult verifyKernelOp(Operation *op, GridOp grid) {
  if (!isa_and_present<TileDialect>(op->getDialect()) && failed(verifyForeignOp(op)))
    return failure();
  for (Value result : op->getResults())
    if (failed(verifyLayout(op, result)))
      return failure();
  bool isForScalar = isa<ScalarOp>(op) || (isa<LoadOp, MapOp, IndexOp, InsideOp>(op) &&
                                           tileShape(op->getResult(0)) == Pair{1, 1});
  if (grid && !grid->isAncestor(op) && !isForScalar &&
      !isa<arith::ArithDialect>(op->getDialect()) &&
      !isa<ConstantOp, SizeOp, SharedAllocOp, PipelineOp>(op))
    return op->emitOpError("must be inside the kernel's one tile.grid");
  if (auto store = dyn_cast<StoreOp>(op); store && !isa<BlockArgument>(store.getBuffer()))
    return op->emitOpError("cannot write a constant");
  if (auto add = dyn_cast<AtomicAddOp>(op)) {
    Type term = getElementTypeOrSelf(add.getValue()), total = getElementTypeOrSelf(add.getBuffer());
    if (!isa<BlockArgument>(add.getBuffer()) || term.getIntOrFloatBitWidth() != 32 ||
        (total != term && !(term.isF32() && total.isF16())))
      return op->emitOpError(
          "adds f32 or i32 to an argument of the same type, or f32 to one of f16");
  }
  if (auto arrive = dyn_cast<ArriveOp>(op); arrive && !rock::isScratch(arrive.getBuffer()))
    return op->emitOpError("needs an argument with ") << rock::scratchAttrName;
  if (isa<AllToAllOp, ClusterBarrierOp>(op) && isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
    return op->emitOpError("cannot stand in a loop or a branch");
  if (auto load = dyn_cast<LoadOp>(op); load && grid && !layoutAttrOf(load.getType()) &&
                                        isStoredTo(load.getBuffer()) &&
                                        !rock::isScratch(load.getBuffer()) && !isUpdate(load))
    return op->emitOpError("reads a buffer that the kernel stores to, but is no update: a load, a "
                           "map and a store of the same tile, outside loops");
  return success();
}

} // namespace

LogicalResult verifyAccess(Operation *operation) {
  auto op = cast<AccessOpInterface>(operation);
  Access access = op.getAccess().getValue();
  Triple blocks = typicalOf(access.blocks(tileShape(op.getTile())));
  // An op in a branch, or a copy with a condition, may never run with the indices that are out of
  // range.
  bool alwaysRuns = !op->getParentOfType<scf::IfOp>() && !isa<AsyncCopyOp>(op);
  for (auto [axis, index] : llvm::enumerate(op.getBlock()))
    if (std::optional<Pair> range = alwaysRuns ? reachedRange(index) : std::nullopt)
      if ((*range)[0] < 0 || ((*range)[1] >= blocks[axis] && access.dependsOnVariable(axis)))
        return op.emitOpError("has an index ")
               << axis << " that runs from " << (*range)[0] << " to " << (*range)[1]
               << ", but its access has " << blocks[axis] << " such blocks";

  auto kernel = op->getParentOfType<KernelOp>();
  for (LookupAttr lookup : op.getAccess().getLookups()) {
    Value table = kernel && lookup.getTable() < kernel.getNumArguments()
                      ? kernel.getArgument(lookup.getTable())
                      : Value();
    if (!table || !getElementTypeOrSelf(table).isInteger() || isStoredTo(table) ||
        rock::isScratch(table))
      return op.emitOpError("needs as its table an argument of integers that is only read");
  }

  Value buffer = op.getGlobal();
  for (unsigned corner = 0; buffer && corner < 8; ++corner) {
    Triple at;
    for (unsigned axis : {0, 1, 2})
      at[axis] = corner >> axis & 1 ? access.shape[axis].typical() - 1 : 0;
    bool exists = llvm::all_of(access.address.bounds, [&](const Bound &bound) {
      return uint64_t(bound.index.evaluate(at)) < uint64_t(bound.extent.typical());
    });
    int64_t offset = access.address.offset.evaluate(at);
    if (exists && (offset < 0 || offset >= rock::shapeOf(buffer)[0].typical()))
      return op.emitOpError("has an access that reaches offset ")
             << offset << " of " << buffer.getType();
  }
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  auto isBuffer = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref && memref.getRank() == 1 && rock::hasSizes(memref) &&
           memref.getLayout().isIdentity() && isStorable(memref.getElementType());
  };
  if (!llvm::all_of(getArgumentTypes(), isBuffer) || getFunctionType().getNumResults() != 0)
    return emitOpError("takes flat buffers of whole bytes, and returns nothing");
  auto isPlain = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (StringRef name = getSymName();
      name.empty() || !llvm::isAlpha(name[0]) || !llvm::all_of(name, isPlain))
    return emitOpError("needs a name of letters, digits and underscores that starts with a letter");
  GridOp grid = gridOf(*this);
  if (bool(grid) == getWorkgroups().has_value())
    return emitOpError("needs either a tile.grid or a number of workgroups");
  WalkResult walk = getRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (failed(verifyKernelOp(op, grid)))
      return WalkResult::interrupt();
    return isa<MapOp, ReduceOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult GridOp::verify() {
  if (getRegion().getNumArguments() != 3 ||
      !llvm::all_of(getRegion().getArgumentTypes(), [](Type type) { return type.isInteger(32); }))
    return emitOpError("needs a region that takes three i32");
  if (!getLimits().empty() && (getLimits().size() != 2 || getExtents()[0] != 1))
    return emitOpError("can end early only with one batch, at a row and a column");
  return success();
}

LogicalResult ConstantOp::verify() {
  ShapedType bits = getValue().getShapedType();
  if (!isa<RankedTensorType>(bits) || bits.getShape() != getType().getShape() ||
      bits.getElementType() != IntegerType::get(getContext(), getType().getElementTypeBitWidth()))
    return emitOpError("needs a tensor with the buffer's length and width");
  return success();
}

LogicalResult ScalarOp::verify() {
  if (tileShape(getSource()) != Pair{1, 1} || getElementTypeOrSelf(getSource()) != getType())
    return emitOpError("needs a 1x1 tile of i32");
  return success();
}

LogicalResult MapOp::verifyRegions() {
  auto elements = llvm::map_to_vector(getInputs(), [](Value v) { return getElementTypeOrSelf(v); });
  if (failed(verifyScalarRegion(*this, elements, getType().getElementType())))
    return failure();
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

LogicalResult TransposeOp::verify() {
  Pair shape = tileShape(getSource());
  if (tileShape(getType()) != Pair{shape[1], shape[0]})
    return emitOpError("must exchange the two lengths");
  LayoutAttr from = layoutAttrOf(getSource().getType()), to = layoutAttrOf(getType());
  if (bool(from) != bool(to) || (from && from.getValue().transposed() != to.getValue()))
    return emitOpError("must give its source's layout, transposed");
  return success();
}

LogicalResult ReduceOp::verifyRegions() {
  Type element = getType().getElementType();
  if (failed(verifyScalarRegion(*this, {element, element}, element)))
    return failure();
  auto axis = unsigned(getAxis());
  Pair source = tileShape(getSource()), result = tileShape(getType());
  LayoutAttr from = layoutAttrOf(getSource().getType()), to = layoutAttrOf(getType());
  if (result[axis ^ 1] != source[axis ^ 1] || (!to && result[axis] != 1))
    return emitOpError("must give one element for each ") << (axis ? "row" : "column");
  if (bool(from) != bool(to))
    return emitOpError("needs layouts on both tiles or on neither");
  if (!from)
    return success();
  const Layout &layout = from.getValue();
  std::array options{layout.collapsed(axis), layout.partial(axis, /*keepsLanes=*/false),
                     layout.partial(axis, /*keepsLanes=*/true)};
  if (layout.extent()[axis] != source[axis] || to.getValue().extent()[axis] != result[axis] ||
      !llvm::is_contained(options, to.getValue()))
    return emitOpError("needs a layout that does not overhang the axis, and keeps the other one");
  return success();
}

LogicalResult AllToAllOp::verify() {
  auto [rows, columns] = tileShape(getSource());
  int64_t count = getNumResults();
  auto isSlice = [&](Value slice) { return tileShape(slice) == Pair{rows / count, columns}; };
  if (count == 0 || rows % count != 0 || !llvm::all_of(getSlices(), isSlice) ||
      !isStorable(getElementTypeOrSelf(getSource())))
    return emitOpError("must give equal slices of the rows of a tile of whole bytes");
  return success();
}

LogicalResult StageOp::verifyRegions() {
  if (!isa<YieldOp>(getRegion().front().back()) || getRegion().getNumArguments() != 0)
    return emitOpError("needs a region that takes nothing and ends in tile.yield");
  auto tile = dyn_cast<RankedTensorType>(getYielded().getType());
  if (!tile || tile.getShape() != getType().getShape() ||
      tile.getElementType() != getType().getElementType())
    return emitOpError("must yield a tile of its result's shape and element type");
  if (inRegisters(getResult()) && tile != getType())
    return emitOpError("must give the tile that it yields, if that stays in registers");
  if (!getRows().empty() && getRows().size() != 2)
    return emitOpError("can keep only one range of rows");
  for (Operation &op : getRegion().front()) {
    if (!isa<LoadOp, IndexOp, InsideOp, MapOp, YieldOp>(op) &&
        !isa_and_present<arith::ArithDialect>(op.getDialect()))
      return op.emitOpError("cannot be part of a stage, which holds loads, maps and scalars");
    for (Value operand : op.getOperands())
      if (inRegisters(operand) && operand.getParentRegion() != &getRegion())
        return op.emitOpError("uses a tile from outside its stage");
  }
  return success();
}

LogicalResult DotOp::verify() { return verifyMultiply(*this, tileShape(getB())); }

LogicalResult MmaOp::verify() {
  Pair used = tileShape(getB());
  auto first = int64_t(getFirstK());
  int64_t depth = tileShape(getA())[1];
  if (isAsync() && inRegisters(getA()) && first % depth == 0)
    used[0] = std::min(used[0] - first, depth);
  else if (first != 0)
    return emitOpError("can start only at a whole slice of a shared B, with A in registers");
  return verifyMultiply(*this, used);
}

LogicalResult SharedLoadOp::verify() { return verifyPart(*this, getOrigin(), getRepeatCounts()); }

LogicalResult SharedIndexOp::verify() {
  Type part = getFirst().getType();
  if (part != getType() &&
      !liesSideBySide(part, tileShape(getType())[1] / tileShape(part)[1], getType()))
    return emitOpError("needs a tile that is some of the buffers side by side");
  return success();
}

LogicalResult ExtractSliceOp::verify() {
  if (failed(verifyPart(*this, getOrigin())))
    return failure();
  if (!staysInRegisters(getSource().getType(), layoutOf(getType()),
                        {getOrigin()[0], getOrigin()[1]}))
    return emitOpError("would move elements between lanes");
  return success();
}

} // namespace chert::tile
