// Which chips a suite, a test or an axis value is for.
#pragma once

#include "harness/problems/CommandLine.h"
#include "targets/Chip.h"

namespace chert {

struct ChipFilter {
  /// Capabilities that must all be there; "mfma|wmma" asks for either.
  Words needs;
  /// Patterns such as "gfx11*". A chip must match one of the first, if any, and none of the second.
  Words only, except;

  /// The reason to skip the chip, or empty.
  std::string whyNot(const Chip &chip) const;
};

/// Each fails on what is most likely misspelt: an unknown capability, a pattern that no chip
/// matches.
llvm::Error checkNeed(llvm::StringRef need);
llvm::Error checkChipPattern(llvm::StringRef pattern);

} // namespace chert
