// Suites, problem lists and MLIR files, expanded into cases: each is one line of chert-gen's flags.
#pragma once

#include "harness/problems/Problem.h"
#include "harness/run/Verifier.h"

namespace chert {

constexpr size_t maxCasesInFile = 100'000;
/// Counting a case once for each chip.
constexpr size_t maxCasesInSweep = 1'000'000;
constexpr size_t maxSuiteBytes = 16 << 20;

struct Case {
  /// The file's stem and a position in it, such as "Gemm/2/7" for case 7 of test 2.
  std::string name;
  /// Its `arch` is the chip that the case is for.
  Problem problem;
  /// Why the case does not run on that chip, or empty.
  std::string skipReason;
  /// If set, a problem with one matmul takes this entry of its tuning space, modulo the size.
  std::optional<uint64_t> perfConfigDraw;
  RunSettings settings;
  /// Why the case is expected to fail, or empty.
  std::string xfail;

  /// A run file, a listing, or what came through a pipe.
  struct Given {
    /// Takes the place of generating `problem` and judging that.
    std::function<llvm::Error(const Attempt &)> judge;
    /// What `chert-verify` needs to do the same.
    Words words;
  };
  std::optional<Given> given;
};

/// A file's name, "-" for standard input, or else a command that was pasted as one word.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readCaseFile(llvm::StringRef path);

/// Whether it is a TOML suite (`.toml`), or by its content a problem list, and not MLIR or a run.
bool holdsCases(const llvm::MemoryBuffer &file);
/// The same for a regular file; a pipe could not be read a second time.
bool holdsCases(llvm::StringRef path);

struct CaseOptions {
  /// Each case is made for each of these. With none, an MLIR file or a line keeps the chip that it
  /// names, and anything else gets `defaultArch()`.
  std::vector<std::string> archs;
  std::function<std::string()> defaultArch;
  /// Replaces every case's own, unless empty.
  std::string perfConfig;
  /// Gives the cases of what `Case::Given` is for. If it is not set, those are refused.
  std::function<std::vector<Case>(llvm::StringRef path, std::unique_ptr<llvm::MemoryBuffer>,
                                  const CaseOptions &)>
      casesOfInput;
};

/// The cases of TOML suites, problem lists and MLIR files, in order. Nothing in them is executed.
/// `first` is the content of the first, if that has been read.
llvm::Expected<std::vector<Case>> loadCases(llvm::ArrayRef<std::string> paths,
                                            const CaseOptions &options,
                                            std::unique_ptr<llvm::MemoryBuffer> first = nullptr);

} // namespace chert
