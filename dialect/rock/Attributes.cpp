#include "dialect/rock/Rock.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#define GET_ATTRDEF_CLASSES
#include "dialect/rock/attrdefs.cpp.inc"

namespace chert::rock {
namespace {

using EmitError = function_ref<InFlightDiagnostic()>;

bool areWithin(ArrayRef<int64_t> numbers, int64_t largest) {
  return llvm::all_of(numbers, [&](int64_t number) { return number >= 1 && number <= largest; });
}

constexpr std::array<std::pair<StringLiteral, int64_t Symbol::*>, 4> symbolFields{
    {{"typical", &Symbol::typical},
     {"min", &Symbol::least},
     {"max", &Symbol::most},
     {"divisor", &Symbol::divisor}}};

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    auto symbol = dyn_cast<SymbolAttr>(attr);
    os << (symbol ? symbol.getValue().name : "");
    return symbol ? AliasResult::FinalAlias : AliasResult::NoAlias;
  }
};

} // namespace

int64_t *fieldOf(Symbol &symbol, StringRef name) {
  for (auto [own, field] : symbolFields)
    if (own == name)
      return &(symbol.*field);
  return nullptr;
}

Attribute SymbolAttr::parse(AsmParser &parser, Type) {
  Symbol symbol;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseString(&symbol.name))
    return {};
  while (succeeded(parser.parseOptionalComma())) {
    StringRef name;
    if (parser.parseKeyword(&name))
      return {};
    if (!fieldOf(symbol, name)) {
      parser.emitError(loc, "a symbol has typical, min, max and divisor, but no ") << name;
      return {};
    }
    if (parser.parseEqual() || parser.parseInteger(*fieldOf(symbol, name)))
      return {};
  }
  if (std::string fault = symbol.fault(); !fault.empty()) {
    parser.emitError(loc, fault);
    return {};
  }
  return parser.parseGreater() ? Attribute() : get(parser.getContext(), symbol);
}

void SymbolAttr::print(AsmPrinter &printer) const {
  printer << "<\"" << getValue().name << '"';
  for (auto [name, field] : symbolFields)
    if (getValue().*field != Symbol().*field)
      printer << ", " << name << " = " << getValue().*field;
  printer << ">";
}

void RockDialect::registerAttributes() {
  addInterfaces<Aliases>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/rock/attrdefs.cpp.inc"
      >();
}

LogicalResult ScheduleAttr::verify(EmitError emitError, DenseI64ArrayAttr waves, LoadPath loads,
                                   int64_t stages, bool, int64_t cluster, int64_t occupancy) {
  if (waves.size() != 2 || !areWithin(waves, 64))
    return emitError() << "a schedule has from 1 to 64 waves along each of two axes";
  if (!areWithin({stages, cluster, occupancy}, 16))
    return emitError() << "stages, cluster and occupancy are from 1 to 16";
  if (loads != LoadPath::Registers && stages < 2)
    return emitError() << "loads that bypass the registers need at least 2 stages";
  return success();
}

LogicalResult PlanAttr::verify(EmitError emitError, DenseI64ArrayAttr tile, ArrayAttr instructions,
                               int64_t split, ClusterAxis axis, int64_t streamK,
                               ScheduleAttr schedule) {
  if (instructions.empty() || !llvm::all_of(instructions, llvm::IsaPred<StringAttr>))
    return emitError() << "a plan names an instruction for each dot";
  if (size_t(tile.size()) != 2 + instructions.size() || !areWithin(tile, 8192))
    return emitError() << "a plan's tile has M, N and K, and an N for each further dot, up to 8192";
  if (!areWithin(split, 4096))
    return emitError() << "a split is from 1 to 4096";
  if (streamK < 0 || streamK > mostStreamKWorkgroups || streamK % schedule.getCluster() != 0)
    return emitError() << "stream_k is whole clusters, of at most " << mostStreamKWorkgroups
                       << " workgroups in all";
  bool clusterSplit = axis == ClusterAxis::K;
  if ((split > 1) + clusterSplit + (streamK > 0) > 1)
    return emitError() << "a plan has at most one of split, cluster_axis = k and stream_k";
  if (clusterSplit && tile[0] % schedule.getCluster() != 0)
    return emitError() << "a cluster along k must divide the tile's rows";
  return success();
}

LogicalResult TensorMapAttr::verify(EmitError emitError, int64_t buffer, Size, int64_t, Sizes sizes,
                                    Sizes strides, DenseI64ArrayAttr box,
                                    DenseI64ArrayAttr elementStrides, int64_t, Sizes lowerCorner,
                                    Sizes upperCorner) {
  auto length = [](DenseI64ArrayAttr list) { return list ? size_t(list.size()) : 0; };
  size_t rank = sizes.size(), corners = lowerCorner.empty() ? 0 : rank - 2;
  if (buffer < 0 || rank == 0 || strides.size() != rank - 1 || length(elementStrides) != rank ||
      length(box) != (lowerCorner.empty() ? rank : 2) || lowerCorner.size() != corners ||
      upperCorner.size() != corners)
    return emitError() << "the lists of a tensor map do not agree on its rank";
  return success();
}

LogicalResult LaunchAttr::verify(EmitError emitError, Size grid, int64_t block, int64_t cluster,
                                 int64_t occupancy, int64_t sharedBytes, bool, Sizes,
                                 ArrayAttr tensorMaps) {
  if (!areWithin({grid.isStatic() ? grid.value() : 1, block, cluster, occupancy}, UINT32_MAX) ||
      sharedBytes < 0)
    return emitError() << "the sizes of a launch are positive, and fit 32 bits";
  if (tensorMaps && !llvm::all_of(tensorMaps, llvm::IsaPred<TensorMapAttr>))
    return emitError() << "tensor_maps is a list of #rock.tensor_map";
  return success();
}

} // namespace chert::rock
