// Decodes the vector ALU's encodings (VOP1 to VOP3P, SDWA, DPP and VOPD) into steps.
#include "targets/amdgpu/emulator/instructions/ChipRounding.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"
#include "targets/amdgpu/emulator/instructions/Step.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace chert::emulator {
namespace {

/// A comparison is the set of relations for which it holds.
enum Relation : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <typename T>
bool compare(T a, T b, uint32_t relations) {
  return relations & (a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered);
}

constexpr VectorOp comparisons[] = {
    {"u16 u32", loop<compare<uint32_t>>, ".:..r"}, {"u64", loop<compare<uint64_t>>, ".:..r"},
    {"i16 i32", loop<compare<int32_t>>, ".:..r"},  {"i64", loop<compare<int64_t>>, ".:..r"},
    {"f16 f32", loop<compare<float>>, ".:..r"},    {"f64", loop<compare<double>>, ".:..r"},
};

std::optional<unsigned> relationsOf(StringRef condition) {
  static constexpr std::array<StringLiteral, 16> conditions = {
      "f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
      "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
  condition =
      StringSwitch<StringRef>(condition).Case("ne", "lg").Case("t", "tru").Default(condition);
  const auto *found = find(conditions, condition);
  if (found == conditions.end())
    return std::nullopt;
  return found - conditions.begin();
}

/// `format` in 16 bits if `named` is that narrow.
Format narrowed(Format format, Format named) {
  if (!is16Bit(named) || is64Bit(format) || format == Format::Mask)
    return format;
  return format == Format::F32 ? named : format == Format::I32 ? Format::I16 : Format::U16;
}

class StepBuilder {
public:
  /// `name` is the mnemonic without "v_" or another prefix.
  StepBuilder(Assembly &assembly, StringRef name) : assembly(assembly), name(name) {
    static const Index<VectorOp> ops(integerOps(), floatOps()), comparisonsByType(comparisons);
    StringRef rest = name;
    if (!rest.consume_front("cmp")) {
      op = chipRoundedOp(assembly.isa, name);
      op = op ? op : ops[("v_" + name).str()];
      return;
    }
    writesExec = rest.consume_front("x");
    auto [condition, type] = rest.drop_front().split('_');
    if (std::optional<unsigned> found = relationsOf(condition)) {
      relations = *found;
      op = comparisonsByType[type];
    } else {
      op = ops[("v_cmp" + rest).str()];
    }
  }

  explicit operator bool() const { return op; }

  /// An instruction with one result for each lane.
  Step single() {
    begin();
    bool isMixed = name.contains("_mix");
    unsigned halves = isMixed ? assembly.bits("op_sel_hi") : 0;
    SmallVector<unsigned, 8> selects = assembly.list("op_sel");
    Step step = withResults(!selects.empty() && selects.back() && !isMixed);
    if (isMixed && is16Bit(types.front()))
      placeHalf(step.targets[0], name.contains("mixhi"), /*keepsRest=*/true);
    selects.resize(maxArity);
    for (unsigned i = 0; i < loop->arity; ++i) {
      Format named = !isMixed ? types.back() : halves >> i & 1 ? Format::F16 : Format::F32;
      addInput(step, i, named, selects[i]);
    }
    if (assembly.encoding.ends_with("_dpp"))
      step.dpp = std::make_shared<Dpp>(assembly);
    return step;
  }

  /// An instruction with two results for each lane, from the halves of registers or of pairs.
  Action packed() {
    begin();
    std::array selects{assembly.bits("op_sel"), assembly.bits("op_sel_hi", ~0U)};
    std::array negations{assembly.bits("neg_lo"), assembly.bits("neg_hi")};
    Format format = narrowed(loop->output, types.back());
    std::array<Step, 2> steps;
    for (unsigned half = 0; half < 2; ++half) {
      Target target{uint16_t(assembly.vector(0, is16Bit(format) ? 1 : 2)), format};
      target.isClamped = isClamped;
      if (is16Bit(format))
        placeHalf(target, half, /*keepsRest=*/true);
      else
        target.index += half;
      steps[half] = {.loop = loop->pick(), .targets = {target}};
      for (unsigned i = 0; i < loop->arity; ++i) {
        // This one takes a word of each source in turn, and only op_sel says which.
        bool isMove = name == "pk_mov_b32";
        unsigned position = isMove ? half : i;
        Source source = packedSource(position, narrowed(loop->inputs[i], types.back()),
                                     selects[isMove ? 0 : half] >> position & 1);
        addSigns(source, negations[half] >> i & 1, false);
        steps[half].inputs.push_back({source, 2 * i});
      }
    }
    return actionOf(std::move(steps[0]), std::move(steps[1]));
  }

private:
  void begin() {
    types = assembly.types();
    loop = op->loop;
    isClamped = assembly.flag("clamp");
    if (isClamped && op->saturating) {
      loop = op->saturating;
      isClamped = false;
    }
    if (isClamped && loop->output != Format::Mask && !isFloat(loop->output) &&
        !is16Bit(narrowed(loop->output, types.front())))
      assembly.refuse("'clamp' is not modelled");
    if (op->signature.contains('p')) {
      pairHighs = assembly.bits("op_sel_hi", ~0U);
      pairNegations = {assembly.bits("neg_lo"), assembly.bits("neg_hi")};
    }
  }

  char letter(unsigned index) const {
    return index < op->signature.size() ? op->signature[index] : '.';
  }

  bool isScalar() const { return !assembly.mnemonic.starts_with("v_") || isPseudoScalar(); }
  bool isPseudoScalar() const { return assembly.mnemonic.starts_with("v_s_"); }

  Step withResults(bool isHigh) {
    Step step{.loop = loop->pick()};
    if (loop->output != Format::Mask)
      addTargets(step, isHigh);
    // Where v_cmpx names no mask, it writes only EXEC.
    if (loop->hasFlag && !isScalar() && !(writesExec && assembly.isa.isRdna))
      step.masks.push_back(assembly.scalar(position++));
    if (writesExec)
      step.masks.push_back(reg::exec);
    return step;
  }

  void addTargets(Step &step, bool isHigh) {
    const Operand &operand = assembly.operand(position++);
    Format named = letter(0) == '.' ? types.front() : letter(0) == 'h' ? Format::U16 : Format::U32;
    Format format = narrowed(loop->output, named);
    if (is64Bit(format)) {
      auto first = uint16_t(assembly.vector(0, 2));
      step.targets = {{first}, {uint16_t(first + 1)}};
      step.clampsDouble = isClamped;
      return;
    }
    Target &target = step.targets.emplace_back();
    target = {uint16_t(isScalar() ? assembly.scalar(0) : assembly.vector(0)), format};
    target.isClamped = isClamped;
    if (isFloat(format))
      target.scale =
          float(assembly.number("mul").value_or(1)) / float(assembly.number("div").value_or(1));
    if (assembly.encoding == "_sdwa") {
      target.field = takeField(assembly, "dst_sel");
      target.rest = StringSwitch<Target::Rest>(assembly.take("dst_unused").value_or(""))
                        .Case("UNUSED_PRESERVE", Target::Rest::Kept)
                        .Case("UNUSED_SEXT", Target::Rest::Sign)
                        .Default(Target::Rest::Zero);
    } else if (is16Bit(format) || operand.isHalf) {
      // On CDNA, instructions older than op_sel clear the high half.
      bool isOld = !assembly.isa.isRdna && (!assembly.encoding.empty() || name.contains("legacy"));
      placeHalf(target, operand.isHalf ? operand.isHighHalf : isHigh, !isOld);
    }
  }

  static void placeHalf(Target &target, bool isHigh, bool keepsRest) {
    target.field = isHigh ? highHalf : lowHalf;
    target.rest = isHigh || keepsRest ? Target::Rest::Kept : Target::Rest::Zero;
  }

  /// An input that is not an operand.
  std::optional<Source> impliedSource(char kind) {
    switch (kind) {
    case 'l':
      return Source{.kind = Source::Kind::LaneNumber};
    case 'r':
      return Source{.constant = relations};
    case 's':
      return Source{.constant = assembly.bits("neg_lo")};
    case 't':
      return Source{.constant = uint64_t(assembly.number("bitop3").value_or(0))};
    default:
      return std::nullopt;
    }
  }

  Operand nextOperand(Format format) {
    if (position < assembly.operands.size())
      return assembly.operands[position++];
    if (format != Format::Mask)
      return assembly.operand(0);
    RegisterRange vcc{reg::vcc, uint16_t(assembly.waveSize / 32)};
    assembly.uses.insert(vcc);
    return {Operand::Kind::Scalar, vcc};
  }

  void addInput(Step &step, unsigned i, Format named, bool isHigh) {
    char kind = letter(2 + i);
    if (std::optional<Source> implied = impliedSource(kind)) {
      step.inputs.push_back({*implied, 2 * i});
      return;
    }
    Format format = kind == '.' ? narrowed(loop->inputs[i], named) : loop->inputs[i];
    Operand operand = nextOperand(format);
    if (format == Format::Mask && operand.isVector())
      assembly.refuse("a mask is in a vector register");
    Source source = Source::of(operand, is16Bit(format) || kind == 'p' ? named : format);
    source.format = format;
    if (is64Bit(format)) {
      step.inputs.push_back({source, 2 * i});
      source = Source::of(operand, format, 1);
    } else if (kind == 'p') {
      source.halves = isHigh | (pairHighs >> i & 1) << 1;
      source.flip = (pairNegations[0] >> i & 1) << 15 | (pairNegations[1] >> i & 1) << 31;
    } else if (assembly.encoding == "_sdwa" && i < 2) {
      source.field = takeField(assembly, i ? "src1_sel" : "src0_sel");
    } else if (isHigh && (is16Bit(format) || operand.isHalf)) {
      source.field = highHalf;
    } else if (isHigh && i + 1 < assembly.operands.size()) {
      assembly.refuse("'op_sel' is not modelled for a whole word");
    }
    addSigns(source, operand.isNegated || (kind != 'p' && pairNegations[0] >> i & 1),
             operand.isAbsolute);
    step.inputs.push_back({source, 2 * i + is64Bit(format)});
  }

  static void addSigns(Source &source, bool isNegated, bool isAbsolute) {
    uint32_t sign = source.format == Format::U16 ? 0x8000 : 0x80000000;
    source.clear |= isAbsolute ? sign : 0;
    source.flip ^= isNegated ? sign : 0;
  }

  Source packedSource(unsigned i, Format format, bool isHigh) {
    const Operand &operand = assembly.operand(i + 1 < assembly.operands.size() ? i + 1 : 0);
    Source source = Source::of(operand, format, isHigh && !is16Bit(format));
    source.format = format;
    if (isHigh && is16Bit(format))
      source.field = highHalf;
    return source;
  }

  Assembly &assembly;
  StringRef name;
  const VectorOp *op = nullptr;
  const Loop *loop = nullptr;
  SmallVector<Format, 3> types;
  /// The next operand.
  unsigned position = 0;
  unsigned relations = 0;
  unsigned pairHighs = 0;
  std::array<unsigned, 2> pairNegations{};
  bool writesExec = false;
  bool isClamped = false;
};

Step dualStep(Assembly &assembly) {
  StepBuilder builder(assembly, assembly.mnemonic.substr(strlen("v_dual_")));
  if (builder)
    return builder.single();
  assembly.refuse("the instruction is not modelled");
  return {};
}

} // namespace

Action decodeVector(Assembly &assembly) {
  StepBuilder builder(assembly, assembly.mnemonic.drop_front(strlen("v_")));
  if (!builder)
    return {};
  return assembly.mnemonic.starts_with("v_pk_") ? builder.packed() : actionOf(builder.single());
}

Action decodeDual(Assembly &first, Assembly &second) {
  return actionOf(dualStep(first), dualStep(second));
}

/// The scalar unit's floating-point instructions are the vector unit's, for one lane.
Action decodeScalarFloat(Assembly &assembly) {
  StepBuilder builder(assembly, assembly.mnemonic.split("s_").second);
  if (!builder || none_of(assembly.types(), [](Format type) { return isFloat(type); }))
    return {};
  return scalarActionOf(builder.single());
}

} // namespace chert::emulator
