// What the vector unit's floating-point instructions do to one lane. Approximations such as v_rcp
// and v_exp give the nearest result here, where hardware may be one unit off.
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/LaneLoop.h"
#include "targets/amdgpu/emulator/instructions/SmallFloats.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace chert::emulator {
namespace {

template <typename T>
using Limits = std::numeric_limits<T>;
template <typename T>
using Word = std::conditional_t<sizeof(T) == 4, U32, U64>;

template <typename T>
Word<T> bits(T a) {
  return std::bit_cast<Word<T>>(a);
}

/// Some instructions treat denormals as zero whatever the mode.
float flushed(float a) { return std::abs(a) < Limits<float>::min() ? std::copysign(0.0F, a) : a; }

template <typename T>
T fused(T a, T b, T c) {
  return __builtin_elementwise_fma(a, b, c);
}

/// For f16 inputs, whose product is exact. An inexact sum is rounded to odd, so that rounding it
/// again to f16 gives what one rounding would.
float fusedHalves(float a, float b, float c) {
  float product = a * b, sum = product + c, part = sum - product;
  float error = (product - (sum - part)) + (c - part);
  if (!(error < 0 || error > 0) || bits(sum) & 1)
    return sum;
  return std::bit_cast<float>(bits(sum) + ((error > 0) == (sum > 0) ? 1 : -1));
}

/// These put -0 below +0, and prefer a number to a NaN. Of two NaNs they make a quiet one.
template <typename T>
T minNumber(T a, T b) {
  T ifSecondIsNaN = a != a ? a + b : a;
  return a == b ? std::bit_cast<T>(bits(a) | bits(b)) : b != b ? ifSecondIsNaN : a < b ? a : b;
}
template <typename T>
T maxNumber(T a, T b) {
  return -minNumber(-a, -b);
}
/// These prefer the NaN.
template <typename T>
T minimum(T a, T b) {
  return a != a || b != b ? a + b : minNumber(a, b);
}
template <typename T>
T maximum(T a, T b) {
  return a != a || b != b ? a + b : maxNumber(a, b);
}
template <float (*First)(float, float), float (*Second)(float, float)>
float chain(float a, float b, float c) {
  return Second(First(a, b), c);
}

float median(float a, float b, float c) {
  if (a != a || b != b || c != c)
    return chain<minNumber, minNumber>(a, b, c);
  return maxNumber(minNumber(a, b), minNumber(maxNumber(a, b), c));
}

/// A series in place of the library's, because softmax spends its time here and this vectorises.
float powerOfTwo(float a) {
  double x = a > -200 ? (a < 200 ? a : 200) : -200;
  double whole = __builtin_elementwise_roundeven(x), y = (x - whole) * std::numbers::ln2, sum = 1;
#pragma unroll
  for (int term = 9; term > 0; --term)
    sum = fused(sum, y * (1.0 / term), 1.0);
  return a != a ? a : flushed(float(sum * std::bit_cast<double>(U64(I32(whole) + 1023) << 52)));
}

/// The angle of `a` whole turns.
double radians(float a) { return 2 * std::numbers::pi * std::remainder(double(a), 1.0); }

template <typename T, int Digits = Limits<T>::digits>
T fraction(T a) {
  constexpr T belowOne = 1 - T(1) / T(U64(1) << Digits);
  T rest = a - std::floor(a);
  return rest > belowOne ? belowOne : rest;
}

template <typename T>
T mantissa(T a) {
  int exponent = 0;
  return std::frexp(a, &exponent);
}

template <typename T>
I32 exponent(T a) {
  return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0;
}

/// Rounds towards zero and saturates. A NaN gives 0.
template <typename To, typename From>
auto toInteger(From a) {
  using Result = std::conditional_t<std::is_signed_v<To>, I32, U32>;
  constexpr To lowest = Limits<To>::min(), highest = Limits<To>::max();
  return Result(a >= From(highest) ? highest : a > From(lowest) ? To(a) : a != a ? 0 : lowest);
}

template <typename To>
U32 toIntegerPair(float low, float high) {
  return uint16_t(toInteger<To>(low)) | U32(toInteger<To>(high)) << 16;
}

template <typename To, typename From>
To convert(From a) {
  return To(a);
}

template <unsigned Byte>
float fromByte(U32 a) {
  return float(field(a, 8 * Byte, 8));
}

U32 toHalf(float a) { return std::bit_cast<uint16_t>(_Float16(a)); }
float fromHalf(U32 a) { return float(std::bit_cast<_Float16>(uint16_t(a))); }
float fromBfloat(U32 a) { return std::bit_cast<float>(a << 16); }

U32 toHalfTowardsZero(float a) { return toHalf(a) - (std::abs(fromHalf(toHalf(a))) > std::abs(a)); }

U32 toBfloat(float a) {
  U32 word = bits(a);
  narrowToBfloats(word);
  return word;
}

template <float (*Widen)(U32)>
float dot2(U32 a, U32 b, float c) {
  return fused(Widen(a >> 16), Widen(b >> 16), fused(Widen(a), Widen(b), c));
}

template <SmallFloat A, SmallFloat B>
float dot4(U32 a, U32 b, float c) {
  for (unsigned shift = 0; shift < 32; shift += 8)
    c = fused(valuesOf(A)[field(a, shift, 8)], valuesOf(B)[field(b, shift, 8)], c);
  return c;
}

/// `classes` has a bit each for the two NaNs, and then for -infinity up to +infinity.
template <typename W, unsigned ExponentBits, unsigned FractionBits>
bool isInClass(W a, U32 classes) {
  constexpr W one = W(1) << FractionBits, infinity = ((W(1) << ExponentBits) - 1) << FractionBits;
  W magnitude = a & (infinity | (one - 1));
  U32 rank = (magnitude != 0) + (magnitude >= one) + (magnitude >= infinity);
  U32 index = a >> (ExponentBits + FractionBits) & 1 ? 5 - rank : 6 + rank;
  return classes >> (magnitude > infinity ? U32(a >> (FractionBits - 1) & 1) : index) & 1;
}

/// Division is v_div_scale on both operands, Newton's steps, v_div_fmas to undo the scaling, and
/// v_div_fixup for zeros, infinities and NaNs.
template <typename T>
struct Division {
  static constexpr bool isSingle = sizeof(T) == 4;
  static constexpr T up = isSingle ? 0x1p64 : 0x1p128, down = 1 / up;
  static constexpr int digits = Limits<T>::digits, bias = Limits<T>::max_exponent - 1;

  static int biasedExponent(T a) { return int(bits(std::abs(a)) >> (digits - 1)); }

  static Flagged<T> scale(T a, T denominator, T numerator) {
    if (numerator == 0 || denominator == 0)
      return {Limits<T>::quiet_NaN(), false};
    if (biasedExponent(numerator) - biasedExponent(denominator) >= (isSingle ? 96 : 768))
      return {a == denominator ? a * up : a, true};
    if (std::abs(denominator) < Limits<T>::min())
      return {a * up, false};
    bool isQuotientTiny = std::abs(numerator / denominator) < Limits<T>::min();
    if (std::abs(1 / denominator) < Limits<T>::min())
      return {!isQuotientTiny || a == denominator ? a * down : a, isQuotientTiny};
    if (isQuotientTiny)
      return {a == numerator ? a * up : a, true};
    return {biasedExponent(numerator) <= (isSingle ? 23 : 53) ? a * up : a, false};
  }

  static T unscale(T a, T b, T quotient, bool isScaled) {
    using Wide = std::conditional_t<isSingle, double, long double>;
    T factor = !isScaled ? 1 : biasedExponent(quotient) > bias ? up : down;
    T result = fused(a, b, quotient) * factor;
    // Scaling rounds a denormal again.
    return isScaled && std::abs(result) < Limits<T>::min() ? T((Wide(a) * b + quotient) * factor)
                                                           : result;
  }

  static T fixUp(T quotient, T denominator, T numerator) {
    T exact = numerator / denominator;
    bool isOrdinary = std::abs(exact) > 0 && std::abs(exact) < Limits<T>::infinity();
    return isOrdinary ? std::copysign(quotient, exact) : exact;
  }
};

template <typename T>
T sum(T a, T b) {
  return a + b;
}
template <typename T>
T product(T a, T b) {
  return a * b;
}
template <typename T>
T root(T a) {
  return __builtin_elementwise_sqrt(a);
}
template <typename T>
T nearest(T a) {
  return __builtin_elementwise_roundeven(a);
}

using enum SmallFloat;

// clang-format off
constexpr VectorOp ops[] = {
  {"v_add_f32 v_add_f16 v_pk_add_f32 v_pk_add_f16", loop<sum<float>>},
  {"v_sub_f32 v_sub_f16", loop<[](float a, float b) { return a - b; }>},
  {"v_subrev_f32 v_subrev_f16", loop<[](float a, float b) { return b - a; }>},
  {"v_mul_f32 v_mul_f16 v_pk_mul_f32 v_pk_mul_f16", loop<product<float>>},
  {"v_mul_legacy_f32 v_mul_dx9_zero_f32",
   loop<[](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }>},
  {"v_fma_f32 v_fmac_f32 v_fmaak_f32 v_fmamk_f32 v_pk_fma_f32 v_fma_mix_f32 v_fma_mixlo_f16 "
   "v_fma_mixhi_f16", loop<fused<float>>},
  {"v_fma_f16 v_fma_legacy_f16 v_fmac_f16 v_fmaak_f16 v_fmamk_f16 v_pk_fma_f16 v_pk_fmac_f16",
   loop<fusedHalves>},
  {"v_mad_f32 v_mac_f32 v_madak_f32 v_madmk_f32", loop<[](float a, float b, float c) {
     return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
   }>},
  {"v_add_f64", loop<sum<double>>},
  {"v_mul_f64", loop<product<double>>},
  {"v_fma_f64 v_fmac_f64", loop<fused<double>>},
  {"v_dot2_f32_f16 v_dot2c_f32_f16 v_dot2acc_f32_f16", loop<dot2<fromHalf>>, "w:ppw"},
  {"v_dot2_f32_bf16 v_dot2c_f32_bf16 v_dot2acc_f32_bf16", loop<dot2<fromBfloat>>, "w:ppw"},
  {"v_dot2_f16_f16", loop<dot2<fromHalf>>, ".:pp."},
  {"v_dot2_bf16_bf16", loop<dot2<fromBfloat>>, ".:pp."},
  {"v_dot4_f32_fp8_fp8", loop<dot4<Fp8, Fp8>>},
  {"v_dot4_f32_fp8_bf8", loop<dot4<Fp8, Bf8>>},
  {"v_dot4_f32_bf8_fp8", loop<dot4<Bf8, Fp8>>},
  {"v_dot4_f32_bf8_bf8", loop<dot4<Bf8, Bf8>>},

  {"v_min_f32 v_min_f16 v_pk_min_f16 v_min_num_f32 v_min_num_f16 v_pk_min_num_f16",
   loop<minNumber<float>>},
  {"v_max_f32 v_max_f16 v_pk_max_f16 v_max_num_f32 v_max_num_f16 v_pk_max_num_f16",
   loop<maxNumber<float>>},
  {"v_min3_f32 v_min3_f16 v_min3_num_f32 v_min3_num_f16", loop<chain<minNumber, minNumber>>},
  {"v_max3_f32 v_max3_f16 v_max3_num_f32 v_max3_num_f16", loop<chain<maxNumber, maxNumber>>},
  {"v_minmax_f32 v_minmax_f16 v_minmax_num_f32 v_minmax_num_f16", loop<chain<minNumber, maxNumber>>},
  {"v_maxmin_f32 v_maxmin_f16 v_maxmin_num_f32 v_maxmin_num_f16", loop<chain<maxNumber, minNumber>>},
  {"v_med3_f32 v_med3_f16 v_med3_num_f32 v_med3_num_f16", loop<median>},
  {"v_minimum_f32 v_minimum_f16 v_pk_minimum_f16", loop<minimum<float>>},
  {"v_maximum_f32 v_maximum_f16 v_pk_maximum_f16", loop<maximum<float>>},
  {"v_minimum3_f32 v_minimum3_f16 v_pk_minimum3_f16", loop<chain<minimum, minimum>>},
  {"v_maximum3_f32 v_maximum3_f16 v_pk_maximum3_f16", loop<chain<maximum, maximum>>},
  {"v_minimummaximum_f32 v_minimummaximum_f16", loop<chain<minimum, maximum>>},
  {"v_maximumminimum_f32 v_maximumminimum_f16", loop<chain<maximum, minimum>>},
  {"v_min_f64 v_min_num_f64", loop<minNumber<double>>},
  {"v_max_f64 v_max_num_f64", loop<maxNumber<double>>},
  {"v_minimum_f64", loop<minimum<double>>},
  {"v_maximum_f64", loop<maximum<double>>},

  {"v_rcp_f32 v_rcp_iflag_f32 v_rcp_f16", loop<[](float a) { return flushed(1 / flushed(a)); }>},
  {"v_sqrt_f32 v_sqrt_f16", loop<[](float a) { return root(flushed(a)); }>},
  {"v_rsq_f32 v_rsq_f16", loop<[](float a) { return float(1 / root<double>(flushed(a))); }>},
  {"v_exp_f32 v_exp_f16", loop<powerOfTwo>},
  {"v_log_f32 v_log_f16", loop<[](float a) { return std::log2(flushed(a)); }>},
  {"v_sin_f32 v_sin_f16", loop<[](float a) { return float(std::sin(radians(a))); }>},
  {"v_cos_f32 v_cos_f16", loop<[](float a) { return float(std::cos(radians(a))); }>},
  {"v_rcp_f64", loop<[](double a) { return 1 / a; }>},
  {"v_sqrt_f64", loop<root<double>>},
  {"v_rsq_f64", loop<[](double a) { return 1 / root(a); }>},
  {"v_div_scale_f32", loop<Division<float>::scale>},
  {"v_div_fmas_f32", loop<Division<float>::unscale>},
  {"v_div_fixup_f32 v_div_fixup_f16 v_div_fixup_legacy_f16", loop<Division<float>::fixUp>},
  {"v_div_scale_f64", loop<Division<double>::scale>},
  {"v_div_fmas_f64", loop<Division<double>::unscale>},
  {"v_div_fixup_f64", loop<Division<double>::fixUp>},

  {"v_floor_f32 v_floor_f16", loop<[](float a) { return std::floor(a); }>},
  {"v_ceil_f32 v_ceil_f16", loop<[](float a) { return std::ceil(a); }>},
  {"v_trunc_f32 v_trunc_f16", loop<[](float a) { return std::trunc(a); }>},
  {"v_rndne_f32 v_rndne_f16", loop<nearest<float>>},
  {"v_fract_f32", loop<fraction<float>>},
  {"v_fract_f16", loop<fraction<float, 11>>},
  {"v_ldexp_f32 v_ldexp_f16", loop<[](float a, I32 n) {
     return float(a * std::bit_cast<double>(U64(std::clamp(n, -300, 300) + 1023) << 52));
   }>},
  {"v_frexp_mant_f32 v_frexp_mant_f16", loop<mantissa<float>>},
  {"v_frexp_exp_i32_f32 v_frexp_exp_i16_f16", loop<exponent<float>>},
  {"v_floor_f64", loop<[](double a) { return std::floor(a); }>},
  {"v_ceil_f64", loop<[](double a) { return std::ceil(a); }>},
  {"v_trunc_f64", loop<[](double a) { return std::trunc(a); }>},
  {"v_rndne_f64", loop<nearest<double>>},
  {"v_fract_f64", loop<fraction<double>>},
  {"v_ldexp_f64", loop<[](double a, I32 n) { return std::ldexp(a, n); }>},
  {"v_frexp_mant_f64", loop<mantissa<double>>},
  {"v_frexp_exp_i32_f64", loop<exponent<double>>},
  {"v_cmp_class_f16", loop<isInClass<U32, 5, 10>>},
  {"v_cmp_class_f32", loop<isInClass<U32, 8, 23>>},
  {"v_cmp_class_f64", loop<isInClass<U64, 11, 52>>},

  {"v_cvt_f32_f16 v_cvt_f16_f32 v_cvt_f32_bf16", loop<convert<float, float>>},
  {"v_cvt_hi_f32_f16", loop<[](U32 a) { return fromHalf(a >> 16); }>, "w:w"},
  {"v_cvt_f32_f64", loop<convert<float, double>>},
  {"v_cvt_f64_f32", loop<convert<double, float>>},
  {"v_cvt_f32_i32 v_cvt_f16_i16", loop<convert<float, I32>>},
  {"v_cvt_f32_u32 v_cvt_f16_u16", loop<convert<float, U32>>},
  {"v_cvt_f64_i32", loop<convert<double, I32>>},
  {"v_cvt_f64_u32", loop<convert<double, U32>>},
  {"v_cvt_f32_ubyte0", loop<fromByte<0>>},
  {"v_cvt_f32_ubyte1", loop<fromByte<1>>},
  {"v_cvt_f32_ubyte2", loop<fromByte<2>>},
  {"v_cvt_f32_ubyte3", loop<fromByte<3>>},
  {"v_cvt_off_f32_i4", loop<[](I32 a) { return float(signedField(a, 0, 4)) / 16; }>},
  {"v_cvt_i32_f32", loop<toInteger<I32, float>>},
  {"v_cvt_u32_f32", loop<toInteger<U32, float>>},
  {"v_cvt_i16_f16", loop<toInteger<int16_t, float>>},
  {"v_cvt_u16_f16", loop<toInteger<uint16_t, float>>},
  {"v_cvt_i32_f64", loop<toInteger<I32, double>>},
  {"v_cvt_u32_f64", loop<toInteger<U32, double>>},
  {"v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", loop<[](float a) { return toInteger<I32>(std::floor(a)); }>},
  {"v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32",
   loop<[](float a) { return toInteger<I32>(std::floor(a + 0.5F)); }>},
  {"v_cvt_pk_i16_f32", loop<toIntegerPair<int16_t>>, "w:"},
  {"v_cvt_pk_u16_f32", loop<toIntegerPair<uint16_t>>, "w:"},
  {"v_cvt_pk_f16_f32", loop<[](float a, float b) { return toHalf(a) | toHalf(b) << 16; }>, "w:"},
  {"v_cvt_pk_bf16_f32", loop<[](float a, float b) { return toBfloat(a) | toBfloat(b) << 16; }>, "w:"},
  {"v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32",
   loop<[](float a, float b) { return toHalfTowardsZero(a) | toHalfTowardsZero(b) << 16; }>, "w:"},
};
// clang-format on

} // namespace

llvm::ArrayRef<VectorOp> floatOps() { return ops; }

} // namespace chert::emulator
