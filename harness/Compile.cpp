#include "harness/Compile.h"

#include "support/Failure.h"
#include "support/Tool.h"

#include "llvm/Support/Process.h"

using namespace llvm;
using mlir::ModuleOp;

namespace chert {

Expected<TargetId> chooseArch(StringRef flag, StringRef fromInput) {
  if (!flag.empty() || !fromInput.empty())
    return TargetId::parse(flag.empty() ? fromInput : flag);
  note("no --arch was given and no GPU was found, so the chip is gfx942");
  return TargetId::parse("gfx942");
}

static Error applyArch(ModuleOp module, StringRef flag) {
  Expected<TargetId> target = chooseArch(flag, archOf(module));
  return target ? setArch(module, *target) : target.takeError();
}

Error applyOptions(ModuleOp module, const CompileOptions &options) {
  if (!options.arch.empty())
    if (Error error = applyArch(module, options.arch))
      return error;
  return options.perfConfig.empty() ? Error::success() : setPerfConfig(module, options.perfConfig);
}

Error prepare(ModuleOp module, const CompileOptions &options) {
  if (module.getBody()->empty())
    return badInput("the input holds no function: is it cut short?");
  if (options.arch.empty())
    if (Error error = applyArch(module, ""))
      return error;
  return applyOptions(module, options);
}

LowerOptions defaultLowerOptions() {
  return {.verifyEach = sys::Process::GetEnv("CHERT_VERIFY_EACH") == "1"};
}

Expected<Program> compileWith(ModuleOp module, const CompileOptions &options) {
  if (Error error = prepare(module, options))
    return error;
  return compile(module, defaultLowerOptions());
}

} // namespace chert
