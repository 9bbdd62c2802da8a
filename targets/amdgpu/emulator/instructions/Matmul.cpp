#include "targets/amdgpu/emulator/instructions/Matmul.h"

#include "targets/amdgpu/emulator/Workgroup.h"
#include "targets/amdgpu/emulator/instructions/Operands.h"
#include "targets/amdgpu/emulator/instructions/SmallFloats.h"

namespace chert::emulator {
namespace {

constexpr unsigned scaleBlock = 32;

/// A plane for each element of a lane, as f32 values. Sums of the integer types are exact in f32.
struct Planes {
  const float *data() const { return reinterpret_cast<const float *>(lanes.data()); }
  float *data() { return reinterpret_cast<float *>(lanes.data()); }

  std::array<Lanes, 32> lanes;
};

template <Factor::Type Type>
[[gnu::always_inline]] inline void widen(Row &row, unsigned bits) {
  using enum Factor::Type;
  unsigned spare = 32 - bits;
  if constexpr (Type == Xf32)
    row &= 0xFFFFE000;
  if constexpr (Type == F16 || Type == BF16)
    widenFloats(row, Type == F16 ? Format::F16 : Format::BF16);
  if constexpr (Type == Signed)
    row = __builtin_bit_cast(Row, __builtin_bit_cast(SignedRow, row << spare) >> spare);
  if constexpr (Type == Unsigned || Type == Table)
    row = row << spare >> spare;
  if constexpr (Type == Signed || Type == Unsigned)
    row = __builtin_bit_cast(Row,
                             __builtin_convertvector(__builtin_bit_cast(SignedRow, row), FloatRow));
}

template <unsigned Size, Factor::Type Type>
[[gnu::always_inline]] inline void unpackAs(const Lanes *registers, const Factor &factor,
                                            Planes &__restrict planes) {
  for (unsigned element = 0, bit = 0; element < factor.elements; ++element, bit += factor.bits) {
    Lanes &plane = planes.lanes[element];
    for (unsigned first = 0; first < Size; first += rowLanes) {
      Row row = rowAt(registers[bit / 32], first) >> bit % 32;
      if (Type == Factor::Type::Table && bit % 32 + factor.bits > 32)
        row |= rowAt(registers[bit / 32 + 1], first) << (32 - bit % 32);
      widen<Type>(row, factor.bits);
      rowAt(plane, first) = row ^ uint32_t(factor.negates[element % 2]) << 31;
    }
    if constexpr (Type == Factor::Type::Table)
      for (unsigned lane = 0; lane < Size; ++lane)
        plane[lane] = std::bit_cast<uint32_t>(factor.values[plane[lane]]);
  }
}

template <unsigned Size>
[[gnu::always_inline]] inline void unpack(Wave &wave, const Factor &factor, Planes &planes) {
  using enum Factor::Type;
  const Lanes *registers = &wave.v(factor.first);
  switch (factor.type) {
  case F32:
    return unpackAs<Size, F32>(registers, factor, planes);
  case Xf32:
    return unpackAs<Size, Xf32>(registers, factor, planes);
  case F16:
    return unpackAs<Size, F16>(registers, factor, planes);
  case BF16:
    return unpackAs<Size, BF16>(registers, factor, planes);
  case Signed:
    return unpackAs<Size, Signed>(registers, factor, planes);
  case Unsigned:
    return unpackAs<Size, Unsigned>(registers, factor, planes);
  case Table:
    return unpackAs<Size, Table>(registers, factor, planes);
  }
}

/// The sums over k from `begin` to `end`, laid out as D.
[[gnu::always_inline]] inline void multiply(const Matmul &matmul, const Planes &a, const Planes &b,
                                            unsigned begin, unsigned end, Planes &sums) {
  constexpr unsigned height = 8, width = 16;
  using Strip [[gnu::may_alias]] = Vector<float, width>;
  for (unsigned row = 0; row < matmul.side; row += height)
    for (unsigned column = 0; column < matmul.side; column += width) {
      std::array<Strip, height> strips{};
      for (unsigned k = begin; k < end; ++k) {
        const float *left = a.data() + matmul.a.starts[k] + row;
        Strip right = *reinterpret_cast<const Strip *>(b.data() + matmul.b.starts[k] + column);
#pragma unroll
        for (unsigned i = 0; i < height; ++i)
          strips[i] = __builtin_elementwise_fma(Strip(left[i]), right, strips[i]);
      }
#pragma unroll
      for (unsigned i = 0; i < height; ++i)
        *reinterpret_cast<Strip *>(sums.data() + matmul.rows[row + i] + column) = strips[i];
    }
}

std::array<double, maxLanes> scalesOf(Wave &wave, const Factor::Scale &scale) {
  std::array<double, maxLanes> values;
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    values[lane] = scaleOf((scale.vector ? wave.v(*scale.vector)[lane] : scale.uniform(wave)) >>
                           8 * scale.byte);
  return values;
}

[[gnu::always_inline]] inline void multiplyScaled(Wave &wave, const Matmul &matmul,
                                                  const Factor::Scale &scaleA,
                                                  const Factor::Scale &scaleB, const Planes &a,
                                                  const Planes &b, Planes &sums) {
  std::array<double, maxLanes> left = scalesOf(wave, scaleA), right = scalesOf(wave, scaleB);
  std::array<std::array<double, maxSide>, maxSide> totals{};
  unsigned side = matmul.side;
  for (unsigned block = 0; block < matmul.depth / scaleBlock; ++block) {
    multiply(matmul, a, b, block * scaleBlock, (block + 1) * scaleBlock, sums);
    for (unsigned row = 0; row < side; ++row)
      for (unsigned column = 0; column < side; ++column)
        totals[row][column] += sums.data()[matmul.rows[row] + column] * left[block * side + row] *
                               right[block * side + column];
  }
  for (unsigned row = 0; row < side; ++row)
    for (unsigned column = 0; column < side; ++column)
      sums.data()[matmul.rows[row] + column] = float(totals[row][column]);
}

/// Adds C to a row of sums, and leaves it in the format of D.
template <Format Type>
[[gnu::always_inline]] inline void accumulate(Row &sums, Row &addend, const Matmul &matmul) {
  auto floats = __builtin_bit_cast(FloatRow, sums);
  if constexpr (Type == Format::I32) {
    auto integers = __builtin_convertvector(floats, SignedRow);
    auto saturated = __builtin_elementwise_add_sat(integers, __builtin_bit_cast(SignedRow, addend));
    sums = matmul.saturates ? __builtin_bit_cast(Row, saturated)
                            : __builtin_bit_cast(Row, integers) + addend;
  } else {
    widenFloats(addend, Type);
    addend = (addend & matmul.keptBits) ^ matmul.flippedBits;
    sums = __builtin_bit_cast(Row, floats + __builtin_bit_cast(FloatRow, addend));
    narrowFloats(sums, Type);
  }
}

template <unsigned Size, Format Type>
[[gnu::always_inline]] inline void writeAs(Wave &wave, const Matmul &matmul, const Planes &sums) {
  const unsigned elements = matmul.side * matmul.side / Size;
  const unsigned stride = is16Bit(Type) ? matmul.stride : 32,
                 shift = is16Bit(Type) ? matmul.shift : 0;
  const uint32_t uniform = matmul.addend(wave);
  const Lanes *c = matmul.accumulator ? &wave.v(*matmul.accumulator) : nullptr;
  Lanes *d = &wave.v(matmul.destination);
  for (unsigned i = 0; i < elements; ++i) {
    // C may overlap D, so the order is that of a memmove.
    unsigned element = c && c < d ? elements - 1 - i : i, bit = element * stride + shift;
    for (unsigned first = 0; first < Size; first += rowLanes) {
      Row result = rowAt(sums.lanes[element], first), &stored = rowAt(d[bit / 32], first);
      Row addend = c ? rowAt(c[bit / 32], first) >> bit % 32 : uniform;
      accumulate<Type>(result, addend, matmul);
      stored = is16Bit(Type) ? (stored & ~(0xFFFFU << bit % 32)) | result << bit % 32 : result;
    }
  }
}

void computeAsChip(Wave &wave, const Matmul &matmul, const ChipRounding &rounding) {
  Planes a, b;
  unpack<maxLanes>(wave, matmul.a, a);
  unpack<maxLanes>(wave, matmul.b, b);
  std::array<std::array<float, maxDepth>, maxSide> rows, columns;
  for (unsigned line = 0; line < matmul.side; ++line)
    for (unsigned k = 0; k < matmul.depth; ++k) {
      rows[line][k] = a.data()[matmul.a.starts[k] + line];
      columns[line][k] = b.data()[matmul.b.starts[k] + line];
    }
  // C may overlap D.
  Planes sums;
  for (unsigned row = 0; row < matmul.side; ++row)
    for (unsigned column = 0; column < matmul.side; ++column) {
      unsigned place = matmul.rows[row] + column;
      uint32_t c = matmul.accumulator
                       ? wave.v(*matmul.accumulator + place / maxLanes)[place % maxLanes]
                       : matmul.addend(wave);
      sums.data()[place] =
          rounding.dot({rows[row].data(), matmul.depth}, {columns[column].data(), matmul.depth},
                       std::bit_cast<float>((c & matmul.keptBits) ^ matmul.flippedBits));
    }
  for (unsigned element = 0; element < matmul.side * matmul.side / wave.size; ++element)
    std::copy_n(sums.lanes[element].data(), wave.size, wave.v(matmul.destination + element).data());
}

/// For a wave of `Size` lanes.
template <unsigned Size>
[[gnu::always_inline]] inline void computeFor(Wave &wave, const Matmul &matmul) {
  Planes a, b, sums;
  unpack<Size>(wave, matmul.a, a);
  unpack<Size>(wave, matmul.b, b);
  if (matmul.a.scale && matmul.b.scale)
    multiplyScaled(wave, matmul, *matmul.a.scale, *matmul.b.scale, a, b, sums);
  else
    multiply(matmul, a, b, 0, matmul.depth, sums);
  switch (matmul.format) {
  case Format::I32:
    return writeAs<Size, Format::I32>(wave, matmul, sums);
  case Format::F16:
    return writeAs<Size, Format::F16>(wave, matmul, sums);
  case Format::BF16:
    return writeAs<Size, Format::BF16>(wave, matmul, sums);
  default:
    return writeAs<Size, Format::F32>(wave, matmul, sums);
  }
}

CHERT_VECTORIZED void compute(Wave &wave, const Matmul &matmul) {
  if (wave.size == maxLanes)
    computeFor<maxLanes>(wave, matmul);
  else
    computeFor<rowLanes>(wave, matmul);
}

void checkRepeated(Wave &wave, const Factor &factor) {
  for (unsigned word = 0; word < factor.elements * factor.bits / 32; ++word) {
    const uint32_t *lanes = wave.v(factor.first + word).data();
    if (std::memcmp(lanes, lanes + 16, 16 * sizeof *lanes) != 0)
      wave.fault("needs lanes 16 to 31 of {0} to repeat lanes 0 to 15",
                 reg::name(factor.first + word));
  }
}

} // namespace

void Matmul::operator()(Wave &wave) const {
  if (needsAllLanes && wave.exec() != wave.allLanes)
    wave.fault("needs all lanes on, but EXEC is {0:x}", wave.exec());
  if (isRepeated) {
    checkRepeated(wave, a);
    checkRepeated(wave, b);
  }
  wave.group.statistics.matrixOperations += uint64_t(2) * side * side * depth;
  rounding ? computeAsChip(wave, *this, *rounding) : compute(wave, *this);
}

} // namespace chert::emulator
