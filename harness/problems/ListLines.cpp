#include "harness/problems/ListLines.h"

#include "harness/problems/MIOpenDriver.h"

#include "llvm/ADT/StringExtras.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace chert {
namespace {

bool hasFlag(ArrayRef<std::string> words, StringRef names) {
  return llvm::any_of(words, [&](StringRef word) {
    return word.starts_with("-") &&
           llvm::is_contained(llvm::split(names, ','), word.ltrim('-').split('=').first);
  });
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

std::vector<Words> expandListLine(const Words &words) {
  if (isDriverSyntax(words))
    return hasFlag(words, "gemmO") ? std::vector<Words>{words} : expandConvolution(words);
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

bool describesProblem(const Words &words) {
  if (words.empty())
    return false;
  StringRef first = words.front();
  return first.ends_with(".mlir") || !driverType(first).empty() || isDriverProgram(first) ||
         (first.starts_with("-") &&
          (isDriverSyntax(words) ||
           hasFlag(words, "operation,m,seq_len_q,batchsize,p,random-graph")));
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
