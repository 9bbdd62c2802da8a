// The type of a tensor's elements, and the values that its bits stand for.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace llvm {
struct fltSemantics;
} // namespace llvm
namespace mlir {
class Type;
} // namespace mlir

namespace chert {

/// One row of the table of types. `ElementType` points at it.
struct ElementFormat {
  enum class Kind : uint8_t { Float, Signless, Signed, Unsigned };

  /// As MLIR spells it.
  llvm::StringRef name;
  Kind kind;
  unsigned bits;
  /// The name in a safetensors file. 4-bit integers have none, and take a U8 each.
  llvm::StringRef dtype;

  // The rest describes floats alone.
  const llvm::fltSemantics *semantics = nullptr;
  /// Bits of the significand, the hidden one included.
  int precision = 0;
  double smallestNormal = 0;
  double largest = 0;
  /// The largest relative error of rounding to nearest.
  double unitRoundoff = 0;
  /// The value of every code, for floats of at most 8 bits.
  const double *values = nullptr;
};

class ElementType {
public:
  /// `index` counts as i64.
  static std::optional<ElementType> of(mlir::Type type);
  static std::optional<ElementType> parse(llvm::StringRef name);
  /// The type that a safetensors name stands for, with integers signed or unsigned.
  static std::optional<ElementType> ofDtype(llvm::StringRef dtype);
  /// For names that are known to be right.
  static ElementType named(llvm::StringRef name);

  const ElementFormat *operator->() const { return format; }
  bool operator==(const ElementType &) const = default;

  bool isFloat() const { return format->kind == ElementFormat::Kind::Float; }
  /// Signless integers count as signed, except for i1.
  bool isUnsigned() const {
    return format->kind == ElementFormat::Kind::Unsigned || format->bits == 1;
  }
  /// Whether a file may also give one code in each U8, as version 1 run files do.
  bool mayBeStoredAsU8() const;
  /// What an element takes in a HostTensor, where none shares a byte.
  unsigned hostBytes() const { return (format->bits + 7) / 8; }
  /// What it takes in a kernel's buffer, where 4-bit elements pair up and i1 takes a byte.
  unsigned deviceBits() const { return format->bits == 1 ? 8 : format->bits; }

  /// Exact, except for 64-bit integers past 2^53. Bits above the type's own are ignored.
  double decode(uint64_t bits) const;
  /// Rounds to nearest even. Floats overflow as APFloat does; integers saturate.
  uint64_t encode(double value) const;
  /// The nearest value of a float type: `decode(encode(value))`, but quicker.
  double round(double value) const;

private:
  explicit ElementType(const ElementFormat *format) : format(format) {}

  const ElementFormat *format;
};

} // namespace chert
