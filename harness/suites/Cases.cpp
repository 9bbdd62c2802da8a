#include "harness/suites/Cases.h"

#include "harness/problems/ListLines.h"
#include "harness/run/Input.h"
#include "harness/suites/Expand.h"
#include "passes/Pipelines.h"
#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

bool isSuite(StringRef path) { return path.ends_with_insensitive(".toml"); }

/// As UTF-8 with no byte-order mark.
std::string decode(StringRef bytes) {
  std::string text;
  llvm::ArrayRef<char> raw(bytes.data(), bytes.size());
  if (llvm::hasUTF16ByteOrderMark(raw) && llvm::convertUTF16ToUTF8String(raw, text))
    return text;
  return withoutByteOrderMark(bytes).str();
}

/// The lines that hold more than blanks and a comment, with their numbers.
std::vector<std::pair<size_t, StringRef>> contentLines(StringRef text) {
  std::vector<std::pair<size_t, StringRef>> lines;
  size_t number = 0;
  for (StringRef line : llvm::split(text, text.contains('\n') ? '\n' : '\r'))
    if (++number; !line.trim().empty() && !line.ltrim().starts_with("#"))
      lines.emplace_back(number, line.trim());
  return lines;
}

Words wordsBeforeComment(StringRef line) {
  Words words = splitWords(line);
  words.erase(llvm::find_if(words, [](StringRef word) { return word.starts_with("#"); }),
              words.end());
  return words;
}

/// The chip that an MLIR file names. What is wrong with the file is left for its case to report.
std::string archInFile(const Problem &problem) {
  Session session(llvm::nulls());
  auto module = expectedToOptional(generate(problem, session));
  return module ? archOf(**module) : "";
}

Error addNamed(const Problem &problem, const std::string &name, const CaseOptions &options,
               std::vector<Case> &cases) {
  Expected<std::vector<Case>> onChips = casesOnChips(problem, options);
  if (!onChips)
    return onChips.takeError();
  for (Case &each : *onChips) {
    if (Error error = validate(each.problem))
      return error;
    each.name = name;
    cases.push_back(std::move(each));
  }
  return Error::success();
}

Error loadFile(StringRef path, const CaseOptions &options, std::vector<Case> &cases) {
  auto buffer = readInput(path, Input::sizeLimit);
  if (!buffer)
    return buffer.takeError();
  if (options.casesOfRunFile && RunFile::hasMagic((*buffer)->getBuffer())) {
    llvm::append_range(cases, options.casesOfRunFile(path, std::move(*buffer)));
    return Error::success();
  }
  if (path != "-" && !holdsCases(path))
    return addNamed({.kind = ProblemKind::File, .file = path.str()},
                    llvm::sys::path::stem(path).str(), options, cases);
  if ((*buffer)->getBufferSize() > maxSuiteBytes)
    return badInput("{0} is over the limit of {1} MiB for a suite or a list", path,
                    maxSuiteBytes >> 20);
  return (isSuite(path) ? expandSuite : expandList)(
      decode((*buffer)->getBuffer()), (*buffer)->getBufferIdentifier(), options, cases);
}

} // namespace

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

Error expandList(StringRef text, StringRef path, const CaseOptions &options,
                 std::vector<Case> &cases) {
  auto lines = contentLines(text);
  uint64_t count = 0;
  for (auto [number, line] : lines) {
    count += expandListLine(wordsBeforeComment(line)).size();
    if (Error error = checkCaseCount(path, count, cases.size(), options))
      return error;
  }
  for (auto [number, line] : lines) {
    std::vector<Words> variants = expandListLine(wordsBeforeComment(line));
    for (auto [index, words] : llvm::enumerate(variants)) {
      std::string name =
          llvm::formatv("{0}/{1}/{2}", llvm::sys::path::stem(path), number, index + 1);
      Expected<Problem> problem = parseProblem(words);
      if (Error error = problem ? addNamed(*problem, name, options, cases) : problem.takeError())
        return locate(std::move(error), path, number);
    }
  }
  return Error::success();
}

bool holdsCases(StringRef path) {
  if (isSuite(path))
    return true;
  // A pipe could not be read a second time.
  if (path.ends_with(".mlir") || !llvm::sys::fs::is_regular_file(path))
    return false;
  auto file = llvm::MemoryBuffer::getFile(path, false, /*RequiresNullTerminator=*/false);
  if (!file)
    return false;
  std::string start = decode((*file)->getBuffer().take_front(1 << 20));
  auto lines = contentLines(start);
  return !StringRef(start).contains('\0') &&
         llvm::any_of(llvm::make_second_range(lines), isListLine);
}

Expected<std::vector<Case>> loadCases(llvm::ArrayRef<std::string> paths,
                                      const CaseOptions &options) {
  for (const std::string &arch : options.archs)
    if (Error error = TargetId::parse(arch).takeError())
      return error;
  // Finding the default may print a note, so it is asked for once.
  CaseOptions asking = options;
  std::string found;
  asking.defaultArch = [&] { return found.empty() ? found = options.defaultArch() : found; };
  std::vector<Case> cases;
  for (const std::string &path : paths)
    if (Error error = loadFile(path, asking, cases))
      return error;
  return cases;
}

} // namespace chert
