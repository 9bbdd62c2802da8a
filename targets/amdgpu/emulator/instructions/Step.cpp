#include "targets/amdgpu/emulator/instructions/Step.h"

using namespace llvm;

namespace chert::emulator {
namespace {

void clampDoubles(Outputs &outputs, unsigned lanes) {
  for (unsigned lane = 0; lane < lanes; ++lane) {
    auto value = detail::get<double>(&outputs.value[0], &outputs.value[1], lane);
    detail::put(outputs, lane, value > 0 ? std::min(value, 1.0) : 0.0);
  }
}

/// Most steps are plain: whole words in and out, with no modifier. They skip all tests for one.
bool isPlain(const Step &step) {
  return all_of(step.inputs, [](const Step::Input &input) { return input.source.isPlain(); }) &&
         all_of(step.targets, std::mem_fn(&Target::isPlain)) && !step.clampsDouble && !step.dpp;
}

template <unsigned Size>
[[gnu::always_inline]] inline const Lanes &readPlain(Wave &wave, const Source &source,
                                                     Lanes &buffer) {
  if (source.kind == Source::Kind::Vector)
    return wave.v(source.index);
  for (unsigned first = 0; first < Size; first += rowLanes)
    rowAt(buffer, first) = source.index ? wave.s(source.index) : uint32_t(source.constant);
  return buffer;
}

/// Gives the lanes to write. `PlainSize` is the size of the wave for a plain step, and else 0.
template <unsigned PlainSize>
[[gnu::always_inline]] inline uint64_t compute(Wave &wave, const Step &step, Outputs &outputs) {
  std::array<Lanes, 2 * maxArity> buffers;
  Inputs inputs;
  for (const auto &[source, plane] : step.inputs)
    inputs[plane] = PlainSize ? &readPlain<PlainSize>(wave, source, buffers[plane])
                              : &read(wave, source, buffers[plane]);
  uint64_t lanes = wave.exec();
  std::array<Lanes, 2> moved;
  if (!PlainSize && step.dpp)
    for (const auto &[source, plane] : step.inputs)
      if (plane < moved.size()) {
        lanes = step.dpp->move(*inputs[plane], moved[plane], wave);
        inputs[plane] = &moved[plane];
      }
  step.loop(inputs, outputs, wave.size);
  if (!PlainSize && step.clampsDouble)
    clampDoubles(outputs, wave.size);
  return lanes;
}

template <unsigned PlainSize>
[[gnu::always_inline]] inline void commit(Wave &wave, const Step &step, const Outputs &outputs,
                                          uint64_t lanes) {
  const Lanes *values = outputs.value.data();
  for (const Target &target : step.targets)
    if constexpr (PlainSize)
      std::memcpy(&wave.v(target.index), values++, PlainSize * sizeof(uint32_t));
    else
      write(wave, target, *values++, lanes);
  for (unsigned mask : step.masks) {
    uint64_t flags = 0;
    for (unsigned first = 0; first < wave.size; first += rowLanes)
      flags |= uint64_t(ballot(rowAt(outputs.flag, first))) << first;
    wave.setMask(mask, flags & lanes);
  }
}

template <unsigned PlainSize>
[[gnu::always_inline]] inline void runAs(Wave &wave, const Step &first, const Step *second) {
  Outputs firsts, seconds;
  uint64_t lanes = compute<PlainSize>(wave, first, firsts);
  if (second) {
    compute<PlainSize>(wave, *second, seconds);
    commit<PlainSize>(wave, *second, seconds, lanes);
  }
  commit<PlainSize>(wave, first, firsts, lanes);
}

CHERT_VECTORIZED void runAny(Wave &wave, const Step &first, const Step *second) {
  runAs<0>(wave, first, second);
}

CHERT_VECTORIZED void runPlain(Wave &wave, const Step &first, const Step *second) {
  if (wave.exec() != wave.allLanes || wave.flushesDenormals())
    runAny(wave, first, second);
  else if (wave.size == maxLanes)
    runAs<maxLanes>(wave, first, second);
  else
    runAs<rowLanes>(wave, first, second);
}

/// A plain step from three vector registers to one. A chip with no matrix unit runs little else.
struct MultiplyAdd {
  static std::optional<MultiplyAdd> of(const Step &step) {
    if (!isPlain(step) || step.inputs.size() != 3 || step.targets.size() != 1 ||
        !step.masks.empty())
      return std::nullopt;
    MultiplyAdd quick{{}, step.targets[0].index};
    for (auto [place, input] : enumerate(step.inputs)) {
      if (input.source.kind != Source::Kind::Vector || input.plane != 2 * place)
        return std::nullopt;
      quick.sources[place] = input.source.index;
    }
    return quick;
  }

  std::array<unsigned, 3> sources;
  unsigned target;
};

CHERT_VECTORIZED void runMultiplyAdd(Wave &wave, const Step &step, const MultiplyAdd &quick) {
  if (wave.size != rowLanes || wave.s(reg::exec) != UINT32_MAX || wave.flushesDenormals())
    return runPlain(wave, step, nullptr);
  Inputs inputs;
  for (unsigned place = 0; place < 3; ++place)
    inputs[2 * place] = &wave.v(quick.sources[place]);
  Outputs outputs;
  step.loop(inputs, outputs, rowLanes);
  rowAt(wave.v(quick.target), 0) = rowAt(outputs.value[0], 0);
}

CHERT_VECTORIZED void runScalar(Wave &wave, const Step &step) {
  Outputs outputs;
  compute<0>(wave, step, outputs);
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
  if (std::optional<MultiplyAdd> quick = MultiplyAdd::of(step))
    return
        [quick = *quick, step = std::move(step)](Wave &wave) { runMultiplyAdd(wave, step, quick); };
  return [isPlain = isPlain(step), step = std::move(step)](Wave &wave) {
    isPlain ? runPlain(wave, step, nullptr) : runAny(wave, step, nullptr);
  };
}

Action actionOf(Step first, Step second) {
  return [arePlain = isPlain(first) && isPlain(second), first = std::move(first),
          second = std::move(second)](Wave &wave) {
    arePlain ? runPlain(wave, first, &second) : runAny(wave, first, &second);
  };
}

Action scalarActionOf(Step step) {
  return [step = std::move(step)](Wave &wave) { runScalar(wave, step); };
}

} // namespace chert::emulator
