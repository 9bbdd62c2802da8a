#include "targets/amdgpu/emulator/Workgroup.h"

#include "targets/amdgpu/emulator/Trace.h"

using namespace llvm;

namespace chert::emulator {

/// Instructions between two looks at the budget and at the other workgroups.
constexpr uint64_t slice = 1 << 16;

Workgroup::Workgroup(const Launch &launch) : launch(launch), lds(launch.ldsBytes) {
  unsigned count = divideCeil(launch.threads, launch.kernel.waveSize);
  waves.reserve(count);
  for (unsigned index = 0; index < count; ++index)
    waves.emplace_back(*this, index);
}

bool Workgroup::run(uint64_t workgroup) {
  number = workgroup;
  statistics.waves += waves.size();
  lds.reset();
  for (Wave &wave : waves)
    launch.start(wave, number);
  if (failure)
    return false;
  uint64_t turn = launch.options.order == WaveOrder::ByTurns ? 1 : UINT64_MAX;
  do {
    while (any_of(waves, [](const Wave &wave) { return wave.state == Wave::State::Running; }))
      for (Wave &wave : waves)
        if (!advance(wave, turn))
          return false;
  } while (passBarrier());
  return !failure;
}

bool Workgroup::advance(Wave &wave, uint64_t turn) {
  const Options &options = launch.options;
  bool isTraced =
      options.trace && options.tracedWorkgroup == number && options.tracedWave == wave.index;
  for (uint64_t start = wave.executed;
       wave.state == Wave::State::Running && wave.executed - start < turn;) {
    if (launch.firstFailure.load(std::memory_order_relaxed) < number)
      return false;
    if (uint64_t left = launch.instructionBudget - wave.executed)
      wave.executed +=
          isTraced ? traceStep(wave, *options.trace) : wave.run(std::min({left, slice, turn}));
    else
      wave.fault("is still running after {0} instructions: the kernel is a runaway", wave.executed);
  }
  return !failure;
}

bool Workgroup::passBarrier() {
  std::vector<Race> races;
  lds.endInterval(waves, races);
  if (!races.empty() && !launch.options.allowsRaces) {
    fail(Status::Wrong, races.front().report);
    return false;
  }
  for (const Race &race : races)
    statistics += {.races = {{{race.access->address, race.write->address}, locate(race.report)}}};
  auto hasEnded = [](const Wave &wave) { return wave.state == Wave::State::Ended; };
  auto waiting = find_if_not(waves, hasEnded);
  if (waiting == waves.end())
    return false;
  // Hardware would let the rest go on, out of step with what the barrier was meant to order.
  if (auto ended = find_if(waves, hasEnded); ended != waves.end()) {
    waiting->fault("is a barrier that cannot complete: wave {0} ended without reaching it",
                   ended->index);
    return false;
  }
  for (Wave &wave : waves) {
    wave.state = Wave::State::Running;
    wave.signalled.reset();
  }
  return true;
}

std::string Workgroup::locate(const std::string &message) const {
  auto [x, y, z] = launch.coordinates(number);
  return formatv("kernel '{0}', workgroup ({1}, {2}, {3}), {4}", launch.kernel.name, x, y, z,
                 message);
}

void Workgroup::fail(Status status, const std::string &message) {
  if (failure)
    return;
  failure.emplace(status, locate(message));
  uint64_t first = launch.firstFailure;
  while (number < first && !launch.firstFailure.compare_exchange_weak(first, number)) {
  }
}

} // namespace chert::emulator
