#include "targets/amdgpu/emulator/Emulator.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace chert::emulator {

StringRef kindName(InstructionKind kind) {
  static constexpr std::array<const char *, instructionKindCount> names = {
      "scalar", "vector", "matrix", "scalar memory", "vector memory",
      "LDS",    "branch", "wait",   "barrier",       "other"};
  return names[unsigned(kind)];
}

LdsTraffic &LdsTraffic::operator+=(const LdsTraffic &other) {
  instructions += other.instructions;
  bytes += other.bytes;
  conflicts += other.conflicts;
  return *this;
}

Statistics &Statistics::operator+=(const Statistics &other) {
  waves += other.waves;
  for (unsigned kind = 0; kind < instructionKindCount; ++kind)
    instructions[kind] += other.instructions[kind];
  matrixOperations += other.matrixOperations;
  globalBytesRead += other.globalBytesRead;
  globalBytesWritten += other.globalBytesWritten;
  scratchBytes += other.scratchBytes;
  ldsReads += other.ldsReads;
  ldsWrites += other.ldsWrites;
  for (const auto &[address, site] : other.ldsSites) {
    ldsSites[address].instruction = site.instruction;
    ldsSites[address].traffic += site.traffic;
  }
  // The least report is kept, so that it does not depend on which thread ran what.
  for (const auto &[pair, report] : other.races)
    if (auto [known, isNew] = races.try_emplace(pair, report); !isNew)
      known->second = std::min(known->second, report);
  return *this;
}

void Statistics::print(raw_ostream &os) const {
  auto line = [&](const Twine &label, uint64_t count) {
    os << formatv("  {0,-28}{1,16:N}\n", label.str(), count);
  };
  line("waves", waves);
  for (unsigned kind = 0; kind < instructionKindCount; ++kind)
    line(kindName(InstructionKind(kind)) + " instructions", instructions[kind]);
  line("matrix operations", matrixOperations);
  line("global bytes read", globalBytesRead);
  line("global bytes written", globalBytesWritten);
  line("scratch bytes moved", scratchBytes);
  line("LDS bytes read", ldsReads.bytes);
  line("LDS bytes written", ldsWrites.bytes);
  line("LDS bank conflicts, reads", ldsReads.conflicts);
  line("LDS bank conflicts, writes", ldsWrites.conflicts);
  for (const auto &[address, site] : ldsSites)
    if (site.traffic.conflicts)
      os << formatv("    {0,12:N} in {1,9:N} runs of {2:x}  {3}\n", site.traffic.conflicts,
                    site.traffic.instructions, address, site.instruction);
}

} // namespace chert::emulator
