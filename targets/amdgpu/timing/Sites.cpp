#include "targets/amdgpu/timing/Sites.h"

#include "targets/amdgpu/emulator/instructions/Decoders.h"

using namespace llvm;
using namespace chert::emulator;

namespace chert::timing {
namespace {

/// A taken branch refills the wave's instruction buffer. Those in loops mostly are.
constexpr int branchSlots = 3;

/// From a name such as `v_mfma_f32_16x16x32_bf16`.
void describeMatrix(Site &site, Assembly &assembly, const UnitFigures &unit) {
  StringRef name = assembly.mnemonic;
  StringRef rest = name.take_front(name.find('x')).rsplit('_').second;
  int side = 16, depth = 4;
  rest.getAsInteger(10, side);
  rest = name.split('x').second.split('x').second;
  rest.consumeInteger(10, depth);
  int bits = rest.contains("16") ? 16 : rest.contains("32") || rest.contains("64") ? 32 : 8;
  site.busy = (bits == 32 ? 32 : unit.matrix) * std::max(side / 16, 1);
  if (rest.contains("f8f6f4")) {
    // Formats 0 and 1 have 8 bits.
    bits = std::min(assembly.number("cbsz").value_or(0), assembly.number("blgp").value_or(0)) < 2
               ? 8
               : 4;
    site.busy *= bits / 4;
  }
  site.multiplyAdds = side * side * depth;
  site.peakCycles = bits == 32 ? site.busy
                               : double(site.multiplyAdds) / unit.multiplyAdds *
                                     std::max(bits, unit.narrowestBits) / 16;
  if (assembly.isa.isRdna)
    site.busy = int(site.peakCycles);
  site.isNarrow = bits < 16;
  site.isWide = side == 32;
}

int vectorCycles(const FlowNode &node, const UnitFigures &unit) {
  if (node.isTranscendental)
    return unit.transcendental;
  bool isQuarterRate = node.is("v_mul_lo_u32") || node.is("v_mul_hi_") || node.is("v_mad_u64") ||
                       node.is("v_mad_i64");
  return unit.issue * (isQuarterRate ? 4 : 1);
}

Port memoryPort(const FlowNode &node) {
  if (node.unit == Unit::Lds)
    return node.writes.empty() ? Port::LdsWrite : Port::LdsRead;
  if (node.mnemonic.contains("_load"))
    return node.writes.empty() ? Port::LoadToLds : Port::Load;
  // A write-back or an invalidation takes a trip to the cache, as a store does.
  return Port::Store;
}

} // namespace

Site::Site(const FlowNode &node, const Launch &launch, const UnitFigures &unit)
    : instruction(node.instruction), issue(unit.issue) {
  Assembly assembly(StringRef(instruction->text).split(" :: ").first, launch.isa,
                    launch.kernel.waveSize);
  assembly.immediate = instruction->immediate;
  if (node.unit == Unit::Matrix) {
    port = Port::Matrix;
    describeMatrix(*this, assembly, unit);
  } else if (node.unit == Unit::Valu) {
    bool isPacked = node.is("v_pk_") && node.mnemonic.ends_with("_f32");
    port = isPacked && unit.packedUsesMatrix ? Port::Packed : Port::Vector;
    busy = vectorCycles(node, unit);
  } else if (node.isMemory()) {
    port = memoryPort(node);
    width = 4 * std::max<int>(node.operand(node.writes.empty()).count, 1);
  } else if (node.unit == Unit::Smem) {
    port = Port::ScalarLoad;
  } else if (std::optional<Wait> counts = readWait(assembly)) {
    port = Port::Wait;
    wait = *counts;
  } else if (node.is("s_barrier") && !node.is("s_barrier_signal")) {
    port = Port::Barrier;
  } else if (node.is("s_nop")) {
    issue *= int(node.waitStates());
  } else if (node.is("s_setprio")) {
    priority = instruction->immediate & 3;
  } else if (node.is("s_delay_alu")) {
    issue = 0;
  } else {
    port = Port::Scalar;
    issue *= instruction->kind == InstructionKind::Branch ? branchSlots : 1;
  }
  for (unsigned index = 0; unit.vectorLatency && index < reg::s0; ++index) {
    if (node.reads.contains(index))
      reads.push_back(index);
    if (node.writes.contains(index) && node.isVector())
      writes.push_back(index);
  }
}

} // namespace chert::timing
