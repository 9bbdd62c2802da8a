#include "targets/amdgpu/emulator/Trace.h"

#include "targets/amdgpu/emulator/Workgroup.h"

using namespace llvm;

namespace chert::emulator {
namespace {

void printRegister(raw_ostream &os, unsigned index, ArrayRef<uint32_t> lanes) {
  constexpr unsigned lanesPerLine = 8, nameWidth = 16;
  if (all_equal(lanes))
    lanes = lanes.take_front();
  os << right_justify(reg::name(index), nameWidth) << " =";
  for (auto [lane, value] : enumerate(lanes)) {
    if (lane && lane % lanesPerLine == 0)
      os << '\n' << indent(nameWidth + 2);
    os << ' ' << format_hex_no_prefix(value, 8);
  }
  os << '\n';
}

} // namespace

uint64_t traceStep(Wave &wave, raw_ostream &os) {
  std::vector<std::pair<unsigned, Lanes>> vectors;
  for (RegisterRange range : wave.group.launch.allocated)
    for (unsigned index = range.first; index < range.end(); ++index)
      vectors.emplace_back(index, wave.v(index));
  auto scalars = wave.scalars;

  uint64_t count = wave.run(1);

  os << formatv("{0:x-6}  {1}\n", wave.current->address, wave.current->text);
  for (const auto &[index, before] : vectors)
    if (before != wave.v(index))
      printRegister(os, index, ArrayRef(wave.v(index).data(), wave.size));
  for (unsigned index = reg::s0; index < reg::sink; ++index)
    if (scalars[index - reg::s0] != wave.s(index))
      printRegister(os, index, wave.s(index));
  return count;
}

} // namespace chert::emulator
