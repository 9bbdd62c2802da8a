#include "dialect/tile/Tile.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#define GET_ATTRDEF_CLASSES
#include "dialect/tile/attrdefs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/tile/typedefs.cpp.inc"

namespace chert::tile {
namespace {

constexpr std::array<std::pair<StringLiteral, Digits Layout::*>, 4> levels{
    {{"element", &Layout::elements},
     {"register", &Layout::registers},
     {"lane", &Layout::lanes},
     {"wave", &Layout::waves}}};

/// A limit on a layout's size, beyond any register file or shared memory.
constexpr int64_t maxPlaces = 1 << 22;

ParseResult parseDigit(AsmParser &parser, Digit &digit) {
  StringRef step;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseInteger(digit.size) || parser.parseColon() || parser.parseKeyword(&step))
    return failure();
  digit.axis = step[0] == 'n';
  if (!StringRef("mn").contains(step[0]) || step.drop_front().getAsInteger(10, digit.stride) ||
      digit.size < 1 || digit.size > maxPlaces || digit.stride > maxPlaces)
    return parser.emitError(loc, "expected a digit such as 4:m2 or 16:n1");
  return success();
}

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (auto layout = dyn_cast<LayoutAttr>(attr))
      os << (layout.getValue().lanes.empty() ? "shared" : "layout");
    else if (isa<AccessAttr>(attr))
      os << "access";
    else
      return AliasResult::NoAlias;
    return AliasResult::FinalAlias;
  }
};

} // namespace

void TileDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialect/tile/ops.cpp.inc"
      >();
  addAttributes<LayoutAttr, LookupAttr, AccessAttr>();
  addTypes<PipelineType>();
  addInterfaces<Aliases>();
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  Layout layout;
  SMLoc loc = parser.getCurrentLocation();
  int64_t places = 1;
  auto parseLevel = [&]() -> ParseResult {
    for (auto [name, level] : levels)
      if (succeeded(parser.parseOptionalKeyword(name)))
        return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&]() -> ParseResult {
          if (parseDigit(parser, (layout.*level).emplace_back()))
            return failure();
          places = std::min(places * (layout.*level).back().size, maxPlaces);
          return success();
        });
    return failure(parser.parseKeyword("swizzle") || parser.parseInteger(layout.swizzle.bits) ||
                   parser.parseKeyword("from") || parser.parseInteger(layout.swizzle.from));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseLevel))
    return {};
  auto [bits, from] = layout.swizzle;
  if (places == maxPlaces || !layout.isComplete())
    parser.emitError(loc, "the digits of each axis must count through it without gap or overlap");
  else if (bits > 4 || from > 16 || (bits && from < 4 + bits))
    parser.emitError(loc, "a swizzle takes up to 4 bits, from above those that it flips");
  else
    return get(parser.getContext(), layout);
  return {};
}

void LayoutAttr::print(AsmPrinter &printer) const {
  const Layout &layout = getValue();
  llvm::ListSeparator comma;
  printer << "<";
  for (auto [name, level] : levels) {
    if ((layout.*level).empty())
      continue;
    printer << StringRef(comma) << name << " [";
    llvm::interleaveComma(layout.*level, printer, [&](const Digit &digit) {
      printer << digit.size << (digit.axis ? ":n" : ":m") << digit.stride;
    });
    printer << "]";
  }
  if (layout.swizzle.bits)
    printer << ", swizzle " << layout.swizzle.bits << " from " << layout.swizzle.from;
  printer << ">";
}

AccessAttr AccessAttr::get(MLIRContext *context, const Access &access) {
  SmallVector<Index> results{access.address.offset};
  Sizes limits;
  for (const Bound &bound : access.address.bounds) {
    results.push_back(bound.index);
    limits.push_back(bound.extent);
  }
  SmallVector<Index> symbols;
  for (const Index &result : results)
    result.collectLookups(symbols);
  SmallVector<LookupAttr> lookups;
  for (const Index &symbol : symbols) {
    const Index::Atom &atom = *symbol.terms()[0].atom;
    results.push_back(atom.base);
    lookups.push_back(
        LookupAttr::get(context, atom.lookup->table, atom.lookup->shift, atom.lookup->limit));
  }
  return get(context, Sizes(access.shape), toIndexMap(results, 3, context, symbols), limits,
             lookups);
}

Access AccessAttr::getValue() const {
  SmallVector<Index> variables = Index::variables(getShape()), symbols(getLookups().size());
  for (auto [number, lookup] : llvm::enumerate(getLookups())) {
    IndexMap position(getMap().affine.getSubMap(1 + getLimits().size() + number), getMap().sizes);
    symbols[number] = Index::lookup({lookup.getTable(), lookup.getShift(), lookup.getLimit()},
                                    applyMap(position, variables, symbols)[0]);
  }
  SmallVector<Index> results = applyMap(getMap(), variables, symbols);
  Access access{extentsOf(getShape()), {results[0]}};
  for (auto [index, limit] : llvm::zip(llvm::drop_begin(results), getLimits()))
    access.address.bounds.push_back({index, limit});
  return access;
}

LogicalResult AccessAttr::verify(function_ref<InFlightDiagnostic()> emitError, Sizes shape,
                                 IndexMap indexMap, Sizes limits, ArrayRef<LookupAttr> lookups) {
  AffineMap map = indexMap.affine;
  if (shape.size() != 3 || map.getNumDims() != 3 || !isIndexMap(indexMap, lookups.size()))
    return emitError()
           << "an access has three axes, a lookup for each symbol and positive divisors";
  if (map.getNumResults() != 1 + limits.size() + lookups.size())
    return emitError() << "an access has a limit or a lookup for each result after the offset";
  if (llvm::any_of(llvm::concat<Size>(shape, limits), [](const Size &n) { return n.most() < 1; }))
    return emitError() << "the shape and the limits of an access are positive";
  for (auto [number, lookup] : llvm::enumerate(lookups)) {
    AffineExpr position = map.getResult(1 + limits.size() + number);
    if (!llvm::isUInt<48>(lookup.getLimit().typical()) ||
        !llvm::isInt<48>(lookup.getShift().typical()) ||
        llvm::any_of(llvm::seq<unsigned>(number, lookups.size()),
                     [&](unsigned later) { return position.isFunctionOfSymbol(later); }))
      return emitError() << "a lookup has numbers of 48 bits, and uses only the lookups before it";
  }
  return success();
}

Attribute AccessAttr::parse(AsmParser &parser, Type) {
  FailureOr<Sizes> shape, limits = Sizes();
  FailureOr<IndexMap> map;
  SmallVector<LookupAttr> lookups;
  auto parseLookup = [&] {
    return parser.parseCustomAttributeWithFallback(lookups.emplace_back());
  };
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() || failed(shape = rock::parseSizes(parser)) || parser.parseComma() ||
      failed(map = rock::parseIndexMap(parser)) ||
      (succeeded(parser.parseOptionalKeyword("under")) &&
       failed(limits = rock::parseSizes(parser))) ||
      (succeeded(parser.parseOptionalKeyword("lookups")) &&
       parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseLookup)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<AccessAttr>(loc, parser.getContext(), *shape, *map, *limits,
                                       ArrayRef(lookups));
}

void AccessAttr::print(AsmPrinter &printer) const {
  rock::printSizes(printer << "<", getContext(), getShape());
  rock::printIndexMap(printer << ", ", getMap());
  if (!getLimits().empty())
    rock::printSizes(printer << " under ", getContext(), getLimits());
  if (!getLookups().empty()) {
    printer << " lookups [";
    llvm::interleaveComma(getLookups(), printer,
                          [&](LookupAttr lookup) { printer.printStrippedAttrOrType(lookup); });
    printer << "]";
  }
  printer << ">";
}

} // namespace chert::tile
