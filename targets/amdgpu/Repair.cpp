// Where each repair runs in LLVM's back end. docs/hazards.md says what they are for.
#include "targets/Backend.h"
#include "targets/amdgpu/Amdgpu.h"
#include "targets/amdgpu/repairs/Repairs.h"

#include "llvm/CodeGen/MachineFunctionPass.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

template <bool (*Run)(MachineFunction &)>
struct RepairPass : MachineFunctionPass {
  static inline char id = 0;

  RepairPass() : MachineFunctionPass(id) {}
  StringRef getPassName() const override { return "Repair AMDGPU code"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override { return Run(function); }
};

struct NegationsPass : FunctionPass {
  static inline char id = 0;

  NegationsPass() : FunctionPass(id) {}
  StringRef getPassName() const override { return "Repair AMDGPU negations"; }
  bool runOnFunction(Function &function) override { return hideNegatedSelects(function); }
};

} // namespace

ArrayRef<Repair> AmdgpuTarget::repairs() const {
  static constexpr Repair all[] = {
      {"negated-words", "amdgpu-codegenprepare", makePass<NegationsPass>},
      {"vector-shift-adds", "si-fix-sgpr-copies", makePass<RepairPass<selectVectorShiftAdds>>},
      {"sunk-wmma", "machine-sink", makePass<RepairPass<keepWmmaOutOfBranches>>},
      // After the last pass that folds operands, which would undo these two.
      {"shift-counts", "detect-dead-lanes", makePass<RepairPass<alignShiftCounts>>},
      {"crossed-halves", "detect-dead-lanes", makePass<RepairPass<copyCrossedHalves>>},
      {"same-parity-pairs", "gcn-create-vopd", makePass<RepairPass<separateSameParityPairs>>},
      {"fence-waits", "si-insert-waitcnts", makePass<RepairPass<keepFenceWaits>>},
      {"vcc-halves", "amdgpu-wait-sgpr-hazards", makePass<RepairPass<waitAroundVccHigh>>},
      // Right after LLVM's own padding.
      {"wait-states", "amdgpu-wait-sgpr-hazards", makePass<RepairPass<padEveryPath>>},
  };
  return all;
}

} // namespace chert::amdgpu
