#include "harness/tuning/Database.h"

#include "dialect/rock/Rock.h"
#include "passes/Pipelines.h"
#include "support/Failure.h"
#include "support/Files.h"
#include "support/Tool.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <sys/file.h>

using namespace llvm;
using mlir::ModuleOp;
namespace fs = llvm::sys::fs;

namespace chert {
namespace {

constexpr StringLiteral title = "# chert tuning database, version ", version = "1";
constexpr StringLiteral columns = "# chip\tkey\tperf_config\tmicroseconds\tdevice\tproblem";
constexpr size_t columnCount = 6, keyBytes = 12;
constexpr StringLiteral configName = "perf_config";

/// Spreadsheets put quotes around a field that holds a comma, or around every field.
SmallVector<StringRef, columnCount> fieldsOf(StringRef line) {
  SmallVector<StringRef, columnCount> fields;
  withoutByteOrderMark(line).ltrim().split(fields, '\t');
  for (StringRef &field : fields)
    field = field.trim().trim('"').trim();
  return fields;
}

struct Row {
  /// As the line spells them.
  StringRef chip, key, perfConfig;
  size_t number;
  bool isModelled;
};

struct Contents {
  std::vector<Row> rows;
  /// A killed writer may leave part of a last line. These are its number, or 0, and where it
  /// starts.
  size_t cutLine = 0, wholeBytes = 0;
};

bool isChipLetter(char c) { return isAlnum(c) || c == '_'; }

Expected<Contents> parseDatabase(StringRef text, StringRef path) {
  Contents contents;
  size_t number = 0;
  for (StringRef line : split(text, '\n')) {
    auto wrong = [&](const Twine &what) {
      return badInput("{0}:{1}: {2}", path, number, what.str());
    };
    ++number;
    SmallVector<StringRef, columnCount> fields = fieldsOf(line);
    if (all_of(fields, [](StringRef field) { return field.empty(); }))
      continue;
    if (line.rtrim().contains('\r'))
      return wrong("lines must end with a line feed, not with a carriage return alone");
    // Files that were joined have a title each.
    if (StringRef rest = fields[0]; rest.consume_front(title)) {
      if (rest.take_while(isAlnum) != version)
        return wrong("this is version " + rest + "; this chert reads version " + version);
      contents.wholeBytes = text.size();
    } else if (contents.wholeBytes == 0) {
      return wrong("this is not a tuning database of chert's, which is UTF-8 text that begins '" +
                   title + version + "'; chert-run --tune makes one");
    }
    if (fields[0].starts_with("#"))
      continue;
    if (fields.size() < columnCount && line.end() == text.end() &&
        all_of(fields[0], isChipLetter)) {
      contents.cutLine = number;
      contents.wholeBytes -= line.size();
      break;
    }
    if (fields.size() < columnCount)
      return wrong("expected " + Twine(columnCount) + " fields between tabs");
    if (fields[1].size() != 2 * keyBytes || !all_of(fields[1], isHexDigit))
      return wrong("the key '" + fields[1] + "' is not " + Twine(2 * keyBytes) + " hex digits");
    if (fields[2].empty())
      return wrong("the perf_config is empty; '" + defaultConfig + "' stands for none");
    contents.rows.push_back(
        {fields[0], fields[1], fields[2], number, fields[4].starts_with(modelledDevice)});
  }
  return contents;
}

/// The first error from planning and scheduling the module with that perf_config, if any.
std::optional<std::string> objectionTo(ModuleOp module, StringRef perfConfig) {
  std::string reason;
  mlir::ScopedDiagnosticHandler capture(module.getContext(), [&](mlir::Diagnostic &diagnostic) {
    if (reason.empty() && diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
      reason = diagnostic.str();
  });
  mlir::OwningOpRef<ModuleOp> copy = module.clone();
  Error error = perfConfig.empty() ? Error::success() : setPerfConfig(*copy, perfConfig);
  if (!error)
    error = lowerTo(*copy, Level::Scheduled);
  return error ? std::optional(reason + toString(std::move(error))) : std::nullopt;
}

std::string asField(std::string text) {
  std::ranges::replace_if(text, [](char c) { return StringRef("\t\r\n").contains(c); }, ' ');
  return StringRef(text).trim().empty() ? "-" : text;
}

bool hasPerfConfig(ModuleOp module) {
  auto find = [](mlir::Operation *op) {
    return op->hasAttr(configName) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return module.walk(find).wasInterrupted();
}

} // namespace

bool clearPerfConfigs(ModuleOp module) {
  bool found = hasPerfConfig(module);
  module.walk([](mlir::Operation *op) { op->removeAttr(configName); });
  return found;
}

TuningKey TuningKey::of(ModuleOp module) {
  mlir::OwningOpRef<ModuleOp> bare = module.clone();
  clearPerfConfigs(*bare);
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
  // Keys of version 1 do not count the groups of operands that these ops have gained since.
  for (auto [op, groups] : {std::pair("attention", 7), std::pair("gemm", 4)}) {
    Regex unused(
        formatv(R"(("rock\.{0}".*operandSegmentSizes = array<i32: [0-9]+(, [0-9]+){{{1}})(, 0)+>)",
                op, groups - 1)
            .str(),
        Regex::Newline);
    while (unused.match(text))
      text = unused.sub("\\1>", text);
  }
  std::string arch = archOf(module);
  std::optional<TargetId> target = expectedToOptional(TargetId::parse(arch));
  return {target ? target->chip->name.str() : arch,
          toHex(BLAKE3::hash<keyBytes>(arrayRefFromStringRef(text)), /*LowerCase=*/true)};
}

std::string tuningDatabasePath(StringRef flag) {
  return flag.empty() ? sys::Process::GetEnv("CHERT_TUNING_DB").value_or("") : flag.str();
}

Expected<std::optional<TunedLine>> findTuned(StringRef path, const TuningKey &key,
                                             const TuningKey &fallback) {
  if (uint64_t size = 0; !fs::exists(path) || (!fs::file_size(path, size) && size == 0))
    return std::nullopt;
  auto file = readInput(path);
  Expected<Contents> contents = file ? parseDatabase((*file)->getBuffer(), path) : file.takeError();
  if (!contents)
    return contents.takeError();

  std::optional<TunedLine> exact, other;
  StringSet<> unknownChips;
  for (const Row &row : contents->rows) {
    std::optional<TargetId> target = expectedToOptional(TargetId::parse(row.chip.lower()));
    if (!target && unknownChips.insert(row.chip).second)
      warn(formatv("{0}:{1}: unknown chip '{2}'; its lines are skipped", path, row.number,
                   row.chip));
    for (auto [wanted, found] : {std::pair(&key, &exact), std::pair(&fallback, &other)})
      if (target && target->chip->name == wanted->chip &&
          row.key.equals_insensitive(wanted->problem) &&
          (!row.isModelled || !*found || (*found)->isModelled))
        *found = {row.perfConfig.str(), row.number, row.isModelled};
  }
  if (contents->cutLine != 0)
    warn(formatv("{0}:{1}: the line is cut short, and is skipped", path, contents->cutLine));
  return exact ? exact : other;
}

bool stillApplies(const TunedLine &line, StringRef path, ModuleOp module) {
  std::optional<std::string> objection =
      line.perfConfig == defaultConfig ? std::nullopt : objectionTo(module, line.perfConfig);
  // If the default fails too, the problem is at fault, and compiling it will say so.
  if (objection && !objectionTo(module, ""))
    warn(formatv("{0}:{1}: the entry is stale, so the default is used: {2}", path, line.number,
                 *objection));
  return !objection;
}

Error checkAppendable(StringRef path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    return badInput("cannot write {0}: a tuning database is a regular file", path);
  return Error::success();
}

Error recordTuned(StringRef path, const TuningEntry &entry) {
  auto cannot = [&](std::error_code code) {
    return badInput("cannot write {0}: {1}", path, code.message());
  };
  if (Error error = checkAppendable(path))
    return error;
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
  Expected<Contents> contents = parseDatabase((*old)->getBuffer(), path);
  if (!contents)
    return contents.takeError();
  size_t length = contents->wholeBytes;

  std::string text;
  if (length == 0)
    text = (title + version + "\n" + columns + "\n").str();
  else if (!(*old)->getBuffer().take_front(length).ends_with("\n"))
    text = "\n";
  text += formatv("{0}\t{1}\t{2}\t{3:f2}\t{4}\t{5}\n", entry.key.chip, entry.key.problem,
                  entry.perfConfig, entry.microseconds, asField(entry.device),
                  asField(entry.description));
  if (length + text.size() > maxTextBytes)
    return badInput("{0} is full: the limit is {1} MiB", path, maxTextBytes >> 20);
  if (std::error_code code = fs::resize_file(file, length))
    return cannot(code);
  os << text;
  std::error_code code = os.error();
  os.clear_error();
  if (code)
    std::ignore = fs::resize_file(file, length);
  return code ? cannot(code) : Error::success();
}

Error applyTunedConfig(ModuleOp module, StringRef flag) {
  if (!flag.empty() && !fs::exists(flag))
    return badInput("the tuning database {0} does not exist", flag);
  std::string path = tuningDatabasePath(flag);
  if (path.empty() || levelOf(module) != Level::Source || hasPerfConfig(module))
    return Error::success();
  // What was tuned for the chip's usual count of compute units serves until this count is tuned.
  mlir::OwningOpRef<ModuleOp> usual = module.clone();
  bool hasCount = bool((*usual)->removeAttr(rock::computeUnitsAttrName));
  Expected<std::optional<TunedLine>> tuned =
      findTuned(path, TuningKey::of(module), hasCount ? TuningKey::of(*usual) : TuningKey());
  if (!tuned)
    return tuned.takeError();
  if (!*tuned || (*tuned)->perfConfig == defaultConfig || !stillApplies(**tuned, path, module))
    return Error::success();
  return setPerfConfig(module, (*tuned)->perfConfig);
}

} // namespace chert
