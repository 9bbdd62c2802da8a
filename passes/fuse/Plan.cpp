#include "passes/common/Locations.h"
#include "passes/fuse/Passes.h"
#include "passes/planning/Search.h"
#include "passes/planning/Versions.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PLANPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// How often a kernel with this matmul has spilled: see passes/Replanning.h.
int64_t timesSpilled(rock::MatmulOpInterface op) {
  auto spilled = op->getParentOfType<ModuleOp>()->getAttrOfType<ArrayAttr>(spilledAttrName);
  if (!spilled || op.getPerfConfigAttr())
    return 0;
  ArrayAttr places = sourceLocations(op);
  int64_t times = places.empty() ? 0 : INT64_MAX;
  for (Attribute place : places)
    times = std::min<int64_t>(times, llvm::count(spilled, place));
  return times;
}

/// The best candidate that should leave clearly more registers free than one that spilled.
const Candidate &roomierThan(const Candidate &spilled, ArrayRef<Candidate> ranked) {
  constexpr int64_t clearly = 8;
  auto spare = [](const Candidate &each) { return each.registerLimit - each.registers; };
  const auto *found = llvm::find_if(
      ranked, [&](const Candidate &each) { return spare(each) >= spare(spilled) + clearly; });
  return found == ranked.end() ? spilled : *found;
}

Value beforeMaps(Value operand) {
  while (isa_and_present<rock::MapOp, rock::ViewOp>(operand.getDefiningOp()))
    operand = operand.getDefiningOp()->getOperand(0);
  return operand;
}

/// Whether the tiles fit where the operands are staged in their own types, as rocMLIR stages them.
bool fitsAsGiven(const Workload &work, const TuningConfig &config) {
  int64_t bits = 0;
  for (size_t side : {0, 1})
    bits += config.tile[side] * config.tile[2] *
            getElementTypeOrSelf(beforeMaps(work.operands[side].value)).getIntOrFloatBitWidth();
  return bits / 8 <= work.chip.sharedBytes;
}

/// Gives up one wish after another, the tile last.
std::optional<Candidate> adapt(const Workload &work, TuningConfig config) {
  const std::function<void()> concessions[] = {
      [&] { config.instruction = 0; },
      [&] { config.tile[2] = std::max<int64_t>(config.tile[2] / 2, 1); },
      [&] { config.schedule.reset(), config.waves = {}, config.threads = 0; },
      [&] { config = {.split = config.split}; }, [&] { config = {}; }};
  for (const auto &concede : concessions) {
    concede();
    if (auto ranked = llvm::expectedToOptional(rankCandidates(work, config, 1)))
      return ranked->front();
  }
  return std::nullopt;
}

llvm::Expected<Candidate> choose(rock::MatmulOpInterface op, const Workload &work) {
  llvm::Expected<TuningConfig> wanted = requestedConfig(op, work.chip);
  if (!wanted)
    return wanted.takeError();
  if (!wanted->meantFor.empty())
    emitRemark(op.getLoc()) << "perf_config '" << op.getPerfConfigAttr().getValue() << "' is for "
                            << wanted->meantFor << ", so " << work.chip.name
                            << " takes its default";
  int64_t spills = timesSpilled(op);
  llvm::Expected<std::vector<Candidate>> ranked =
      rankCandidates(work, *wanted, spills ? SIZE_MAX : 1);
  if (!ranked) {
    std::optional<Candidate> adapted =
        wanted->isForeign && fitsAsGiven(work, *wanted) ? adapt(work, *wanted) : std::nullopt;
    if (!adapted)
      return ranked.takeError();
    emitRemark(op.getLoc()) << "perf_config '" << op.getPerfConfigAttr().getValue()
                            << "' is adapted: " << toString(ranked.takeError());
    return *adapted;
  }
  const Candidate *chosen = &ranked->front();
  for (; spills > 0; --spills) {
    emitRemark(op.getLoc()) << chosen->config.str() << " spills, so the next plan is tried";
    chosen = &roomierThan(*chosen, *ranked);
  }
  return *chosen;
}

void explainChoice(rock::MatmulOpInterface op, const Workload &work, const Candidate &chosen) {
  emitRemark(op.getLoc()) << chosen.config.str() << " on " << chosen.first->name << ": "
                          << chosen.threads << " threads, about " << chosen.registers
                          << " registers, at least " << chosen.sharedBytes / 1024
                          << " KiB of shared memory";
  for (auto [number, operand] : llvm::enumerate(work.operands)) {
    Type given = getElementTypeOrSelf(operand.value);
    Type taken = typeOf(chosen.typeOf(number), op.getContext());
    if (taken != given)
      emitRemark(op.getLoc()) << "operand " << number << " is widened from " << given << " to "
                              << taken << ", for which " << work.chip.name << " has an instruction";
  }
  rock::ScheduleAttr schedule = op.getPlanAttr().getSchedule();
  if (chosen.isAsync() && schedule.getLoads() == rock::LoadPath::Registers)
    emitRemark(op.getLoc(), "the operands go through registers, and not by TMA");
  else if (chosen.config.cluster > schedule.getCluster())
    emitRemark(op.getLoc(), "no cluster is formed: the tiles do not pair up");
}

/// A K loop that is cut runs for all batches, used or not.
bool asksToCut(rock::GemmOp gemm, const Chip &chip) {
  std::optional<TuningConfig> wanted = llvm::expectedToOptional(requestedConfig(gemm, chip));
  return wanted && (wanted->split > 1 || wanted->streamK);
}

void planVersions(rock::GemmOp gemm, const Workload &work, const Candidate &typical) {
  Builder b(gemm);
  SmallVector<Attribute> versions;
  for (const auto &[candidate, when] : otherVersions(work, typical)) {
    emitRemark(gemm.getLoc()) << "some other sizes get " << candidate.config.str();
    versions.push_back(b.getAttr<rock::VersionAttr>(when, candidate.toPlan(work, b.getContext())));
  }
  if (!versions.empty())
    gemm.setVersionsAttr(b.getArrayAttr(versions));
}

LogicalResult plan(func::FuncOp function) {
  std::optional<Machine> machine = machineOf(function);
  if (!machine)
    return failure();
  auto ops = llvm::to_vector(function.getOps<rock::MatmulOpInterface>());
  if (ops.empty())
    function->removeAttr(chosenConfigAttrName);
  for (rock::MatmulOpInterface op : ops) {
    if (op.getPlanAttr())
      continue;
    auto gemm = dyn_cast<rock::GemmOp>(*op);
    if (gemm && asksToCut(gemm, machine->chip))
      gemm.getUsedMutable().clear();
    Workload work(op, *machine);
    llvm::Expected<Candidate> chosen = choose(op, work);
    if (StringAttr given = op.getPerfConfigAttr(); !chosen)
      return emitError(op.getLoc())
             << (given ? "perf_config '" + given.getValue() + "': " : Twine("this matmul "))
             << llvm::toString(chosen.takeError());
    if (gemm && !op.getPerfConfigAttr() && timesSpilled(op) == 0)
      planVersions(gemm, work, *chosen);
    op.removePerfConfigAttr();
    op.setPlanAttr(chosen->toPlan(work, op.getContext()));
    explainChoice(op, work, *chosen);
    if (op == ops.front())
      function->setAttr(chosenConfigAttrName,
                        StringAttr::get(op.getContext(), chosen->config.str()));
  }
  return success();
}

struct Plan : impl::PlanPassBase<Plan> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(plan(function)))
        return signalPassFailure();
    getOperation()->removeAttr(spilledAttrName);
  }
};

} // namespace
} // namespace chert
