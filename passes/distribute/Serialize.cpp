#include "passes/distribute/Serialize.h"

#include "dialect/rock/Rock.h"
#include "passes/common/Module.h"
#include "passes/distribute/Passes.h"
#include "support/Failure.h"
#include "targets/Backend.h"
#include "targets/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SERIALIZEPASS
#include "passes/distribute/Passes.h.inc"

namespace {

struct Serialize : impl::SerializePassBase<Serialize> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect>();
    Target::registerDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp kernels = kernelsOf(getOperation());
    std::optional<Machine> machine = machineOf(getOperation());
    if (!machine)
      return signalPassFailure();
    if (!kernels)
      return;
    llvm::Expected<std::string> object = generate(kernels, machine->id, std::nullopt);
    if (!object) {
      std::ignore = reportInternal(kernels, llvm::toString(object.takeError()));
      return signalPassFailure();
    }
    SymbolTable symbols(kernels);
    getOperation().walk([&](rock::LaunchOp launch) {
      if (Operation *kernel = symbols.lookup(launch.getKernel().getLeafReference()))
        launch.setLaunchAttr(kernel->getAttrOfType<rock::LaunchAttr>(launchAttrName));
    });
    OpBuilder b(kernels);
    const Target &target = Target::of(machine->chip);
    auto attribute = b.getAttr<gpu::ObjectAttr>(
        target.describe(&getContext(), machine->id),
        target.shipsAssembly() ? gpu::CompilationTarget::Assembly : gpu::CompilationTarget::Binary,
        b.getStringAttr(*object), DictionaryAttr(), gpu::KernelTableAttr());
    gpu::BinaryOp::create(b, kernels.getLoc(), rock::kernelsName, Attribute(),
                          b.getArrayAttr(attribute));
    kernels.erase();
  }
};

} // namespace

void registerBinaryDialects(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  Target::registerDialects(registry);
}

llvm::Expected<std::string> generate(ModuleOp kernels, const TargetId &id,
                                     std::optional<Listing> listing) {
  const Target &target = Target::of(*id.chip);
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine(id);
  Builder b(kernels.getContext());
  kernels->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                   b.getStringAttr(machine->createDataLayout().getStringRepresentation()));
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernels, context, "chert", /*disableVerification=*/false);
  if (!module)
    return fail(Status::Internal, "the kernels cannot be translated to LLVM IR");
  module->setTargetTriple(machine->getTargetTriple());
  for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
    if (auto launch = kernel->getAttrOfType<rock::LaunchAttr>(launchAttrName))
      target.markKernel(*module->getFunction(kernel.getName()), launchFrom(launch), *id.chip);
  optimize(*module, *machine);
  if (listing == Listing::Llvm)
    return llvm::formatv("{0}", *module).str();
  llvm::Expected<std::string> code =
      generateCode(*module, *machine, target.repairs(), listing || target.shipsAssembly());
  return code && !listing ? target.link(std::move(*code)) : std::move(code);
}

std::optional<StringRef> objectOf(ModuleOp module) {
  auto binary = module.lookupSymbol<gpu::BinaryOp>(rock::kernelsName);
  if (!binary)
    return std::nullopt;
  return cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().getValue();
}

} // namespace chert
