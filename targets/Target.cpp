#include "targets/Target.h"

#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

using namespace mlir;

namespace chert {

const Target &Target::of(const Chip &chip) {
  static const amdgpu::AmdgpuTarget amd;
  static const nvptx::NvptxTarget nvidia;
  return chip.vendor == Vendor::Amd ? static_cast<const Target &>(amd) : nvidia;
}

void Target::registerDialects(DialectRegistry &registry) {
  amdgpu::registerDialect(registry);
  nvptx::registerDialect(registry);
}

const InstructionSet &InstructionSet::of(const Chip &chip) {
  static const auto sets = llvm::map_to_vector<0>(allChips(), [](const Chip &each) {
    InstructionSet set = Target::of(each).listInstructions(each);
    llvm::append_range(set.matrix, plainMultiplyAdds(each));
    return set;
  });
  return sets[&chip - allChips().data()];
}

const MatrixInstruction *InstructionSet::find(StringRef name) const {
  auto found = llvm::find_if(matrix, [&](const auto &row) { return row.name == name; });
  return found == matrix.end() ? nullptr : &*found;
}

} // namespace chert
