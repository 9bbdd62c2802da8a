#include "targets/amdgpu/emulator/instructions/Step.h"

namespace chert::emulator {
namespace {

void clampDoubles(Outputs &outputs, unsigned lanes) {
  for (unsigned lane = 0; lane < lanes; ++lane) {
    auto value = detail::get<double>(&outputs.value[0], &outputs.value[1], lane);
    detail::put(outputs, lane, value > 0 ? std::min(value, 1.0) : 0.0);
  }
}

/// Gives the lanes to write.
[[gnu::always_inline]] inline uint64_t compute(Wave &wave, const Step &step, Outputs &outputs) {
  std::array<Lanes, 2 * maxArity> buffers;
  Inputs inputs;
  for (const Step::Input &input : step.inputs)
    inputs[input.plane] = &read(wave, input.source, buffers[input.plane]);
  uint64_t lanes = wave.exec();
  std::array<Lanes, 2> moved;
  if (step.dpp) [[unlikely]]
    for (const Step::Input &input : step.inputs)
      if (input.plane < moved.size()) {
        lanes = step.dpp->move(*inputs[input.plane], moved[input.plane], wave);
        inputs[input.plane] = &moved[input.plane];
      }
  step.loop(inputs, outputs, wave.size);
  if (step.clampsDouble) [[unlikely]]
    clampDoubles(outputs, wave.size);
  return lanes;
}

[[gnu::always_inline]] inline void commit(Wave &wave, const Step &step, const Outputs &outputs,
                                          uint64_t lanes) {
  for (unsigned plane = 0; plane < step.targets.size(); ++plane)
    write(wave, step.targets[plane], outputs.value[plane], lanes);
  for (unsigned mask : step.masks) {
    uint64_t flags = 0;
    for (unsigned first = 0; first < wave.size; first += rowLanes)
      flags |= uint64_t(ballot(rowAt(outputs.flag, first))) << first;
    wave.setMask(mask, flags & lanes);
  }
}

CHERT_VECTORIZED void runOne(Wave &wave, const Step &step) {
  Outputs outputs;
  commit(wave, step, outputs, compute(wave, step, outputs));
}

CHERT_VECTORIZED void runTwo(Wave &wave, const std::array<Step, 2> &steps) {
  std::array<Outputs, 2> outputs;
  uint64_t lanes = 0;
  for (unsigned i = 0; i < 2; ++i)
    lanes = compute(wave, steps[i], outputs[i]);
  for (unsigned i = 0; i < 2; ++i)
    commit(wave, steps[i], outputs[i], lanes);
}

CHERT_VECTORIZED void runScalar(Wave &wave, const Step &step) {
  Outputs outputs;
  compute(wave, step, outputs);
  if (step.targets.empty()) {
    wave.s(reg::scc) = outputs.flag[0];
    return;
  }
  Row &row = rowAt(outputs.value[0], 0);
  finish(wave, step.targets[0], row, Row(0));
  wave.s(step.targets[0].index) = row[0];
}

} // namespace

Loop::Function Loop::pick() const {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4"))
    return versions[2];
  if (__builtin_cpu_supports("x86-64-v3"))
    return versions[1];
#endif
  return versions[0];
}

Action actionOf(Step step) {
  return [step = std::move(step)](Wave &wave) { runOne(wave, step); };
}

Action actionOf(Step first, Step second) {
  return [steps = std::array{std::move(first), std::move(second)}](Wave &wave) {
    runTwo(wave, steps);
  };
}

Action scalarActionOf(Step step) {
  return [step = std::move(step)](Wave &wave) { runScalar(wave, step); };
}

} // namespace chert::emulator
