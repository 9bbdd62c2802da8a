#include "passes/schedule/Workgroup.h"

using namespace mlir;

namespace chert {

const MatrixInstruction &Workgroup::instructionOf(tile::DotOp dot) const {
  return *findInstruction(chip(), dot.getInstruction());
}

bool Workgroup::fitsTwice() const {
  int64_t bytes = 0;
  kernel->walk([&](tile::StageOp stage) { bytes += 2 * tile::slotBytes(stage.getType()); });
  return bytes <= chip().sharedBytes;
}

static std::optional<Workgroup> describe(func::FuncOp kernel, tile::GridOp grid) {
  std::optional<Machine> machine = machineOf(kernel);
  if (!machine)
    return std::nullopt;
  const Chip &chip = machine->chip;
  auto text = kernel->getAttrOfType<StringAttr>(configAttrName);
  auto config = llvm::expectedToOptional(Config::parse(text ? text.getValue() : "", chip));
  Workgroup group{
      kernel, grid, *machine, config.value_or(Config()), nullptr, sweepThreads / chip.waveSize};
  WalkResult walk = grid.walk([&](tile::DotOp dot) -> WalkResult {
    const MatrixInstruction *instruction = findInstruction(chip, dot.getInstruction());
    if (!instruction)
      return dot.emitOpError("names an instruction that ") << chip.name << " lacks";
    Pair shape = tile::tileShape(dot.getType());
    auto [alongM, alongN] = group.config.waves;
    if (!alongM || !group.config.schedule || shape[0] % (alongM * instruction->m) != 0 ||
        shape[1] % (alongN * instruction->n) != 0)
      return dot.emitOpError("needs a schedule, and waves that divide it, in the kernel's ")
             << configAttrName;
    if (!group.instruction)
      group.instruction = instruction;
    group.waves = alongM * alongN * instruction->waves();
    return WalkResult::advance();
  });
  return walk.wasInterrupted() ? std::nullopt : std::optional(group);
}

LogicalResult forEachWorkgroup(ModuleOp module, function_ref<LogicalResult(Workgroup &)> visit) {
  ModuleOp kernels = kernelsOf(module);
  if (!kernels)
    return success();
  for (auto kernel : kernels.getOps<func::FuncOp>()) {
    auto grids = kernel.getOps<tile::GridOp>();
    if (grids.empty())
      continue;
    if (!llvm::hasSingleElement(grids))
      return kernel.emitError("a kernel has one grid");
    std::optional<Workgroup> group = describe(kernel, *grids.begin());
    if (!group || failed(visit(*group)))
      return failure();
  }
  return success();
}

Value allocate(Emitter &b, Type shared, int64_t slots) {
  return tile::AllocOp::create(b, shared, uint64_t(slots), uint64_t(0));
}

} // namespace chert
