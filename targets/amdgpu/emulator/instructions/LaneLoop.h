// Turns a function of one lane into a loop over a wave. Loops know nothing of registers, modifiers
// or 16-bit types: those arrive as planes of 32-bit words, already widened.
#pragma once

#include "targets/amdgpu/emulator/Assembly.h"
#include "targets/amdgpu/emulator/Simd.h"

#include "llvm/ADT/ArrayRef.h"

#include <bit>
#include <cstring>
#include <utility>

namespace chert::emulator {

constexpr unsigned maxArity = 4;

/// A 64-bit value takes two planes, low then high. A bool is 0 or 1.
using Inputs = std::array<const Lanes *, 2 * maxArity>;
struct Outputs {
  std::array<Lanes, 2> value;
  Lanes flag;
};

/// The result of an instruction that also writes a mask, such as a carry.
template <typename T>
struct Flagged {
  T value;
  bool flag;
};

struct Loop {
  using Function = void (*)(const Inputs &, Outputs &__restrict, unsigned lanes);

  /// The one for this host.
  Function pick() const;

  /// For any host, for AVX2, and for AVX-512.
  std::array<Function, 3> versions{};
  std::array<Format, maxArity> inputs{};
  unsigned arity = 0;
  /// `Format::Mask` if there is only the flag.
  Format output = Format::Mask;
  bool hasFlag = false;
};

namespace detail {

template <typename T>
constexpr Format formatOf =
    std::is_same_v<T, bool>       ? Format::Mask
    : std::is_floating_point_v<T> ? (sizeof(T) == 4 ? Format::F32 : Format::F64)
    : std::is_signed_v<T>         ? (sizeof(T) == 4 ? Format::I32 : Format::I64)
                                  : (sizeof(T) == 4 ? Format::U32 : Format::U64);
template <typename T>
constexpr Format formatOf<Flagged<T>> = formatOf<T>;

template <typename T>
T get(const Lanes *low, const Lanes *high, unsigned lane) {
  if constexpr (std::is_same_v<T, bool>)
    return (*low)[lane];
  else if constexpr (sizeof(T) == 4)
    return std::bit_cast<T>((*low)[lane]);
  else
    return std::bit_cast<T>((*low)[lane] | uint64_t((*high)[lane]) << 32);
}

template <typename T>
void put(Outputs &outputs, unsigned lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    outputs.flag[lane] = value;
  } else if constexpr (!std::is_arithmetic_v<T>) {
    put(outputs, lane, value.value);
    put(outputs, lane, value.flag);
  } else if constexpr (sizeof(T) == 4) {
    outputs.value[0][lane] = std::bit_cast<uint32_t>(value);
  } else {
    outputs.value[0][lane] = std::bit_cast<uint64_t>(value);
    outputs.value[1][lane] = std::bit_cast<uint64_t>(value) >> 32;
  }
}

#ifdef __x86_64__
#define CHERT_TARGET(features) gnu::target(features), gnu::flatten
#else
#define CHERT_TARGET(features)
#endif

template <auto F, typename Signature = decltype(+F), typename Positions = void>
struct Looped;

template <auto F, typename R, typename... Args>
struct Looped<F, R (*)(Args...), void>
    : Looped<F, R (*)(Args...), std::index_sequence_for<Args...>> {};

template <auto F, typename R, typename... Args, size_t... I>
struct Looped<F, R (*)(Args...), std::index_sequence<I...>> {
  [[gnu::always_inline]] static void run(const Inputs &in, Outputs &__restrict out,
                                         unsigned lanes) {
    __builtin_assume(lanes != 0);
#pragma clang loop unroll(disable)
    for (unsigned lane = 0; lane < (lanes & -rowLanes); ++lane) [[clang::always_inline]]
      put(out, lane, F(get<Args>(in[2 * I], in[2 * I + 1], lane)...));
  }
  [[clang::minsize]] static void portable(const Inputs &in, Outputs &__restrict out,
                                          unsigned lanes) {
    run(in, out, lanes);
  }
  [[CHERT_TARGET("arch=x86-64-v3")]] static void avx2(const Inputs &in, Outputs &__restrict out,
                                                      unsigned lanes) {
    run(in, out, lanes);
  }
  [[CHERT_TARGET("arch=x86-64-v4")]] static void avx512(const Inputs &in, Outputs &__restrict out,
                                                        unsigned lanes) {
    run(in, out, lanes);
  }

  static constexpr Loop loop{{portable, avx2, avx512},
                             {formatOf<Args>...},
                             sizeof...(Args),
                             formatOf<R>,
                             std::is_same_v<R, bool> || !std::is_arithmetic_v<R>};
};

} // namespace detail

/// `F` takes and gives 32- and 64-bit numbers, and bools for masks.
template <auto F>
constexpr const Loop *loop = &detail::Looped<F>::loop;

/// A row of the tables of vector instructions.
///
/// The loop's inputs are the instruction's sources in order; where those run out, a bool is VCC and
/// any other the destination. A 32-bit input or result is narrowed to 16 bits if the mnemonic's
/// last or first type is that narrow, so one row serves v_add_f32, v_add_f16 and v_pk_add_f16.
struct VectorOp {
  const char *names;
  const Loop *loop;
  /// For exceptions: a letter for the result, a colon, and one for each input.
  ///   .  as above                 w  not narrowed           p  two 16-bit values in one word
  ///   l  the lane's number        t  the `bitop3` table     r  the relations of a comparison
  ///   h  a 16-bit result          s  which sources `neg_lo` makes signed
  llvm::StringLiteral signature = "";
  /// What `clamp` selects for integers. Without one, a 16-bit result saturates as a signed word.
  const Loop *saturating = nullptr;
};

llvm::ArrayRef<VectorOp> integerOps();
llvm::ArrayRef<VectorOp> floatOps();

} // namespace chert::emulator
