// One instruction as LLVM prints it, taken apart. LLVM does not export its operands' names, but
// the text has them, and lets a modifier that nobody asked for be noticed.
#pragma once

#include "targets/amdgpu/emulator/Isa.h"
#include "targets/amdgpu/emulator/Registers.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

#include <optional>

namespace chert::emulator {

/// How an instruction reads or writes an operand.
enum class Format : uint8_t { U16, I16, F16, BF16, U32, I32, F32, U64, I64, F64, Mask };

constexpr bool is16Bit(Format format) { return format <= Format::BF16; }
constexpr bool is64Bit(Format format) { return format >= Format::U64 && format <= Format::F64; }
constexpr bool isFloat(Format format) {
  using enum Format;
  return format == F16 || format == BF16 || format == F32 || format == F64;
}

/// The windows through which flat addresses reach LDS and scratch.
constexpr uint64_t ldsAperture = uint64_t(1) << 48;
constexpr uint64_t scratchAperture = uint64_t(2) << 48;

struct Operand {
  /// `None` is "off" or "null": it reads as 0, and its registers are the sink.
  enum class Kind : uint8_t { None, Vector, Scalar, Integer, Float };

  bool isVector() const { return kind == Kind::Vector; }
  bool isScalar() const { return kind == Kind::Scalar; }
  bool isNone() const { return kind == Kind::None; }
  /// The bits of a constant that is read as `format`.
  uint64_t constant(Format format) const;

  Kind kind = Kind::None;
  RegisterRange registers{reg::sink, 0};
  /// An integer, or the bits of a double.
  uint64_t value = 0;
  /// A constant that follows the instruction, and is not one of the inline ones.
  bool isLiteral = false;
  /// It names half of a register, as "v1.l" and "v1.h" do.
  bool isHalf = false;
  bool isHighHalf = false;
  bool isNegated = false;
  bool isAbsolute = false;
  bool isSignExtended = false;
};

class Assembly {
public:
  /// `text` must outlive this.
  Assembly(llvm::StringRef text, const Isa &isa, unsigned waveSize);

  /// The operand at `position`, or `None` after a refusal.
  const Operand &operand(unsigned position);
  /// The first of `count` or more vector registers at `position`.
  unsigned vector(unsigned position, unsigned count = 1);
  /// The same for scalar registers, where `null` will do.
  unsigned scalar(unsigned position, unsigned count = 1);

  /// Each of these marks the modifier as understood.
  std::optional<llvm::StringRef> take(llvm::StringRef name);
  bool flag(llvm::StringRef name) { return take(name).has_value(); }
  std::optional<int64_t> number(llvm::StringRef name);
  /// The items of a list such as `quad_perm:[1,0,3,2]`; empty if it is absent.
  llvm::SmallVector<unsigned, 8> list(llvm::StringRef name);
  /// A list of bits, with the first item lowest.
  unsigned bits(llvm::StringRef name, unsigned absent = 0);
  /// For hints, which have no effect on values.
  void ignoreModifiers() { modifiers.clear(); }

  /// Makes the instruction an error to execute. The first reason is kept.
  void refuse(const llvm::Twine &reason);
  /// Why the instruction cannot run, a modifier that nobody took included; empty if it can.
  std::string refusal() const;

  /// The types that the mnemonic names, in order: F32 and F16 for v_cvt_f32_f16.
  llvm::SmallVector<Format, 3> types() const;

  const Isa &isa;
  unsigned waveSize;
  /// Without the suffix that names its encoding, such as "_e32" or "_sdwa".
  llvm::StringRef mnemonic;
  llvm::StringRef encoding;
  llvm::SmallVector<Operand, 6> operands;
  /// Registers that must not be awaiting a load. It starts as those of all operands.
  RegisterSet uses;
  /// The low 16 bits of the encoding, for immediates that LLVM prints symbolically.
  uint16_t immediate = 0;
  /// Of the following instruction, in the image.
  uint64_t nextAddress = 0;

private:
  struct Modifier {
    llvm::StringRef name;
    llvm::StringRef value;
  };

  llvm::SmallVector<Modifier, 4> modifiers;
  std::string reason;
};

} // namespace chert::emulator
