#include "passes/Pipelines.h"

#include "dialect/tile/Tile.h"
#include "passes/Replanning.h"
#include "passes/arithmetic/Arithmetic.h"
#include "passes/common/Locations.h"
#include "passes/common/Source.h"
#include "passes/distribute/Passes.h"
#include "passes/distribute/Serialize.h"
#include "passes/fuse/Passes.h"
#include "passes/import/Import.h"
#include "passes/import/Passes.h"
#include "passes/planning/Search.h"
#include "passes/schedule/Passes.h"
#include "passes/tile/Passes.h"
#include "support/Failure.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace chert {
namespace {

constexpr StringLiteral perfConfigName = "perf_config";
/// The most configurations that `tuningSpace` lists.
constexpr size_t largestTuningSpace = 400;

struct Stage {
  StringLiteral name;
  StringLiteral description;
  void (*add)(OpPassManager &);
};

/// The passes before planning, which give the matmuls their final shapes.
void addRewrites(OpPassManager &pm) {
  addImportPasses(pm, /*forChip=*/true);
  pm.addPass(createSortByIndexPass());
  pm.addPass(createStoreIndicesPass());
  pm.addPass(createFoldScalesPass());
  pm.addPass(createHoistScalesPass());
  pm.addPass(createExtractBlockScalesPass());
  pm.addPass(createNarrowOperandsPass());
  pm.addPass(createJoinBlockSumsPass());
  pm.addPass(createNarrowValuesPass());
  pm.addPass(createLimitFusionPass());
  pm.addPass(createExpandDepthwisePass());
  pm.addPass(createMergeBatchesPass());
  pm.addPass(createPackWeightsPass());
  pm.addPass(createPackHeadsPass());
  pm.addPass(createBroadcastLsePass());
  pm.addPass(createTieResultsPass());
  pm.addPass(createSumAtomicallyPass());
  pm.addPass(createSplitReductionsPass());
  pm.addPass(createKeepRowsPass());
  pm.addPass(createSplitMergedGemmPass());
  pm.addPass(createStoreOperandsPass());
  pm.addPass(createSplitChainsPass());
  pm.addPass(createOrientGemmPass());
  pm.addPass(createRepackOperandsPass());
  pm.addPass(createGroupGemmsPass());
  pm.addPass(createReduceInEpiloguePass());
  pm.addPass(createCutEpiloguesPass());
  pm.addPass(createStoreSharedPass());
}

/// Stage `i` lowers level `i` to level `i + 1`.
constexpr Stage stages[] = {
    {"chert-fuse", "The stage from any source to kernels and launches",
     [](OpPassManager &pm) {
       pm.addPass(createRecordSourcePass());
       addRewrites(pm);
       pm.addPass(createPlanPass());
       pm.addPass(createSplitKPass());
       pm.addPass(createBoundKeysPass());
       pm.addPass(createLegalizeStoragePass());
       pm.addPass(createPartitionPass());
       pm.addPass(createCopyUpdatesPass());
       pm.addPass(createAddScratchPass());
       pm.addPass(createAddVersionsPass());
       pm.addPass(createFindSetupPass());
       pm.addPass(createRequireOneLaunchPass());
       pm.addPass(createMergeKernelsPass());
     }},
    {"chert-tile", "The stage from kernels to programs on tiles",
     [](OpPassManager &pm) { pm.addPass(createTileKernelsPass()); }},
    {"chert-schedule", "The stage that gives tiles layouts and a schedule",
     [](OpPassManager &pm) {
       // Instructions and layouts.
       pm.addPass(createNormalizeLoopsPass());
       pm.addPass(createSelectInstructionsPass());
       pm.addPass(createStageRawOperandsPass());
       pm.addPass(createAssignLayoutsPass());
       pm.addPass(createBypassSharedPass());
       pm.addPass(createShareDivisorsPass());
       pm.addPass(createDeferReductionsPass());
       pm.addPass(createSplitWaveReductionsPass());
       pm.addPass(createSliceDotsPass());
       pm.addPass(createLowerConversionsPass());
       pm.addPass(createLowerExchangesPass());
       pm.addPass(createInsertMmaWaitsPass());
       // Pipelining and warp specialisation.
       pm.addPass(createUseTmaPass());
       pm.addPass(createJoinDotsPass());
       pm.addPass(createHoistLoadsPass());
       pm.addPass(createMapGridPass());
       pm.addPass(createSpecializeWarpsPass());
       pm.addPass(createPingPongWavesPass());
       pm.addPass(createPipelineLoopsPass());
       pm.addPass(createLowerStagesPass());
       pm.addPass(createDeferMmaWaitsPass());
       pm.addPass(createOverlapDotsPass());
       pm.addPass(createPingPongWarpgroupsPass());
       // Allocation of shared memory, and barriers.
       pm.addPass(createAllocateSharedPass());
       pm.addPass(createInsertBarriersPass());
     }},
    {"chert-distribute", "The stage from a workgroup's program to a thread's",
     [](OpPassManager &pm) { pm.addPass(createDistributePass()); }},
    {"chert-binary", "The stage from a thread's program to a gpu.binary",
     [](OpPassManager &pm) {
       pm.addPass(createToLlvmPass());
       pm.addPass(createSerializePass());
     }},
};

/// Reports invalid IR after a pass as an internal fault. With the pass manager's own verifier, that
/// could not be told from a pass refusing its input.
struct VerifyEach : PassInstrumentation {
  void runAfterPass(Pass *pass, Operation *op) override {
    if (succeeded(verify(op)))
      return;
    std::ignore = reportInternal(op, "--" + pass->getArgument() + " has left invalid IR");
    signalPassFailure(pass);
  }
};

llvm::Error run(ModuleOp module, const LowerOptions &options,
                function_ref<void(OpPassManager &)> add) {
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  if (options.configure)
    options.configure(pm);
  add(pm);
  return runPasses(pm, module, options.verifyEach);
}

llvm::Error lowerOnce(ModuleOp module, Level level, const LowerOptions &options) {
  return run(module, options, [&](OpPassManager &pm) { addStages(pm, levelOf(module), level); });
}

llvm::Expected<OwningOpRef<ModuleOp>> parseSource(ModuleOp module) {
  StringAttr text = recordedSource(module);
  auto source = text ? parseSourceString<ModuleOp>(text, module.getContext(), "<source>") : nullptr;
  if (!source)
    return badInput("the input does not hold the problem that it was compiled from");
  return source;
}

} // namespace

void registerDialects(DialectRegistry &registry) {
  registerSourceDialects(registry);
  registry.insert<tile::TileDialect, scf::SCFDialect, vector::VectorDialect>();
  registerBinaryDialects(registry);
}

void registerPasses() {
  registerTransformsPasses();
  registerImportPasses();
  registerFusePasses();
  registerTilePasses();
  registerSchedulePasses();
  registerDistributePasses();
  registerArithmeticPasses();
  PassPipelineRegistration<>("rock-import",
                             "The first part of the first stage: from any source to rock",
                             [](OpPassManager &pm) { addImportPasses(pm); });
  for (const Stage &stage : stages)
    PassPipelineRegistration<>(stage.name, stage.description, stage.add);
}

Level levelOf(ModuleOp module) {
  ModuleOp kernels = kernelsOf(module);
  if (!kernels)
    return objectOf(module) ? Level::Binary : Level::Source;
  if (!kernels.getOps<func::FuncOp>().empty())
    return Level::Kernel;
  return kernels.getOps<tile::KernelOp>().empty() ? Level::Thread : Level::Tile;
}

std::string archOf(ModuleOp module) {
  modernizeAttributes(module);
  auto arch = module->getAttrOfType<StringAttr>(rock::archAttrName);
  for (auto function : module.getOps<func::FuncOp>())
    arch = arch ? arch : function->getAttrOfType<StringAttr>(rock::archAttrName);
  return arch ? arch.str() : "";
}

llvm::Error setArch(ModuleOp module, const TargetId &target) {
  std::string old = archOf(module);
  std::optional<TargetId> before = llvm::expectedToOptional(TargetId::parse(old));
  if (levelOf(module) != Level::Source && before && before->str() != target.str())
    return badInput("the input has been lowered for {0}, and so cannot be for {1}", old,
                    target.str());
  bool changesChip = before && before->chip != target.chip;
  auto forget = [&](Operation *op) {
    op->removeAttr(rock::archAttrName);
    if (changesChip)
      op->removeAttr(rock::computeUnitsAttrName);
  };
  forget(module);
  llvm::for_each(module.getOps<func::FuncOp>(), forget);
  module->setAttr(rock::archAttrName, StringAttr::get(module.getContext(), target.str()));
  return llvm::Error::success();
}

llvm::Error setPerfConfig(ModuleOp module, StringRef perfConfig) {
  auto text = StringAttr::get(module.getContext(), perfConfig);
  if (levelOf(module) != Level::Source) {
    auto source = parseSource(module);
    if (!source)
      return source.takeError();
    if (llvm::all_of((*source)->getOps<func::FuncOp>(),
                     [&](func::FuncOp f) { return f->getAttr(perfConfigName) == text; }))
      return llvm::Error::success();
    return badInput(
        "the input has been lowered with another perf_config: give it to the first stage");
  }
  // The import stage copies a function's perf_config to each of its matmuls.
  module.walk([](Operation *op) { op->removeAttr(perfConfigName); });
  for (auto function : module.getOps<func::FuncOp>())
    function->setAttr(perfConfigName, text);
  return llvm::Error::success();
}

llvm::Error setOneLaunch(ModuleOp module) {
  if (levelOf(module) != Level::Source && !asksForOneLaunch(module))
    return badInput("the input has been lowered without --one-launch: give it to the first stage");
  module->setAttr(rock::oneLaunchAttrName, UnitAttr::get(module.getContext()));
  return llvm::Error::success();
}

void addImportPasses(OpPassManager &pm, bool forChip) {
  pm.addPass(createSourceToRockPass());
  pm.addPass(createUntanglePass());
  if (forChip) {
    pm.addPass(createHoistScalesPass({.onlyConvolutions = true}));
    pm.addPass(createNarrowOperandsPass({.onlyConvolutions = true}));
    pm.addPass(createOrderAxesPass());
    pm.addPass(createFoldWeightsPass());
    pm.addPass(createFitChannelsPass());
  }
  pm.addPass(createConvToGemmPass());
  pm.addPass(createComputeLiteralsPass());
  pm.addPass(createRecognizeUpdatesPass());
  pm.addPass(createRecognizeAttentionPass());
}

void addStages(OpPassManager &pm, Level from, Level to) {
  for (auto level = llvm::to_underlying(from); level < llvm::to_underlying(to); ++level)
    stages[level].add(pm);
}

llvm::Error runPasses(PassManager &pm, ModuleOp module, bool verifyEach) {
  pm.enableVerifier(false);
  if (verifyEach)
    pm.addInstrumentation(std::make_unique<VerifyEach>());
  Status status = Status::BadInput;
  ScopedDiagnosticHandler watch(module.getContext(), [&](Diagnostic &diagnostic) {
    if (isInternal(diagnostic))
      status = Status::Internal;
    return failure();
  });
  return succeeded(checkVersion(module)) && succeeded(pm.run(module)) ? llvm::Error::success()
                                                                      : fail(status, "");
}

llvm::Error lowerTo(ModuleOp module, Level level, const LowerOptions &options) {
  if (levelOf(module) == Level::Source && level == Level::Binary && canReplan(module))
    return lowerWithoutSpills(module,
                              [&](ModuleOp each) { return lowerOnce(each, level, options); })
        .takeError();
  return lowerOnce(module, level, options);
}

void learnOfSpills(ModuleOp module) {
  if (levelOf(module) != Level::Source || !canReplan(module))
    return;
  // Whatever there is to say is said when the module itself is lowered.
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  OwningOpRef<ModuleOp> copy = module.clone();
  if (std::optional<ArrayAttr> spilled = llvm::expectedToOptional(lowerWithoutSpills(
          *copy, [](ModuleOp each) { return lowerOnce(each, Level::Binary, {}); })))
    module->setAttr(spilledAttrName, *spilled);
}

llvm::Expected<std::string> listing(ModuleOp module, Listing kind, const LowerOptions &options) {
  if (levelOf(module) == Level::Binary) {
    auto source = parseSource(module);
    if (!source)
      return source.takeError();
    if (levelOf(**source) != Level::Source)
      return badInput("the problem that the input holds is no source");
    return listing(**source, kind, options);
  }
  learnOfSpills(module);
  if (llvm::Error error = run(module, options, [&](OpPassManager &pm) {
        addStages(pm, levelOf(module), Level::Thread);
        pm.addPass(createToLlvmPass());
      }))
    return error;
  return listKernels(kernelsOf(module), machineOf(module)->id, kind);
}

llvm::Error rewriteForPlanning(ModuleOp module) {
  module.walk([](Operation *op) { op->removeAttr(perfConfigName); });
  return run(module, {}, addRewrites);
}

llvm::Expected<std::vector<std::string>> tuningSpace(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  if (llvm::Error error = rewriteForPlanning(*copy))
    return error;
  auto matmuls = tile::collect<rock::MatmulOpInterface>(*copy);
  std::vector<std::string> space;
  if (matmuls.empty())
    return space;
  Workload work(matmuls[0], *machineOf(matmuls[0]));
  llvm::Expected<std::vector<Candidate>> ranked = rankCandidates(work, {}, largestTuningSpace);
  if (!ranked)
    return ranked.takeError();
  // The matmuls that were made of one op share its configuration.
  std::vector<Workload> others;
  for (rock::MatmulOpInterface other : llvm::drop_begin(matmuls))
    if (other.getLoc() == matmuls[0].getLoc())
      others.emplace_back(other, *machineOf(other));
  auto suitsAll = [&](const TuningConfig &config) {
    return llvm::none_of(others, [&](const Workload &other) {
      return errorToBool(rankCandidates(other, config, 1).takeError());
    });
  };
  for (const Candidate &candidate : *ranked)
    if ((space.empty() || candidate.registers <= candidate.registerLimit) &&
        suitsAll(candidate.config))
      space.push_back(candidate.config.str());
  return space;
}

} // namespace chert
