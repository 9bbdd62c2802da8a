#include "harness/run/Hazards.h"

#include "harness/run/Input.h"
#include "support/Failure.h"
#include "targets/amdgpu/emulator/Emulator.h"

using namespace llvm;

namespace chert {

Error checkHazards(StringRef object, raw_ostream &os) {
  auto loaded = emulator::CodeObject::load(object);
  if (!loaded)
    return loaded.takeError();
  bool found = false;
  for (const emulator::Kernel &kernel : (*loaded)->kernels()) {
    ArrayRef<emulator::Hazard> hazards = (*loaded)->hazards(kernel);
    for (const emulator::Hazard &hazard : hazards)
      os << "kernel " << kernel.name << ": " << hazard.text << '\n';
    if (hazards.empty())
      os << "kernel " << kernel.name << ": no hazard\n";
    found |= !hazards.empty();
  }
  os.flush();
  return found ? fail(Status::Wrong, "") : Error::success();
}

Error checkHazards(mlir::ModuleOp module, raw_ostream &os) {
  Expected<Compiled> compiled = Compiled::of(module);
  if (!compiled)
    return compiled.takeError();
  Expected<TargetId> target = TargetId::parse(compiled->program.arch);
  if (!target)
    return target.takeError();
  if (target->chip->vendor != Vendor::Amd)
    return badInput("--hazards checks AMD code, and this is for {0}", compiled->program.arch);
  return checkHazards(compiled->program.object, os);
}

} // namespace chert
