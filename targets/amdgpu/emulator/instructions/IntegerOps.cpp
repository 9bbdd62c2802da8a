// What the vector unit's moves and integer instructions do to one lane.
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/LaneLoop.h"

#include <algorithm>
#include <limits>

namespace chert::emulator {
namespace {

template <typename T>
T saturate(I64 value) {
  return T(std::clamp<I64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <typename T>
T saturatingAdd(T a, T b) {
  return __builtin_elementwise_add_sat(a, b);
}

template <typename T>
T saturatingSubtract(T a, T b) {
  return __builtin_elementwise_sub_sat(a, b);
}

U32 add(U32 a, U32 b) { return a + b; }
U32 subtract(U32 a, U32 b) { return a - b; }
I32 signedAdd(I32 a, I32 b) { return I32(add(a, b)); }
I32 signedSubtract(I32 a, I32 b) { return I32(subtract(a, b)); }
U32 multiplyAdd(U32 a, U32 b, U32 c) { return a * b + c; }
I32 signedMultiplyAdd(I32 a, I32 b, I32 c) { return I32(multiplyAdd(a, b, c)); }
U32 u24(U32 a) { return a & 0xFFFFFF; }
I64 i24(I32 a) { return a << 8 >> 8; }

Flagged<U32> addCarry(U32 a, U32 b, bool carry) {
  return {a + b + carry, carry ? b >= ~a : b > ~a};
}
Flagged<U32> subtractBorrow(U32 a, U32 b, bool borrow) {
  return {a - b - borrow, borrow ? b >= a : b > a};
}

template <typename T>
T lesser(T a, T b) {
  return std::min(a, b);
}
template <typename T>
T greater(T a, T b) {
  return std::max(a, b);
}
template <typename T>
T median(T a, T b, T c) {
  return greater(lesser(a, b), lesser(greater(a, b), c));
}
template <typename T, T (*First)(T, T), T (*Second)(T, T)>
T chain(T a, T b, T c) {
  return Second(First(a, b), c);
}

U32 permuteBytes(U32 high, U32 low, U32 selectors) {
  U32 result = 0;
#pragma unroll
  for (unsigned shift = 0; shift < 32; shift += 8) {
    U32 selector = selectors >> shift & 0xFF;
    U32 byte = (selector & 4 ? high : low) >> selector % 4 * 8 & 0xFF;
    U32 sign = (selector & 2 ? high : low) >> (selector & 1 ? 31 : 15) & 1;
    result |= (selector < 8     ? byte
               : selector < 12  ? sign * 0xFF
               : selector == 12 ? 0
                                : 0xFF)
              << shift;
  }
  return result;
}

U32 select(U32 mask, U32 set, U32 clear) { return (mask & set) | (~mask & clear); }

U32 lookUp(U32 a, U32 b, U32 c, U32 table) {
  auto byC = [&](unsigned row) {
    return select(c, -(table >> (row + 1) & 1), -(table >> row & 1));
  };
  return select(a, select(b, byC(6), byC(4)), select(b, byC(2), byC(0)));
}

/// Bits 0 and 1 of `signs` make the elements of `a` and `b` signed.
template <unsigned Bits, typename Sum>
Sum dot(U32 a, U32 b, Sum sum, U32 signs) {
  auto element = [](U32 word, unsigned shift, bool isSigned) {
    return Sum(isSigned ? signedField(I32(word), shift, Bits) : I32(field(word, shift, Bits)));
  };
#pragma unroll
  for (unsigned shift = 0; shift < 32; shift += Bits)
    sum += element(a, shift, signs & 1) * element(b, shift, signs & 2);
  return sum;
}

template <unsigned Bits, typename T>
constexpr VectorOp dotOp(const char *names) {
  constexpr U32 signs = std::is_signed_v<T> ? 3 : 0;
  return {names, loop<[](U32 a, U32 b, U32 c) { return dot<Bits>(a, b, c, signs); }>,
          Bits == 16 ? llvm::StringLiteral("w:ppw") : llvm::StringLiteral(""),
          loop<[](U32 a, U32 b, T c) { return saturate<T>(dot<Bits, I64>(a, b, c, signs)); }>};
}

template <unsigned Bits>
constexpr VectorOp mixedDotOp(const char *names) {
  return {names, loop<dot<Bits, U32>>, "w:wwws", loop<[](U32 a, U32 b, I32 c, U32 signs) {
            return saturate<I32>(dot<Bits, I64>(a, b, c, signs));
          }>};
}

template <typename T>
U32 packSaturated(I64 low, I64 high) {
  constexpr unsigned bits = 8 * sizeof(T);
  return field<U32>(saturate<T>(low), 0, bits) | field<U32>(saturate<T>(high), 0, bits) << bits;
}

/// The lanes below this one, among the 32 from `First`.
template <unsigned First>
U32 countLanes(U32 mask, U32 sum, U32 lane) {
  return sum + std::popcount(mask & U32(((U64(1) << lane) - 1) >> First));
}

// clang-format off
constexpr VectorOp ops[] = {
  {"v_mov_b32 v_mov_b16 v_pk_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32 "
   "v_cvt_u32_u16", loop<[](U32 a) { return a; }>},
  {"v_cvt_i32_i16", loop<[](I32 a) { return a; }>},
  {"v_mov_b64", loop<[](U64 a) { return a; }>},
  {"v_cndmask_b32 v_cndmask_b16", loop<[](U32 a, U32 b, bool mask) { return mask ? b : a; }>},
  {"v_pack_b32_f16", loop<[](U32 a, U32 b) { return a | b << 16; }>},

  {"v_add_u32 v_add_nc_u32", loop<add>, "", loop<saturatingAdd<U32>>},
  {"v_add_i32 v_add_nc_i32", loop<add>, "", loop<saturatingAdd<I32>>},
  {"v_sub_u32 v_sub_nc_u32", loop<subtract>, "", loop<saturatingSubtract<U32>>},
  {"v_sub_i32 v_sub_nc_i32", loop<subtract>, "", loop<saturatingSubtract<I32>>},
  {"v_subrev_u32 v_subrev_nc_u32 v_subrev_u16", loop<[](U32 a, U32 b) { return b - a; }>, "",
   loop<[](U32 a, U32 b) { return saturatingSubtract(b, a); }>},
  {"v_add_u16 v_add_nc_u16 v_pk_add_u16", loop<add>},
  {"v_sub_u16 v_sub_nc_u16 v_pk_sub_u16", loop<subtract>},
  {"v_add_i16 v_add_nc_i16 v_pk_add_i16", loop<signedAdd>},
  {"v_sub_i16 v_sub_nc_i16 v_pk_sub_i16", loop<signedSubtract>},
  {"v_add_co_u32", loop<[](U32 a, U32 b) { return addCarry(a, b, false); }>},
  {"v_sub_co_u32", loop<[](U32 a, U32 b) { return subtractBorrow(a, b, false); }>},
  {"v_subrev_co_u32", loop<[](U32 a, U32 b) { return subtractBorrow(b, a, false); }>},
  {"v_addc_co_u32 v_add_co_ci_u32", loop<addCarry>},
  {"v_subb_co_u32 v_sub_co_ci_u32", loop<subtractBorrow>},
  {"v_subbrev_co_u32 v_subrev_co_ci_u32",
   loop<[](U32 a, U32 b, bool borrow) { return subtractBorrow(b, a, borrow); }>},
  {"v_add3_u32", loop<chain<U32, add, add>>},
  {"v_xad_u32", loop<[](U32 a, U32 b, U32 c) { return (a ^ b) + c; }>},
  {"v_sad_u32", loop<[](U32 a, U32 b, U32 c) { return greater(a, b) - lesser(a, b) + c; }>},
  {"v_lshl_add_u32", loop<[](U32 a, U32 b, U32 c) { return (a << b % 32) + c; }>},
  {"v_add_lshl_u32", loop<[](U32 a, U32 b, U32 c) { return (a + b) << c % 32; }>},
  {"v_lshl_add_u64", loop<[](U64 a, U32 b, U64 c) { return (a << b % 8) + c; }>},

  {"v_mul_lo_u32 v_mul_lo_u16 v_pk_mul_lo_u16", loop<[](U32 a, U32 b) { return a * b; }>},
  {"v_mul_hi_u32", loop<[](U32 a, U32 b) { return U32(U64(a) * b >> 32); }>},
  {"v_mul_hi_i32", loop<[](I32 a, I32 b) { return I32(I64(a) * b >> 32); }>},
  {"v_mul_u32_u24", loop<[](U32 a, U32 b) { return u24(a) * u24(b); }>},
  {"v_mul_i32_i24", loop<[](I32 a, I32 b) { return I32(i24(a) * i24(b)); }>},
  {"v_mul_hi_u32_u24", loop<[](U32 a, U32 b) { return U32(U64(u24(a)) * u24(b) >> 32); }>},
  {"v_mul_hi_i32_i24", loop<[](I32 a, I32 b) { return I32(i24(a) * i24(b) >> 32); }>},
  {"v_mad_u32_u24", loop<[](U32 a, U32 b, U32 c) { return u24(a) * u24(b) + c; }>},
  {"v_mad_i32_i24", loop<[](I32 a, I32 b, I32 c) { return I32(i24(a) * i24(b) + c); }>},
  {"v_mad_u16 v_mad_legacy_u16 v_pk_mad_u16", loop<multiplyAdd>, "",
   loop<[](U32 a, U32 b, U32 c) { return lesser(a * b + c, 0xFFFFU); }>},
  {"v_mad_i16 v_mad_legacy_i16 v_pk_mad_i16", loop<signedMultiplyAdd>},
  {"v_mad_u32_u16", loop<multiplyAdd>, "w:..w"},
  {"v_mad_i32_i16", loop<signedMultiplyAdd>, "w:..w"},
  {"v_mad_u64_u32 v_mad_co_u64_u32",
   loop<[](U32 a, U32 b, U64 c) { return Flagged{U64(a) * b + c, U64(a) * b > ~c}; }>},
  {"v_mad_i64_i32 v_mad_co_i64_i32", loop<[](I32 a, I32 b, I64 c) {
     // The flag is bit 64 of the sum.
     I64 product = I64(a) * b, sum = I64(U64(product) + c);
     return Flagged{sum, ((product & c) | ((product ^ c) & ~sum)) < 0};
   }>},
  dotOp<16, I32>("v_dot2_i32_i16 v_dot2c_i32_i16"),
  dotOp<16, U32>("v_dot2_u32_u16"),
  dotOp<8, I32>("v_dot4_i32_i8 v_dot4c_i32_i8"),
  dotOp<8, U32>("v_dot4_u32_u8"),
  dotOp<4, I32>("v_dot8_i32_i4 v_dot8c_i32_i4"),
  dotOp<4, U32>("v_dot8_u32_u4"),
  mixedDotOp<8>("v_dot4_i32_iu8"),
  mixedDotOp<4>("v_dot8_i32_iu4"),

  {"v_min_u32 v_min_u16 v_pk_min_u16", loop<lesser<U32>>},
  {"v_min_i32 v_min_i16 v_pk_min_i16", loop<lesser<I32>>},
  {"v_max_u32 v_max_u16 v_pk_max_u16", loop<greater<U32>>},
  {"v_max_i32 v_max_i16 v_pk_max_i16", loop<greater<I32>>},
  {"v_min3_u32 v_min3_u16", loop<chain<U32, lesser, lesser>>},
  {"v_min3_i32 v_min3_i16", loop<chain<I32, lesser, lesser>>},
  {"v_max3_u32 v_max3_u16", loop<chain<U32, greater, greater>>},
  {"v_max3_i32 v_max3_i16", loop<chain<I32, greater, greater>>},
  {"v_minmax_u32", loop<chain<U32, lesser, greater>>},
  {"v_minmax_i32", loop<chain<I32, lesser, greater>>},
  {"v_maxmin_u32", loop<chain<U32, greater, lesser>>},
  {"v_maxmin_i32", loop<chain<I32, greater, lesser>>},
  {"v_med3_u32 v_med3_u16", loop<median<U32>>},
  {"v_med3_i32 v_med3_i16", loop<median<I32>>},
  {"v_cvt_pk_u16_u32", loop<[](U32 a, U32 b) { return packSaturated<uint16_t>(a, b); }>, "w:ww"},
  {"v_cvt_pk_i16_i32", loop<[](I32 a, I32 b) { return packSaturated<int16_t>(a, b); }>, "w:ww"},
  {"v_sat_pk_u8_i16", loop<[](I32 a) { return packSaturated<uint8_t>(int16_t(a), a >> 16); }>, "h:w"},
  {"v_ashr_pk_u8_i32",
   loop<[](I32 a, I32 b, U32 c) { return packSaturated<uint8_t>(a >> c % 32, b >> c % 32); }>, "h:"},
  {"v_ashr_pk_i8_i32",
   loop<[](I32 a, I32 b, U32 c) { return packSaturated<int8_t>(a >> c % 32, b >> c % 32); }>, "h:"},

  {"v_not_b32 v_not_b16", loop<[](U32 a) { return ~a; }>},
  {"v_and_b32 v_and_b16", loop<[](U32 a, U32 b) { return a & b; }>},
  {"v_or_b32 v_or_b16", loop<[](U32 a, U32 b) { return a | b; }>},
  {"v_xor_b32 v_xor_b16", loop<[](U32 a, U32 b) { return a ^ b; }>},
  {"v_xnor_b32", loop<[](U32 a, U32 b) { return ~(a ^ b); }>},
  {"v_or3_b32", loop<[](U32 a, U32 b, U32 c) { return a | b | c; }>},
  {"v_xor3_b32", loop<[](U32 a, U32 b, U32 c) { return a ^ b ^ c; }>},
  {"v_and_or_b32", loop<[](U32 a, U32 b, U32 c) { return (a & b) | c; }>},
  {"v_lshl_or_b32", loop<[](U32 a, U32 b, U32 c) { return a << b % 32 | c; }>},
  {"v_bitop3_b32 v_bitop3_b16", loop<lookUp>, ".:...t"},
  {"v_bfi_b32", loop<select>},
  {"v_perm_b32", loop<permuteBytes>},

  {"v_lshlrev_b16 v_pk_lshlrev_b16", loop<[](U32 n, U32 a) { return a << n % 16; }>},
  {"v_lshrrev_b16 v_pk_lshrrev_b16", loop<[](U32 n, U32 a) { return a >> n % 16; }>},
  {"v_ashrrev_i16 v_pk_ashrrev_i16", loop<[](U32 n, I32 a) { return a >> n % 16; }>},
  {"v_lshlrev_b32", loop<[](U32 n, U32 a) { return a << n % 32; }>},
  {"v_lshrrev_b32", loop<[](U32 n, U32 a) { return a >> n % 32; }>},
  {"v_ashrrev_i32", loop<[](U32 n, I32 a) { return a >> n % 32; }>},
  {"v_lshlrev_b64", loop<[](U32 n, U64 a) { return a << n % 64; }>},
  {"v_lshrrev_b64", loop<[](U32 n, U64 a) { return a >> n % 64; }>},
  {"v_ashrrev_i64", loop<[](U32 n, I64 a) { return a >> n % 64; }>},
  {"v_alignbit_b32", loop<[](U32 a, U32 b, U32 n) { return U32((U64(a) << 32 | b) >> n % 32); }>},
  {"v_alignbyte_b32", loop<[](U32 a, U32 b, U32 n) { return U32((U64(a) << 32 | b) >> n % 4 * 8); }>},
  {"v_bfe_u32", loop<[](U32 a, U32 at, U32 n) { return field(a, at % 32, n % 32); }>},
  {"v_bfe_i32", loop<[](I32 a, U32 at, U32 n) { return signedField(a, at % 32, n % 32); }>},
  {"v_bfm_b32", loop<bitMask<U32>>},
  {"v_bfrev_b32", loop<[](U32 a) { return __builtin_bitreverse32(a); }>},
  {"v_bcnt_u32_b32", loop<[](U32 a, U32 b) { return std::popcount(a) + b; }>},
  {"v_ffbh_u32 v_clz_i32_u32", loop<leadingZeros<U32>>},
  {"v_ffbh_i32 v_cls_i32", loop<leadingSigns<I32>>},
  {"v_ffbl_b32 v_ctz_i32_b32", loop<trailingZeros<U32>>},
  {"v_mbcnt_lo_u32_b32", loop<countLanes<0>>, ".:..l"},
  {"v_mbcnt_hi_u32_b32", loop<countLanes<32>>, ".:..l"},
};
// clang-format on

} // namespace

llvm::ArrayRef<VectorOp> integerOps() { return ops; }

} // namespace chert::emulator
