// The hazards of RDNA 2 to 4. These chips check most dependences themselves, so an `s_nop` is
// seldom the cure: they want vector instructions in between, or a wait for a counter.
#include "targets/amdgpu/emulator/hazards/Rules.h"

using namespace llvm;

namespace chert::emulator {
namespace {

using enum Generation;
using E = const Effects &;

/// The fields of `s_waitcnt_depctr`, which RDNA4 calls `s_wait_alu`. Each counts unfinished writes.
enum Counter : uint16_t { SaSdst = 0x0001, VaVcc = 0x0002, VaSdst = 0x0E00, VaVdst = 0xF000 };

bool waitsUntilZero(E e, Counter counter) {
  return (e.is("s_waitcnt_depctr") || e.is("s_wait_alu")) && !(e.instruction->immediate & counter);
}

bool waitsForVgprs(E, E later) { return later.isMemory() || waitsUntilZero(later, VaVdst); }

bool isHeldBack(E first, E later) {
  return later.is("s_delay_alu") || later.isDelayed || waitsForVgprs(first, later);
}

// On RDNA4, once a VALU has read either SGPR of an aligned pair, later instructions can miss a
// write to that pair, until the program waits for the write.

RegisterSet writesPairReadByValu(E e) {
  RegisterSet found;
  if (e.writes.intersects(scalarRegisters))
    for (unsigned index = reg::s0; index < reg::m0; ++index)
      if (e.writes.contains(index) && e.pairsReadByValu >> (index - reg::s0) / 2 & 1)
        found.insert(index);
  return found;
}

bool waitsForAllSgprs(E e) {
  return e.unit == Unit::Smem || e.is("buffer_") || e.is("tbuffer_") || e.is("image_");
}

bool waitsForSalu(E, E later) { return waitsForAllSgprs(later) || waitsUntilZero(later, SaSdst); }

/// A scalar instruction that reads an SGPR waits for the VALU's writes of that kind by itself.
bool waitsForValu(E first, E later) {
  bool isVcc = first.writes.intersects(vccRegisters);
  return waitsForAllSgprs(later) || waitsUntilZero(later, isVcc ? VaVcc : VaSdst) ||
         (later.unit == Unit::Salu &&
          later.reads.intersects(isVcc ? vccRegisters : scalarRegisters - vccRegisters));
}

// clang-format off
constexpr Rule rules[] = {
    {"exec-to-permlane", {Rdna2, Rdna4}, valuWritesExec, permlaneUsesExec,
        1, nullptr, Measure::VectorInstructions},
    {"wmma-to-factor",   {Rdna3, Rdna4}, matrixWrites, matrixReadsFactors,
        1, nullptr, Measure::VectorInstructions},
    {"transcendental",   {Rdna3, Rdna3}, transcendentalWrites, vectorReads,
        6, nullptr, Measure::VectorInstructions, waitsForVgprs, "a wait for va_vdst"},
    {"dual-issue-interlock", {Rdna3, Rdna35}, valuWritesVgpr, [](E e) { return e.sameParitySources; },
        4, nullptr, Measure::WaitStates, isHeldBack, "a wait for va_vdst"},
    {"salu-sgpr-write",  {Rdna4, Rdna4},
        [](E e) { return onlyIf(e.unit == Unit::Salu, writesPairReadByValu(e)); },
        [](E e) { return onlyIf(e.unit == Unit::Salu || e.isVector(), e.reads); },
        1, nullptr, Measure::Nothing, waitsForSalu, "a wait for sa_sdst"},
    {"valu-sgpr-write",  {Rdna4, Rdna4},
        [](E e) { return onlyIf(e.isVector(), writesPairReadByValu(e)); }, vectorReads,
        1, nullptr, Measure::Nothing, waitsForValu, "a wait for va_sdst or va_vcc"},
};
// clang-format on

constexpr Erratum errata[] = {
    {"dual-issue-parity",
     {Rdna3, Rdna35},
     [](E e, unsigned) { return !e.sameParitySources.empty(); },
     "has two first, or two second, sources of the same parity, and can read one of them stale",
     /*isLatent=*/true},
};

} // namespace

RuleBook rdnaRules() { return {rules, errata}; }

} // namespace chert::emulator
