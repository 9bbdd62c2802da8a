#include "harness/suites/ChipFilter.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

#include <fnmatch.h>

using llvm::StringRef;

namespace chert {

static std::optional<Capability> capabilityNamed(StringRef name) {
  for (unsigned i = 0; i < capabilityCount; ++i)
    if (name.trim().equals_insensitive(capabilityName(Capability(i))))
      return Capability(i);
  return std::nullopt;
}

static bool matches(StringRef pattern, const Chip &chip) {
  return fnmatch(pattern.str().c_str(), chip.name.str().c_str(), 0) == 0;
}

std::string ChipFilter::whyNot(const Chip &chip) const {
  auto has = [&](StringRef name) {
    std::optional<Capability> capability = capabilityNamed(name);
    return capability && chip.has(*capability);
  };
  for (StringRef need : needs)
    if (llvm::none_of(llvm::split(need, '|'), has))
      return "needs " + llvm::join(llvm::to_vector(llvm::split(need, '|')), " or ");
  if (!only.empty() && llvm::none_of(only, [&](StringRef p) { return matches(p, chip); }))
    return "only for " + llvm::join(only, ", ");
  for (const std::string &pattern : except)
    if (matches(pattern, chip))
      return "not for " + pattern;
  return "";
}

llvm::Error checkNeed(StringRef need) {
  Words known;
  for (unsigned i = 0; i < capabilityCount; ++i)
    known.emplace_back(capabilityName(Capability(i)));
  for (StringRef name : llvm::split(need, '|'))
    if (!capabilityNamed(name))
      return badInput("unknown capability '{0}' (chert-gen --list-archs shows them){1}", name,
                      suggestion(name, known));
  return llvm::Error::success();
}

llvm::Error checkChipPattern(StringRef pattern) {
  if (llvm::any_of(allChips(), [&](const Chip &chip) { return matches(pattern, chip); }))
    return llvm::Error::success();
  return badInput("no chip matches '{0}' (chert-gen --list-archs shows them)", pattern);
}

} // namespace chert
