#include "harness/pasted/Text.h"

#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace chert {
namespace {

/// A line with a constant may have megabytes, and its start tells what it is.
constexpr size_t telling = 400;

/// The name that a line outside all brackets defines: an alias, a function or "module". Else empty.
StringRef definedBy(StringRef line) {
  static const Regex alias("^([#!][[:alnum:]_.$-]+) *=");
  SmallVector<StringRef> parts;
  if (alias.match(line.take_front(telling), &parts))
    return parts[1];
  if (!startsFunction(line))
    return "";
  StringRef name = line.substr(line.find('@')).split('(').first;
  return line.starts_with("module") || name.empty() ? "module" : name;
}

/// Broken IR counts too, so that the parser reports it and no function is quietly lost.
bool startsOtherIr(StringRef line) {
  static const Regex start(
      R"(^(}|\{-#|%[^ ]+ = |"[[:alnum:]_]+\.[[:alnum:]_.]+" *\()"
      R"(|[[:alpha:]][[:alnum:]_.]* +((private|public|mutable) +)*@[^ ]*\(.*[{,(]$)"
      R"(|(func|arith|rock|tile|gpu|llvm|memref|ml_program|util|hal|flow|stream)\.[[:alpha:]_.]+( |$)))");
  return start.match(line.take_front(telling));
}

/// Tells the lines of IR from those of a log around it, by following its brackets.
class Sorter {
public:
  /// The part of the line that is IR, or nothing. `next` is the line after it.
  std::optional<StringRef> keep(StringRef whole, StringRef next) {
    StringRef line = whole.trim();
    if (line.empty() || line.starts_with("//")) {
      hasSeenLog |= !defined.empty() && line.contains("IR Dump");
      return whole;
    }
    if (isOutside && !(followsIr && continues(line))) {
      if (definedBy(line).empty() && !startsOtherIr(line))
        line = withoutPrefix(line);
      StringRef name = definedBy(line);
      // A diagnostic quotes a line of IR, and puts a caret under it.
      followsIr = (!name.empty() || startsOtherIr(line)) && next.trim().rtrim('~') != "^";
      if (!followsIr) {
        hasSeenLog |= !defined.empty();
        return std::nullopt;
      }
      // A log may dump the same IR again.
      isRepeat = !name.empty() && !defined.insert(name).second && hasSeenLog;
      whole = line.size() == whole.trim().size() ? whole : line;
    }
    follow(line);
    return isRepeat ? std::nullopt : std::optional(whole);
  }

private:
  static bool continues(StringRef line) {
    return line == "{" || any_of(ArrayRef<StringRef>{": ", "->", "loc(", "attributes"},
                                 [&](StringRef start) { return line.starts_with(start); });
  }

  /// As in `mlir_dot: module {`.
  static StringRef withoutPrefix(StringRef line) {
    size_t start = std::min(line.find(" module "), line.find(" func.func "));
    return start != StringRef::npos && line.ends_with("{") && startsFunction(line.substr(start))
               ? line.substr(start + 1)
               : line;
  }

  void follow(StringRef line) {
    char last = 0;
    int64_t angles = 0;
    for (size_t at = 0; at < line.size() && !line.substr(at).starts_with("//"); ++at) {
      if (isSpace(line[at]))
        continue;
      angles += int(line[at] == '<') - int(line[at] == '>' && last != '-');
      last = line[at];
      depth += int(StringRef("([{").contains(last)) - int(StringRef(")]}").contains(last));
      if (last == '"')
        for (++at; at < line.size() && line[at] != '"'; ++at)
          at += line[at] == '\\' ? 1 : 0;
    }
    bool endsAlias = isOutside && StringRef("#!").contains(line[0]) && angles == 0 && last != '=';
    isOutside = depth == 0 && (last == '}' || line.starts_with("}") || endsAlias);
  }

  StringSet<> defined;
  int64_t depth = 0;
  /// The last function, module or alias has ended.
  bool isOutside = true;
  bool followsIr = false, hasSeenLog = false, isRepeat = false;
};

StringRef withoutTimestamp(StringRef line) {
  StringRef word = line.take_front(40).split(' ').first.rtrim();
  bool isTime = word.size() >= 20 && isDigit(word[0]) && word[10] == 'T' && word.back() == 'Z';
  return isTime ? line.substr(word.size() + 1) : line;
}

struct Twin {
  StringRef foreign, upstream;
};

constexpr Twin twins[] = {
    {"util.func", "func.func"},
    {"util.return", "func.return"},
    {"util.call", "func.call"},
    {"util.unfoldable_constant", "arith.constant"},
    {"util.global.load", "ml_program.global_load"},
    {"tensor.pack", "linalg.pack"},
    {"tensor.unpack", "linalg.unpack"},
};

/// `linalg.matmul_transpose_b` and its like are now matmuls with maps.
std::string transposedMatmul(StringRef name) {
  StringRef batch = name.contains("batch_") ? "b, " : "";
  bool turnsA = name.ends_with("_a");
  auto map = [&](StringRef axes) {
    return formatv("affine_map<({0}m, n, k) -> ({0}{1})>", batch, axes).str();
  };
  return formatv("{0} indexing_maps = [{1}, {2}, {3}]", name.split("_transpose").first,
                 map(turnsA ? "k, m" : "m, k"), map(turnsA ? "k, n" : "n, k"), map("m, n"));
}

/// From `private @w {hints} = dense<1.0> : tensor<4xf32>`. A value of IREE's own, such as a
/// parameter, is left out.
std::string global(StringRef rest) {
  StringRef name = rest.drop_until([](char c) { return c == '@'; }).split(' ').first;
  StringRef after = rest.substr(name.end() - rest.begin()).ltrim();
  StringRef value = (after.starts_with("{") ? after.split('}').second : after).split("= ").second;
  value = value.starts_with("#") ? "" : value;
  return formatv("ml_program.global private mutable {0}{1} : {2}", name,
                 value.empty() ? "" : "(" + value.str() + ")", rest.rsplit(" : ").second);
}

/// From `%token, %results = ` and `@kernel [%earlier] (%arguments) : ...`.
std::string call(StringRef results, StringRef rest) {
  auto [callee, arguments] = rest.split('(');
  return (results.split(',').second + "func.call" + callee.split('[').first + "(" + arguments)
      .str();
}

/// Absent if the line stays as it is.
std::optional<std::string> respell(StringRef line) {
  StringRef statement = line.ltrim();
  if (statement.starts_with("%"))
    statement = statement.substr(statement.find('=')).substr(1).ltrim();
  StringRef results = line.drop_back(statement.size());
  StringRef name = statement.take_while([](char c) { return isAlnum(c) || c == '.' || c == '_'; });
  StringRef rest = statement.drop_front(name.size());
  if (name == "mhal.await")
    return "";
  if (name == "mhal.launch")
    return call(results, rest);
  if (name == "util.global")
    return global(rest);
  if (name.starts_with("linalg.") && name.drop_back().ends_with("matmul_transpose_"))
    return (results + transposedMatmul(name) + rest).str();
  const Twin *twin = find_if(twins, [&](const Twin &each) { return each.foreign == name; });
  if (twin == std::end(twins))
    return std::nullopt;
  rest.consume_front(" immutable");
  return (results + twin->upstream + rest).str();
}

struct Advice {
  const char *pattern, *text;
};

constexpr Advice advice[] = {
    {R"(#rock\.transform_map|rock\.(transform|alloc|store|[a-z]+wise_|conv_|gemm_))"
     R"(|rock\.(conv\(|attention ?\{|gemm.* \* |reduce.* into )|memref\.|bufferization\.)",
     "buffers, and rocMLIR's own rock dialect, are past the level that chert reads. Give the "
     "generator's flags, or the migraphx, TOSA or linalg on tensors that this was lowered from"},
    {R"(#mhal\.)", "this holds a kernel that rocMLIR has compiled: give the IR from before that"},
    {R"((^|[ !#"<(])(hal|flow|stream|util|check|iree_[a-z_]+)\.)",
     "this is IREE's runtime or its own dialects. Give a function on tensors, as iree-compile "
     "--compile-to=input leaves it, without the hal imports and exports"},
    {R"((^|[ !#"<(])onnx\.)", "chert reads ONNX models, but not this dialect: give the .onnx file"},
    {R"((^|[ !#"<(])(torch|stablehlo|mhlo)\.)",
     "chert reads migraphx, TOSA and linalg: lower this to linalg on tensors with its own "
     "project's tools"},
    {R"(migraphx\.[a-z_]+"?\(%.*tensor<)",
     "this is the syntax that the migraphx dialect had until 2023. Its types now have strides, as "
     "in `migraphx.add %a, %b : <3x2xf32, 2x1>, <3x2xf32, 2x1> -> <3x2xf32, 2x1>`; a current "
     "MIGraphX prints that under MIGRAPHX_TRACE_MLIR=1"},
    {R"(linalg\.(elemwise_|init_tensor))",
     "MLIR has dropped this op: write linalg.elementwise or linalg.generic, and tensor.empty"},
    {R"(tosa\.(const"?\(\) <?\{value =|.*(new_shape|quantization_info|shift|m[a-z]*_fp|start) =))"
     R"(|tosa\.matmul"?[ (]%[^ ,]+, %[^ ,]+ *[):{]|tosa\.transpose"?[ (]%[^ ,]+, %)",
     "this is TOSA from before 1.0, which MLIR has dropped. Shapes, shifts and zero points are now "
     "operands, and constants have `values`: export it again"},
};

} // namespace

std::string asTyped(StringRef text) {
  std::string typed;
  typed.reserve(text.size());
  ListSeparator separator("\n");
  for (StringRef line : split(text, text.contains('\n') ? '\n' : '\r')) {
    typed += separator;
    for (line = withoutTimestamp(line); !line.empty();) {
      size_t odd = line.find_first_of("\x1b\xc2");
      typed += line.take_front(odd);
      line = line.substr(odd);
      if (line.consume_front("\x1b["))
        line = line.drop_while([](char c) { return isDigit(c) || c == ';'; }).substr(1);
      else if (line.consume_front("\xc2\xa0"))
        typed += ' ';
      else if (!line.empty())
        typed += std::exchange(line, line.drop_front()).front();
    }
  }
  return typed;
}

bool startsFunction(StringRef line) {
  static const Regex start(R"(^((builtin\.)?module *([{@]|attributes|$)|(func|util)\.func )"
                           R"(|"builtin\.module"|"func\.func"))");
  return start.match(line.ltrim().take_front(telling));
}

std::string cleanPastedIr(StringRef text, StringRef name) {
  std::string clean;
  clean.reserve(text.size());
  Sorter sorter;
  size_t firstLeft = 0, left = 0;
  bool hasFunction = false;
  SmallVector<StringRef> lines(split(text, '\n'));
  for (size_t number = 1; number <= lines.size(); ++number) {
    if (number > 1)
      clean += '\n';
    if (auto line = sorter.keep(lines[number - 1], number < lines.size() ? lines[number] : "")) {
      hasFunction = hasFunction || startsFunction(*line);
      std::optional<std::string> respelt = respell(*line);
      clean += respelt ? StringRef(*respelt) : *line;
    } else if (left++ == 0) {
      firstLeft = number;
    }
  }
  if (!hasFunction)
    return text.str();
  noteLeftOut(name, firstLeft, left, "a log");
  return clean;
}

void noteLeftOut(StringRef name, size_t first, size_t count, StringRef what) {
  if (count != 0)
    note(formatv("{0}:{1}: this line{2} taken for {3}, and left out", name, first,
                 count == 1 ? " is" : formatv(" and {0} more are", count - 1).str(), what));
}

StringRef adviceFor(StringRef line) {
  for (const Advice &each : advice)
    if (Regex(each.pattern).match(line.take_front(telling)))
      return each.text;
  return "";
}

} // namespace chert
