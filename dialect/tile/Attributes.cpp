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

ParseResult parseIntegers(AsmParser &parser, SmallVectorImpl<int64_t> &values) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parser.parseInteger(values.emplace_back()); });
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
  SmallVector<int64_t> limits;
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
  return get(context, access.shape, toAffineMap(results, 3, context, symbols), limits, lookups);
}

Access AccessAttr::getValue() const {
  SmallVector<Index> variables = Index::variables(getShape()), symbols;
  for (auto [lookup, position] :
       llvm::zip(getLookups(), getMap().getResults().take_back(getLookups().size())))
    symbols.push_back(Index::lookup({lookup.getTable(), lookup.getShift(), lookup.getLimit()},
                                    Index::fromAffine(position, variables, symbols)));
  SmallVector<Index> results = applyMap(getMap(), variables, symbols);
  Access access{{getShape()[0], getShape()[1], getShape()[2]}, {results[0]}};
  for (auto [index, limit] : llvm::zip(llvm::drop_begin(results), getLimits()))
    access.address.bounds.push_back({index, limit});
  return access;
}

LogicalResult AccessAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, AffineMap map, ArrayRef<int64_t> limits,
                                 ArrayRef<LookupAttr> lookups) {
  if (shape.size() != 3 || map.getNumDims() != 3 || !isIndexMap(map, lookups.size()))
    return emitError()
           << "an access has three axes, a lookup for each symbol and positive divisors";
  if (map.getNumResults() != 1 + limits.size() + lookups.size())
    return emitError() << "an access has a limit or a lookup for each result after the offset";
  if (llvm::any_of(llvm::concat<const int64_t>(shape, limits), [](int64_t n) { return n < 1; }))
    return emitError() << "the shape and the limits of an access are positive";
  for (auto [number, lookup] : llvm::enumerate(lookups)) {
    AffineExpr position = map.getResult(1 + limits.size() + number);
    if (!llvm::isUInt<48>(lookup.getLimit()) || !llvm::isInt<48>(lookup.getShift()) ||
        llvm::any_of(llvm::seq<unsigned>(number, lookups.size()),
                     [&](unsigned later) { return position.isFunctionOfSymbol(later); }))
      return emitError() << "a lookup has numbers of 48 bits, and uses only the lookups before it";
  }
  return success();
}

Attribute AccessAttr::parse(AsmParser &parser, Type) {
  SmallVector<int64_t> shape;
  SmallVector<int64_t> limits;
  SmallVector<LookupAttr> lookups;
  auto parseLookup = [&] {
    return parser.parseCustomAttributeWithFallback(lookups.emplace_back());
  };
  AffineMap map;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() || parseIntegers(parser, shape) || parser.parseComma() ||
      parser.parseAffineMap(map) ||
      (succeeded(parser.parseOptionalKeyword("under")) && parseIntegers(parser, limits)) ||
      (succeeded(parser.parseOptionalKeyword("lookups")) &&
       parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseLookup)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<AccessAttr>(loc, parser.getContext(), ArrayRef(shape), map,
                                       ArrayRef(limits), ArrayRef(lookups));
}

void AccessAttr::print(AsmPrinter &printer) const {
  printer << "<[" << getShape() << "], " << getMap();
  if (!getLimits().empty())
    printer << " under [" << getLimits() << "]";
  if (!getLookups().empty()) {
    printer << " lookups [";
    llvm::interleaveComma(getLookups(), printer,
                          [&](LookupAttr lookup) { printer.printStrippedAttrOrType(lookup); });
    printer << "]";
  }
  printer << ">";
}

} // namespace chert::tile
