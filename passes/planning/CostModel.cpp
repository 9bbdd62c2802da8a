#include "passes/planning/CostModel.h"

#include "passes/planning/Demand.h"
#include "targets/Costs.h"

#include <numeric>

namespace chert {
namespace {

/// A maximum with a soft corner: two that are about as slow also get in each other's way.
double slowest(double a, double b) {
  auto eighth = [](double x) { return (x * x * x * x) * (x * x * x * x); };
  return std::sqrt(std::sqrt(std::sqrt(eighth(a) + eighth(b))));
}

/// What the models of the kinds of schedule share.
class Model {
public:
  Model(const Candidate &candidate, const Workload &work, const Costs &costs)
      : candidate(candidate), config(candidate.config), work(work), chip(work.chip), costs(costs),
        demand(candidate, work, costs) {}

protected:
  /// The part of the compute units that have work, and so share the cache's speed.
  double activeShare() const { return config.streamK ? 1 : std::min(demand.load, 1.0); }

  /// Tiles for each workgroup of stream-K.
  double streamKShare() const {
    return demand.load * double(work.computeUnits) / double(config.streamK);
  }

  /// A workgroup stores one partial sum, and loads one for each further part of the tile that it
  /// finishes.
  double streamKMerging(double together) const {
    double moves = streamKShare() >= 1 ? 2 : 2 + 1 / streamKShare();
    return costs.clearLatency +
           moves * (costs.arrivalLatency + together * demand.accumulatorBytes / costs.streamKBytes);
  }

  /// The part of the loads that misses the cache.
  double missShare() const {
    double fetched = demand.load * demand.steps * demand.fetchedBytes;
    return std::min(demand.memory * costs.memoryBytes / fetched, 1.0);
  }

  /// What the cache takes for a step's loads.
  double cacheStep() const {
    return slowest(demand.fetchedBytes * activeShare() / costs.cacheBytes,
                   demand.receivedBytes / costs.receivedBytes);
  }

  double clusterMerging() const {
    return candidate.mergesInCluster()
               ? costs.clusterLatency + demand.accumulatorBytes / costs.clusterBytes
               : 0;
  }

  const Candidate &candidate;
  const TuningConfig &config;
  const Workload &work;
  const Chip &chip;
  const Costs &costs;
  Demand demand;
};

/// Every wave both loads and multiplies, and the workgroups of a compute unit hide each other's
/// stalls.
class LockstepModel : Model {
public:
  using Model::Model;

  double total() const {
    return (config.streamK ? streamK() : wholeTiles()) + demand.merge + costs.lockstepLatency;
  }

private:
  double wholeTiles() const {
    double rounds = demand.rounds;
    double occupancy = std::min(double(candidate.occupancy), std::ceil(demand.load));
    double loop = demand.steps * step(occupancy);
    // The last round has a lower occupancy, and so hides less latency.
    if (double last = std::fmod(rounds, occupancy); last >= 1)
      loop += (demand.steps * step(last) - loop) * last / rounds;
    // Nothing overlaps a chain's first and last step.
    double tile = loop + (epilogue() + demand.vector + clusterMerging()) / std::sqrt(occupancy);
    double busy = (rounds - costs.idleGain * (rounds - demand.load)) * tile +
                  rounds * costs.memoryLatency / occupancy;
    return overlapped({busy, demand.memory});
  }

  double streamK() const {
    double together = std::max(double(config.streamK) / double(work.computeUnits), 1.0);
    double share = streamKShare();
    double busy = together * share * demand.steps * step(together) +
                  std::ceil(share) * std::sqrt(together) * (epilogue() + demand.vector) +
                  (share + 1) * costs.memoryLatency;
    return overlapped({busy, demand.memory}) + streamKMerging(together);
  }

  /// Units that work side by side take the longest of their times, and a little of the others.
  double overlapped(std::initializer_list<double> times) const {
    double longest = std::max(times);
    return longest + costs.unhidden * (std::accumulate(times.begin(), times.end(), 0.0) - longest);
  }

  /// With `together` workgroups on the compute unit. The fewer they are, the less of their stalls
  /// is hidden.
  double step(double together) const {
    double waves = double(candidate.threads) / double(chip.waveSize) * together;
    Schedule schedule = *config.schedule;
    double loadingOfWave = demand.loading * 4 * together / waves;
    double moves = (schedule == Schedule::Direct ? costs.asyncCopyShare : 1) *
                   (demand.loadedBytes / 64 + loadingOfWave);
    double stalls =
        demand.chunks * costs.barrierLatency * (schedule == Schedule::Single ? 2 : 1) + moves;
    // A wave that has loads to issue, or an operand in registers, waits for its asynchronous dots.
    if (candidate.isAsync())
      stalls += candidate.rawOperand ? costs.dotLatency
                                     : costs.asyncStallCost * (demand.matrix + demand.vector);
    double exposed = schedule == Schedule::PingPong ? 0.4 : 1 / together;
    double issued = (demand.matrix + demand.vector + demand.loading) * std::max(1.0, 4 / waves);
    // Lanewise dots compete with their own reads for the lanes, and wait for each other.
    if (candidate.first->kind == MatrixInstruction::Kind::Lanewise)
      issued =
          (demand.matrix + demand.vector + costs.lanewiseReadCost * demand.shared +
           costs.lanewiseLoadCost * demand.loading + costs.lanewiseStepCost * waves / together) *
          (1 + costs.lanewiseStall / waves);
    double cache = overlapped({demand.fetchedBytes * activeShare() / costs.cacheBytes,
                               demand.receivedBytes / costs.receivedBytes});
    double busy = overlapped({issued, demand.shared, cache}) + stalls * exposed +
                  (waves <= 4 ? 0.2 * demand.shared : 0);
    double stepsAhead = std::max(double(candidate.stages - 1), 1.0);
    return std::max(busy, (demand.chunks * costs.memoryLatency / stepsAhead +
                           costs.prologueLatency * loadingOfWave) /
                              together);
  }

  double epilogue() const {
    return costs.epilogueLatency + (demand.epilogueWaits ? 2 * costs.memoryLatency : 0) +
           std::max(demand.epilogueVector, demand.epilogueMoves);
  }
};

/// As in lockstep, but a wave's loads run among its matrix instructions. A compute unit is bound by
/// its busiest unit, or by the workgroups that fit, each of which does its steps in turn.
class InterleavedModel : Model {
public:
  using Model::Model;

  double total() const {
    double tiles = config.streamK ? demand.load : demand.rounds;
    double together = config.streamK ? double(config.streamK) / double(work.computeUnits)
                                     : double(candidate.occupancy);
    double ends = config.streamK ? std::ceil(streamKShare()) / streamKShare() : 1;
    double ofUnits = demand.steps * stepOfUnits() +
                     ends * slowest(demand.epilogueVector, demand.epilogueMoves * activeShare());
    double inTurn = demand.steps * stepInTurn() + ends * (start() + epilogue());
    double turns = config.streamK ? streamKShare() : std::max(tiles / together, 1.0);
    double cycles = slowest(slowest(tiles * ofUnits, turns * inTurn), demand.memory);
    // At its power limit a chip lowers its clock, and its voltage with it.
    cycles *= std::pow(slowest(1, energy() / cycles), costs.throttling);
    return cycles + costs.lockstepLatency + demand.merge +
           (config.streamK ? streamKMerging(together) : 0);
  }

private:
  bool is(Schedule schedule) const { return config.schedule == schedule; }
  double wavesOfSimd() const { return double(candidate.threads / chip.waveSize) / 4; }
  double size() const { return double(candidate.first->m) / double(usualSize(chip)); }
  double latency() const { return costs.memoryLatency + missShare() * costs.missLatency; }

  double softmax() const { return demand.vector * (work.hasSoftmax ? costs.softmaxCost : 1); }

  double loading() const {
    double each = !candidate.hasCopies()     ? costs.stagingCycles
                  : candidate.copyBytes < 16 ? costs.narrowCopyCycles
                                             : 0;
    return demand.loading + each * demand.loadedBytes / 1024;
  }

  double vector() const { return softmax() + loading(); }

  double issued() const {
    return slowest(demand.matrix + costs.vectorContention * vector(),
                   demand.matrix * costs.matrixBlocking / size() + vector());
  }

  double stepOfUnits() const {
    double inFlight = demand.loadedBytes / costs.mostInFlight * latency();
    return slowest(slowest(issued(), costs.sharedCost * demand.shared),
                   slowest(cacheStep(), inFlight));
  }

  double stepInTurn() const {
    // Only ping-pong hides a softmax, and only a second wave what else a wave does between two
    // matrix instructions.
    double step = issued();
    if (work.isChain() && !is(Schedule::PingPong))
      step = demand.matrix + loading() + costs.chainWaveCost * softmax();
    if (wavesOfSimd() <= 1)
      step = (step + costs.unhiddenAlone * (vector() + demand.shared)) / wavesOfSimd();
    step = slowest(step, costs.sharedCost * demand.shared) +
           demand.chunks * (is(Schedule::PingPong) ? costs.pingPongLatency : costs.stepLatency) +
           (work.isChain() ? costs.chainStepLatency : 0);
    step += llvm::isPowerOf2_64(candidate.stages) ? 0 : costs.oddStagesLatency;
    double stores = demand.loadedBytes / double(chip.bankBytes);
    if (candidate.stages == 1)
      step += demand.chunks * costs.barrierLatency +
              stores * (is(Schedule::PingPong) ? costs.pingPongStoreCost : costs.singleStoreCost);
    if (candidate.hasPartialCopies() || (is(Schedule::PingPong) && !work.isChain()))
      step += costs.bunchedLoadCost * stores / (is(Schedule::PingPong) ? 4 : 1);
    double lead = candidate.hasCopies() ? double(candidate.stages - 2) + costs.singleLead
                  : candidate.stages == 1 || (is(Schedule::PingPong) && !work.isChain())
                      ? costs.singleLead
                      : 1;
    return slowest(step, (demand.chunks * latency() + cacheStep()) / std::max(lead, 1.0) +
                             std::max(1 - lead, 0.0) * step);
  }

  double start() const {
    return costs.startLatency + (work.isChain() ? 2 : 1) * (latency() + cacheStep()) +
           (work.isChain() ? costs.chainEndCost * demand.vector : 0);
  }

  double epilogue() const {
    return costs.epilogueLatency + (demand.epilogueWaits ? latency() : 0) +
           demand.epilogueVector / std::min(wavesOfSimd(), 1.0) +
           demand.epilogueMoves * activeShare();
  }

  double energy() const {
    double matrix = costs.matrixEnergy * demand.matrix * (size() > 1 ? costs.wideEnergy : 1) *
                    (bitsOf(candidate.first->typeA) < 16 ? costs.narrowEnergy : 1);
    double step = matrix + costs.vectorEnergy * vector() + costs.sharedEnergy * demand.shared +
                  demand.fetchedBytes / costs.cacheEnergyBytes;
    // The limit is the whole chip's, so a part of it has power to spare.
    double share = std::min(double(work.computeUnits) / double(chip.computeUnits), 1.0);
    return share *
           (demand.load * (demand.steps * step + costs.vectorEnergy * demand.epilogueVector) +
            costs.memoryEnergy * demand.memory);
  }
};

/// One persistent workgroup on each compute unit, in which TMA feeds the consumer warpgroups. It is
/// bound by its slowest unit, by the latencies of one warpgroup, by the memory, or by power.
class SpecializedModel : Model {
public:
  using Model::Model;

  double total() const {
    return slowest(slowest(tiles(), demand.memory), power()) + start() + end();
  }

private:
  double warpgroups() const { return double(config.waves[0] * config.waves[1]); }

  /// Until the first stage is full.
  double start() const {
    return costs.startLatency + (warpgroups() - 1) * costs.warpgroupLatency +
           (candidate.leavesRoom(chip) ? 0 : costs.handoverLatency) +
           (candidate.multicastOperand(work) ? costs.multicastLatency : 0) +
           (candidate.mergesInCluster() ? costs.clusterStartLatency : 0) +
           demand.receivedBytes / costs.receivedBytes;
  }

  /// From there to the last step of the last tile.
  double tiles() const {
    double loop = demand.steps * step(), more = demand.rounds - 1;
    if (config.streamK)
      return streamKShare() * loop + (std::ceil(streamKShare()) - 1) * epilogue();
    if (candidate.alternates) {
      double beside =
          loop + costs.pingPongLatency + costs.epilogueContention * demand.epilogueVector;
      return loop + more * slowest(beside, (loop + epilogue()) / 2);
    }
    // A workgroup that merges in a cluster is not persistent.
    double between = candidate.mergesInCluster() ? clusterMerging() + costs.startLatency : 0;
    return loop + more * (epilogue() + between + loop);
  }

  double end() const {
    return epilogue() + clusterMerging() + (config.streamK ? streamKMerging(1) : 0) + demand.merge;
  }

  double step() const {
    double vector = demand.vector * unpackingCost();
    double units =
        slowest(demand.matrix + costs.vectorContention * vector, costs.sharedCost * demand.shared);
    return slowest(slowest(units, stepOfWarpgroup(vector)), supply());
  }

  /// What one warpgroup must do in turn, however idle the units are.
  double stepOfWarpgroup(double vector) const {
    // The dots of a chain run partly under the softmax of the step before.
    if (work.isChain())
      return (costs.unhiddenDots * demand.matrix + costs.chainWaveCost * vector) / warpgroups() +
             costs.chainStepLatency * demand.chunks +
             (warpgroups() == 1 ? costs.unhiddenAlone * vector : 0);
    double own = (demand.matrix + costs.loneWaveCost * vector) / warpgroups();
    if (vector > 0)
      return own + costs.dotLatency;
    double instructions = double(config.tile[2]) / double(candidate.first->k);
    return slowest(own, costs.stepLatency + instructions * costs.dependentDotLatency);
  }

  double unpackingCost() const {
    if (!candidate.rawOperand)
      return 1;
    bool isTransposed = work.operands[*candidate.rawOperand].raw[0].inner == *candidate.rawOperand;
    return costs.loneUnpackingCost * (isTransposed ? costs.transposedUnpackingCost : 1);
  }

  /// By Little's law, the stages that are filling must cover the latency of a load.
  double supply() const {
    double cache = cacheStep();
    if (work.isChain())
      return cache;
    double filling = std::max(double(candidate.expectedTmaStages(work)) - costs.heldStages, 0.3);
    return slowest(cache, (costs.tmaLatency + missShare() * costs.missLatency + cache) / filling);
  }

  double epilogue() const {
    double lone = std::max(costs.loneWaveCost / warpgroups(), 1.0);
    return costs.epilogueLatency + (demand.epilogueWaits ? costs.memoryLatency : 0) +
           lone * demand.epilogueVector + demand.epilogueMoves +
           (work.isChain() ? costs.chainEndCost * demand.vector : 0);
  }

  /// At its power limit a chip lowers its clock, so the time follows from the energy.
  double power() const {
    double step = costs.matrixEnergy * demand.matrix + costs.vectorEnergy * demand.vector +
                  demand.fetchedBytes / costs.cacheEnergyBytes;
    return demand.load * (demand.steps * step + costs.vectorEnergy * demand.epilogueVector) +
           costs.memoryEnergy * demand.memory;
  }
};

} // namespace

double estimateCycles(const Candidate &candidate, const Workload &work) {
  return estimateCycles(candidate, work, work.chip.costs);
}

double estimateCycles(const Candidate &candidate, const Workload &work, const Costs &costs) {
  double spilled = double(std::max<int64_t>(candidate.registers - candidate.registerLimit, 0));
  // Split-K moves a fused epilogue to a second launch, so it must win by a wide margin.
  bool unfuses = candidate.mergesInLaunch() && work.epilogueOps > 0 && !work.isChain();
  bool isInterleaved =
      costs.interleavesLoads && candidate.first->kind != MatrixInstruction::Kind::Lanewise;
  double cycles = candidate.isSpecialized ? SpecializedModel(candidate, work, costs).total()
                  : isInterleaved         ? InterleavedModel(candidate, work, costs).total()
                                          : LockstepModel(candidate, work, costs).total();
  return cycles * (spilled > 0 ? 10 + spilled : 1) * (unfuses ? costs.unfusingCost : 1);
}

} // namespace chert
