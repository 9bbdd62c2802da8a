#include "harness/problems/MIOpenDriver.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <map>

using namespace llvm;

namespace chert {
namespace {

struct DriverFlag {
  StringRef letter, name;
  /// The generator's name for it, if it is passed on.
  StringRef ours;
  /// If set, the values that chert can honour, between bars.
  StringRef only;
};

// clang-format off
constexpr DriverFlag driverFlags[] = {
    {"n", "batchsize", "batchsize"},         {"g", "group_count", "g"},
    {"c", "in_channels", "in_channels"},     {"k", "out_channels", "out_channels"},
    {"H", "in_h", "in_h"},                   {"y", "fil_h", "fil_h"},
    {"W", "in_w", "in_w"},                   {"x", "fil_w", "fil_w"},
    {"!", "in_d", "in_d"},                   {"@", "fil_d", "fil_d"},
    {"p", "pad_h", "padding_h"},             {"l", "dilation_h", "dilation_h"},
    {"q", "pad_w", "padding_w"},             {"j", "dilation_w", "dilation_w"},
    {"$", "pad_d", "padding_d"},             {"^", "dilation_d", "dilation_d"},
    {"u", "conv_stride_h", "conv_stride_h"}, {"f", "fil_layout", "fil_layout"},
    {"v", "conv_stride_w", "conv_stride_w"}, {"I", "in_layout", "in_layout"},
    {"#", "conv_stride_d", "conv_stride_d"}, {"O", "out_layout", "out_layout"},
    {"F", "forw"}, {"b", "bias"}, {"_", "spatial_dim", "", "2|3"},
    {"m", "mode", "", "conv|trans"},         {"z", "pad_mode", "", "default|same|valid"},
    {"Y", "trans_output_pad_h"}, {"X", "trans_output_pad_w"}, {"%", "trans_output_pad_d"},
    {"Z", "tensor_vect", "", "0"},           {"L", "vector_length", "", "1"},
    {"U", "in_cast_type", "", "-1"}, {"R", "wei_cast_type", "", "-1"}, {"T", "out_cast_type", "", "-1"},
    // These steer only the driver.
    {"t", "time"}, {"V", "verify"}, {"i", "iter"}, {"s", "search"}, {"w", "wall"}, {"S", "solution"},
    {"r", "pad_val"}, {"C", "verification_cache"}, {"P", "printconv"}, {"o", "dump_output"},
    {"G", "gpualloc"}, {"~", "gpubuffer_check"}, {"N", "init_output_nan"}, {"&", "tuning_policy"},
    {"J", "use_hip_graph"}, {"M", "math_type"}, {"d", "in_data"}, {"e", "weights"}, {"a", "in_bias"},
    {"D", "dout_data"},
};
// clang-format on

/// A convolution as the driver's flags give it, by their long names.
class Command {
public:
  /// A whole command has the driver's sizes where it gives none.
  Expected<Words> respell(ArrayRef<std::string> words, bool isWhole) {
    if (Error error = read(words))
      return error;
    axes = values["spatial_dim"] == "3" ? "hwd" : "hw";
    if (values["spatial_dim"] == "2")
      for (StringRef name : {"in_d", "fil_d"})
        values.erase(name.str());
    else if (!values["in_d"].empty())
      axes = "hwd";
    if (isWhole)
      fillDefaults();
    bool isTransposed = values["mode"] == "trans";
    if (isTransposed)
      transpose();
    else if (!values["pad_mode"].empty() && values["pad_mode"] != "default")
      applyPadMode();
    if (!mistake.empty())
      return badInput("{0}", mistake);

    Words flags;
    for (const DriverFlag &flag : driverFlags)
      if (const std::string &value = values[flag.name.str()]; !flag.ours.empty() && !value.empty())
        append_values(flags, "--" + flag.ours.str(), value);
    if (!is_contained({"", "0"}, StringRef(values["bias"])))
      append_values(flags, "--bias_of", isTransposed ? "image" : "output");
    if (Error error = addOperation(isTransposed, flags))
      return error;
    append_range(flags, others);
    return flags;
  }

private:
  Error read(ArrayRef<std::string> words) {
    while (!words.empty()) {
      StringRef word = words.consume_front();
      const auto *flag = find_if(driverFlags, [&](const DriverFlag &row) {
        return word == "-" + row.letter.str() || word == "--" + row.name.str();
      });
      if (flag != std::end(driverFlags) && words.empty())
        return badInput("{0} needs a value", word);
      if (!driverType(word).empty()) {
        append_values(others, "-t", driverType(word).str());
      } else if (flag == std::end(driverFlags) || isOurs(word, words.front())) {
        others.push_back(word.str());
      } else {
        StringRef value = words.consume_front();
        if (!flag->only.empty() && !is_contained(split(flag->only, '|'), value))
          return badInput("{0} must be {1}, not '{2}'", word, join(split(flag->only, '|'), " or "),
                          value);
        values[flag->name.str()] = value;
      }
    }
    return Error::success();
  }

  /// The driver's `-t` and `-o` take a number, and the generator's a type and a file.
  static bool isOurs(StringRef flag, StringRef value) {
    return (flag == "-t" || flag == "-o") && !all_of(value, isDigit);
  }

  void fillDefaults() {
    auto usual = [&](const std::string &name, const char *value) {
      values[name] = values[name].empty() ? value : values[name];
    };
    usual("batchsize", "100");
    usual("in_channels", "3");
    usual("out_channels", "32");
    for (char axis : axes) {
      usual(along("in", axis), "32");
      usual(along("fil", axis), "3");
    }
  }

  static std::string along(StringRef stem, char axis) { return (stem + "_" + Twine(axis)).str(); }

  int64_t number(StringRef stem, char axis, int32_t least) {
    int32_t value = least;
    StringRef text = values[along(stem, axis)];
    if (!text.empty() && (text.getAsInteger(10, value) || value < least))
      mistake = formatv("--{0} must be a whole number from {1}, not '{2}'", along(stem, axis),
                        least, text);
    return std::max(value, least);
  }

  /// It becomes the ordinary convolution that leads back from its output to its input.
  void transpose() {
    for (char axis : axes) {
      int64_t input = number("in", axis, 1);
      int64_t output = (input - 1) * number("conv_stride", axis, 1) - 2 * number("pad", axis, 0) +
                       number("dilation", axis, 1) * (number("fil", axis, 1) - 1) + 1 +
                       number("trans_output_pad", axis, 0);
      values[along("in", axis)] = itostr(output);
      append_values(others, "--" + along("out", axis), itostr(input));
    }
    std::swap(values["in_channels"], values["out_channels"]);
    std::swap(values["in_layout"], values["out_layout"]);
  }

  /// The driver ignores the mode where a filter is dilated, and drops the odd element of a padding.
  void applyPadMode() {
    auto areOnes = [&](StringRef stem) {
      return all_of(axes, [&](char axis) { return number(stem, axis, 1) == 1; });
    };
    if (!areOnes("dilation") && !areOnes("fil"))
      return;
    for (char axis : axes) {
      int64_t last = (number("in", axis, 1) - 1) % number("conv_stride", axis, 1) + 1;
      int64_t total = values["pad_mode"] == "same" ? number("fil", axis, 1) - last : 0;
      values[along("pad", axis)] = itostr(std::max<int64_t>(total, 0) / 2);
    }
  }

  Error addOperation(bool isTransposed, Words &flags) {
    StringRef direction = values["forw"];
    if (!is_contained({"", "1", "2", "4"}, direction))
      return badInput("-F must be 1 (forward), 2 (backward data) or 4 (backward weight) for one "
                      "problem, not '{0}'",
                      direction);
    if (direction == "4")
      append_values(flags, "--operation", "conv_bwd_weight");
    else if ((direction == "2") != isTransposed)
      append_values(flags, "--operation", "conv_bwd_data");
    else if (!direction.empty())
      append_values(flags, "--operation", "conv");
    return Error::success();
  }

  std::map<std::string, std::string> values;
  Words others;
  StringRef axes;
  std::string mistake;
};

} // namespace

StringRef driverType(StringRef word) {
  if (!word.consume_front("conv"))
    return "";
  return StringSwitch<StringRef>(word)
      .Case("", "f32")
      .Case("fp16", "f16")
      .Case("bfp16", "bf16")
      .Case("int8", "i8")
      .Case("bfp8", "bf8")
      .Cases({"fp8", "bf8", "fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"}, word)
      .Default("");
}

bool isDriverProgram(StringRef word) {
  return word.ends_with("MIOpenDriver") || word.ends_with("MIOpenDriver.exe");
}

bool isDriverSyntax(ArrayRef<std::string> words) {
  return any_of(words, isDriverProgram) || is_contained(words, "-H") ||
         (!words.empty() && !driverType(words.front()).empty());
}

Expected<Words> toGeneratorFlags(ArrayRef<std::string> words) {
  if (!isDriverSyntax(words))
    return words.vec();
  const auto *program = find_if(words, isDriverProgram);
  if (program == words.end())
    return Command().respell(words, /*isWhole=*/false);
  ArrayRef command(program + 1, words.end());
  if (command.empty() || driverType(command.front()).empty())
    return badInput("only MIOpenDriver's conv, convfp16, convbfp16, convint8 and convfp8 "
                    "commands describe a problem");
  // MIOpen's log puts other text before the command; only flags and their values are kept.
  Words flags;
  StringRef previous;
  for (StringRef word : ArrayRef(words.begin(), program)) {
    if (word.starts_with("-") || (previous.starts_with("-") && !previous.contains('=')))
      flags.push_back(word.str());
    previous = word;
  }
  Expected<Words> own = Command().respell(command, /*isWhole=*/true);
  if (!own)
    return own;
  append_range(flags, *own);
  return flags;
}

} // namespace chert
