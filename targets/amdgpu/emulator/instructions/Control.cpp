// Branches, waits, barriers, the mode register, and hints.
#include "targets/amdgpu/emulator/Launch.h"
#include "targets/amdgpu/emulator/Wave.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"

using namespace llvm;

namespace chert::emulator {
namespace {

template <auto IsTaken>
Action branch(Assembly &assembly) {
  return [target = assembly.nextAddress + 4 * int64_t(int16_t(assembly.immediate))](Wave &wave) {
    if (IsTaken(wave))
      wave.jump(target);
  };
}

template <bool IsSet>
Action branchOnVcc(Assembly &assembly) {
  assembly.uses.insert(RegisterRange{reg::vcc, uint16_t(assembly.waveSize / 32)});
  return branch<[](Wave &wave) { return (wave.mask(reg::vcc) != 0) == IsSet; }>(assembly);
}

Action getPc(Assembly &assembly) {
  return [to = assembly.scalar(0, 2), pc = imageAddress + assembly.nextAddress](Wave &wave) {
    wave.setPair(to, pc);
  };
}

Action setPc(Assembly &assembly) {
  return
      [pc = Uniform(assembly, 0, Format::U64)](Wave &wave) { wave.jump(pc(wave) - imageAddress); };
}

Action swapPc(Assembly &assembly) {
  return [save = getPc(assembly), pc = Uniform(assembly, 1, Format::U64)](Wave &wave) {
    wave.jump(pc(wave) - imageAddress);
    save(wave);
  };
}

/// For an instruction whose operands do not matter.
template <auto Effect>
Action just(Assembly &assembly) {
  assembly.ignoreModifiers();
  return Effect;
}

constexpr auto hint = just<[](Wave &) {}>;

constexpr Special branches[] = {
    {"s_branch", branch<[](Wave &) { return true; }>},
    {"s_cbranch_scc0", branch<[](Wave &wave) { return wave.s(reg::scc) == 0; }>},
    {"s_cbranch_scc1", branch<[](Wave &wave) { return wave.s(reg::scc) != 0; }>},
    {"s_cbranch_execz", branch<[](Wave &wave) { return wave.exec() == 0; }>},
    {"s_cbranch_execnz", branch<[](Wave &wave) { return wave.exec() != 0; }>},
    {"s_cbranch_vccz", branchOnVcc<false>},
    {"s_cbranch_vccnz", branchOnVcc<true>},
    {"s_getpc_b64", getPc},
    {"s_setpc_b64", setPc},
    {"s_swappc_b64", swapPc},
    {"s_endpgm", just<[](Wave &wave) { wave.state = Wave::State::Ended; }>},
};

Wait waitForCounters(Assembly &assembly) {
  assembly.take("expcnt");
  auto shared = unsigned(assembly.number("lgkmcnt").value_or(Wait::any));
  return Wait{unsigned(assembly.number("vmcnt").value_or(Wait::any)), shared, shared};
}

/// Those of gfx10 and gfx11 can add a register to the count.
template <Wait (*Make)(unsigned)>
Wait waitForCount(Assembly &assembly) {
  if (assembly.operands.size() > 1 && !assembly.operand(0).isNone())
    assembly.refuse("a count in a register is not modelled");
  return Make(assembly.immediate);
}

Wait waitForNoLoad(Assembly &assembly) {
  assembly.ignoreModifiers();
  return {};
}

struct WaitRow {
  const char *names;
  Wait (*read)(Assembly &);
};

constexpr WaitRow waits[] = {
    {"s_waitcnt", waitForCounters},
    {"s_wait_loadcnt s_waitcnt_vmcnt", waitForCount<[](unsigned n) { return Wait{.vector = n}; }>},
    {"s_wait_dscnt", waitForCount<[](unsigned n) { return Wait{.lds = n}; }>},
    {"s_wait_kmcnt", waitForCount<[](unsigned n) { return Wait{.scalar = n}; }>},
    {"s_waitcnt_lgkmcnt", waitForCount<[](unsigned n) { return Wait{.lds = n, .scalar = n}; }>},
    {"s_wait_loadcnt_dscnt", waitForCount<[](unsigned n) { return Wait{n >> 8 & 63, n & 63}; }>},
    {"s_wait_storecnt_dscnt", waitForCount<[](unsigned n) { return Wait{.lds = n & 63}; }>},
    {"s_wait_idle", waitForCount<[](unsigned) { return Wait{0, 0, 0}; }>},
    {"s_waitcnt_vscnt s_wait_storecnt s_waitcnt_expcnt s_wait_expcnt s_wait_samplecnt "
     "s_wait_bvhcnt",
     waitForNoLoad},
};

void signalBarrier(Wave &wave) {
  if (wave.signalled)
    wave.fault("signals a barrier that the wave has signalled and not yet waited at");
  wave.signalled = wave.scoreboard.progress();
}

void waitAtBarrier(Wave &wave) {
  if (wave.signalled)
    wave.state = Wave::State::AtBarrier;
  else
    wave.fault("is a barrier that cannot complete: the wave has not signalled it");
}

template <void (*Effect)(Wave &)>
Action splitBarrier(Assembly &assembly) {
  if (assembly.operand(0).isScalar() || uint16_t(assembly.operand(0).value) != UINT16_MAX)
    assembly.refuse("only the workgroup's barrier is modelled");
  return Effect;
}

constexpr Special barriers[] = {
    {"s_barrier", just<[](Wave &wave) {
       signalBarrier(wave);
       waitAtBarrier(wave);
     }>},
    {"s_barrier_signal", splitBarrier<signalBarrier>},
    {"s_barrier_wait", splitBarrier<waitAtBarrier>},
};

/// The bits of MODE that an s_getreg or s_setreg names.
uint32_t modeField(Assembly &assembly) {
  constexpr unsigned modeRegister = 1;
  unsigned code = assembly.immediate;
  assembly.ignoreModifiers();
  if (code % 64 != modeRegister)
    assembly.refuse("of the hardware registers, only MODE is modelled");
  return maskTrailingOnes<uint32_t>((code >> 11) + 1) << (code >> 6 & 31);
}

Action setMode(Assembly &assembly, uint32_t mask) {
  return [mask, value = Uniform(assembly, 0)](Wave &wave) {
    wave.setMode((wave.mode & ~mask) | (value(wave) << std::countr_zero(mask) & mask));
  };
}

Action setRegister(Assembly &assembly) {
  // gfx10 kernels say where flat scratch lies, and each wave has its own here anyway.
  if (assembly.take("hwreg").value_or("").starts_with("HW_REG_FLAT_SCR_"))
    return hint(assembly);
  return setMode(assembly, modeField(assembly));
}

Action getMode(Assembly &assembly) {
  return [mask = modeField(assembly), to = assembly.scalar(0)](Wave &wave) {
    wave.s(to) = (wave.mode & mask) >> std::countr_zero(mask);
  };
}

Action sendMessage(Assembly &assembly) {
  if (assembly.take("sendmsg") != "MSG_DEALLOC_VGPRS")
    assembly.refuse("the message is not modelled");
  return hint(assembly);
}

/// The modes are the second byte of the encoding.
Action startIndexing(Assembly &assembly) {
  assembly.ignoreModifiers();
  return
      [offset = Uniform(assembly, 0), modes = uint32_t(assembly.immediate >> 8 & 15)](Wave &wave) {
        wave.s(reg::m0) = (wave.s(reg::m0) & ~0xF0FF) | modes << 12 | (offset(wave) & 0xFF);
        wave.indexesRegisters = true;
      };
}

Action setIndex(Assembly &assembly) {
  return [offset = Uniform(assembly, 0)](Wave &wave) {
    wave.s(reg::m0) = (wave.s(reg::m0) & ~0xFF) | (offset(wave) & 0xFF);
  };
}

constexpr Special others[] = {
    {"s_set_gpr_idx_on", startIndexing},
    {"s_set_gpr_idx_idx", setIndex},
    {"s_set_gpr_idx_off", just<[](Wave &wave) { wave.indexesRegisters = false; }>},
    {"s_nop v_nop s_sleep s_setprio s_clause s_delay_alu s_wait_alu s_waitcnt_depctr "
     "s_inst_prefetch s_set_inst_prefetch_distance s_prefetch_data s_prefetch_inst "
     "s_prefetch_inst_pc_rel s_icache_inv s_dcache_inv s_dcache_wb s_gl1_inv buffer_inv "
     "buffer_invl2 buffer_gl0_inv buffer_gl1_inv buffer_wbinvl1 buffer_wbinvl1_vol global_wb",
     hint},
    {"global_inv global_wbinv buffer_wbl2", just<[](Wave &wave) { wave.issue(Queue::Vector); }>},
    {"s_sendmsg", sendMessage},
    {"s_trap", just<[](Wave &wave) { wave.fault("traps"); }>},
    {"s_code_end", just<[](Wave &wave) { wave.fault("is past the end of the code"); }>},
    {"s_round_mode", [](Assembly &assembly) { return setMode(assembly, 0x0F); }},
    {"s_denorm_mode", [](Assembly &assembly) { return setMode(assembly, 0xF0); }},
    {"s_setreg_b32 s_setreg_imm32_b32", setRegister},
    {"s_getreg_b32", getMode},
};

} // namespace

Action decodeBranch(Assembly &assembly) { return decodeSpecial<branches>(assembly); }

std::optional<Wait> readWait(Assembly &assembly) {
  static const Index<WaitRow> index(waits);
  const WaitRow *row = index[assembly.mnemonic];
  return row ? std::optional(row->read(assembly)) : std::nullopt;
}

Action decodeWait(Assembly &assembly) {
  if (std::optional<Wait> counts = readWait(assembly))
    return [counts = *counts](Wave &wave) { wave.scoreboard.wait(counts); };
  return {};
}

Action decodeBarrier(Assembly &assembly) { return decodeSpecial<barriers>(assembly); }
Action decodeControl(Assembly &assembly) { return decodeSpecial<others>(assembly); }

} // namespace chert::emulator
