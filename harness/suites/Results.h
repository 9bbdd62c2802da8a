// What became of a sweep's cases, and the JSON that `--json` writes. docs/suites.md has its fields.
#pragma once

#include "harness/run/CodeFacts.h"
#include "support/Failure.h"

namespace chert {

enum class Ending : uint8_t {
  Passed,
  Skipped,
  Wrong,
  Refused,
  Fault,
  Unchecked,
  ExpectedFailure,
  UnexpectedPass,
  /// The sweep was stopped before it.
  NotRun
};

/// As the JSON spells it.
llvm::StringRef nameOf(Ending ending);
/// What it does to the exit status.
Status statusOf(Ending ending);
/// A fault in chert is graver than a wrong result, and that than a refusal or no verdict.
int gravity(Status status);

struct CaseResult {
  std::string name, arch;
  /// The problem as `chert-gen`'s flags, and the case's own flags for `chert-verify`.
  std::string flags;
  std::vector<std::string> runFlags;
  /// A line for a shell that repeats the case.
  std::string command;
  Ending ending = Ending::Passed;
  /// Why it was skipped, could not be checked, or is expected to fail.
  std::string reason;
  /// What it printed, unless it passed.
  std::string output;
  double seconds = 0;
  CodeFacts code;
  /// Its results were judged, which they are not if it is only compiled.
  bool isJudged = true;

  bool fails() const { return statusOf(ending) != Status::Right; }
  /// Such as "gemm/1/3 on gfx942", safe to show.
  std::string title() const;
  /// The same in any sweep that has this case, whatever its name there.
  std::string key() const;
  /// A few words on why it fails.
  std::string cause() const;
};

struct Results {
  /// Whether a file that starts so is meant to be one of these.
  static bool hasMagic(llvm::StringRef text);
  static llvm::Expected<Results> parse(llvm::StringRef text, llvm::StringRef name);
  /// The cases of all the files, as those of a sweep's shards. Of one that is in several, the last
  /// counts.
  static llvm::Expected<Results> read(llvm::ArrayRef<std::string> paths);
  void writeJson(llvm::raw_ostream &os) const;
  void writeJunit(llvm::raw_ostream &os) const;

  size_t count(Ending ending) const;
  /// The first that `shards` lacks, or empty.
  std::string missingShard() const;
  /// Not counting the unchecked ones.
  size_t failed() const;
  /// "N passed, N failed, N skipped", and the rarer endings if there are any.
  std::string summary() const;

  /// The build that ran them, as `--version` names it.
  std::string build;
  double seconds = 0;
  std::vector<CaseResult> cases;
  /// Each as "I/N". There is none if the sweep is whole.
  std::vector<std::string> shards;
};

} // namespace chert
