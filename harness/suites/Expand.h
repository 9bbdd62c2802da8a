// From the text of a suite or a problem list to its cases.
#pragma once

#include "harness/suites/Cases.h"

namespace chert {

/// `path` names the cases and locates errors; the files that a suite names lie beside it.
llvm::Error expandSuite(llvm::StringRef text, llvm::StringRef path, const CaseOptions &options,
                        std::vector<Case> &cases);
llvm::Error expandList(llvm::StringRef text, llvm::StringRef path, const CaseOptions &options,
                       std::vector<Case> &cases);
/// Whether some line of the text gives a problem, and none starts a function.
bool isList(llvm::StringRef text);

/// Adds the case for each chip, if its problem is valid there.
llvm::Error addCases(const Case &model, const CaseOptions &options, std::vector<Case> &cases);
/// A case of `problem` for each chip, with the options' perf_config. They have no names yet.
llvm::Expected<std::vector<Case>> casesOnChips(const Problem &problem, const CaseOptions &options);

/// Fails if `path` is about to give more cases than a file, or a sweep, may have.
llvm::Error checkCaseCount(llvm::StringRef path, uint64_t inFile, size_t before,
                           const CaseOptions &options);

/// Puts "path:line: " before the error's text.
llvm::Error locate(llvm::Error error, llvm::StringRef path, size_t line);

} // namespace chert
