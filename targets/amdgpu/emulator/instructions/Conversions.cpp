// Conversions to and from the small floats, with or without a scale. The mnemonic spells out each
// one: v_cvt_[scalef32_][pk_|pk32_|2xpk16_]<to>_<from>.
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"
#include "targets/amdgpu/emulator/instructions/Operands.h"
#include "targets/amdgpu/emulator/instructions/SmallFloats.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace chert::emulator {
namespace {

struct Element {
  static std::optional<Element> named(StringRef name, const Isa &isa) {
    if (std::optional<SmallFloat> small = smallFloatNamed(name, isa))
      return Element{widthOf(*small), small};
    return StringSwitch<std::optional<Element>>(name)
        .Case("f32", Element{32, {}, Format::F32})
        .Case("f16", Element{16, {}, Format::F16})
        .Case("bf16", Element{16, {}, Format::BF16})
        .Default(std::nullopt);
  }

  float valueOf(U32 code) const {
    if (small)
      return valuesOf(*small)[code];
    if (format == Format::F16)
      return float(std::bit_cast<_Float16>(uint16_t(code)));
    return std::bit_cast<float>(code << (32 - width));
  }

  U32 codeOf(double value) const {
    if (small)
      return encode(value, *small);
    // A scaled small float has few digits, so going through f32 does not round it twice.
    if (format == Format::F16)
      return std::bit_cast<uint16_t>(_Float16(float(value)));
    auto word = std::bit_cast<U32>(float(value));
    if (format == Format::BF16)
      narrowToBfloats(word);
    return word;
  }

  unsigned width;
  std::optional<SmallFloat> small;
  Format format = Format::U32;
};

struct Conversion {
  void operator()(Wave &wave) const {
    SmallVector<Lanes, 3> words(sources.size() + 1);
    for (auto [source, plane] : zip_first(sources, words))
      plane = read(wave, source, plane);
    Lanes buffer;
    const Lanes *scales = scale ? &read(wave, *scale, buffer) : nullptr;
    for (unsigned lane : LanesOf{wave.exec()}) {
      double factor = scales ? scaleOf((*scales)[lane] >> 23) : 1;
      for (unsigned i = 0; i < count; ++i) {
        unsigned bit = fromBit + i * from.width;
        U64 pair = words[bit / 32][lane] | U64(words[bit / 32 + 1][lane]) << 32;
        double value = from.valueOf(field(pair, bit % 32, from.width));
        put(wave, lane, toBit + i * to.width,
            to.codeOf(to.small ? value / factor : value * factor));
      }
    }
  }

  /// The rest of the destination is kept.
  void put(Wave &wave, unsigned lane, unsigned bit, U32 code) const {
    U64 mask = maskTrailingOnes<U64>(to.width) << bit % 32, value = U64(code) << bit % 32;
    for (unsigned index = destination + bit / 32; mask; ++index, mask >>= 32, value >>= 32)
      wave.v(index)[lane] = (wave.v(index)[lane] & ~mask) | value;
  }

  Element from;
  Element to;
  unsigned count;
  /// The words that hold the elements, one after another from `fromBit`.
  SmallVector<Source, 2> sources;
  std::optional<Source> scale;
  unsigned destination = 0;
  unsigned fromBit = 0;
  unsigned toBit = 0;
};

Source sourceOf(Assembly &assembly, unsigned position, Format format, unsigned word) {
  const Operand &operand = assembly.operand(position);
  Source source = Source::of(operand, format, word);
  if ((operand.isNegated || operand.isAbsolute) && format != Format::F32)
    assembly.refuse("the sign of a packed source is not modelled");
  source.clear = U32(operand.isAbsolute) << 31;
  source.flip = U32(operand.isNegated) << 31;
  return source;
}

/// op_sel has a bit for each source, and then one for the destination.
void selectParts(Assembly &assembly, Conversion &conversion) {
  SmallVector<unsigned, 8> selects = assembly.list("op_sel");
  bool isHigh = assembly.operand(0).isHighHalf || (!selects.empty() && selects.back());
  selects.resize(4);
  unsigned fromBits = conversion.count * conversion.from.width;
  unsigned toBits = conversion.count * conversion.to.width;
  if (fromBits == 8)
    conversion.fromBit =
        8 * (selects[0] + 2 * selects[1] + assembly.number("byte_sel").value_or(0));
  else if (fromBits == 16 && !assembly.operand(1).isHalf)
    conversion.fromBit = 16 * selects[0];
  conversion.fromBit = (conversion.fromBit + takeField(assembly, "src0_sel").shift) % 32;
  if (toBits <= 16)
    conversion.toBit = 16 * isHigh + (toBits == 8 ? 8 * selects[2] : 0);
}

} // namespace

Action decodeSmallFloatConversion(Assembly &assembly) {
  StringRef name = assembly.mnemonic.drop_front(strlen("v_cvt_"));
  bool isScaled = name.consume_front("scalef32_"), isInterleaved = name.consume_front("2xpk16_");
  unsigned count = isInterleaved || name.consume_front("pk32_") ? 32
                   : name.consume_front("pk_")                  ? 2
                                                                : 1;
  std::optional<Element> to = Element::named(name.split('_').first, assembly.isa);
  std::optional<Element> from = Element::named(name.split('_').second, assembly.isa);
  if (!from || !to || !(from->small || to->small))
    return {};

  Conversion conversion{*from, *to, count};
  conversion.destination = assembly.vector(0, divideCeil(count * to->width, 32));
  // Single floats come from two operands in turn; anything else is packed in one.
  unsigned operands = from->width == 32 ? 2 : 1;
  for (unsigned word = 0; word < divideCeil(count * from->width, 32); ++word) {
    if (count > 2)
      assembly.vector(1 + word % operands, word / operands + 1);
    conversion.sources.push_back(
        sourceOf(assembly, 1 + word % operands, from->format, word / operands));
  }
  if (isScaled)
    conversion.scale = sourceOf(assembly, 1 + operands, Format::F32, 0);
  selectParts(assembly, conversion);
  return conversion;
}

} // namespace chert::emulator
