// The host's vector units. One binary holds code for several, and picks at start-up.
#pragma once

#include "support/Vectorized.h"
#include "targets/amdgpu/emulator/Registers.h"

namespace chert::emulator {

template <typename T, unsigned N>
using Vector [[clang::ext_vector_type(N)]] = T;

/// Lanes are handled a row at a time: one for a wave of 32, two for a wave of 64. Rows are passed
/// by reference, since their calling convention differs between the vector units.
constexpr unsigned rowLanes = 32;
using Row [[gnu::may_alias]] = Vector<uint32_t, rowLanes>;
using SignedRow = Vector<int32_t, rowLanes>;
using FloatRow = Vector<float, rowLanes>;
using HalfRow = Vector<_Float16, rowLanes>;
using ShortRow = Vector<uint16_t, rowLanes>;
using RowMask = Vector<bool, rowLanes>;

inline Row &rowAt(Lanes &lanes, unsigned first) { return *reinterpret_cast<Row *>(&lanes[first]); }
inline const Row &rowAt(const Lanes &lanes, unsigned first) {
  return *reinterpret_cast<const Row *>(&lanes[first]);
}

/// Copies the lanes whose bits are set in `mask`.
[[gnu::always_inline]] inline void blend(Row &to, const Row &from, uint32_t mask) {
  to = __builtin_bit_cast(RowMask, mask) ? from : to;
}

/// A bit for each lane that is not zero.
[[gnu::always_inline]] inline uint32_t ballot(const Row &row) {
  return __builtin_bit_cast(uint32_t, __builtin_convertvector(row, RowMask));
}

/// From f32 to a bf16 in the low half, rounding to even. For one word or for a row.
template <typename Words>
[[gnu::always_inline]] inline void narrowToBfloats(Words &words) {
  Words rounded = words + 0x7FFF + (words >> 16 & 1);
  words = ((words & 0x7FFFFFFF) > 0x7F800000 ? words | 0x400000 : rounded) >> 16;
}

} // namespace chert::emulator
