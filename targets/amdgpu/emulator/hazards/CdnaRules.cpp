// The wait states of CDNA 1 to 4: section 4.5 of each ISA manual, the table of its chapter on
// matrix instructions, and the errata found since.
#include "targets/amdgpu/emulator/hazards/Rules.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace chert::emulator {
namespace {

using enum Generation;
using E = const Effects &;

constexpr Generations allCdna{Cdna1, Cdna4};

//===--- Scalar and vector instructions ---===//

RegisterSet valuWritesSgpr(E e) { return onlyIf(e.unit == Unit::Valu, e.writes & scalarRegisters); }
RegisterSet valuWritesMask(E e) {
  return onlyIf(e.unit == Unit::Valu, e.writes & (vccRegisters | execRegisters));
}
RegisterSet valuWritesScalar(E e) { return valuWritesSgpr(e) | valuWritesExec(e); }
RegisterSet valuWrites(E e) { return onlyIf(e.unit == Unit::Valu, e.writes); }
RegisterSet vmemReads(E e) { return onlyIf(e.unit == Unit::Vmem, e.reads); }

bool readsLane(E e) { return e.is("v_readlane") || e.is("v_readfirstlane"); }
RegisterSet laneSelect(E e) {
  return onlyIf(e.is("v_readlane") || e.is("v_writelane"), e.operand(2));
}

/// The first source alone comes from other lanes. A carry may stand before it.
RegisterSet dppSource(E e) {
  return onlyIf(e.isDpp, e.operand(e.mnemonic.contains("_co_") ? 2 : 1));
}

RegisterSet readsZeroFlag(E e) {
  return onlyIf(e.isVector() && e.mentions("vccz"), vccRegisters) |
         onlyIf(e.isVector() && e.mentions("execz"), execRegisters);
}

/// A carry or a mask, which is the last operand, takes another way than a constant does.
RegisterSet valuReadsConstant(E e) {
  if (e.unit != Unit::Valu || e.is("v_div_fmas"))
    return {};
  bool takesMask = e.is("v_cndmask") || e.is("v_addc") || e.is("v_subb");
  return takesMask ? e.reads - e.operands.back().registers : e.reads;
}

/// Writing part of a register reads the rest.
RegisterSet valuConsumes(E e) { return vectorReads(e) | onlyIf(e.shiftsResult, e.writes); }

RegisterSet saluWritesM0(E e) {
  return onlyIf(e.unit == Unit::Salu, e.writes & RegisterRange{reg::m0, 1});
}
/// The manuals leave out a buffer load to LDS, and AMD's kernels do not pad for it.
RegisterSet readsM0Early(E e) {
  return onlyIf((e.unit == Unit::Vmem && e.mentions("lds") && !e.is("buffer_load")) ||
                    e.mentions("addtid") || e.is("s_movrel") || e.is("s_sendmsg"),
                RegisterRange{reg::m0, 1});
}

/// Hardware registers are outside the numbering, so this stands for them all.
constexpr RegisterRange hardwareRegister{reg::sink, 1};
unsigned afterSetreg(E first, E second) {
  return first.instruction->immediate % 64 == second.instruction->immediate % 64 ? 2 : 0;
}

/// Data of more than 8 bytes is read over several cycles.
RegisterSet wideStoreData(E e) {
  RegisterSet data;
  if (e.unit == Unit::Vmem && (e.mentions("_store") || e.mentions("_cmpswap")))
    for (const Operand &operand : e.operands)
      if (operand.isVector() && operand.registers.count > 2)
        data.insert(operand.registers);
  return data;
}

/// A buffer store whose scalar offset is a register needs one less.
unsigned afterWideStore(E store, E) {
  bool offsetInRegister = store.mnemonic.contains("buffer_") && store.operands.back().isScalar();
  return (store.generation >= Cdna3 ? 2 : 1) - offsetInRegister;
}

//===--- Dot products ---===//

RegisterSet dotWrites(E e) { return onlyIf(e.is("v_dot"), e.writes); }
RegisterSet usesResult(E e) { return e.reads | onlyIf(e.unit == Unit::Valu, e.writes); }

/// A chain of one kind of dot product forwards its accumulator.
unsigned afterDot(E first, E second) {
  RegisterSet factors = RegisterSet(second.operand(1)) | second.operand(2);
  return first.mnemonic == second.mnemonic && !factors.intersects(first.writes) ? 0 : 3;
}

//===--- MFMA ---===//

bool isF64(E e) { return e.is("v_mfma_f64"); }
/// From CDNA3 on, MFMAs on f32 run outside the matrix core proper, which the manuals call XDL.
bool isXdl(E e) { return e.generation < Cdna3 || !e.mnemonic.ends_with("_f32"); }

/// A pass is four cycles.
unsigned passesOf(E e) {
  if (e.mentions("_4x4x"))
    return 2;
  unsigned passes = e.mentions("_32x32x") ? 16 : 8;
  bool hasBlocks = e.mentions("_2b_") || e.mentions("_4b_");
  if (e.generation < Cdna3 || hasBlocks || !isXdl(e))
    return passes;
  if (!e.mentions("f8f6f4"))
    return passes / 2;
  // Formats 0 and 1 have 8 bits, and take twice as long as the narrower ones.
  auto isNarrow = [&](StringRef field) {
    return e.mentions(field) && !e.mentions((field + "1").str());
  };
  return isNarrow("cbsz:") && isNarrow("blgp:") ? passes / 2 : passes;
}

RegisterSet mfmaWrites(E e) { return onlyIf(!isF64(e), matrixWrites(e)); }
RegisterSet mfmaReadsAccumulator(E e) {
  return e.unit == Unit::Matrix ? accumulatorOf(e) : RegisterRange{};
}
RegisterSet xdlReadsAccumulator(E e) {
  return onlyIf(!isF64(e) && isXdl(e), mfmaReadsAccumulator(e));
}
RegisterSet otherUnitReads(E e) { return onlyIf(e.unit == Unit::Valu || e.isMemory(), e.reads); }

/// On CDNA1, `v_accvgpr_write` goes through the matrix unit.
bool entersMatrixUnit(E e) {
  return e.unit == Unit::Matrix || (e.generation == Cdna1 && e.is("v_accvgpr_write"));
}
RegisterSet valuWritesOperand(E e) {
  return onlyIf(e.generation > Cdna1 || !entersMatrixUnit(e), valuWritesVgpr(e));
}

/// Until the result is in the registers.
unsigned untilResult(E mfma, E) {
  unsigned passes = passesOf(mfma);
  if (mfma.generation == Cdna1 || !isXdl(mfma))
    return passes + 2;
  return passes + 3 + (mfma.generation == Cdna4 && passes > 2);
}

unsigned untilFactor(E first, E second) {
  return first.generation == Cdna1 ? 4 : untilResult(first, second);
}

unsigned untilOverwrite(E mfma, E second) {
  return mfma.generation == Cdna1 ? passesOf(mfma) - 1 : untilResult(mfma, second);
}

/// A chain of one kind of MFMA on the very same registers forwards its accumulator.
unsigned untilAccumulator(E first, E second) {
  unsigned passes = passesOf(first);
  Generation generation = first.generation;
  bool isChain = first.operand(0) == accumulatorOf(second) && passes == passesOf(second) &&
                 (generation < Cdna3 || first.mnemonic == second.mnemonic);
  if (isChain)
    return generation >= Cdna3 && passes == 2 ? 2 : 0;
  if (generation == Cdna1)
    return 2;
  if (generation == Cdna2)
    return passes;
  if (!isXdl(first))
    return generation == Cdna4 && isXdl(second) ? 0 : passes;
  return passes + 1 + (generation == Cdna4 && (passes > 2 || isXdl(second)));
}

unsigned untilAccumulatorIsRead(E mfma, E) {
  unsigned passes = passesOf(mfma);
  return mfma.generation == Cdna1 ? std::max(passes, 3U) - 3 : passes - 1;
}

unsigned afterAccvgprWrite(E first, E second) {
  return second.unit == Unit::Matrix && !matrixReadsFactors(second).intersects(first.writes) ? 1
                                                                                             : 3;
}

// clang-format off
constexpr Rule rules[] = {
    {"sgpr-to-vmem",      allCdna, valuWritesSgpr, vmemReads, 5},
    {"lane-select",       allCdna, valuWritesSgpr, laneSelect, 4},
    {"vcc-to-div-fmas",   allCdna, valuWritesMask,
        [](E e) { return onlyIf(e.is("v_div_fmas"), vccRegisters); }, 4},
    {"mask-to-zero-flag", allCdna, valuWritesMask, readsZeroFlag, 5},
    {"vgpr-to-dpp",       allCdna, valuWritesVgpr, dppSource, 2},
    {"exec-to-dpp",       allCdna, valuWritesExec,
        [](E e) { return onlyIf(e.isDpp, execRegisters); }, 5},
    {"m0",                allCdna, saluWritesM0, readsM0Early, 1},
    {"setreg",            allCdna, [](E e) { return onlyIf(e.is("s_setreg"), hardwareRegister); },
        [](E e) { return onlyIf(e.is("s_setreg") || e.is("s_getreg"), hardwareRegister); },
        2, afterSetreg},
    {"store-data",        allCdna, wideStoreData,
        [](E e) { return onlyIf(e.isVector(), e.writes); }, 2, afterWideStore},

    {"sgpr-to-valu",      {Cdna3, Cdna4}, valuWritesScalar, valuReadsConstant, 2},
    {"exec-to-lane",      {Cdna3, Cdna4}, valuWritesExec,
        [](E e) { return onlyIf(readsLane(e) || e.is("v_writelane"), execRegisters); }, 4},
    {"vgpr-to-readlane",  {Cdna3, Cdna4}, valuWritesVgpr,
        [](E e) { return onlyIf(readsLane(e), e.reads); }, 1},
    {"shifted-result",    {Cdna3, Cdna4}, [](E e) { return onlyIf(e.shiftsResult, e.writes); },
        valuConsumes, 1},
    {"transcendental",    {Cdna3, Cdna4}, transcendentalWrites,
        [](E e) { return onlyIf(!e.isTranscendental, vectorReads(e)); }, 1},
    {"exec-to-permlane",  {Cdna4, Cdna4}, valuWritesExec, permlaneUsesExec, 4},
    {"vgpr-to-permlane",  {Cdna4, Cdna4}, valuWritesVgpr,
        [](E e) { return onlyIf(e.is("v_permlane"), e.reads); }, 2},
    {"dot-result",        {Cdna2, Cdna4}, dotWrites, usesResult, 3, afterDot},

    {"vgpr-to-mfma",      allCdna, valuWritesOperand,
        [](E e) { return onlyIf(entersMatrixUnit(e), e.reads); }, 2},
    {"exec-to-mfma",      allCdna, valuWritesExec,
        [](E e) { return onlyIf(entersMatrixUnit(e), execRegisters); }, 4},
    {"mfma-result",       allCdna, mfmaWrites, otherUnitReads, 20, untilResult},
    {"mfma-to-factor",    allCdna, mfmaWrites, matrixReadsFactors, 20, untilFactor},
    {"mfma-to-accumulator", allCdna, mfmaWrites, mfmaReadsAccumulator, 18, untilAccumulator},
    {"mfma-result-overwritten", allCdna, mfmaWrites, valuWrites, 20, untilOverwrite},
    {"mfma-accumulator-overwritten", allCdna,
        [](E e) { return xdlReadsAccumulator(e) - e.writes; }, valuWrites,
        15, untilAccumulatorIsRead},
    {"accvgpr-write",     {Cdna1, Cdna1},
        [](E e) { return onlyIf(e.is("v_accvgpr_write"), e.writes); }, vectorReads,
        3, afterAccvgprWrite},
    {"accvgpr-read",      {Cdna1, Cdna1},
        [](E e) { return onlyIf(e.is("v_accvgpr_read"), e.writes); },
        [](E e) { return onlyIf(e.isMemory(), e.reads); }, 2},
};
// clang-format on

bool shiftsByLastRegister(E e, unsigned allocatedVgprs) {
  return (e.is("v_lshlrev_b64") || e.is("v_lshrrev_b64") || e.is("v_ashrrev_i64")) &&
         e.operand(1).end() == std::min(allocatedVgprs, reg::a0);
}

constexpr Erratum errata[] = {
    {"shift64",
     {Cdna2, Cdna4},
     shiftsByLastRegister,
     "takes its shift count from the last register of the wave"},
    {"packed-fma",
     {Cdna4, Cdna4},
     [](E e, unsigned) { return e.is("v_pk_fma_f32") && e.mentions("op_sel:[0,1,0]"); },
     "can lose the product of its low half"},
};

} // namespace

RuleBook cdnaRules() { return {rules, errata}; }

} // namespace chert::emulator
