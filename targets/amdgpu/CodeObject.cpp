// What LLVM's back end is told of the chip and of each kernel.
#include "targets/Backend.h"
#include "targets/amdgpu/Amdgpu.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace chert::amdgpu {

std::unique_ptr<TargetMachine> AmdgpuTarget::createMachine(const TargetId &id) const {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
  });
  SmallVector<std::string> features{formatv("+wavefrontsize{0}", id.chip->waveSize)};
  // With these, LLVM 22 makes a dot instruction of `a * b + f(c * d, e)` on bytes, whatever f is.
  features.push_back("-dot7-insts");
  // With halves of registers, LLVM 22 loses a 16-bit value that it puts into a vector of four.
  features.push_back("-real-true16");
  // RDNA2's manual has this hazard, as the later ones do, but LLVM 22 covers it only for those.
  if (id.chip->waveSize == 32)
    features.push_back("+vcmpx-permlane-hazard");
  for (StringRef setting : id.settings)
    features.push_back((setting.take_back() + setting.drop_back()).str());
  return createTargetMachine("amdgcn-amd-amdhsa", id.chip->name, join(features, ","));
}

void AmdgpuTarget::markKernel(Function &function, const Launch &launch, const Chip &chip) const {
  function.setCallingConv(CallingConv::AMDGPU_KERNEL);
  function.setVisibility(GlobalValue::ProtectedVisibility);
  function.addFnAttr("amdgpu-flat-work-group-size", formatv("{0},{0}", launch.block).str());
  function.addFnAttr("uniform-work-group-size", "true");
  // Each implicit input that the kernel declines saves registers. LLVM could infer these, but
  // slowly.
  for (StringRef input :
       {"dispatch-ptr", "queue-ptr", "dispatch-id", "implicitarg-ptr", "hostcall-ptr", "heap-ptr",
        "multigrid-sync-arg", "default-queue", "completion-action", "lds-kernel-id",
        "flat-scratch-init", "workitem-id-y", "workitem-id-z", "workgroup-id-y", "workgroup-id-z",
        "cluster-id-x", "cluster-id-y", "cluster-id-z"})
    function.addFnAttr(("amdgpu-no-" + input).str());
  int64_t wavesPerSimd = divideCeil(launch.block / chip.waveSize * launch.occupancy, 4);
  function.addFnAttr("amdgpu-waves-per-eu", std::to_string(std::max<int64_t>(
                                                std::min<int64_t>(wavesPerSimd, 2),
                                                divideCeil(launch.block / chip.waveSize, 4))));
  // Where accumulators may live in VGPRs, AGPRs are only for what does not fit there. LLVM would
  // otherwise copy every accumulator in and out in each step of a loop.
  if (chip.has(Capability::UnifiedRegisters))
    function.addFnAttr("amdgpu-agpr-alloc", "0");
  function.getParent()->setModuleFlag(Module::Error, "amdhsa_code_object_version", 500);
}

} // namespace chert::amdgpu
