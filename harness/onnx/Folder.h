// Folds computations on shapes. It evaluates the linalg that has been emitted, so no op needs a
// second definition, and only when a lowering asks for a value. For example,
//
//   Reshape(x, Concat(Mul(Gather(Shape(x), 0), 2), [-1]))
//
// asks for the Concat, and gets [2 * batch, -1]. The ops behind it are then dead.
#pragma once

#include "harness/onnx/Builder.h"
#include "harness/tensors/HostTensor.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace chert::onnx {

struct Element {
  /// Extended by its sign, but a truth is 0 or 1.
  Size integer;
  /// Null for an integer, and for a float that is a size at run time.
  mlir::FloatAttr real;

  bool isZero() const { return real ? real.getValue().isZero() : integer == 0; }
  /// Null unless it is static.
  mlir::Attribute toAttribute(mlir::Type type) const;
};

/// In row-major order.
using Elements = std::vector<Element>;

class Folder {
public:
  static constexpr int64_t mostElements = 1 << 18;

  /// Gives the values of an argument, if they are known.
  using Arguments = std::function<std::optional<HostTensor>(mlir::BlockArgument)>;

  Folder(const Builder &builder, Arguments arguments)
      : builder(builder), arguments(std::move(arguments)) {}

  /// Null unless all are known. The pointer lasts as long as the folder.
  const Elements *fold(const Tensor &tensor);

private:
  using Scalars = llvm::SmallDenseMap<mlir::Value, Element, 16>;

  const Elements *tensor(mlir::Value value);
  std::optional<Elements> compute(mlir::Value value);
  std::optional<Elements> structured(mlir::Operation *op);
  std::optional<Elements> joined(mlir::Operation *op);
  std::optional<Element> scalar(mlir::Value value, Scalars &known, llvm::ArrayRef<int64_t> loops);

  const Builder &builder;
  Arguments arguments;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Elements>> tensors;
  // These two bound the stack and the time that any model can take.
  int depth = 0;
  int64_t workLeft = 1 << 25;
};

} // namespace chert::onnx
