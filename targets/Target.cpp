#include "targets/Target.h"

#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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

Value Target::maskAndFlip(Emitter &b, Value word, Value mask, Value bits) const {
  return arith::XOrIOp::create(b, arith::AndIOp::create(b, word, mask), bits);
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

void Target::atomicAdd(Emitter &b, mlir::Value value, const GlobalAddress &address) const {
  using namespace mlir::LLVM;
  emitIf(b, address.exists, [&] {
    AtomicRMWOp::create(b, value.getType().isInteger() ? AtomicBinOp::add : AtomicBinOp::fadd,
                        pointerTo(b, address), value, AtomicOrdering::monotonic, deviceScope());
  });
}

} // namespace chert
