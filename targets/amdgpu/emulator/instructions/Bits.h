// Bit operations that the scalar and the vector unit share, and short names for their tables.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace chert::emulator {

using U32 = uint32_t;
using I32 = int32_t;
using U64 = uint64_t;
using I64 = int64_t;

template <typename T>
constexpr unsigned bitsOf = 8 * sizeof(T);

template <typename T>
T field(T value, unsigned shift, unsigned width) {
  return width >= bitsOf<T> ? value >> shift : value >> shift & ((T(1) << width) - 1);
}

template <typename T>
T signedField(T value, unsigned shift, unsigned width) {
  unsigned spare = width >= bitsOf<T> ? 0 : bitsOf<T> - width;
  return width ? value >> shift << spare >> spare : 0;
}

template <typename T>
T bitMask(U32 width, U32 shift) {
  return ((T(1) << width % bitsOf<T>)-1) << shift % bitsOf<T>;
}

/// These three give -1 where there is no bit to stop at.
template <typename T>
I32 leadingZeros(T value) {
  return value ? std::countl_zero(value) : -1;
}

template <typename T>
I32 trailingZeros(T value) {
  return value ? std::countr_zero(value) : -1;
}

template <typename T>
I32 leadingSigns(T value) {
  return leadingZeros(std::make_unsigned_t<T>(value < 0 ? ~value : value));
}

} // namespace chert::emulator
