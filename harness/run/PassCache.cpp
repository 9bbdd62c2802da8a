#include "harness/run/PassCache.h"

#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace chert {

/// `pruneCache` touches only files with this prefix.
std::string PassCache::pathOf(StringRef key) const { return folder + "/llvmcache-" + key.str(); }

Error PassCache::open() const {
  if (folder.empty())
    return Error::success();
  std::error_code code = sys::fs::create_directories(folder);
  if (code || (code = sys::fs::access(folder + "/.", sys::fs::AccessMode::Write)))
    return badInput("cannot keep a cache in {0}: {1}", folder, code.message());
  pruneCache(folder, {.Expiration = std::chrono::days(30)});
  return Error::success();
}

std::optional<CodeFacts> PassCache::find(StringRef key) const {
  auto entry = folder.empty() ? std::nullopt : expectedToOptional(readInput(pathOf(key)));
  return entry ? expectedToOptional(json::parse<CodeFacts>((*entry)->getBuffer())) : std::nullopt;
}

Error PassCache::add(StringRef key, const CodeFacts &facts) const {
  return folder.empty() ? Error::success()
                        : writeOutput(pathOf(key), formatv("{0}\n", toJSON(facts)).str());
}

} // namespace chert
