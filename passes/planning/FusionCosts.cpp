#include "passes/planning/FusionCosts.h"

#include "passes/analysis/StoredTensors.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/Search.h"
#include "targets/Costs.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace chert {

double elementsOf(Value tensor) { return double(rock::numElements(tensor).typical()); }

double bytesOf(Value tensor) {
  unsigned bits = cast<ShapedType>(tensor.getType()).getElementTypeBitWidth();
  return elementsOf(tensor) * (bits == 1 ? 1 : double(bits) / 8);
}

bool repeats(rock::ViewOp view) {
  return elementsOf(view) > elementsOf(view.getSource()) &&
         (!rock::pads(view) || rock::overlaps(view));
}

Recomputation::Recomputation(Value tensor) {
  for (Value source : sourcesOf(tensor)) {
    Operation *op = source.getDefiningOp();
    if (auto map = dyn_cast_if_present<rock::MapOp>(op)) {
      ops += double(costOf(map.getRegion()));
    } else if (!isa_and_present<rock::ViewOp, rock::GatherOp>(op) &&
               !matchPattern(source, m_Constant())) {
      ops += 1;
      bytes += bytesOf(source) * std::min(1.0, elementsOf(tensor) / elementsOf(source));
    }
  }
}

double FusionCosts::toLaunch() const {
  constexpr double forbidden = 1e30;
  return machine.hasOneLaunch ? forbidden : machine.chip.costs.launchLatency;
}

double FusionCosts::toMove(double bytes) const {
  return bytes / machine.chip.costs.memoryBytes / double(machine.computeUnits);
}

double FusionCosts::toCompute(double ops) const {
  return ops / machine.chip.costs.lanesPerCycle / double(machine.computeUnits);
}

double FusionCosts::toStore(Value tensor) const {
  Recomputation work(tensor);
  return toLaunch() +
         std::max(toMove(work.bytes + bytesOf(tensor)), toCompute(work.ops * elementsOf(tensor)));
}

std::optional<Candidate> bestCandidate(rock::MatmulOpInterface op, const Workload &work) {
  // --rock-plan reports a configuration that is wrong, or that cannot be met.
  std::optional<TuningConfig> wanted = llvm::expectedToOptional(requestedConfig(op, work.chip));
  auto ranked = wanted ? llvm::expectedToOptional(rankCandidates(work, *wanted, 1)) : std::nullopt;
  return ranked ? std::optional(ranked->front()) : std::nullopt;
}

double leastCycles(rock::MatmulOpInterface op, const Workload &work) {
  std::optional<Candidate> best = bestCandidate(op, work);
  if (!best)
    return std::numeric_limits<double>::infinity();
  // The model prices a warp-specialised kernel as if TMA fed it.
  constexpr double withoutTma = 4;
  return estimateCycles(*best, work) * (best->fallsBack ? withoutTma : 1);
}

} // namespace chert
