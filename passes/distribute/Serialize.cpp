#include "passes/distribute/Serialize.h"

#include "dialect/rock/Rock.h"
#include "passes/common/Module.h"
#include "passes/distribute/Passes.h"
#include "support/Failure.h"
#include "support/Recovery.h"
#include "targets/Backend.h"
#include "targets/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SERIALIZEPASS
#include "passes/distribute/Passes.h.inc"

namespace {

/// Each module costs LLVM some milliseconds, which is little beside so many ops.
constexpr int64_t leastOpsInPart = 8000;

/// Some kernels in LLVM IR. They share nothing with other parts, so any thread can compile them.
class Part {
public:
  explicit Part(const TargetId &id)
      : chip(*id.chip), target(Target::of(chip)), machine(target.createMachine(id)) {
    context.setDiscardValueNames(true);
  }

  llvm::Error translate(ModuleOp kernels) {
    kernels->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                     StringAttr::get(kernels.getContext(),
                                     machine->createDataLayout().getStringRepresentation()));
    module = translateModuleToLLVMIR(kernels, context, "chert", /*disableVerification=*/false);
    if (!module)
      return fail(Status::Internal, "the kernels cannot be translated to LLVM IR");
    module->setTargetTriple(machine->getTargetTriple());
    for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
      if (auto launch = kernel->getAttrOfType<rock::LaunchAttr>(launchAttrName))
        target.markKernel(*module->getFunction(kernel.getName()), launchFrom(launch), chip);
    return llvm::Error::success();
  }

  /// The object for a listing. Its IR is not optimised again, so that it is compiled as written.
  llvm::Expected<std::string> compileListing(StringRef text, StringRef name, Listing listing) {
    if (listing == Listing::Assembly)
      return target.assemble(text, name, *machine);
    context.setDiscardValueNames(false);
    std::string errors;
    llvm::raw_string_ostream os(errors);
    llvm::SMDiagnostic diagnostic;
    module =
        llvm::parseAssembly(*llvm::MemoryBuffer::getMemBufferCopy(text, name), diagnostic, context);
    if (!module)
      diagnostic.print(nullptr, os, /*ShowColors=*/false);
    if (!module || llvm::verifyModule(*module, &os))
      return badInput("cannot compile the kernels:\n{0}", StringRef(errors).rtrim());
    module->setTargetTriple(machine->getTargetTriple());
    module->setDataLayout(machine->createDataLayout());
    return generateCode(*module, *machine, target.repairs(), target.shipsAssembly());
  }

  llvm::Expected<std::string> compile(std::optional<Listing> listing) {
    optimize(*module, *machine);
    for (llvm::Function &function : *module)
      if (!function.isDeclaration())
        target.scheduleLoops(function, chip);
    if (listing == Listing::Llvm)
      return llvm::formatv("{0}", *module).str();
    return generateCode(*module, *machine, target.repairs(), listing || target.shipsAssembly());
  }

private:
  const Chip &chip;
  const Target &target;
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
};

/// Moves the kernels, each with the globals before it, into modules of their own. The cuts depend
/// on sizes alone, so the object is the same for any number of threads.
SmallVector<OwningOpRef<ModuleOp>> split(ModuleOp kernels) {
  // Any kernel may call another function.
  bool mayCut = llvm::all_of(kernels.getOps<LLVM::LLVMFuncOp>(),
                             [](Operation *op) { return op->hasAttr(launchAttrName); });
  SmallVector<OwningOpRef<ModuleOp>> parts;
  parts.emplace_back(ModuleOp::create(kernels.getLoc()));
  int64_t size = 0;
  for (Operation &op : llvm::make_early_inc_range(kernels.getOps())) {
    if (mayCut && size >= leastOpsInPart) {
      parts.emplace_back(ModuleOp::create(kernels.getLoc()));
      size = 0;
    }
    op.moveBefore(parts.back()->getBody(), parts.back()->getBody()->end());
    if (isa<LLVM::LLVMFuncOp>(op))
      op.walk([&](Operation *) { ++size; });
  }
  return parts;
}

/// Compiles on all cores, and leaves `kernels` empty.
llvm::Expected<std::string> buildObject(ModuleOp kernels, const TargetId &id) {
  SmallVector<OwningOpRef<ModuleOp>> modules = split(kernels);
  std::vector<std::string> objects(modules.size());
  std::vector<std::optional<std::string>> errors(modules.size());
  llvm::DefaultThreadPool pool;
  for (size_t i = 0; i < modules.size(); ++i) {
    // Only this thread touches MLIR, whose context takes no locks.
    auto part = std::make_shared<Part>(id);
    if (llvm::Error error = part->translate(*modules[i]))
      return error;
    modules[i] = nullptr;
    auto compile = [&, i, part = std::move(part)]() mutable {
      if (llvm::Error error = recovering(
              [&] { return std::exchange(part, nullptr)->compile({}).moveInto(objects[i]); }))
        errors[i] = llvm::toString(std::move(error));
    };
    if (modules.size() == 1)
      compile();
    else
      pool.async(std::move(compile));
  }
  pool.wait();
  for (const std::optional<std::string> &error : errors)
    if (error)
      return fail(Status::Internal, "{0}", *error);
  return Target::of(*id.chip).link(objects);
}

/// Tells the host function how to launch the compiled kernel, and the user what it takes.
void describe(rock::LaunchOp op, const Launch &launch) {
  auto [registers, spills, staticSharedBytes, occupancy] = launch.resources;
  op.setLaunchAttr(toAttribute(launch, op.getContext()));
  op.setResourcesAttr(
      rock::ResourcesAttr::get(op.getContext(), registers, spills, staticSharedBytes, occupancy));
  if (registers && spills && staticSharedBytes && occupancy)
    emitRemark(op.getLoc()) << "kernel " << op.getKernel().getLeafReference().getValue() << " has "
                            << *registers << " registers, " << *spills << " spills, "
                            << *staticSharedBytes << " bytes of shared memory and an occupancy of "
                            << *occupancy;
}

/// Describes the module's launches by the object, and gives that as the attribute of a
/// `gpu.binary`.
ArrayAttr adopt(ModuleOp module, StringRef object, llvm::StringMap<Launch> &launches) {
  Machine machine = *machineOf(module);
  const Target &target = Target::of(machine.chip);
  target.readResources(object, machine.chip, launches);
  module.walk([&](rock::LaunchOp op) {
    if (auto found = launches.find(op.getKernel().getLeafReference()); found != launches.end())
      describe(op, found->second);
  });
  Builder b(module);
  return b.getArrayAttr(b.getAttr<gpu::ObjectAttr>(
      target.describe(b.getContext(), machine.id),
      target.shipsAssembly() ? gpu::CompilationTarget::Assembly : gpu::CompilationTarget::Binary,
      b.getStringAttr(object), DictionaryAttr(), gpu::KernelTableAttr()));
}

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
    llvm::StringMap<Launch> launches;
    for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
      if (auto launch = kernel->getAttrOfType<rock::LaunchAttr>(launchAttrName))
        launches[kernel.getName()] = launchFrom(launch);
    llvm::Expected<std::string> object = buildObject(kernels, machine->id);
    if (!object) {
      std::ignore = reportInternal(kernels, llvm::toString(object.takeError()));
      return signalPassFailure();
    }
    OpBuilder b(kernels);
    gpu::BinaryOp::create(b, kernels.getLoc(), rock::kernelsName, Attribute(),
                          adopt(getOperation(), *object, launches));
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

llvm::Expected<std::string> listKernels(ModuleOp kernels, const TargetId &id, Listing listing) {
  Part whole(id);
  if (llvm::Error error = whole.translate(kernels))
    return error;
  return whole.compile(listing);
}

llvm::Error replaceKernels(ModuleOp module, StringRef text, StringRef name, Listing listing) {
  TargetId id = machineOf(module)->id;
  llvm::Expected<std::string> object = Part(id).compileListing(text, name, listing);
  if (object)
    object = Target::of(*id.chip).link(*object);
  if (!object)
    return badInput("{0}", llvm::toString(object.takeError()));
  llvm::StringMap<Launch> launches;
  module.walk([&](rock::LaunchOp op) {
    launches[op.getKernel().getLeafReference()] = launchFrom(op.getLaunchAttr());
  });
  module.lookupSymbol<gpu::BinaryOp>(rock::kernelsName)
      .setObjectsAttr(adopt(module, *object, launches));
  return llvm::Error::success();
}

std::optional<StringRef> objectOf(ModuleOp module) {
  auto binary = module.lookupSymbol<gpu::BinaryOp>(rock::kernelsName);
  if (!binary)
    return std::nullopt;
  return cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().getValue();
}

} // namespace chert
