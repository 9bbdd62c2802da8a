#include "dialect/rock/Shapes.h"

#include "dialect/rock/Rock.h"
#include "support/Check.h"

using namespace mlir;

namespace chert {

Attribute IndexMap::toAttribute() const {
  return sizes.empty() ? Attribute(AffineMapAttr::get(affine))
                       : rock::IndexMapAttr::get(affine.getContext(), *this);
}

IndexMap IndexMap::of(Attribute attribute) {
  auto plain = dyn_cast<AffineMapAttr>(attribute);
  return plain ? plain.getValue() : cast<rock::IndexMapAttr>(attribute).getValue();
}

IndexMap IndexMap::substitute(const Size::Values &values) const {
  Builder b(affine.getContext());
  unsigned others = affine.getNumSymbols() - sizes.size();
  DenseMap<AffineExpr, AffineExpr> replacements;
  Sizes kept;
  for (auto [number, size] : llvm::enumerate(sizes.substitute(values))) {
    AffineExpr old = b.getAffineSymbolExpr(others + number);
    bool divides = false;
    affine.walkExprs([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      divides |= binary && binary.getRHS() == old && expr.getKind() > AffineExprKind::Mul;
    });
    // Only an empty tensor is divided by 0, so any divisor will do.
    replacements[old] = size.isStatic()
                            ? b.getAffineConstantExpr(divides && size == 0 ? 1 : size.value())
                            : b.getAffineSymbolExpr(others + kept.size());
    if (!size.isStatic())
      kept.push_back(size);
  }
  return {affine.replace(replacements, affine.getNumDims(), others + kept.size()), kept};
}

llvm::hash_code hash_value(const IndexMap &map) {
  return llvm::hash_combine(map.affine, map.sizes);
}

Diagnostic &operator<<(Diagnostic &diagnostic, const Size &size) {
  return diagnostic << Twine(size.str());
}

namespace rock {
namespace {

SizesAttr sizesAttrOf(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return dyn_cast_if_present<SizesAttr>(tensor.getEncoding());
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? dyn_cast_if_present<SizesAttr>(memref.getMemorySpace()) : nullptr;
}

/// The lengths of a type, and the attribute for those that are `?`.
std::pair<SmallVector<int64_t>, Attribute> spell(const Sizes &shape, MLIRContext *context) {
  SmallVector<int64_t> dims;
  Sizes unknown;
  for (const Size &length : shape) {
    dims.push_back(length.isStatic() ? length.value() : ShapedType::kDynamic);
    if (!length.isStatic())
      unknown.push_back(length);
  }
  return {dims, unknown.empty() ? Attribute() : SizesAttr::get(context, unknown)};
}

FailureOr<Size> parseFactor(AsmParser &parser) {
  int64_t number = 0;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(number); parsed.has_value())
    return failed(*parsed) ? FailureOr<Size>() : Size(number);
  StringRef call;
  if (succeeded(parser.parseOptionalKeyword(&call, {"max", "min"}))
          ? !parser.parseLParen()
          : succeeded(parser.parseOptionalLParen())) {
    FailureOr<Size> first = parseSize(parser);
    FailureOr<Size> second = call.empty()                           ? first
                             : failed(first) || parser.parseComma() ? FailureOr<Size>()
                                                                    : parseSize(parser);
    if (failed(second) || parser.parseRParen())
      return failure();
    return call == "max" ? Size::max(*first, *second) : Size::min(*first, *second);
  }
  SymbolAttr symbol;
  if (!call.empty() || parser.parseAttribute(symbol))
    return failure();
  return Size(symbol.getValue());
}

FailureOr<Size> parseProduct(AsmParser &parser) {
  // Products of sums would otherwise grow exponentially.
  constexpr size_t mostTerms = 256;
  FailureOr<Size> product = parseFactor(parser);
  while (succeeded(product)) {
    bool divides = succeeded(parser.parseOptionalKeyword("floordiv"));
    if (!divides && failed(parser.parseOptionalStar()))
      break;
    FailureOr<Size> factor = parseFactor(parser);
    if (failed(factor))
      return failure();
    product = divides ? *product / *factor : *product * *factor;
    if (product->terms().size() > mostTerms)
      return parser.emitError(parser.getCurrentLocation(), "this size has too many terms");
  }
  return product;
}

} // namespace

bool hasSizes(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  SizesAttr attr = sizesAttrOf(type);
  return shaped && shaped.hasRank() &&
         shaped.getNumDynamicDims() == (attr ? attr.getValue().size() : 0) &&
         (!attr || llvm::none_of(attr.getValue(), std::mem_fn(&Size::isStatic)));
}

Sizes shapeOf(Type type) {
  Sizes shape;
  size_t next = 0;
  for (int64_t length : cast<ShapedType>(type).getShape()) {
    check(length != ShapedType::kDynamic || hasSizes(type), "the type's sizes have been inferred");
    shape.push_back(length == ShapedType::kDynamic ? sizesAttrOf(type).getValue()[next++] : length);
  }
  return shape;
}

Size bufferSize(Type type) {
  int64_t bits = cast<ShapedType>(type).getElementTypeBitWidth();
  return ceilDiv(shapeOf(type).product() * (bits == 1 ? 8 : bits), 8);
}

RankedTensorType tensorType(const Sizes &shape, Type element) {
  auto [dims, sizes] = spell(shape, element.getContext());
  return RankedTensorType::get(dims, element, sizes);
}

MemRefType memRefType(const Sizes &shape, Type element) {
  auto [dims, sizes] = spell(shape, element.getContext());
  return MemRefType::get(dims, element, MemRefLayoutAttrInterface(), sizes);
}

Attribute sizeAttr(MLIRContext *context, const Size &size) {
  return size.isStatic() ? Attribute(Builder(context).getI64IntegerAttr(size.value()))
                         : SizesAttr::get(context, size);
}

bool isSizeAttr(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  auto sizes = dyn_cast<SizesAttr>(attribute);
  return number ? number.getType().isSignlessInteger(64) && number.getInt() > 0
                : sizes && sizes.getValue().size() == 1 && !sizes.getValue().isStatic();
}

Size sizeOf(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  return number ? number.getInt() : cast<SizesAttr>(attribute).getValue()[0];
}

void substituteSizes(Operation *root, const Size::Values &values) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](RankedTensorType type) -> Type {
    return sizesAttrOf(type) && hasSizes(type)
               ? tensorType(shapeOf(type).substitute(values), type.getElementType())
               : type;
  });
  replacer.addReplacement(
      [&](IndexMapAttr map) { return map.getValue().substitute(values).toAttribute(); });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

FailureOr<Size> parseSize(AsmParser &parser) {
  FailureOr<Size> sum = parseProduct(parser);
  while (succeeded(sum)) {
    bool subtracts = succeeded(parser.parseOptionalMinus());
    if (!subtracts && failed(parser.parseOptionalPlus()))
      break;
    FailureOr<Size> addend = parseProduct(parser);
    if (failed(addend))
      return failure();
    sum = subtracts ? *sum - *addend : *sum + *addend;
  }
  return sum;
}

void printSize(AsmPrinter &printer, MLIRContext *context, const Size &size) {
  size.toTree().print(printer.getStream(), [&](const Symbol &symbol) {
    printer.printAttribute(SymbolAttr::get(context, symbol));
  });
}

FailureOr<Sizes> parseSizes(AsmParser &parser) {
  Sizes sizes;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        FailureOr<Size> size = parseSize(parser);
        sizes.push_back(size.value_or(0));
        return LogicalResult(size);
      }))
    return failure();
  return sizes;
}

void printSizes(AsmPrinter &printer, MLIRContext *context, const Sizes &sizes) {
  printer << "[";
  llvm::interleaveComma(sizes, printer,
                        [&](const Size &size) { printSize(printer, context, size); });
  printer << "]";
}

FailureOr<IndexMap> parseIndexMap(AsmParser &parser) {
  AffineMap affine;
  if (parser.parseAffineMap(affine))
    return failure();
  FailureOr<Sizes> sizes =
      succeeded(parser.parseOptionalKeyword("where")) ? parseSizes(parser) : Sizes();
  return failed(sizes) ? FailureOr<IndexMap>() : IndexMap(affine, *sizes);
}

void printIndexMap(AsmPrinter &printer, const IndexMap &map) {
  printer << map.affine;
  if (!map.sizes.empty())
    printSizes(printer << " where ", map.affine.getContext(), map.sizes);
}

} // namespace rock
} // namespace chert
