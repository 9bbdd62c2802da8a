#include "targets/amdgpu/emulator/instructions/Dpp.h"

using namespace llvm;

namespace chert::emulator {
namespace {

struct Pattern {
  const char *name;
  /// The lanes that it works within.
  int span;
  /// The origin of lane `i` of those, given the modifier's number.
  int (*origin)(int i, int n);
};

constexpr Pattern patterns[] = {
    {"row_shl", 16, [](int i, int n) { return i + n; }},
    {"row_shr", 16, [](int i, int n) { return i - n; }},
    {"row_ror", 16, [](int i, int n) { return (i - n) & 15; }},
    {"row_xmask", 16, [](int i, int n) { return i ^ n; }},
    {"row_share", 16, [](int, int n) { return n; }},
    {"row_newbcast", 16, [](int, int n) { return n; }},
    {"row_mirror", 16, [](int i, int) { return 15 - i; }},
    {"row_half_mirror", 8, [](int i, int) { return 7 - i; }},
    {"wave_shl", 64, [](int i, int) { return i + 1; }},
    {"wave_shr", 64, [](int i, int) { return i - 1; }},
    {"wave_rol", 64, [](int i, int) { return (i + 1) & 63; }},
    {"wave_ror", 64, [](int i, int) { return (i - 1) & 63; }},
    {"row_bcast", 64, [](int i, int n) { return (i & ~n) - 1; }},
};

} // namespace

Dpp::Dpp(Assembly &assembly)
    : readsZero(assembly.flag("bound_ctrl")), fetchesInactive(assembly.number("fi").value_or(0)) {
  int64_t rows = assembly.number("row_mask").value_or(0xF);
  int64_t banks = assembly.number("bank_mask").value_or(0xF);
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    enabled |= uint64_t(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;

  auto fill = [&](int span, auto origin) {
    for (int lane = 0; lane < int(maxLanes); ++lane) {
      int within = origin(lane % span);
      origins[lane] = int8_t(within < 0 || within >= span ? -1 : lane - lane % span + within);
    }
  };
  for (const char *name : {"quad_perm", "dpp8"})
    if (SmallVector<unsigned, 8> list = assembly.list(name); list.size() == 4 || list.size() == 8) {
      readsZero |= list.size() == 8;
      fill(int(list.size()), [&](int i) { return int(list[i]); });
      return;
    }
  for (const Pattern &pattern : patterns)
    if (std::optional<StringRef> text = assembly.take(pattern.name)) {
      uint8_t n = 0;
      text->getAsInteger(0, n);
      fill(pattern.span, [&](int i) { return pattern.origin(i, n); });
      return;
    }
  assembly.refuse("its DPP control is not modelled");
}

uint64_t Dpp::move(const Lanes &from, Lanes &to, Wave &wave) const {
  uint64_t readable = fetchesInactive ? wave.allLanes : wave.exec(), valid = 0;
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    bool isValid = origins[lane] >= 0 && readable >> origins[lane] & 1;
    to[lane] = isValid ? from[origins[lane]] : 0;
    valid |= uint64_t(isValid || readsZero) << lane;
  }
  return wave.exec() & enabled & valid;
}

} // namespace chert::emulator
