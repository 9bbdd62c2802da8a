// The way between registers and a loop's planes: selecting parts, widening, negating, clamping.
#pragma once

#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

/// Part of a word.
struct Field {
  bool isWhole() const { return width == 32; }

  uint8_t shift = 0;
  uint8_t width = 32;
};

constexpr Field lowHalf{0, 16}, highHalf{16, 16};

/// The field that an SDWA modifier such as `src0_sel:BYTE_1` names, or the whole word.
Field takeField(Assembly &assembly, llvm::StringRef modifier);

/// One plane of an input.
struct Source {
  enum class Kind : uint8_t { Vector, Scalar, Constant, LaneNumber };

  /// Word `word` of `operand`, whose constants are of type `literal`.
  static Source of(const Operand &operand, Format literal, unsigned word = 0);

  /// Whether it is a word of a register or a constant, as it is.
  bool isPlain() const {
    return kind != Kind::LaneNumber && field.isWhole() && !is16Bit(format) &&
           format != Format::Mask && !(clear | flip) && halves == straight;
  }

  static constexpr uint8_t straight = 0b10;

  Kind kind = Kind::Constant;
  /// What it is widened from.
  Format format = Format::U32;
  Field field;
  bool isSignExtended = false;
  /// For a pair: which half gives the low value (bit 0) and which the high one (bit 1).
  uint8_t halves = straight;
  uint16_t index = 0;
  /// Sign bits to clear and then to flip, after widening.
  uint32_t clear = 0;
  uint32_t flip = 0;
  uint64_t constant = 0;
};

/// One plane of a result.
struct Target {
  /// What becomes of the bits outside `field`.
  enum class Rest : uint8_t { Zero, Sign, Kept };

  bool isPlain() const { return field.isWhole() && !is16Bit(format) && !isClamped && scale == 1; }

  uint16_t index = 0;
  Format format = Format::U32;
  Field field;
  Rest rest = Rest::Zero;
  bool isClamped = false;
  float scale = 1;
};

/// From the f16 or bf16 in the low half of each lane to f32. Other formats stay as they are.
[[gnu::always_inline]] inline void widenFloats(Row &row, Format format) {
  if (format == Format::F16) {
    auto halves = __builtin_bit_cast(HalfRow, __builtin_convertvector(row, ShortRow));
    row = __builtin_bit_cast(Row, __builtin_convertvector(halves, FloatRow));
  } else if (format == Format::BF16) {
    row <<= 16;
  }
}

/// The way back.
[[gnu::always_inline]] inline void narrowFloats(Row &row, Format format) {
  if (format == Format::F16) {
    auto halves = __builtin_convertvector(__builtin_bit_cast(FloatRow, row), HalfRow);
    row = __builtin_convertvector(__builtin_bit_cast(ShortRow, halves), Row);
  } else if (format == Format::BF16) {
    narrowToBfloats(row);
  }
}

namespace detail {

[[gnu::always_inline]] inline void flushDenormals(Row &row) {
  row = (row & 0x7F800000) == 0 ? row & 0x80000000 : row;
}

[[gnu::always_inline]] inline void extract(Row &row, Field field, bool isSigned) {
  row <<= 32 - field.shift - field.width;
  if (isSigned)
    row = __builtin_bit_cast(Row, __builtin_bit_cast(SignedRow, row) >> (32 - field.width));
  else
    row >>= 32 - field.width;
}

[[gnu::always_inline]] inline void fetch(Wave &wave, const Source &source, unsigned first,
                                         Row &row) {
  if (source.kind == Source::Kind::Vector) {
    row = rowAt(wave.v(source.index), first);
  } else if (source.kind == Source::Kind::LaneNumber) {
    for (unsigned lane = 0; lane < rowLanes; ++lane)
      row[lane] = first + lane;
  } else {
    uint64_t value = source.index ? wave.pair(source.index) : source.constant;
    row = source.format == Format::Mask ? 0 : uint32_t(value);
    if (source.format == Format::Mask)
      blend(row, Row(1), value >> first);
  }
}

[[gnu::always_inline]] inline void limit(const Target &target, Row &row) {
  if (isFloat(target.format)) {
    FloatRow values = __builtin_bit_cast(FloatRow, row) * target.scale;
    // A NaN is clamped to 0.
    if (target.isClamped)
      values = values > 0 ? (values < 1 ? values : 1) : 0;
    row = __builtin_bit_cast(Row, values);
  } else {
    SignedRow lowest = target.format == Format::I16 ? INT16_MIN : 0;
    SignedRow values = __builtin_elementwise_max(__builtin_bit_cast(SignedRow, row), lowest);
    row = __builtin_bit_cast(Row, __builtin_elementwise_min(values, lowest + UINT16_MAX));
  }
}

} // namespace detail

/// Gives the register itself if it can, and otherwise `buffer`.
[[gnu::always_inline]] inline const Lanes &read(Wave &wave, const Source &source, Lanes &buffer) {
  bool flushes = source.format == Format::F32 && wave.flushesDenormals();
  if (source.kind == Source::Kind::Vector && source.isPlain() && !flushes)
    return wave.v(source.index);
  for (unsigned first = 0; first < wave.size; first += rowLanes) {
    Row row;
    detail::fetch(wave, source, first, row);
    if (!source.field.isWhole())
      detail::extract(row, source.field, source.isSignExtended);
    if (source.halves != Source::straight)
      row = (row >> (source.halves & 1) * 16 & 0xFFFF) | row >> (source.halves >> 1) * 16 << 16;
    widenFloats(row, source.format);
    if (source.format == Format::U16 || source.format == Format::I16)
      detail::extract(row, lowHalf, source.format == Format::I16);
    else if (flushes)
      detail::flushDenormals(row);
    rowAt(buffer, first) = (row & ~source.clear) ^ source.flip;
  }
  return buffer;
}

/// Turns a loop's results into what the register will hold, given what it holds now.
[[gnu::always_inline]] inline void finish(const Wave &wave, const Target &target, Row &row,
                                          const Row &old) {
  if (target.isClamped || target.scale != 1)
    detail::limit(target, row);
  narrowFloats(row, target.format);
  if (is16Bit(target.format))
    row &= 0xFFFF;
  else if (target.format == Format::F32 && wave.flushesDenormals())
    detail::flushDenormals(row);
  if (target.field.isWhole())
    return;
  detail::extract(row, {0, target.field.width}, target.rest == Target::Rest::Sign);
  row <<= target.field.shift;
  if (target.rest == Target::Rest::Kept)
    row |= old & ~(((1U << target.field.width) - 1) << target.field.shift);
}

[[gnu::always_inline]] inline void write(Wave &wave, const Target &target, const Lanes &values,
                                         uint64_t lanes) {
  for (unsigned first = 0; first < wave.size; first += rowLanes) {
    Row row = rowAt(values, first), &stored = rowAt(wave.v(target.index), first);
    finish(wave, target, row, stored);
    blend(stored, row, lanes >> first);
  }
}

} // namespace chert::emulator
