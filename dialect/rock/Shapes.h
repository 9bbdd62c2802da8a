// Sizes in the IR. A type has `?` for each length that is not static, and a `#rock.sizes` that says
// what they are: a tensor as its encoding, and a memref as its memory space.
#pragma once

#include "dialect/rock/Size.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"

namespace chert {

/// An affine map whose last symbols stand for sizes.
struct IndexMap {
  IndexMap(mlir::AffineMap affine = {}, Sizes sizes = {}) // NOLINT(google-explicit-constructor)
      : affine(affine), sizes(std::move(sizes)) {}

  /// An `AffineMapAttr` if there are no sizes, and else a `#rock.map`.
  mlir::Attribute toAttribute() const;
  static IndexMap of(mlir::Attribute attribute);
  /// Sizes that become static go into the affine map.
  IndexMap substitute(const Size::Values &values) const;
  bool operator==(const IndexMap &) const = default;

  mlir::AffineMap affine;
  Sizes sizes;
};

llvm::hash_code hash_value(const IndexMap &map);
mlir::Diagnostic &operator<<(mlir::Diagnostic &diagnostic, const Size &size);

namespace rock {

/// Whether the type is ranked, and gives a size for each `?`.
bool hasSizes(mlir::Type type);
Sizes shapeOf(mlir::Type type);
inline Sizes shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
inline Size numElements(mlir::Value value) { return shapeOf(value).product(); }
/// The lengths as the type has them, for values whose sizes may not have been inferred.
inline llvm::ArrayRef<int64_t> dimsOf(mlir::Value value) {
  return llvm::cast<mlir::ShapedType>(value.getType()).getShape();
}
/// Of the buffer of a tensor. Two elements of 4 bits share a byte, and an i1 has one to itself.
Size bufferSize(mlir::Type type);

mlir::RankedTensorType tensorType(const Sizes &shape, mlir::Type element);
mlir::MemRefType memRefType(const Sizes &shape, mlir::Type element);

/// An i64 if the size is static, and else a `#rock.sizes` of one.
mlir::Attribute sizeAttr(mlir::MLIRContext *context, const Size &size);
bool isSizeAttr(mlir::Attribute attribute);
Size sizeOf(mlir::Attribute attribute);

/// Replaces symbols in all the tensor types and index maps of `root` and the ops under it.
void substituteSizes(mlir::Operation *root, const Size::Values &values);

// The syntax, as in `2 * #n + 1`, `[8, #n]` and `(d0, d1)[s0] -> (d0 * s0 + d1) where [#n]`.
mlir::FailureOr<Size> parseSize(mlir::AsmParser &parser);
void printSize(mlir::AsmPrinter &printer, mlir::MLIRContext *context, const Size &size);
mlir::FailureOr<Sizes> parseSizes(mlir::AsmParser &parser);
void printSizes(mlir::AsmPrinter &printer, mlir::MLIRContext *context, const Sizes &sizes);
mlir::FailureOr<IndexMap> parseIndexMap(mlir::AsmParser &parser);
void printIndexMap(mlir::AsmPrinter &printer, const IndexMap &map);

} // namespace rock
} // namespace chert
