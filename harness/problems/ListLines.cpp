#include "harness/problems/ListLines.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace chert {
namespace {

struct DriverFlag {
  StringRef letter, name;
  /// The generator's spelling; empty for a flag that does not change the problem.
  StringRef ours;
  /// If set, the one value that chert can honour.
  StringRef only;
};

// clang-format off
constexpr DriverFlag driverFlags[] = {
    {"-n", "--batchsize", "--batchsize"},         {"-g", "--group_count", "-g"},
    {"-c", "--in_channels", "--in_channels"},     {"-k", "--out_channels", "--out_channels"},
    {"-H", "--in_h", "--in_h"},                   {"-y", "--fil_h", "--fil_h"},
    {"-W", "--in_w", "--in_w"},                   {"-x", "--fil_w", "--fil_w"},
    {"-!", "--in_d", "--in_d"},                   {"-@", "--fil_d", "--fil_d"},
    {"-p", "--pad_h", "--padding_h"},             {"-l", "--dilation_h", "--dilation_h"},
    {"-q", "--pad_w", "--padding_w"},             {"-j", "--dilation_w", "--dilation_w"},
    {"-$", "--pad_d", "--padding_d"},             {"-^", "--dilation_d", "--dilation_d"},
    {"-u", "--conv_stride_h", "--conv_stride_h"}, {"-f", "--fil_layout", "--fil_layout"},
    {"-v", "--conv_stride_w", "--conv_stride_w"}, {"-I", "--in_layout", "--in_layout"},
    {"-#", "--conv_stride_d", "--conv_stride_d"}, {"-O", "--out_layout", "--out_layout"},
    {"-F", "--forw", "--operation"},              {"-m", "--mode", "", "conv"},
    {"-b", "--bias", "", "0"},                    {"-z", "--pad_mode", "", "default"},
    {"-t", "--time"}, {"-V", "--verify"}, {"-i", "--iter"}, {"-s", "--search"}, {"-w", "--wall"},
    {"-S", "--solution"}, {"-_", "--spatial_dim"},
};
// clang-format on

/// The type that a word such as "convfp16" stands for, or empty.
StringRef driverType(StringRef word) {
  if (!word.consume_front("conv"))
    return "";
  return llvm::StringSwitch<StringRef>(word)
      .Case("", "f32")
      .Case("fp16", "f16")
      .Case("bfp16", "bf16")
      .Case("int8", "i8")
      .Case("bfp8", "bf8")
      .Cases({"fp8", "bf8", "fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"}, word)
      .Default("");
}

bool isDriverProgram(StringRef word) { return word.ends_with("MIOpenDriver"); }

bool hasFlag(ArrayRef<std::string> words, StringRef names) {
  return llvm::any_of(words, [&](StringRef word) {
    return word.starts_with("-") &&
           llvm::is_contained(llvm::split(names, ','), word.ltrim('-').split('=').first);
  });
}

bool isDriverSyntax(ArrayRef<std::string> words) {
  return llvm::any_of(words, isDriverProgram) || llvm::is_contained(words, "-H") ||
         (!words.empty() && !driverType(words.front()).empty());
}

/// Each line once with each of the endings.
void cross(std::vector<Words> &lines, ArrayRef<std::string> endings) {
  std::vector<Words> crossed;
  for (const Words &line : lines)
    for (StringRef ending : endings)
      llvm::append_range(crossed.emplace_back(line), splitWords(ending));
  lines = std::move(crossed);
}

/// One line for each bit of `-F`, where 0 is all three. Lists run 8-bit types forward only.
std::vector<Words> expandDirections(Words line) {
  unsigned directions = 0;
  auto flag = llvm::find_if(line, [](StringRef word) { return word == "-F" || word == "--forw"; });
  if (flag != line.end()) {
    if (flag + 1 == line.end() || !llvm::to_integer(flag[1], directions) || directions > 7)
      return {line};
    line.erase(flag, flag + 2);
  }
  if (directions == 0)
    directions =
        llvm::any_of(line, [](StringRef w) { return driverType(w).contains('8'); }) ? 1 : 7;
  std::vector<Words> lines;
  for (unsigned bit : {1, 2, 4})
    if ((directions & bit) != 0)
      llvm::append_values(lines.emplace_back(line), "-F", std::to_string(bit));
  return lines;
}

std::vector<Words> expandConvolution(const Words &words) {
  std::vector<Words> typed{words};
  bool isCommand = llvm::any_of(words, isDriverProgram);
  if (!isCommand && driverType(words.front()).empty())
    cross(typed, {"conv", "convfp16", "convbfp16", "convint8", "convfp8"});
  std::vector<Words> lines;
  for (const Words &line : typed)
    llvm::append_range(lines, expandDirections(line));
  if (!isCommand && !hasFlag(words, "f,I,O,fil_layout,in_layout,out_layout"))
    cross(lines, {"-f NCHW -I NCHW -O NCHW", "-f NHWC -I NHWC -O NHWC"});
  return lines;
}

} // namespace

llvm::Expected<Words> toGeneratorFlags(ArrayRef<std::string> words) {
  if (!isDriverSyntax(words))
    return words.vec();
  // MIOpen's log puts other text before the command; only flags and their values are kept.
  Words flags;
  const auto *program = llvm::find_if(words, isDriverProgram);
  if (program != words.end()) {
    StringRef previous;
    for (StringRef word : ArrayRef(words.begin(), program)) {
      if (word.starts_with("-") || (previous.starts_with("-") && !previous.contains('=')))
        flags.push_back(word.str());
      previous = word;
    }
    words = ArrayRef(program + 1, words.end());
    if (words.empty() || driverType(words.front()).empty())
      return badInput("only MIOpenDriver's conv, convfp16, convbfp16, convint8 and convfp8 "
                      "commands describe a problem");
  }
  while (!words.empty()) {
    StringRef word = words.consume_front();
    const auto *flag = llvm::find_if(
        driverFlags, [&](const DriverFlag &row) { return word == row.letter || word == row.name; });
    if (flag == std::end(driverFlags)) {
      if (driverType(word).empty())
        flags.push_back(word.str());
      else
        llvm::append_values(flags, "-t", driverType(word).str());
      continue;
    }
    if (words.empty())
      return badInput("{0} needs a value", word);
    StringRef value = words.consume_front();
    if (!flag->only.empty() && value != flag->only)
      return badInput("{0} must be {1}, not '{2}'", word, flag->only, value);
    if (flag->letter == "-F") {
      if (!llvm::is_contained({"1", "2", "4"}, value))
        return badInput("{0} must be 1 (forward), 2 (backward data) or 4 (backward weight) for one "
                        "problem, not '{1}'",
                        word, value);
      value = value == "1" ? "conv" : value == "2" ? "conv_bwd_data" : "conv_bwd_weight";
    }
    if (!flag->ours.empty())
      llvm::append_values(flags, flag->ours.str(), value.str());
  }
  return flags;
}

std::vector<Words> expandListLine(const Words &words) {
  if (isDriverSyntax(words))
    return expandConvolution(words);
  std::vector<Words> lines{words};
  bool isAttention = hasFlag(words, "seq_len_q");
  if (hasFlag(words, "operation") || !(isAttention || hasFlag(words, "m")))
    return lines;
  bool isChain = hasFlag(words, "gemmO");
  if (!hasFlag(words, "t,dtype")) {
    Words types{"-t f32", "-t f16", "-t bf16", "-t i8", "-t fp8"};
    cross(lines, ArrayRef(types).take_front(isChain ? 3 : isAttention ? 4 : 5));
  }
  StringRef switches =
      isAttention ? "transQ,transK,transV,transO,causal,return_lse,with-attn-scale,with-attn-bias"
      : isChain   ? "transA,transB,transC,transO"
                  : "transA,transB";
  for (StringRef name : llvm::split(switches, ','))
    if (!hasFlag(words, name))
      cross(lines, {"-" + name.str() + " false", "-" + name.str() + " true"});
  return lines;
}

bool isListLine(StringRef line) {
  if (line.ltrim().starts_with("//"))
    return false;
  Words words = splitWords(line);
  if (words.empty())
    return false;
  StringRef name = StringRef(words.front()).ltrim('-');
  bool isFlag = name != words.front() && !name.empty() && llvm::isAlpha(name.front());
  return isFlag || !driverType(name).empty() || llvm::any_of(words, isDriverProgram);
}

} // namespace chert
