// The arguments of an imported function: the graph's inputs, and then the tensors that it stores.
#pragma once

#include "harness/onnx/Call.h"
#include "harness/run/Sizes.h"

namespace chert::onnx {

class Arguments {
public:
  Arguments(const Model &model, const SizeChoice &choice, Builder &b);

  /// All of these come before any stored tensor.
  Tensor addInput(const GraphInput &input);
  Tensor stored(const TensorName &name);

  /// Those of a stored tensor.
  std::optional<HostTensor> storedValues(mlir::BlockArgument argument) const;
  /// Also those of an input that the user has given, which may then have no others.
  std::optional<HostTensor> fixValues(mlir::BlockArgument argument);

  /// Drops the stored tensors that the function does not need as weights, and gives it its type and
  /// its attributes.
  void finish(mlir::func::FuncOp function);

private:
  struct Argument {
    mlir::NamedAttrList attributes;
    const StoredTensor *stored = nullptr;
    const HostTensor *given = nullptr;
  };

  Size sizeOf(const std::string &name, size_t axis, size_t rank, const HostTensor *given);
  mlir::Value literalFor(const StoredTensor &tensor, mlir::Type element);

  const Model &model;
  const NamedTensors *inputs;
  Builder &b;
  /// From `--size`, and all that have been met.
  Size::Values flags, sizes;
  std::vector<Argument> all;
  llvm::StringMap<Tensor> weights;
};

} // namespace chert::onnx
