#include "targets/amdgpu/emulator/instructions/Product.h"

#include "targets/amdgpu/emulator/Simd.h"
#include "targets/amdgpu/emulator/Workgroup.h"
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

[[gnu::always_inline]] inline void toFloats(Row &row, const SignedRow &integers) {
  row = __builtin_bit_cast(Row, __builtin_convertvector(integers, FloatRow));
}

[[gnu::always_inline]] inline void widen(const Factor &factor, Row &row) {
  unsigned spare = 32 - factor.bits;
  switch (factor.type) {
  case Factor::Type::F32:
    break;
  case Factor::Type::Xf32:
    row &= 0xFFFFE000;
    break;
  case Factor::Type::F16:
    widenHalves(row);
    break;
  case Factor::Type::BF16:
    row <<= 16;
    break;
  case Factor::Type::Signed:
    toFloats(row, __builtin_bit_cast(SignedRow, row << spare) >> spare);
    break;
  case Factor::Type::Unsigned:
    toFloats(row, __builtin_bit_cast(SignedRow, row << spare >> spare));
    break;
  case Factor::Type::Table:
    row = row << spare >> spare;
    break;
  }
}

[[gnu::always_inline]] inline void unpack(Wave &wave, const Factor &factor, Planes &planes) {
  for (unsigned element = 0; element < factor.elements; ++element) {
    unsigned bit = element * factor.bits, index = factor.first + bit / 32;
    Lanes &plane = planes.lanes[element];
    for (unsigned first = 0; first < wave.size; first += rowLanes) {
      Row row = rowAt(wave.v(index), first) >> bit % 32;
      if (bit % 32 + factor.bits > 32)
        row |= rowAt(wave.v(index + 1), first) << (32 - bit % 32);
      widen(factor, row);
      rowAt(plane, first) = row;
    }
    if (factor.type == Factor::Type::Table)
      for (unsigned lane = 0; lane < wave.size; ++lane)
        plane[lane] = std::bit_cast<uint32_t>(factor.values[plane[lane]]);
  }
}

/// The sums over k from `begin` to `end`, laid out as D.
[[gnu::always_inline]] inline void multiply(const Product &product, const Planes &a,
                                            const Planes &b, unsigned begin, unsigned end,
                                            Planes &sums) {
  constexpr unsigned height = 8, width = 16;
  using Strip [[gnu::may_alias]] = Vector<float, width>;
  for (unsigned row = 0; row < product.side; row += height)
    for (unsigned column = 0; column < product.side; column += width) {
      std::array<Strip, height> strips{};
      for (unsigned k = begin; k < end; ++k) {
        const float *left = a.data() + product.a.starts[k] + row;
        Strip right = *reinterpret_cast<const Strip *>(b.data() + product.b.starts[k] + column);
#pragma unroll
        for (unsigned i = 0; i < height; ++i)
          strips[i] = __builtin_elementwise_fma(Strip(left[i]), right, strips[i]);
      }
#pragma unroll
      for (unsigned i = 0; i < height; ++i)
        *reinterpret_cast<Strip *>(sums.data() + product.rows[row + i] + column) = strips[i];
    }
}

std::array<double, maxLanes> scalesOf(Wave &wave, const Factor::Scale &scale) {
  std::array<double, maxLanes> values;
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    values[lane] = scaleOf((scale.vector ? wave.v(*scale.vector)[lane] : scale.uniform(wave)) >>
                           8 * scale.byte);
  return values;
}

[[gnu::always_inline]] inline void multiplyScaled(Wave &wave, const Product &product,
                                                  const Factor::Scale &scaleA,
                                                  const Factor::Scale &scaleB, const Planes &a,
                                                  const Planes &b, Planes &sums) {
  std::array<double, maxLanes> left = scalesOf(wave, scaleA), right = scalesOf(wave, scaleB);
  std::array<std::array<double, maxSide>, maxSide> totals{};
  unsigned side = product.side;
  for (unsigned block = 0; block < product.depth / scaleBlock; ++block) {
    multiply(product, a, b, block * scaleBlock, (block + 1) * scaleBlock, sums);
    for (unsigned row = 0; row < side; ++row)
      for (unsigned column = 0; column < side; ++column)
        totals[row][column] += sums.data()[product.rows[row] + column] * left[block * side + row] *
                               right[block * side + column];
  }
  for (unsigned row = 0; row < side; ++row)
    for (unsigned column = 0; column < side; ++column)
      sums.data()[product.rows[row] + column] = float(totals[row][column]);
}

/// Adds C to a row of sums, and leaves it in the format of D.
[[gnu::always_inline]] inline void accumulate(const Product &product, Row &sums, Row &addend) {
  auto floats = __builtin_bit_cast(FloatRow, sums);
  if (product.format == Format::I32) {
    auto integers = __builtin_convertvector(floats, SignedRow);
    sums = product.saturates
               ? __builtin_bit_cast(Row, __builtin_elementwise_add_sat(
                                             integers, __builtin_bit_cast(SignedRow, addend)))
               : __builtin_bit_cast(Row, integers) + addend;
    return;
  }
  if (product.format == Format::F16)
    widenHalves(addend);
  else if (product.format == Format::BF16)
    addend <<= 16;
  sums = __builtin_bit_cast(Row, floats + __builtin_bit_cast(FloatRow, addend));
  if (product.format == Format::F16)
    narrowToHalves(sums);
  else if (product.format == Format::BF16)
    narrowToBfloats(sums);
}

[[gnu::always_inline]] inline void writeResult(Wave &wave, const Product &product, Planes &sums) {
  unsigned elements = product.side * product.side / wave.size;
  uint32_t uniform = product.addend(wave);
  // C may overlap D, so all of it is read first.
  for (unsigned element = 0; element < elements; ++element)
    for (unsigned first = 0; first < wave.size; first += rowLanes) {
      unsigned bit = element * product.stride + product.shift;
      Row addend = uniform;
      if (product.accumulator)
        addend = rowAt(wave.v(*product.accumulator + bit / 32), first) >> bit % 32;
      accumulate(product, rowAt(sums.lanes[element], first), addend);
    }
  for (unsigned element = 0; element < elements; ++element)
    for (unsigned first = 0; first < wave.size; first += rowLanes) {
      unsigned bit = element * product.stride + product.shift;
      Row &stored = rowAt(wave.v(product.destination + bit / 32), first);
      const Row &result = rowAt(sums.lanes[element], first);
      if (is16Bit(product.format))
        stored = (stored & ~(0xFFFFU << bit % 32)) | result << bit % 32;
      else
        stored = result;
    }
}

CHERT_VECTORIZED void compute(Wave &wave, const Product &product) {
  Planes a, b, sums;
  unpack(wave, product.a, a);
  unpack(wave, product.b, b);
  if (product.a.scale && product.b.scale)
    multiplyScaled(wave, product, *product.a.scale, *product.b.scale, a, b, sums);
  else
    multiply(product, a, b, 0, product.depth, sums);
  writeResult(wave, product, sums);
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

void Product::operator()(Wave &wave) const {
  if (needsAllLanes && wave.exec() != wave.allLanes)
    wave.fault("needs all lanes on, but EXEC is {0:x}", wave.exec());
  if (isRepeated) {
    checkRepeated(wave, a);
    checkRepeated(wave, b);
  }
  wave.group.statistics.matrixOperations += uint64_t(2) * side * side * depth;
  compute(wave, *this);
}

} // namespace chert::emulator
