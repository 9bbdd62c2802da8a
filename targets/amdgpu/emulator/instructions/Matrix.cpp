// Decodes MFMA and WMMA. The mnemonic spells out each one: v_mfma_<D>_<M>x<N>x<K>_<A>[_<B>].
#include "targets/amdgpu/emulator/instructions/Decoders.h"
#include "targets/amdgpu/emulator/instructions/Matmul.h"
#include "targets/amdgpu/emulator/instructions/SmallFloats.h"

#include <cmath>

using namespace llvm;

namespace chert::emulator {
namespace {

struct InputType {
  const char *names;
  Factor::Type type;
  unsigned bits;
};

constexpr InputType inputTypes[] = {
    {"f32", Factor::Type::F32, 32},     {"xf32", Factor::Type::Xf32, 32},
    {"f16", Factor::Type::F16, 16},     {"bf16", Factor::Type::BF16, 16},
    {"i8", Factor::Type::Signed, 8},    {"iu8", Factor::Type::Unsigned, 8},
    {"iu4", Factor::Type::Unsigned, 4},
};

class ProductBuilder {
public:
  explicit ProductBuilder(Assembly &assembly) : assembly(assembly), isa(assembly.isa) {}

  /// `name` is the mnemonic from the type of D on.
  Action build(StringRef name, bool isScaled) {
    StringRef rest = name.split('_').second;
    unsigned columns = 0;
    if (rest.consumeInteger(10, matmul.side) || !rest.consume_front("x") ||
        rest.consumeInteger(10, columns) || !rest.consume_front("x") ||
        rest.consumeInteger(10, matmul.depth))
      return {};
    rest.consume_back("_1k");
    auto [typeA, typeB] = rest.ltrim('_').split('_');
    matmul.format = assembly.types().front();
    if (!isOneBlock()) {
      assembly.refuse("only matrix instructions with one block and no f64 are modelled, and WMMA "
                      "only in a wave of 32");
      return matmul;
    }
    groups = assembly.waveSize / matmul.side;
    matmul.needsAllLanes = isa.isRdna;
    matmul.isRepeated = isa.repeatsMatrixInputs;
    unsigned signs = typeA.starts_with("iu") ? assembly.bits("neg_lo") : 0;
    matmul.a = factor(1, typeA, "cbsz", signs & 1);
    matmul.b = factor(2, typeB.empty() ? typeA : typeB, "blgp", signs & 2);
    if (isScaled)
      addScales();
    addResult();
    if (isa.isRdna && matmul.format != Format::I32)
      addSigns();
    if (matmul.format == Format::F32 && !isScaled && matmul.a.bits <= 16 && wantsChipRounding())
      matmul.rounding = {isa.generation, leastExponent(matmul.a), leastExponent(matmul.b),
                         matmul.a.bits <= 8};
    return matmul;
  }

private:
  /// That of the smallest normal value.
  static int leastExponent(const Factor &factor) {
    if (factor.type != Factor::Type::Table)
      return factor.type == Factor::Type::F16 ? -14 : -126;
    // The codes count up in equal steps through the subnormals and the first normal binade.
    unsigned code = 1;
    while (factor.values[2 * code] == 2 * factor.values[code])
      code *= 2;
    return std::ilogb(factor.values[code]) - 1;
  }

  bool isOneBlock() {
    unsigned registers = matmul.side * matmul.side / assembly.waveSize;
    return (matmul.side == 16 || matmul.side == 32) && matmul.depth <= maxDepth &&
           !is64Bit(matmul.format) && assembly.waveSize == (isa.isRdna ? 32 : 64) &&
           assembly.operand(0).registers.count <= registers;
  }

  /// An f8f6f4 instruction names the format of each input in `formatModifier`.
  Factor factor(unsigned position, StringRef type, StringRef formatModifier, bool isSigned) {
    static const Index<InputType> index(inputTypes);
    std::optional<SmallFloat> small = smallFloatNamed(type, isa);
    if (type == "f8f6f4")
      if (uint64_t code = assembly.number(formatModifier).value_or(0);
          code <= unsigned(SmallFloat::Fp4))
        small = SmallFloat(code);
    Factor factor;
    if (small)
      factor = {Factor::Type::Table, widthOf(*small), valuesOf(*small).data()};
    else if (const InputType *row = index[type])
      factor = {isSigned ? Factor::Type::Signed : row->type, row->bits};
    else
      assembly.refuse("the format of an input is not modelled");

    unsigned dealtGroups = matmul.isRepeated ? 1 : groups;
    factor.elements = matmul.depth / dealtGroups;
    factor.first = assembly.vector(position, factor.elements * factor.bits / 32);
    // A run is all that a lane has, up to 64 bits on RDNA 4, and up to 128 for 8-bit floats.
    unsigned longest = isa.isRdna ? 64 / factor.bits : factor.bits == 8 ? 16 : factor.elements;
    unsigned run = std::min(factor.elements, longest);
    for (unsigned element = 0; element < factor.elements; ++element)
      for (unsigned group = 0; group < dealtGroups; ++group)
        factor.starts[dealtIndex(element, group, dealtGroups, run)] =
            element * maxLanes + group * matmul.side;
    return factor;
  }

  void addScales() {
    unsigned low = assembly.bits("op_sel"), high = assembly.bits("op_sel_hi", ~0U);
    for (unsigned i = 0; i < 2; ++i) {
      Factor::Scale scale{.byte = (low >> i & 1) + 2 * (high >> i & 1)};
      if (assembly.operand(4 + i).isVector())
        scale.vector = assembly.vector(4 + i);
      else
        scale.uniform = Uniform(assembly, 4 + i);
      (i ? matmul.b : matmul.a).scale = scale;
    }
  }

  /// Bits 0 and 1 of each modifier are for A and B, and bit 2 for C.
  void addSigns() {
    unsigned low = assembly.bits("neg_lo"), high = assembly.bits("neg_hi");
    if (matmul.a.bits != 16 && (low | high) & 3)
      assembly.refuse("only inputs of 16 bits can be negated");
    matmul.a.negates = {bool(low & 1), bool(high & 1)};
    matmul.b.negates = {bool(low & 2), bool(high & 2)};
    matmul.keptBits = high & 4 ? INT32_MAX : ~0U;
    matmul.flippedBits = low & 4 ? 1U << 31 : 0;
  }

  void addResult() {
    unsigned elements = matmul.side / groups;
    if (is16Bit(matmul.format) && matmul.isRepeated)
      matmul.shift = assembly.bits("op_sel") == 0b100 ? 16 : 0;
    else if (is16Bit(matmul.format))
      matmul.stride = 16;
    matmul.saturates = matmul.format == Format::I32 && assembly.flag("clamp");
    unsigned registers = elements * matmul.stride / 32;
    matmul.destination = assembly.vector(0, registers);
    if (assembly.operand(3).isVector())
      matmul.accumulator = assembly.vector(3, registers);
    else
      matmul.addend = Uniform(assembly, 3, matmul.format);
    unsigned run = matmul.isRepeated ? 1 : isa.isRdna ? 8 : 4;
    for (unsigned element = 0; element < elements; ++element)
      for (unsigned group = 0; group < groups; ++group)
        matmul.rows[dealtIndex(element, group, groups, run)] =
            element * maxLanes + group * matmul.side;
  }

  Assembly &assembly;
  const Isa &isa;
  Matmul matmul;
  unsigned groups = 0;
};

} // namespace

Action decodeMatrix(Assembly &assembly) {
  StringRef name = assembly.mnemonic;
  if (!name.consume_front("v_mfma_") && !name.consume_front("v_wmma_"))
    return {};
  bool isScaled = name.consume_front("scale_");
  return ProductBuilder(assembly).build(name, isScaled);
}

} // namespace chert::emulator
