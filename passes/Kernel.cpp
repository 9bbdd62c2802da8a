#include "passes/Kernel.h"

#include "dialect/rock/Rock.h"

using namespace mlir;

namespace chert {
namespace {

template <typename Attr>
Attr nearest(Operation *op, StringRef name) {
  for (; op; op = op->getParentOp())
    if (auto attr = op->getAttrOfType<Attr>(name))
      return attr;
  return {};
}

constexpr std::array<std::pair<StringLiteral, int64_t Launch::*>, 5> launchNumbers{
    {{"grid", &Launch::grid},
     {"block", &Launch::block},
     {"cluster", &Launch::cluster},
     {"resident", &Launch::resident},
     {"shared_bytes", &Launch::sharedBytes}}};
constexpr std::array<std::pair<StringLiteral, int64_t TensorMap::*>, 2> mapNumbers{
    {{"element_bytes", &TensorMap::elementBytes}, {"swizzle_bytes", &TensorMap::swizzleBytes}}};
constexpr std::array<std::pair<StringLiteral, SmallVector<int64_t> TensorMap::*>, 6> mapLists{
    {{"sizes", &TensorMap::sizes},
     {"strides", &TensorMap::strides},
     {"box", &TensorMap::box},
     {"element_strides", &TensorMap::elementStrides},
     {"lower_corner", &TensorMap::lowerCorner},
     {"upper_corner", &TensorMap::upperCorner}}};

bool readNumber(DictionaryAttr fields, StringRef name, int64_t &number) {
  auto attr = fields.getAs<IntegerAttr>(name);
  number = attr ? attr.getValue().getLimitedValue(INT64_MAX) : 0;
  return bool(attr);
}

std::optional<TensorMap> tensorMapFrom(DictionaryAttr fields) {
  TensorMap map;
  int64_t buffer = 0;
  if (!fields || !readNumber(fields, "buffer", buffer) ||
      !readNumber(fields, "offset", map.base.offset))
    return std::nullopt;
  map.base.argument = unsigned(buffer);
  for (auto [name, field] : mapNumbers)
    if (!readNumber(fields, name, map.*field))
      return std::nullopt;
  for (auto [name, field] : mapLists)
    if (auto list = fields.getAs<DenseI64ArrayAttr>(name))
      llvm::append_range(map.*field, list.asArrayRef());
  return map;
}

} // namespace

ModuleOp kernelsOf(ModuleOp module) { return module.lookupSymbol<ModuleOp>(kernelsName); }

std::optional<Machine> machineOf(Operation *op) {
  auto arch = nearest<StringAttr>(op, rock::archAttrName);
  if (!arch) {
    emitError(op->getLoc(), "no chip is named: give --arch");
    return std::nullopt;
  }
  llvm::Expected<TargetId> id = TargetId::parse(arch);
  if (!id) {
    emitError(op->getLoc(), llvm::toString(id.takeError()));
    return std::nullopt;
  }
  auto units = nearest<IntegerAttr>(op, rock::computeUnitsAttrName);
  int64_t count = units ? int64_t(units.getValue().getLimitedValue(1 << 16)) : 0;
  return Machine{*id, *id->chip, count ? count : id->chip->computeUnits};
}

void reportInternal(Operation *op, const Twine &message) {
  emitError(op->getLoc(), internalPrefix + message);
}

DictionaryAttr toAttribute(const Launch &launch, MLIRContext *context) {
  Builder b(context);
  NamedAttrList fields;
  for (auto [name, field] : launchNumbers)
    fields.append(name, b.getI64IntegerAttr(launch.*field));
  if (launch.mayStartEarly)
    fields.append("may_start_early", b.getUnitAttr());
  SmallVector<Attribute> maps;
  for (const TensorMap &map : launch.tensorMaps) {
    NamedAttrList own;
    own.append("buffer", b.getI64IntegerAttr(map.base.argument.value_or(0)));
    own.append("offset", b.getI64IntegerAttr(map.base.offset));
    for (auto [name, field] : mapNumbers)
      own.append(name, b.getI64IntegerAttr(map.*field));
    for (auto [name, field] : mapLists)
      if (!(map.*field).empty())
        own.append(name, b.getDenseI64ArrayAttr(map.*field));
    maps.push_back(own.getDictionary(context));
  }
  if (!maps.empty())
    fields.append("tensor_maps", b.getArrayAttr(maps));
  return fields.getDictionary(context);
}

std::optional<Launch> launchFrom(Attribute attribute) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(attribute);
  if (!fields)
    return std::nullopt;
  Launch launch;
  for (auto [name, field] : launchNumbers)
    if (!readNumber(fields, name, launch.*field))
      return std::nullopt;
  launch.mayStartEarly = fields.contains("may_start_early");
  if (auto maps = fields.getAs<ArrayAttr>("tensor_maps"))
    for (Attribute element : maps) {
      std::optional<TensorMap> map = tensorMapFrom(dyn_cast<DictionaryAttr>(element));
      if (!map)
        return std::nullopt;
      launch.tensorMaps.push_back(*map);
    }
  return launch;
}

} // namespace chert
