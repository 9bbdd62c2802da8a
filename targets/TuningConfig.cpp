#include "targets/TuningConfig.h"

#include "support/Failure.h"
#include "targets/amdgpu/RocmlirConfig.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace chert {
namespace {

constexpr std::array<StringRef, 5> scheduleNames{"single", "double", "direct", "pingpong",
                                                 "specialized"};
constexpr std::array<StringRef, 2> mergeNames{"launch", "cluster"};

/// Numbers with an x between them.
bool readNumbers(StringRef text, MutableArrayRef<int64_t> numbers) {
  SmallVector<StringRef> parts;
  text.split(parts, 'x');
  return parts.size() == numbers.size() && all_of(zip(parts, numbers), [](auto pair) {
           auto &[part, number] = pair;
           return !part.getAsInteger(10, number) && number > 0 && number <= largestConfigNumber;
         });
}

template <typename Enum>
Error readChoice(StringRef name, StringRef value, ArrayRef<StringRef> names,
                 std::optional<Enum> &choice) {
  const auto *found = find(names, value);
  if (found == names.end())
    return badInput("unknown {0} '{1}'; expected {2}", name, value, join(names, ", "));
  choice = Enum(found - names.begin());
  return Error::success();
}

Error readField(StringRef name, StringRef value, TuningConfig &config) {
  const std::array<std::tuple<StringRef, MutableArrayRef<int64_t>, StringRef>, 7> numeric{
      {{"tile", config.tile, "128x128x64"},
       {"waves", config.waves, "2x2"},
       {"instruction", config.instruction, "16"},
       {"split", config.split, "4"},
       {"streamk", config.streamK, "304"},
       {"stages", config.stages, "3"},
       {"cluster", config.cluster, "2"}}};
  for (auto [known, numbers, example] : numeric)
    if (name == known)
      return readNumbers(value, numbers)
                 ? Error::success()
                 : badInput("'{0}={1}' is not of the form {0}={2}, with numbers from 1 to {3}",
                            name, value, example, largestConfigNumber);
  if (name == "schedule")
    return readChoice(name, value, scheduleNames, config.schedule);
  if (name == "merge")
    return readChoice(name, value, mergeNames, config.merge);
  if (name != "matrix")
    return badInput("unknown field '{0}'; expected tile, waves, instruction, matrix, split, "
                    "merge, streamk, schedule, stages or cluster",
                    name);
  config.matrixOff = value == "off";
  return config.matrixOff || value == "on" ? Error::success()
                                           : badInput("matrix is on or off, not '{0}'", value);
}

} // namespace

Expected<TuningConfig> TuningConfig::parse(StringRef text, const Chip &chip) {
  text = text.trim();
  if (!text.empty() &&
      (!text.contains('=') || text.starts_with("gemm:") || text.starts_with("attn:")))
    return amdgpu::parseRocmlirConfig(text, chip);
  TuningConfig config;
  SmallVector<StringRef> fields;
  text.split(fields, ',', -1, /*KeepEmpty=*/false);
  StringSet<> seen;
  for (StringRef field : fields) {
    auto [name, value] = field.split('=');
    if (!seen.insert(name.trim()).second)
      return badInput("{0} is given twice", name.trim());
    if (Error error = readField(name.trim(), value.trim(), config))
      return error;
  }
  if (config.matrixOff && config.instruction)
    return badInput("matrix=off leaves no instruction to choose");
  if (config.streamK && (config.split > 1 || config.merge))
    return badInput("streamk cuts K by itself, and takes no split or merge");
  return config;
}

std::string TuningConfig::str() const {
  SmallVector<std::string> fields;
  if (tile[0])
    fields.push_back(formatv("tile={0}x{1}x{2}", tile[0], tile[1], tile[2]));
  if (waves[0])
    fields.push_back(formatv("waves={0}x{1}", waves[0], waves[1]));
  if (matrixOff)
    fields.emplace_back("matrix=off");
  if (instruction)
    fields.push_back(formatv("instruction={0}", instruction));
  if (split)
    fields.push_back(formatv("split={0}", split));
  if (merge)
    fields.push_back(formatv("merge={0}", mergeNames[to_underlying(*merge)]));
  if (streamK)
    fields.push_back(formatv("streamk={0}", streamK));
  if (schedule)
    fields.push_back(formatv("schedule={0}", scheduleNames[to_underlying(*schedule)]));
  if (stages)
    fields.push_back(formatv("stages={0}", stages));
  if (cluster)
    fields.push_back(formatv("cluster={0}", cluster));
  return join(fields, ",");
}

} // namespace chert
