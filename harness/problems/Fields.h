// The members of a Problem with their flags: one table for parsing, printing, help and shrinking.
#pragma once

#include "harness/problems/Problem.h"

#include <variant>

namespace chert {

/// A set of problem kinds.
using Kinds = uint32_t;

template <typename... Each>
constexpr Kinds kindsOf(Each... kinds) {
  return ((1U << unsigned(kinds)) | ...);
}

/// Inclusive bounds on a number that a flag gives.
struct FieldRange {
  int64_t min = 0, max = 0;
};

struct Field {
  /// Without dashes, between commas; the first is the one that is printed.
  llvm::StringRef names;
  std::variant<bool *, int64_t *, std::string *, std::vector<int64_t> *, Words *> member;
  /// Other kinds accept the flag and ignore it.
  Kinds kinds;
  llvm::StringRef help;
  FieldRange range;
  /// The only values of a string, between bars, unless empty.
  llvm::StringRef choices;

  bool appliesTo(ProblemKind kind) const { return (kinds & kindsOf(kind)) != 0; }
  llvm::StringRef name() const { return names.split(',').first; }
  /// Sets the member, or adds to a list of words.
  llvm::Error parse(llvm::StringRef text) const;
  /// The member as a flag's values.
  Words print() const;
};

/// Every field, pointing into `problem`, always in the same order.
std::vector<Field> fieldsOf(Problem &problem);

/// Reads "true", "False", "1" and the like, given for the flag `name`.
llvm::Expected<bool> parseBoolean(llvm::StringRef name, llvm::StringRef text);

} // namespace chert
