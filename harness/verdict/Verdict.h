// Holds the results of a run against the reference.
#pragma once

#include "harness/tensors/RunFile.h"
#include "harness/tensors/Signature.h"
#include "support/Failure.h"

namespace chert {

/// From best to worst. A result is unchecked if the reference cannot evaluate it, or if its bounds
/// are so wide that a wrong result could pass. That is not a pass.
enum class Outcome : uint8_t { Passed, Unchecked, Failed };

struct Verdict {
  /// The result's name in the run file.
  std::string name;
  Outcome outcome = Outcome::Passed;
  /// Elements in the result, those compared with the reference, and those outside their bounds.
  int64_t elements = 0;
  int64_t compared = 0;
  int64_t wrong = 0;
  /// One line: "result0 1000x520xf16: passed, all 520000 elements within their bounds".
  std::string summary;
  /// For a failure, whole lines: the worst elements and a map of where the errors lie.
  std::string details;
  /// Why it is unchecked, if it is.
  std::string cause;

  void print(llvm::raw_ostream &os) const { os << summary << '\n' << details; }
};

/// The failure of a run whose worst outcome is `Unchecked`. Its text is the cause.
class UncheckedFailure : public llvm::ErrorInfo<UncheckedFailure, Failure> {
public:
  static inline char ID = 0;

  explicit UncheckedFailure(std::string cause) : ErrorInfo(Status::BadInput, std::move(cause)) {}
};

struct Bounds;
/// Keeps the reference's work for later runs of the same problem, on the same inputs and chip.
using BoundsCache = std::map<std::string, std::shared_ptr<const Bounds>>;

struct VerdictOptions {
  /// Chooses the sample, where one is taken.
  uint64_t seed = 0;
  /// A result that costs more than this many multiply-adds, or their like, is checked by sample.
  double workLimit = 0x1p32;
  BoundsCache *cache = nullptr;
  /// Results from elsewhere, which those of the same names must also agree with.
  const NamedTensors *expected = nullptr;
};

/// A verdict for each result of the function. `run.arch` says whose arithmetic to admit.
/// Fails if `run` lacks a tensor or holds one of the wrong type.
llvm::Expected<std::vector<Verdict>> judge(const Signature &signature, const RunFile &run,
                                           const VerdictOptions &options = {});

Outcome worstOutcome(llvm::ArrayRef<Verdict> verdicts);
/// Success only if all passed.
llvm::Error errorOf(llvm::ArrayRef<Verdict> verdicts);

} // namespace chert
