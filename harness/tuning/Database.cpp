#include "harness/tuning/Database.h"

#include "dialect/rock/Rock.h"
#include "passes/Pipelines.h"
#include "support/Failure.h"
#include "support/Files.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

#include <sys/file.h>

using namespace llvm;
using mlir::ModuleOp;
namespace fs = llvm::sys::fs;

namespace chert {
namespace {

constexpr StringLiteral title = "# chert tuning database, version ", version = "1";
constexpr StringLiteral columns = "# chip\tkey\tperf_config\tmicroseconds\tdevice\tproblem";
constexpr size_t columnCount = 6;
constexpr StringLiteral settingsAttrName = "perf_config";

using Row = SmallVector<StringRef, columnCount>;

/// Visits each entry, and gives the length of the text without what a killed writer left of a line.
Expected<size_t> forEachRow(StringRef text, StringRef path, function_ref<void(const Row &)> visit) {
  if (text.trim().empty())
    return 0;
  StringRef first = withoutByteOrderMark(text).ltrim().split('\n').first.rtrim();
  if (!first.consume_front(title))
    return badInput("{0} is not a tuning database of chert's; chert-run --tune makes one", path);
  if (first != version)
    return badInput("{0} has version {1}; this chert reads version {2}", path, first, version);

  size_t number = 0;
  for (StringRef line : split(withoutByteOrderMark(text), '\n')) {
    if (++number; line.trim().empty() || line.ltrim().starts_with("#"))
      continue;
    Row row;
    line.trim().split(row, '\t');
    if (row.size() >= columnCount)
      visit(row);
    else if (line.end() == text.end())
      return text.size() - line.size();
    else
      return badInput("{0}:{1}: expected {2} fields between tabs", path, number, columnCount);
  }
  return text.size();
}

std::string asField(std::string text) {
  std::ranges::replace_if(text, [](char c) { return StringRef("\t\r\n").contains(c); }, ' ');
  return StringRef(text).trim().empty() ? "-" : text;
}

bool hasSettings(ModuleOp module) {
  auto find = [](mlir::Operation *op) {
    return op->hasAttr(settingsAttrName) ? mlir::WalkResult::interrupt()
                                         : mlir::WalkResult::advance();
  };
  return module.walk(find).wasInterrupted();
}

} // namespace

bool clearSettings(ModuleOp module) {
  bool found = hasSettings(module);
  module.walk([](mlir::Operation *op) { op->removeAttr(settingsAttrName); });
  return found;
}

TuningKey TuningKey::of(ModuleOp module) {
  mlir::OwningOpRef<ModuleOp> bare = module.clone();
  clearSettings(*bare);
  bare->walk([&](mlir::Operation *op) {
    if (!isa<ModuleOp, mlir::FunctionOpInterface>(op))
      return;
    mlir::Attribute units = op->getAttr(rock::computeUnitsAttrName);
    op->setDiscardableAttrs(ArrayRef<mlir::NamedAttribute>());
    if (units)
      op->setAttr(rock::computeUnitsAttrName, units);
    mlir::SymbolTable::setSymbolName(op, "_");
  });
  // The generic form does not verify, which functions of one name would not survive.
  std::string text;
  raw_string_ostream os(text);
  bare->print(os, mlir::OpPrintingFlags().printGenericOpForm().enableDebugInfo(false));
  std::string arch = archOf(module);
  std::optional<TargetId> target = expectedToOptional(TargetId::parse(arch));
  return {target ? target->chip->name.str() : arch,
          toHex(BLAKE3::hash<12>(arrayRefFromStringRef(text)), /*LowerCase=*/true)};
}

std::string tuningDatabasePath(StringRef flag) {
  return flag.empty() ? sys::Process::GetEnv("CHERT_TUNING_DB").value_or("") : flag.str();
}

Expected<std::optional<std::string>> findTuned(StringRef path, const TuningKey &key) {
  std::optional<std::string> found;
  if (uint64_t size = 0; !fs::exists(path) || (!fs::file_size(path, size) && size == 0))
    return found;
  auto file = readInput(path);
  if (!file)
    return file.takeError();
  Expected<size_t> length = forEachRow((*file)->getBuffer(), path, [&](const Row &row) {
    if (row[0] == key.chip && row[1] == key.problem)
      found = row[2].str();
  });
  if (!length)
    return length.takeError();
  return found;
}

Error recordTuned(StringRef path, const TuningEntry &entry) {
  auto cannot = [&](std::error_code code) {
    return badInput("cannot write {0}: {1}", path, code.message());
  };
  int file = -1;
  if (std::error_code code = fs::openFileForReadWrite(path, file, fs::CD_OpenAlways, fs::OF_Append))
    return cannot(code);
  raw_fd_ostream os(file, /*shouldClose=*/true, /*unbuffered=*/true);
  // The lock goes when the file is closed.
  if (flock(file, LOCK_EX) != 0)
    return cannot(errnoAsErrorCode());
  auto old = MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  if (!old)
    return cannot(old.getError());
  Expected<size_t> length = forEachRow((*old)->getBuffer(), path, [](const Row &) {});
  if (!length)
    return length.takeError();
  if (std::error_code code = fs::resize_file(file, *length))
    return cannot(code);

  std::string text;
  if (*length == 0)
    text = (title + version + "\n" + columns + "\n").str();
  else if (!(*old)->getBuffer().take_front(*length).ends_with("\n"))
    text = "\n";
  text += formatv("{0}\t{1}\t{2}\t{3:f2}\t{4}\t{5}\n", entry.key.chip, entry.key.problem,
                  entry.perfConfig, entry.microseconds, asField(entry.device),
                  asField(entry.description));
  os << text;
  std::error_code code = os.error();
  os.clear_error();
  if (code)
    std::ignore = fs::resize_file(file, *length);
  return code ? cannot(code) : Error::success();
}

Error applyTunedSettings(ModuleOp module, StringRef flag) {
  if (!flag.empty() && !fs::exists(flag))
    return badInput("the tuning database {0} does not exist", flag);
  std::string path = tuningDatabasePath(flag);
  if (path.empty() || levelOf(module) != Level::Source || hasSettings(module))
    return Error::success();
  Expected<std::optional<std::string>> tuned = findTuned(path, TuningKey::of(module));
  if (!tuned)
    return tuned.takeError();
  return !*tuned || **tuned == defaultSettings ? Error::success() : setPerfConfig(module, **tuned);
}

} // namespace chert
