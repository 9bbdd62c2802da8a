// From LLVM IR to PTX, which the driver assembles.
#include "targets/Backend.h"
#include "targets/PtxParts.h"
#include "targets/nvptx/Nvptx.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace chert::nvptx {

/// The suffix "a" unlocks the instructions that later chips do not promise to keep. A driver
/// refuses any version newer than itself: 8.0 is the first with wgmma and TMA, and 8.4 with fp8 in
/// mma.sync.
PtxTarget::PtxTarget(const Chip &chip)
    : processor((chip.name + (chip.has(Capability::Wgmma) ? "a" : "")).str()),
      features(StringSwitch<const char *>(chip.name)
                   .Case("sm_89", "+ptx84")
                   .Case("sm_120", "+ptx87")
                   .Default("+ptx80")) {}

std::unique_ptr<TargetMachine> NvptxTarget::createMachine(const TargetId &id) const {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  PtxTarget target(*id.chip);
  return createTargetMachine("nvptx64-nvidia-cuda", target.processor, target.features);
}

void NvptxTarget::markKernel(Function &function, const Launch &launch, const Chip &) const {
  function.setCallingConv(CallingConv::PTX_Kernel);
  // ptxas honours setmaxnreg only if these two tell it how many registers a thread starts with.
  function.addFnAttr("nvvm.maxntid", std::to_string(launch.block));
  // Otherwise, told that one workgroup is enough, it spends registers on hoisting every load.
  if (launch.occupancy > 1 || !launch.tensorMaps.empty())
    function.addFnAttr("nvvm.minctasm", std::to_string(launch.occupancy));
  if (launch.cluster > 1)
    function.addFnAttr("nvvm.cluster_dim", std::to_string(launch.cluster));
}

/// Every text starts with the same header, of which the result keeps one. All else is named after
/// its kernel, or local to it.
Expected<std::string> NvptxTarget::link(ArrayRef<std::string> objects) const {
  std::string text = objects.front();
  for (StringRef object : objects.drop_front())
    text += (ptxPartMark + object.split(ptxHeaderEnd).second).str();
  return text;
}

/// ptxas leaves registers for at least the launch's occupancy, and perhaps for more. So the
/// occupancy is known only where shared memory allows no more.
void NvptxTarget::readResources(StringRef, const Chip &chip, StringMap<Launch> &kernels) const {
  for (Launch &launch : make_second_range(kernels)) {
    launch.resources.staticSharedBytes = 0;
    int64_t most = chip.sharedBytesPerUnit / (launch.sharedBytes + chip.reservedSharedBytes);
    if (most <= launch.occupancy)
      launch.resources.occupancy = most;
  }
}

} // namespace chert::nvptx
