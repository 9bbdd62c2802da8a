#include "targets/amdgpu/emulator/Sampler.h"

#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace chert::emulator {
namespace {

/// A wave that runs longer is taken for a runaway.
constexpr uint64_t mostInstructions = uint64_t(1) << 30;
constexpr uint32_t noNode = UINT32_MAX;

bool isRunning(const Wave &wave) { return wave.state == Wave::State::Running; }

} // namespace

Sampler::Sampler(const Image &image, unsigned kernelIndex, const Code &code,
                 const Dispatch &dispatch)
    : launch(image, kernelIndex, code, dispatch, options),
      nodes(buildFlowGraph(code, image.entries[kernelIndex].startAddress, launch.isa,
                           launch.kernel.waveSize)),
      slice(nodes), group(launch), nodeAt(code.all().size() + 1, noNode), idleFrom(nodeAt.size()),
      ldsEvents(group.waves.size() * nodes.size()) {
  group.probe = &probe;
  for (auto [index, node] : enumerate(nodes))
    nodeAt[node.instruction - code.all().begin()] = index;
  for (size_t place = code.all().size(); place-- > 0;)
    if (uint32_t node = nodeAt[place];
        node != noNode &&
        (!slice.isNeeded[node] || nodes[node].is("s_wait") || nodes[node].is("s_nop")))
      idleFrom[place] = idleFrom[place + 1] + 1;
}

void Sampler::execute(Wave &wave, bool movesData) {
  probe.start(movesData);
  uint32_t node = nodeAt[placeOf(wave)];
  const Instruction &instruction = wave.fetch();
  if (node == noNode || nodes[node].unit != Unit::Matrix)
    instruction.action(wave);
  else
    for (unsigned index = nodes[node].operand(0).first; index < nodes[node].operand(0).end();
         ++index)
      wave.v(index) = {};
  // Waits are skipped, so nothing may stay outstanding.
  if (instruction.kind >= InstructionKind::ScalarMemory)
    wave.scoreboard.wait({0, 0, 0});
  ++effort;
}

void Sampler::skim(Wave &wave, uint64_t until) {
  while (isRunning(wave) && wave.executed < until) {
    uint64_t idle = std::min<uint64_t>(idleFrom[placeOf(wave)], until - wave.executed);
    wave.next += idle;
    wave.executed += std::max<uint64_t>(idle, 1);
    if (idle == 0)
      execute(wave, /*movesData=*/true);
  }
}

void Sampler::record(Wave &wave, uint64_t until, WaveTrace &trace) {
  for (; isRunning(wave) && wave.executed < until; ++wave.executed) {
    size_t place = placeOf(wave);
    uint32_t index = nodeAt[place];
    bool isNeeded = idleFrom[place] == 0;
    if (index == noNode) {
      execute(wave, isNeeded);
      continue;
    }
    // Bank conflicts are slow to count, and an instruction seldom changes its pattern.
    const FlowNode &node = nodes[index];
    std::optional<Event> &known = ldsEvents[wave.index * nodes.size() + index];
    if (!isNeeded && (known || !node.isMemory() || node.is("scratch_"))) {
      ++wave.next;
      trace.events.push_back(known.value_or(Event{index}));
      continue;
    }
    execute(wave, isNeeded);
    sort(probe.sectors);
    probe.sectors.erase(unique(probe.sectors), probe.sectors.end());
    append_range(trace.sectors, probe.sectors);
    trace.events.push_back(
        {index, uint8_t(probe.width), uint8_t(probe.lanes),
         uint16_t(node.unit == Unit::Lds ? probe.passes : probe.sectors.size())});
    if (node.unit == Unit::Lds)
      known = trace.events.back();
  }
}

Expected<Length> Sampler::follow(uint64_t workgroup, const Cut &cut,
                                 MutableArrayRef<WaveTrace> traces) {
  MutableArrayRef<Wave> waves = group.waves;
  if (!slice.readsLds && traces.size() <= 1)
    waves = waves.take_front();
  group.number = workgroup;
  group.lds.reset();
  for (Wave &wave : waves)
    launch.start(wave, workgroup);

  Length length{.effort = effort};
  size_t writesBefore = probe.overwritten.size();
  auto runToBarrier = [&](Wave &wave) {
    if (wave.index >= traces.size())
      return skim(wave, mostInstructions);
    WaveTrace &trace = traces[wave.index];
    uint64_t head = cut.head, tail = cut.tail;
    if (cut.countsBarriers) {
      head = length.barriers < cut.head ? mostInstructions : 0;
      tail = length.barriers < cut.tail ? mostInstructions : 0;
    }
    record(wave, head, trace);
    if (cut.stopsAfterHead)
      return;
    uint64_t before = wave.executed;
    skim(wave, std::min(tail, mostInstructions));
    if (wave.executed != before &&
        !std::exchange(trace.omitted, trace.omitted + wave.executed - before))
      trace.cut = trace.events.size();
    // Waves that are cut at different barriers keep them all.
    if (wave.executed != before && wave.state == Wave::State::AtBarrier && !cut.countsBarriers)
      trace.events.push_back({nodeAt[placeOf(wave) - 1]});
    record(wave, mostInstructions, trace);
  };
  for (bool goesOn = true; std::exchange(goesOn, false); ++length.barriers) {
    for_each(waves, runToBarrier);
    if ((cut.stopsAfterHead && waves[0].executed >= cut.head) ||
        (cut.stopsAfterWrite && probe.overwritten.size() > writesBefore))
      break;
    for (Wave &wave : waves) {
      if (isRunning(wave))
        wave.fault("is still running after {0} instructions: the kernel is a runaway",
                   wave.executed);
      if (wave.state == Wave::State::AtBarrier) {
        wave.state = Wave::State::Running;
        wave.signalled.reset();
        goesOn = !group.failure;
      }
    }
  }
  if (group.failure)
    return make_error<Failure>(*std::exchange(group.failure, std::nullopt));
  length.instructions = waves[0].executed;
  length.effort = effort - length.effort;
  return length;
}

/// In stream-K a workgroup finishes the tile whose other parts the next ones did first. So those
/// that count on the same counters run before it. They may be 1 apart, or dealt out over 8 dies.
Error Sampler::meetNeighbours(uint64_t workgroup) {
  probe.undo();
  if (!slice.readsAtomics)
    return Error::success();
  if (Error error = follow(workgroup, {}, {}).takeError())
    return error;
  DenseSet<std::byte *> counters(from_range, make_first_range(probe.overwritten));
  probe.undo();
  constexpr uint64_t mostNeighbours = 32;
  for (uint64_t stride : {1, 8})
    for (uint64_t other = workgroup + stride;
         other < std::min(launch.workgroups, workgroup + mostNeighbours * stride);
         other += stride) {
      size_t before = probe.overwritten.size();
      if (Error error = follow(other, {.stopsAfterWrite = true}, {}).takeError())
        return error;
      if (none_of(drop_begin(probe.overwritten, before),
                  [&](const auto &write) { return counters.contains(write.first); }))
        break;
    }
  return Error::success();
}

Expected<Length> Sampler::measure(uint64_t workgroup) {
  uint64_t before = effort;
  if (Error error = meetNeighbours(workgroup))
    return error;
  Expected<Length> length = follow(workgroup, {}, {});
  probe.undo();
  if (length)
    length->effort = effort - before;
  return length;
}

Expected<std::vector<WaveTrace>> Sampler::trace(uint64_t workgroup, Length length,
                                                uint64_t budget) {
  // Three quarters go to the head, whose later half stands for the middle.
  constexpr uint64_t leastIntervals = 12;
  Cut cut{mostInstructions};
  if (length.instructions > budget) {
    uint64_t intervals = length.barriers * budget / length.instructions;
    cut.countsBarriers = intervals >= leastIntervals;
    uint64_t kept = cut.countsBarriers ? intervals : budget;
    cut.head = kept - kept / 4;
    cut.tail = (cut.countsBarriers ? length.barriers : length.instructions) - kept / 4;
  }
  std::vector<WaveTrace> traces(group.waves.size());
  Error error = meetNeighbours(workgroup);
  if (!error)
    error = follow(workgroup, cut, traces).takeError();
  probe.undo();
  if (error)
    return error;
  return traces;
}

Expected<WaveTrace> Sampler::traceStart(uint64_t workgroup, uint64_t events) {
  WaveTrace trace;
  Error error = follow(workgroup, {.head = events, .stopsAfterHead = true}, trace).takeError();
  probe.undo();
  if (error)
    return error;
  return trace;
}

} // namespace chert::emulator
