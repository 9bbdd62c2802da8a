// A TOML suite as it is written, in rocMLIR's form or in ours. docs/suites.md describes both.
#pragma once

#include "harness/suites/ChipFilter.h"

namespace chert {

/// Text from a suite, and the line that it stands on.
struct SuiteText {
  std::string text;
  size_t line = 0;
};

/// There is none if the reason is empty.
struct ExpectedFailure {
  std::string reason;
  ChipFilter chips;
};

/// What a whole suite and one test may both say.
struct CaseSettings {
  ExpectedFailure xfail;
  std::optional<uint64_t> seed;
  /// A safetensors file, relative to the suite, unless empty.
  SuiteText inputs;
};

struct AxisValue : SuiteText {
  ChipFilter filter;
  ExpectedFailure xfail;
};

struct Axis {
  std::string name;
  std::string prefix;
  std::vector<AxisValue> values;
};

/// Holds for the cases in which the named axis has one of these values.
struct AxisMatch {
  SuiteText axis;
  Words values;
};

struct SuiteTest : CaseSettings {
  std::string name;
  SuiteText config;
  /// An MLIR file, relative to the suite, unless empty.
  SuiteText file;
  ChipFilter filter;
  /// Crossed with the suite's own.
  std::vector<Axis> axes;
  /// A case is left out if there are some and all of them hold.
  std::vector<AxisMatch> exclude;
};

struct Suite : CaseSettings {
  /// The start and the end of the shell command that rocMLIR would run.
  SuiteText prefix, suffix;
  /// Flags for every test.
  SuiteText config;
  ChipFilter filter;
  std::vector<Axis> axes;
  std::vector<SuiteTest> tests;
};

/// An unknown key or a value of the wrong type is bad input, with `path` and its line.
llvm::Expected<Suite> parseSuite(llvm::StringRef text, llvm::StringRef path);

} // namespace chert
