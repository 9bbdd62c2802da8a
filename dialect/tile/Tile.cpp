#include "dialect/tile/Tile.h"

#include "support/Check.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionImplementation.h"

#include <numeric>

using namespace mlir;

namespace chert::tile {

bool hasTileShape(Type type) {
  constexpr int64_t mostElements = 1 << 20;
  ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
  return shape.size() == 2 && shape[0] > 0 && shape[1] > 0 && shape[0] <= mostElements / shape[1];
}

bool isStorable(Type element) {
  return element.isSignlessIntOrFloat() &&
         llvm::is_contained({8, 16, 32, 64}, element.getIntOrFloatBitWidth());
}

bool areExtents(Attribute attribute) {
  auto sizes = dyn_cast<rock::SizesAttr>(attribute);
  return sizes && sizes.getValue().size() == 3 &&
         llvm::all_of(sizes.getValue(), [](const Size &size) { return size.most() > 0; });
}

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

bool staysInRegisters(Type source, const Layout &to, Pair origin) {
  const Layout &from = layoutOf(source);
  int64_t bits = getElementTypeOrSelf(source).getIntOrFloatBitWidth();
  bool isWords = llvm::is_contained({8, 16, 32}, bits) && from.fragmentSize() * bits % 32 == 0;
  return registerMoves(from, to, origin) || (isWords && registerMoves(from.pairedUp(), to, origin));
}

MemRefType sharedType(Pair shape, Type element, int64_t bankBytes, unsigned inner) {
  int64_t bytes = elementBytes(element);
  Layout layout =
      sharedLayout(shape, inner, bytes, std::gcd(shape[inner] * bytes, longestRowBytes), bankBytes);
  return cast<MemRefType>(withLayout(MemRefType::get(shape, element), layout));
}

int64_t bufferAlignment(Type type) {
  return std::clamp<int64_t>(layoutOf(type).swizzle.period(), 16, 1024);
}

int64_t bufferBytes(Type type) {
  return int64_t(llvm::alignTo(tileBytes(type), bufferAlignment(type)));
}

unsigned innerAxis(Type shared) { return layoutOf(shared).elements.front().axis; }

Pair panelShape(Type shared) {
  Pair shape = tileShape(shared);
  shape[innerAxis(shared)] = layoutOf(shared).elements.front().size;
  return shape;
}

bool hasSwizzledRows(Type shared) {
  unsigned inner = innerAxis(shared);
  int64_t rowBytes = panelShape(shared)[inner] * elementBytes(shared);
  return llvm::is_contained({32, 64, 128}, rowBytes) &&
         layoutOf(shared) == sharedLayout(tileShape(shared), inner, elementBytes(shared), rowBytes,
                                          longestRowBytes);
}

SharedAllocOp allocationOf(Value shared) {
  auto index = shared.getDefiningOp<SharedIndexOp>();
  return (index ? index.getFirst() : shared).getDefiningOp<SharedAllocOp>();
}

GridOp gridOf(KernelOp kernel) {
  auto grids = kernel.getOps<GridOp>();
  return grids.empty() ? GridOp() : *grids.begin();
}

scf::ForOp loopCountedBy(Value value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

bool isStoredTo(Value buffer) {
  return llvm::any_of(buffer.getUsers(), llvm::IsaPred<StoreOp, AtomicAddOp, TmaStoreOp>);
}

LoadOp plainLoad(StageOp stage) { return stage.getYielded().getDefiningOp<LoadOp>(); }

static ParseResult parseExtents(OpAsmParser &parser, rock::SizesAttr &extents) {
  FailureOr<Sizes> sizes = rock::parseSizes(parser);
  extents = rock::SizesAttr::get(parser.getContext(), sizes.value_or(Sizes()));
  return LogicalResult(sizes);
}

static void printExtents(OpAsmPrinter &printer, Operation *, rock::SizesAttr extents) {
  rock::printSizes(printer, extents.getContext(), extents.getValue());
}

static ParseResult parseBufferTypes(OpAsmParser &parser, Type &first, Type &result) {
  if (parser.parseType(first))
    return failure();
  result = first;
  return succeeded(parser.parseOptionalKeyword("as")) ? parser.parseType(result) : success();
}

static void printBufferTypes(OpAsmPrinter &printer, Operation *, Type first, Type result) {
  printer << first;
  if (result != first)
    printer << " as " << result;
}

bool SharedIndexOp::liesSideBySide(Type part, int64_t count, Type whole) {
  auto [rows, columns] = tileShape(part);
  if (!layoutAttrOf(part) || !layoutAttrOf(whole) ||
      tileShape(whole) != Pair{rows, count * columns} ||
      cast<ShapedType>(part).getElementType() != cast<ShapedType>(whole).getElementType() ||
      layoutOf(part).swizzle != layoutOf(whole).swizzle || bufferBytes(part) != tileBytes(part))
    return false;
  SmallVector<Index> at = Index::variables({count, rows, columns});
  return layoutOf(whole).addressOf({at[1], at[0] * columns + at[2]}) ==
         layoutOf(part).addressOf({at[1], at[2]}) + at[0] * (rows * columns);
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  auto buildType = [](Builder &b, ArrayRef<Type> arguments, ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag,
                      std::string &) { return b.getFunctionType(arguments, results); };
  return function_interface_impl::parseFunctionOp(
      parser, state, /*allowVariadic=*/false, getFunctionTypeAttrName(state.name), buildType,
      getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void KernelOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

} // namespace chert::tile

#include "dialect/tile/dialects.cpp.inc"
#include "dialect/tile/enums.cpp.inc"
#include "dialect/tile/op-interfaces.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/tile/ops.cpp.inc"
