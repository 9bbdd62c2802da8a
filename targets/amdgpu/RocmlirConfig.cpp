#include "targets/amdgpu/RocmlirConfig.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// One letter a field. M N: the tile. K P: factors of its K. m n: a wave's tile. I: the
/// instruction's size. X: that on MFMA, and n elsewhere or above 64. T: threads. S: split. D:
/// schedule. A dot is a field that chert decides for itself.
struct Form {
  StringRef prefix;
  StringRef fields;
};

constexpr Form forms[] = {
    {"", "MNKmXP.."},
    {"", "TMNK.."},
    {"v2:", "MNKmXPS.."},
    {"v2:", "TMNK..S"},
    {"v3:", "MNKmXPSD..."},
    {"v3:", "TMNK..SD."},
    {"v4:", "MNKmnIPSD....."},
    {"v4:", "MNKmnIPSD..."},
    {"attn:v1:", "M.NKmXP."},
    {"attn:v2:", "M.NKmXPSD.."},
    {"attn:v3:", "M.NKmnIPSD..."},
    {"attn:v3:", "M.NKmnIPSD.."},
};

/// The port shares its first versions of `attn:` with rocMLIR, and differs in the count alone. With
/// no version, its fields are named.
bool isFromTritonPort(StringRef prefix, size_t count) {
  constexpr std::pair<StringRef, size_t> shared[] = {
      {"attn:v1:", 11}, {"attn:v2:", 17}, {"attn:v3:", 16}};
  return prefix.starts_with("gemm:") || is_contained(shared, std::pair(prefix, count)) ||
         is_contained({"attn:", "attn:v4:", "attn:v5:", "attn:v6:"}, prefix);
}

Expected<const Form *> findForm(StringRef prefix, size_t count) {
  SmallVector<std::string> counts;
  for (const Form &form : forms) {
    if (form.prefix != prefix)
      continue;
    if (form.fields.size() == count)
      return &form;
    counts.push_back(std::to_string(form.fields.size()));
  }
  if (counts.empty())
    return badInput("unknown version '{0}'", prefix);
  return badInput("this form has {0} numbers, not {1}", join(counts, " or "), count);
}

} // namespace

Expected<TuningConfig> parseRocmlirConfig(StringRef text, const Chip &chip) {
  StringRef prefix = text.take_front(text.rfind(':') + 1);
  SmallVector<StringRef> numbers;
  text.drop_front(prefix.size()).split(numbers, ',');
  if (isFromTritonPort(prefix, numbers.size()))
    return TuningConfig{.meantFor = "rocMLIR's Triton port"};
  Expected<const Form *> form = findForm(prefix == "v1:" ? "" : prefix, numbers.size());
  if (!form)
    return form.takeError();

  std::map<char, int64_t> field{{'P', 1}, {'S', 1}, {'D', 1}};
  for (auto [letter, number] : zip((*form)->fields, numbers)) {
    int64_t &value = field[letter];
    if (number.trim().getAsInteger(10, value) || value < (letter != '.') ||
        value > largestConfigNumber)
      return badInput("'{0}' is not a number from {1} to {2}", number, int(letter != '.'),
                      largestConfigNumber);
  }
  if (field['D'] > 4)
    return badInput("schedule {0} is not one of 1 to 4", field['D']);

  if (field.contains('X') && chip.has(Capability::Mfma) && field['X'] <= 64) {
    int64_t wavesAlongM = std::clamp<int64_t>(field['M'] / field['m'], 1, 4);
    field['I'] = field['X'];
    field['m'] = std::max<int64_t>(field['M'] / wavesAlongM, 1);
    field['n'] = std::max(field['N'] / (4 / wavesAlongM), field['X']);
  } else if (field.contains('X')) {
    field['n'] = field['X'];
  }

  TuningConfig config{.tile = {field['M'], field['N'], field['K'] * field['P']},
                      .threads = field['T'],
                      .matrixOff = field['T'] != 0,
                      // In rocMLIR, 64 means several blocks of 32x32 in one instruction.
                      .instruction = field['I'] == 64 ? 32 : field['I'],
                      .split = field['S'],
                      .schedule = Schedule(std::min<int64_t>(field['D'] - 1, 2)),
                      .isForeign = true};
  if (!config.matrixOff) {
    if (field['M'] % field['m'] != 0 || field['N'] % field['n'] != 0)
      return badInput("a wave's tile, {0}x{1}, does not divide the workgroup's, {2}x{3}",
                      field['m'], field['n'], field['M'], field['N']);
    config.waves = {field['M'] / field['m'], field['N'] / field['n']};
  }
  // rocMLIR computes attention transposed. Here a wave keeps whole rows of scores.
  if (prefix.starts_with("attn")) {
    std::swap(config.tile[0], config.tile[1]);
    int64_t waves = config.waves[0] * config.waves[1];
    while (waves > config.waves[1] &&
           config.tile[0] % (waves * std::max<int64_t>(config.instruction, 16)) != 0)
      --waves;
    config.waves = {waves, 1};
  }
  return chip.vendor == Vendor::Amd ? config : TuningConfig{.meantFor = "AMD chips"};
}

} // namespace chert::amdgpu
