#include "harness/suites/Cases.h"

#include "harness/run/Input.h"
#include "harness/suites/Expand.h"
#include "passes/Pipelines.h"
#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

bool isSuite(StringRef path) { return path.ends_with_insensitive(".toml"); }

/// The chip that an MLIR file names. What is wrong with the file is left for its case to report.
std::string archInFile(const Problem &problem) {
  Session session(llvm::nulls());
  auto module = expectedToOptional(generate(problem, session));
  return module ? archOf(**module) : "";
}

bool isGiven(const llvm::MemoryBuffer &file) {
  return RunFile::hasMagic(file.getBuffer()) || onnx::ModelFile::isIn(file) ||
         KernelListing::read(file.getBuffer());
}

Error loadFile(StringRef path, std::unique_ptr<llvm::MemoryBuffer> file, const CaseOptions &options,
               std::vector<Case> &cases) {
  if (Error error = file ? Error::success() : readCaseFile(path).moveInto(file))
    return error;
  StringRef bytes = file->getBuffer(), name = file->getBufferIdentifier();
  if (holdsCases(*file) || (path == "-" && !options.casesOfInput)) {
    if (bytes.size() > maxSuiteBytes)
      return badInput("{0} is over the limit of {1} MiB for a suite or a list", name,
                      maxSuiteBytes >> 20);
    return (isSuite(name) ? expandSuite : expandList)(decodeText(bytes), name, options, cases);
  }
  // A pipe could not be read a second time.
  if (options.casesOfInput && (path == "-" || !llvm::sys::fs::is_regular_file(path))) {
    llvm::append_range(cases, options.casesOfInput(path, std::move(file), options));
    return Error::success();
  }
  return addCases(
      {llvm::sys::path::stem(path).str(), {.kind = ProblemKind::File, .file = path.str()}}, options,
      cases);
}

} // namespace

Error addCases(const Case &model, const CaseOptions &options, std::vector<Case> &cases) {
  const Problem &problem = model.problem;
  // A run file, a listing or a model is judged as it is, and not generated.
  if (options.casesOfInput && llvm::sys::fs::is_regular_file(problem.file))
    if (auto file = expectedToOptional(readCaseFile(problem.file)); file && isGiven(**file)) {
      CaseOptions own = options;
      if (own.archs.empty() && !problem.arch.empty())
        own.archs = {problem.arch};
      if (own.perfConfig.empty())
        own.perfConfig = problem.perfConfig;
      for (const Case &each : options.casesOfInput(problem.file, std::move(*file), own))
        cases.emplace_back(each).settings = model.settings;
      return Error::success();
    }
  Expected<std::vector<Case>> onChips = casesOnChips(problem, options);
  if (!onChips)
    return onChips.takeError();
  for (const Case &each : *onChips) {
    if (Error error = validate(each.problem))
      return error;
    cases.emplace_back(model).problem = each.problem;
  }
  return Error::success();
}

Error locate(Error error, StringRef path, size_t line) {
  return badInput("{0}:{1}: {2}", path, line, toString(std::move(error)));
}

Error checkCaseCount(StringRef path, uint64_t inFile, size_t before, const CaseOptions &options) {
  if (inFile > maxCasesInFile)
    return badInput("{0} is over the limit of {1} cases in a file", path, maxCasesInFile);
  if (before + inFile * std::max<size_t>(options.archs.size(), 1) > maxCasesInSweep)
    return badInput("{0} takes the sweep over the limit of {1} cases", path, maxCasesInSweep);
  return Error::success();
}

Expected<std::vector<Case>> casesOnChips(const Problem &problem, const CaseOptions &options) {
  Words archs = options.archs;
  if (archs.empty()) {
    bool askFile = problem.kind == ProblemKind::File && problem.arch.empty();
    std::string own = askFile ? archInFile(problem) : problem.arch;
    archs = {own.empty() ? options.defaultArch() : own};
  }
  std::vector<Case> cases;
  for (const std::string &arch : archs) {
    if (Error error = TargetId::parse(arch).takeError())
      return error;
    Problem &onChip = cases.emplace_back("", problem).problem;
    onChip.arch = arch;
    if (!options.perfConfig.empty())
      onChip.perfConfig = options.perfConfig;
  }
  return cases;
}

Expected<std::unique_ptr<llvm::MemoryBuffer>> readCaseFile(StringRef path) {
  if (path.find_first_of(" \t") != StringRef::npos && !llvm::sys::fs::exists(path) && isList(path))
    return llvm::MemoryBuffer::getMemBufferCopy(path, "<command>");
  return readInput(path, Input::sizeLimit);
}

bool holdsCases(const llvm::MemoryBuffer &file) {
  return isSuite(file.getBufferIdentifier()) ||
         (!onnx::Model::isModel(file) && isList(decodeText(file.getBuffer().take_front(1 << 20))));
}

bool holdsCases(StringRef path) {
  if (isSuite(path) || !llvm::sys::fs::is_regular_file(path))
    return isSuite(path);
  auto file = llvm::MemoryBuffer::getFile(path, false, /*RequiresNullTerminator=*/false);
  return file && holdsCases(**file);
}

Expected<std::vector<Case>> loadCases(llvm::ArrayRef<std::string> paths, const CaseOptions &options,
                                      std::unique_ptr<llvm::MemoryBuffer> first) {
  for (const std::string &arch : options.archs)
    if (Error error = TargetId::parse(arch).takeError())
      return error;
  // Finding the default may print a note, so it is asked for once.
  CaseOptions asking = options;
  std::string found;
  asking.defaultArch = [&] { return found.empty() ? found = options.defaultArch() : found; };
  std::vector<Case> cases;
  for (const std::string &path : paths)
    if (Error error = loadFile(path, std::exchange(first, nullptr), asking, cases))
      return error;
  return cases;
}

} // namespace chert
