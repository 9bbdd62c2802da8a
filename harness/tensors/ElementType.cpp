#include "harness/tensors/ElementType.h"

#include "support/Check.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"

#include <bit>
#include <cmath>
#include <vector>

using llvm::APFloat;
using llvm::StringRef;

namespace chert {
namespace {

using Kind = ElementFormat::Kind;

class FormatTable {
public:
  FormatTable() {
    addFloat("f32", "F32", APFloat::IEEEsingle());
    addFloat("f16", "F16", APFloat::IEEEhalf());
    addFloat("bf16", "BF16", APFloat::BFloat());
    addFloat("f64", "F64", APFloat::IEEEdouble());
    addFloat("f8E4M3FN", "F8_E4M3", APFloat::Float8E4M3FN());
    addFloat("f8E5M2", "F8_E5M2", APFloat::Float8E5M2());
    // `ofDtype` takes the first row that matches, so the integers that own a name come first.
    rows.insert(rows.end(), {{"i1", Kind::Signless, 1, "BOOL"},
                             {"si8", Kind::Signed, 8, "I8"},
                             {"si16", Kind::Signed, 16, "I16"},
                             {"si32", Kind::Signed, 32, "I32"},
                             {"si64", Kind::Signed, 64, "I64"},
                             {"ui8", Kind::Unsigned, 8, "U8"},
                             {"ui16", Kind::Unsigned, 16, "U16"},
                             {"ui32", Kind::Unsigned, 32, "U32"},
                             {"ui64", Kind::Unsigned, 64, "U64"},
                             {"i8", Kind::Signless, 8, "I8"},
                             {"i16", Kind::Signless, 16, "I16"},
                             {"i32", Kind::Signless, 32, "I32"},
                             {"i64", Kind::Signless, 64, "I64"},
                             {"i4", Kind::Signless, 4, "U8"},
                             {"si4", Kind::Signed, 4, "U8"},
                             {"ui4", Kind::Unsigned, 4, "U8"}});
    addFloat("f8E4M3FNUZ", "F8_E4M3FNUZ", APFloat::Float8E4M3FNUZ());
    addFloat("f8E5M2FNUZ", "F8_E5M2FNUZ", APFloat::Float8E5M2FNUZ());
    addFloat("f8E8M0FNU", "F8_E8M0", APFloat::Float8E8M0FNU());
    addFloat("f4E2M1FN", "F4", APFloat::Float4E2M1FN());
  }

  std::vector<ElementFormat> rows;

private:
  void addFloat(StringRef name, StringRef dtype, const llvm::fltSemantics &semantics) {
    ElementFormat row{name, Kind::Float, APFloat::semanticsSizeInBits(semantics), dtype};
    row.semantics = &semantics;
    row.precision = int(APFloat::semanticsPrecision(semantics));
    row.smallestNormal = APFloat::getSmallestNormalized(semantics).convertToDouble();
    row.largest = APFloat::getLargest(semantics).convertToDouble();
    row.unitRoundoff = std::ldexp(1.0, -row.precision);
    if (row.bits <= 8) {
      std::vector<double> &values = valueTables.emplace_back();
      for (unsigned code = 0; code < 1U << row.bits; ++code) {
        // APFloat would convert E8M0's NaN, which has no payload, to an infinity.
        APFloat value(semantics, llvm::APInt(row.bits, code));
        values.push_back(value.isNaN() ? std::nan("") : value.convertToDouble());
      }
      row.values = values.data();
    }
    rows.push_back(row);
  }

  std::vector<std::vector<double>> valueTables;
};

const ElementFormat *findFormat(llvm::function_ref<bool(const ElementFormat &)> matches) {
  static const FormatTable table;
  auto row = llvm::find_if(table.rows, matches);
  return row == table.rows.end() ? nullptr : &*row;
}

} // namespace

std::optional<ElementType> ElementType::of(mlir::Type type) {
  if (type.isIndex())
    return parse("i64");
  auto real = llvm::dyn_cast<mlir::FloatType>(type);
  auto integer = llvm::dyn_cast<mlir::IntegerType>(type);
  const ElementFormat *format = findFormat([&](const ElementFormat &row) {
    if (row.kind == Kind::Float)
      return real && row.semantics == &real.getFloatSemantics();
    return integer && row.bits == integer.getWidth() &&
           (row.kind == Kind::Signed) == integer.isSigned() &&
           (row.kind == Kind::Unsigned) == integer.isUnsigned();
  });
  return format ? std::optional(ElementType(format)) : std::nullopt;
}

std::optional<ElementType> ElementType::parse(StringRef name) {
  const ElementFormat *format = findFormat([&](const auto &row) { return row.name == name; });
  return format ? std::optional(ElementType(format)) : std::nullopt;
}

std::optional<ElementType> ElementType::ofDtype(StringRef dtype) {
  const ElementFormat *format = findFormat([&](const auto &row) { return row.dtype == dtype; });
  return format ? std::optional(ElementType(format)) : std::nullopt;
}

ElementType ElementType::named(StringRef name) {
  const ElementFormat *format = findFormat([&](const auto &row) { return row.name == name; });
  check(format != nullptr, "the element type is in the table");
  return ElementType(format);
}

bool ElementType::mayBeStoredAsU8() const {
  return llvm::is_contained<StringRef>({"U8", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0", "F4"},
                                       format->dtype);
}

double ElementType::decode(uint64_t bits) const {
  bits &= llvm::maskTrailingOnes<uint64_t>(format->bits);
  if (!isFloat())
    return isUnsigned() ? double(bits) : double(llvm::SignExtend64(bits, format->bits));
  if (format->values)
    return format->values[bits];
  if (format->bits == 64)
    return std::bit_cast<double>(bits);
  if (format->bits == 32)
    return std::bit_cast<float>(uint32_t(bits));
  if (format->precision == 8)
    return std::bit_cast<float>(uint32_t(bits) << 16);
  // f16 is decoded often, so it has a fast path: shift its fields into an f32, and multiply by
  // 2^112 for the difference between the two biases.
  uint32_t magnitude = (bits & 0x7FFF) << 13, sign = (bits & 0x8000) << 16;
  if (magnitude >= 0x7C00U << 13)
    magnitude |= 0x7F800000;
  return double(std::bit_cast<float>(sign | magnitude)) * 0x1p112;
}

uint64_t ElementType::encode(double value) const {
  if (isFloat() && format->bits == 32)
    return std::bit_cast<uint32_t>(float(value));
  bool inexact = false;
  if (!isFloat()) {
    llvm::APSInt integer(format->bits, isUnsigned());
    APFloat(value).convertToInteger(integer, APFloat::rmNearestTiesToEven, &inexact);
    return integer.getZExtValue();
  }
  // APFloat has no answer for what a type cannot say: a sign in E8M0, a NaN in fp4.
  if (!APFloat::semanticsHasSignedRepr(*format->semantics))
    value = std::max(std::abs(value), format->smallestNormal);
  if (!APFloat::semanticsHasNaN(*format->semantics))
    value = std::isnan(value) ? 0 : std::clamp(value, -format->largest, format->largest);
  APFloat number(value);
  number.convert(*format->semantics, APFloat::rmNearestTiesToEven, &inexact);
  return number.bitcastToAPInt().getZExtValue();
}

double ElementType::round(double value) const {
  if (format->bits >= 32)
    return format->bits == 32 ? double(float(value)) : value;
  double magnitude = std::abs(value);
  if (!(magnitude <= format->largest) || format->precision == 1)
    return decode(encode(value));
  // Add and subtract a number so large that a double's last place is this type's last place at this
  // magnitude: the addition does the rounding.
  auto binade = std::bit_cast<uint64_t>(std::max(magnitude, format->smallestNormal)) >> 52;
  auto shifter = std::bit_cast<double>((binade + 53 - format->precision) << 52);
  double rounded = (magnitude + shifter) - shifter;
  bool lacksNegativeZero = format->bits == 8 && std::isnan(format->values[0x80]);
  return rounded == 0 && lacksNegativeZero ? 0 : std::copysign(rounded, value);
}

} // namespace chert
