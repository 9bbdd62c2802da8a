#include "targets/amdgpu/emulator/hazards/Effects.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace chert::emulator {
namespace {

bool startsWithAny(StringRef name, std::initializer_list<StringLiteral> prefixes) {
  return any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

bool containsAny(StringRef name, std::initializer_list<StringLiteral> parts) {
  return any_of(parts, [&](StringRef part) { return name.contains(part); });
}

Unit unitOf(StringRef name) {
  if (name.starts_with("v_"))
    return startsWithAny(name, {"v_mfma", "v_smfmac", "v_wmma", "v_swmmac"}) ? Unit::Matrix
                                                                             : Unit::Valu;
  if (name.starts_with("ds_"))
    return Unit::Lds;
  if (startsWithAny(name, {"buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_"}))
    return Unit::Vmem;
  return startsWithAny(name, {"s_load", "s_store", "s_buffer", "s_atomic", "s_scratch", "s_dcache",
                              "s_prefetch", "s_mem", "s_atc", "s_gl1"})
             ? Unit::Smem
             : Unit::Salu;
}

bool swapsOperands(StringRef name) { return name.starts_with("v_") && name.contains("_swap"); }

/// How many of the leading operands are written.
unsigned destinationCount(StringRef name, Unit unit, bool isRdna, bool writesLds) {
  switch (unit) {
  case Unit::Salu:
    return !startsWithAny(name, {"s_cmp", "s_bitcmp", "s_cbranch", "s_set", "s_wait", "s_sleep",
                                 "s_barrier", "s_rfe"});
  case Unit::Valu:
  case Unit::Matrix:
    if (name.starts_with("v_cmpx"))
      return !isRdna;
    // The second is a carry.
    return 1 + (swapsOperands(name) || name.contains("_co_") ||
                startsWithAny(name, {"v_div_scale", "v_mad_u64", "v_mad_i64"}));
  default:
    return !writesLds && containsAny(name, {"_load", "_read", "_rtn", "permute", "swizzle"});
  }
}

bool readsDestination(StringRef name) {
  return swapsOperands(name) || containsAny(name, {"mac_", "dot2c", "dot4c", "dot8c", "dot2acc",
                                                   "s_addk", "s_mulk", "s_cmov", "s_bitset"});
}

bool shiftsItsResult(Assembly &assembly) {
  if (std::optional<StringRef> part = assembly.take("dst_sel"))
    return part != "DWORD";
  // In packed instructions, `op_sel` speaks only of the sources.
  if (containsAny(assembly.mnemonic, {"v_pk_", "v_dot", "_mix", "v_mfma"}))
    return false;
  SmallVector<unsigned, 8> selectors = assembly.list("op_sel");
  // Stochastic conversions to fp8 choose a byte with the last two.
  size_t ofResult = assembly.mnemonic.contains("_sr_") ? 2 : 1;
  return is_contained(ArrayRef(selectors).take_back(ofResult), 1U);
}

RegisterSet sameParity(const Assembly &x, const Assembly &y) {
  RegisterSet found;
  for (auto [a, b] : drop_begin(zip(ArrayRef(x.operands).take_front(3), y.operands)))
    if (a.isVector() && b.isVector() && a.registers.first != b.registers.first &&
        a.registers.first % 2 == b.registers.first % 2)
      found = found | a.registers | b.registers;
  return found;
}

} // namespace

Effects::Effects(const Instruction &instruction, const Isa &isa, unsigned waveSize)
    : instruction(&instruction), generation(isa.generation) {
  auto [firstText, secondText] = StringRef(instruction.text).split(" :: ");
  Assembly first(firstText, isa, waveSize);
  mnemonic = first.mnemonic;
  operands = first.operands;
  unit = unitOf(mnemonic);
  addOperands(first);
  if (!secondText.empty()) {
    Assembly second(secondText, isa, waveSize);
    addOperands(second);
    sameParitySources = sameParity(first, second);
  }
  if (unit != Unit::Valu)
    return;
  isTranscendental = startsWithAny(
      mnemonic, {"v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"});
  isDpp = first.encoding.ends_with("_dpp");
  shiftsResult = shiftsItsResult(first);
}

void Effects::addOperands(const Assembly &assembly) {
  StringRef name = assembly.mnemonic;
  bool writesLds = unit == Unit::Vmem && mentions("lds");
  unsigned destinations = destinationCount(name, unit, assembly.isa.isRdna, writesLds);
  for (auto [position, each] : enumerate(assembly.operands)) {
    if (position < destinations)
      writes.insert(each.registers);
    if (position >= destinations || readsDestination(name))
      reads.insert(each.registers);
  }

  auto maskWords = uint16_t(assembly.waveSize / 32);
  if (containsAny(name, {"v_cmpx", "saveexec", "wrexec"}))
    writes.insert(RegisterRange{reg::exec, maskWords});
  if (startsWithAny(name, {"v_div_fmas", "v_dual_cndmask", "s_cbranch_vcc"}))
    reads.insert(RegisterRange{reg::vcc, maskWords});
}

unsigned Effects::waitStates() const {
  return mnemonic == "s_nop" ? 1 + instruction->immediate % 16 : 1;
}

RegisterRange Effects::operand(unsigned position) const {
  return position < operands.size() ? operands[position].registers : RegisterRange{};
}

} // namespace chert::emulator
