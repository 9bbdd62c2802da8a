#include "harness/run/Listings.h"

#include "support/Files.h"
#include "targets/Target.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace chert {

/// Comments that start so hold the problem. The first has the kind of listing.
static constexpr StringLiteral mark = "chert|";
static constexpr StringLiteral assemblyTitle = " The problem that this assembly computes:",
                               llvmTitle = " The problem that this LLVM IR computes:";

Expected<std::string> KernelListing::write(mlir::ModuleOp module, Listing kind,
                                           const LowerOptions &options) {
  Expected<std::string> text = listing(module, kind, options);
  if (!text)
    return text;
  bool isPtx = kind == Listing::Assembly &&
               Target::of(*cantFail(TargetId::parse(archOf(module))).chip).shipsAssembly();
  std::string start = (isPtx ? "// " : "; ") + mark.str(), source = sourceOf(module);
  *text += ("\n" + start + (kind == Listing::Llvm ? llvmTitle : assemblyTitle) + "\n").str();
  for (StringRef line : split(StringRef(source).rtrim(), '\n'))
    *text += (start + " " + line + "\n").str();
  return text;
}

std::optional<KernelListing> KernelListing::read(StringRef text) {
  if (!text.contains(mark))
    return std::nullopt;
  KernelListing parts{};
  bool hasTitle = false;
  for (StringRef line : split(withoutByteOrderMark(text), '\n')) {
    StringRef rest = line.trim().ltrim("/; ");
    bool isMarked = rest.consume_front(mark);
    if (isMarked && (rest == assemblyTitle || rest == llvmTitle)) {
      hasTitle = true;
      parts.kind = rest == llvmTitle ? Listing::Llvm : Listing::Assembly;
    } else {
      (isMarked ? parts.problem : parts.kernels) += isMarked ? rest : line.rtrim('\r');
    }
    parts.problem += '\n';
    parts.kernels += '\n';
  }
  return hasTitle ? std::optional(parts) : std::nullopt;
}

} // namespace chert
