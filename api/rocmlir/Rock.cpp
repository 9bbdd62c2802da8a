#include "mlir-c/Dialect/Rock.h"

#include "api/rocmlir/Modules.h"
#include "harness/tuning/Database.h"
#include "passes/common/Module.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"

#include <mutex>

using namespace mlir;
using namespace chert;

namespace {

using Space = std::vector<std::string>;

struct Table {
  struct Entry {
    std::string perfConfig;
    float time;
  };

  std::mutex mutex;
  llvm::StringMap<Entry> entries;
};

/// The default comes first, and alone spares the host all timing.
Space spaceOf(ModuleOp module, RocmlirTuningParamSetKind kind) {
  constexpr size_t full = 16, exhaustive = 128;
  Space space;
  if (!rocmlir::isOneKernel(module, "", /*explains=*/true))
    return space;
  if (kind != RocmlirTuningParamSetKindQuick)
    rocmlir::onCopy(module, [&](ModuleOp copy) { return tuningSpace(copy).moveInto(space); });
  space.resize(std::clamp<size_t>(space.size(), 1,
                                  kind == RocmlirTuningParamSetKindFull ? full : exhaustive));
  // Unlike its spelling, this is planned again if it spills, and fits any module.
  space[0] = defaultConfig;
  return space;
}

/// The chip, its compute units and chiplets, and a hash of the whole problem.
std::optional<std::string> keyOf(ModuleOp module) {
  std::optional<std::string> key;
  rocmlir::onCopy(module, [&](ModuleOp copy) {
    Machine machine = *machineOf(*copy.getOps<func::FuncOp>().begin());
    key = llvm::formatv("{0}\t{1}\t{2}\t{3}", machine.id.str(), machine.computeUnits,
                        machine.chiplets(), TuningKey::of(copy).problem);
    return llvm::Error::success();
  });
  return key;
}

ArrayRef<int64_t> zeroedArguments(MlirModule module) {
  auto zeroed = unwrap(module)->getAttrOfType<DenseI64ArrayAttr>(rocmlir::zeroedAttrName);
  return zeroed ? zeroed.asArrayRef() : ArrayRef<int64_t>();
}

size_t fill(const std::string &text, char *buffer, size_t length) {
  if (buffer)
    std::strncpy(buffer, text.c_str(), length);
  return text.size();
}

} // namespace

MlirRockTuningSpace mlirRockTuningSpaceCreate(MlirModule module, RocmlirTuningParamSetKind kind) {
  return {new Space(spaceOf(unwrap(module), kind))};
}

void mlirRockTuningSpaceDestroy(MlirRockTuningSpace space) {
  delete static_cast<Space *>(space.ptr);
}

unsigned mlirRockTuningGetNumParams(MlirRockTuningSpace space) {
  return static_cast<Space *>(space.ptr)->size();
}

MlirRockTuningParam mlirRockTuningParamCreate() { return {new std::string}; }

void mlirRockTuningParamDestroy(MlirRockTuningParam param) {
  delete static_cast<std::string *>(param.ptr);
}

bool mlirRockTuningParamGet(MlirRockTuningSpace space, unsigned position,
                            MlirRockTuningParam into) {
  if (position >= mlirRockTuningGetNumParams(space))
    return false;
  *static_cast<std::string *>(into.ptr) = (*static_cast<Space *>(space.ptr))[position];
  return true;
}

size_t mlirRockTuningParamToString(MlirRockTuningParam param, char *buffer, size_t length) {
  return fill(*static_cast<std::string *>(param.ptr), buffer, length);
}

size_t mlirRockTuningGetKey(MlirModule module, char *buffer, size_t length) {
  std::optional<std::string> key = keyOf(unwrap(module));
  return key ? fill(*key, buffer, length) : SIZE_MAX;
}

bool mlirRockTuningSetFromStr(MlirModule module, MlirStringRef perfConfig) {
  // Whether it fits is known only when the module is planned.
  return !llvm::errorToBool(rocmlir::applyPerfConfig(unwrap(module), unwrap(perfConfig)));
}

MlirRockTuningTable mlirRockTuningTableCreate() { return {new Table}; }

void mlirRockTuningTableDestroy(MlirRockTuningTable table) {
  delete static_cast<Table *>(table.ptr);
}

bool mlirRockTuningUpdateTable(MlirRockTuningTable table, MlirStringRef key,
                               MlirStringRef perfConfig, float time) {
  Table &own = *static_cast<Table *>(table.ptr);
  std::scoped_lock lock(own.mutex);
  auto [entry, isNew] = own.entries.try_emplace(unwrap(key));
  bool isFaster = isNew || time < entry->second.time;
  if (isFaster)
    entry->second = {unwrap(perfConfig).str(), time};
  return isFaster;
}

bool mlirRockTuningSetFromTable(MlirRockTuningTable table, MlirModule module) {
  std::optional<std::string> key = keyOf(unwrap(module));
  Table &own = *static_cast<Table *>(table.ptr);
  std::scoped_lock lock(own.mutex);
  auto entry = key ? own.entries.find(*key) : own.entries.end();
  return entry != own.entries.end() &&
         mlirRockTuningSetFromStr(module, wrap(StringRef(entry->second.perfConfig)));
}

bool mlirIsModuleFusible(MlirModule module, MlirStringRef perfConfig) {
  return rocmlir::isOneKernel(unwrap(module), unwrap(perfConfig), /*explains=*/false);
}

size_t mlirGetNumPrefillArgs(MlirModule module) { return zeroedArguments(module).size(); }

void mlirGetPrefillArgsInfo(MlirModule module, size_t *indices, MlirAttribute *values,
                            size_t length) {
  ArrayRef<int64_t> zeroed = zeroedArguments(module).take_front(length);
  llvm::copy(zeroed, indices);
  std::fill_n(values, zeroed.size(), wrap(Attribute(Builder(unwrap(module)).getF32FloatAttr(0))));
}
