#include "targets/amdgpu/emulator/Assembly.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using namespace llvm;

namespace chert::emulator {
namespace {

struct NamedRegister {
  StringLiteral name;
  RegisterRange registers;
};

constexpr NamedRegister namedRegisters[] = {
    {"vcc_lo", {reg::vcc, 1}},
    {"vcc_hi", {reg::vcc + 1, 1}},
    {"vcc", {reg::vcc, 2}},
    {"exec_lo", {reg::exec, 1}},
    {"exec_hi", {reg::exec + 1, 1}},
    {"exec", {reg::exec, 2}},
    {"flat_scratch_lo", {reg::flatScratch, 1}},
    {"flat_scratch_hi", {reg::flatScratch + 1, 1}},
    {"flat_scratch", {reg::flatScratch, 2}},
    {"m0", {reg::m0, 1}},
    {"src_scc", {reg::scc, 1}},
};

struct RegisterFile {
  StringLiteral prefix;
  unsigned first;
  unsigned count;
};

constexpr RegisterFile registerFiles[] = {
    {"v", 0, 256}, {"a", reg::a0, 256}, {"s", reg::s0, 106}, {"ttmp", reg::ttmp0, 16}};

/// "v3" or "s[4:7]".
std::optional<RegisterRange> parseRegisters(StringRef text) {
  for (const RegisterFile &file : registerFiles) {
    StringRef rest = text;
    if (!rest.consume_front(file.prefix))
      continue;
    auto [from, to] = rest.trim("[]").split(':');
    unsigned first = 0, last = 0;
    if (!from.getAsInteger(10, first) && !(to.empty() ? from : to).getAsInteger(10, last) &&
        first <= last && last < file.count && last - first < reg::widest)
      return RegisterRange{uint16_t(file.first + first), uint16_t(last - first + 1)};
  }
  for (const NamedRegister &named : namedRegisters)
    if (text == named.name)
      return named.registers;
  return std::nullopt;
}

bool unwrap(StringRef &text, StringRef open, StringRef close) {
  return text.ends_with(close) && text.consume_front(open) && text.consume_back(close);
}

bool parseConstant(StringRef text, Operand &operand) {
  operand.kind = Operand::Kind::Integer;
  if (text == "src_shared_base" || text == "src_private_base") {
    operand.value = text == "src_shared_base" ? ldsAperture : scratchAperture;
    return true;
  }
  if (!isDigit(text.ltrim('-').str()[0]))
    return false;
  operand.isLiteral = text.starts_with("0x");
  if (int64_t value = 0; !text.getAsInteger(0, value)) {
    operand.value = value;
    return true;
  }
  if (!text.getAsInteger(0, operand.value))
    return true;
  double value = 0;
  if (text.getAsDouble(value))
    return false;
  operand.kind = Operand::Kind::Float;
  // The one inline constant whose text is rounded; as a double its last bit is cut off.
  constexpr uint64_t inverseTwoPi = 0x3FC45F306DC9C882;
  operand.value = text.starts_with("0.159") ? inverseTwoPi : std::bit_cast<uint64_t>(value);
  return true;
}

std::optional<Operand> parseOperand(StringRef text) {
  Operand operand;
  if (text == "off" || text == "null")
    return operand;
  operand.isSignExtended = unwrap(text, "sext(", ")");
  operand.isNegated = unwrap(text, "neg(", ")") ||
                      (text.size() > 1 && !isDigit(text[1]) && text.consume_front("-"));
  operand.isAbsolute = unwrap(text, "|", "|");
  unwrap(text, "lit(", ")");
  operand.isHighHalf = text.consume_back(".h");
  operand.isHalf = operand.isHighHalf || text.consume_back(".l");
  if (std::optional<RegisterRange> registers = parseRegisters(text)) {
    operand.kind = registers->first < reg::s0 ? Operand::Kind::Vector : Operand::Kind::Scalar;
    operand.registers = *registers;
    return operand;
  }
  return parseConstant(text, operand) ? std::optional(operand) : std::nullopt;
}

/// Removes the next word from `text`. Commas and spaces end one, except inside brackets.
StringRef takeWord(StringRef &text) {
  text = text.ltrim(", \t");
  size_t length = 0;
  for (int depth = 0; length < text.size(); ++length) {
    char c = text[length];
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth <= 0 && (c == ',' || c == ' '))
      break;
  }
  StringRef word = text.take_front(length);
  text = text.drop_front(length);
  return word;
}

} // namespace

std::string reg::name(unsigned index) {
  for (const RegisterFile &file : registerFiles)
    if (index - file.first < file.count)
      return (file.prefix + Twine(index - file.first)).str();
  for (const NamedRegister &named : namedRegisters)
    if (named.registers.first == index)
      return named.name.str();
  return "null";
}

uint64_t Operand::constant(Format format) const {
  if (kind != Kind::Float) {
    if (isLiteral && format == Format::F64 && value <= UINT32_MAX)
      return value << 32;
    return isLiteral && format == Format::I64 ? uint64_t(int64_t(int32_t(value))) : value;
  }
  if (is64Bit(format))
    return value;
  auto single = float(std::bit_cast<double>(value));
  if (format == Format::F16)
    return std::bit_cast<uint16_t>(_Float16(single));
  return std::bit_cast<uint32_t>(single) >> (format == Format::BF16 ? 16 : 0);
}

Assembly::Assembly(StringRef text, const Isa &isa, unsigned waveSize)
    : isa(isa), waveSize(waveSize), mnemonic(takeWord(text)) {
  for (StringRef suffix : {"_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"})
    if (encoding.empty() && mnemonic.consume_back(suffix))
      encoding = suffix;
  for (StringRef word = takeWord(text); !word.empty(); word = takeWord(text)) {
    if (std::optional<Operand> operand = parseOperand(word)) {
      operands.push_back(*operand);
      uses.insert(operand->registers);
      continue;
    }
    // "name", "name:value" or "name(value)".
    StringRef name = word.take_until([](char c) { return c == ':' || c == '('; });
    StringRef value = word.drop_front(name.size());
    if (!value.consume_front(":"))
      unwrap(value, "(", ")");
    modifiers.push_back({name, value});
  }
}

const Operand &Assembly::operand(unsigned position) {
  static constexpr Operand none;
  if (position < operands.size())
    return operands[position];
  refuse("it has too few operands");
  return none;
}

unsigned Assembly::vector(unsigned position, unsigned count) {
  const Operand &found = operand(position);
  if (found.isVector() && found.registers.count >= count)
    return found.registers.first;
  refuse("operand " + Twine(position) + " is not " + Twine(count) + " vector register(s)");
  return 0;
}

unsigned Assembly::scalar(unsigned position, unsigned count) {
  const Operand &found = operand(position);
  if (found.isNone() || (found.isScalar() && found.registers.count >= count))
    return found.registers.first;
  refuse("operand " + Twine(position) + " is not " + Twine(count) + " scalar register(s)");
  return reg::sink;
}

std::optional<StringRef> Assembly::take(StringRef name) {
  auto *found = find_if(modifiers, [&](const Modifier &each) { return each.name == name; });
  if (found == modifiers.end())
    return std::nullopt;
  StringRef value = found->value;
  modifiers.erase(found);
  return value;
}

std::optional<int64_t> Assembly::number(StringRef name) {
  std::optional<StringRef> text = take(name);
  if (!text)
    return std::nullopt;
  int64_t value = 0;
  if (text->getAsInteger(0, value))
    refuse("'" + name + "' is not a number");
  return value;
}

SmallVector<unsigned, 8> Assembly::list(StringRef name) {
  SmallVector<unsigned, 8> items;
  if (std::optional<StringRef> text = take(name))
    for (StringRef item : split(text->trim("[]"), ','))
      if (item.getAsInteger(0, items.emplace_back()))
        refuse("'" + name + "' is not a list of numbers");
  return items;
}

unsigned Assembly::bits(StringRef name, unsigned absent) {
  SmallVector<unsigned, 8> items = list(name);
  unsigned mask = 0;
  for (unsigned item : reverse(items))
    mask = mask << 1 | (item & 1);
  return items.empty() ? absent : mask;
}

void Assembly::refuse(const Twine &why) {
  if (reason.empty())
    reason = why.str();
}

std::string Assembly::refusal() const {
  if (!reason.empty() || modifiers.empty())
    return reason;
  return ("'" + modifiers.front().name + "' is not modelled").str();
}

SmallVector<Format, 3> Assembly::types() const {
  using enum Format;
  SmallVector<Format, 3> found;
  for (StringRef word : split(mnemonic, '_'))
    if (auto format = StringSwitch<std::optional<Format>>(word)
                          .Cases({"u16", "b16"}, U16)
                          .Case("i16", I16)
                          .Case("f16", F16)
                          .Case("bf16", BF16)
                          .Cases({"u32", "b32", "u24", "u8", "fp8", "bf8", "fp4"}, U32)
                          .Cases({"i32", "i24", "i8"}, I32)
                          .Case("f32", F32)
                          .Cases({"u64", "b64"}, U64)
                          .Case("i64", I64)
                          .Case("f64", F64)
                          .Default(std::nullopt))
      found.push_back(*format);
  if (found.empty())
    found.push_back(U32);
  return found;
}

} // namespace chert::emulator
