// What a lowering sees of its node, and the tables of lowerings.
#pragma once

#include "harness/onnx/Folder.h"
#include "harness/onnx/Model.h"

namespace chert::onnx {

using Tensors = llvm::SmallVector<Tensor, 2>;
/// What a name in a graph stands for: a tensor, or a sequence of them.
using Item = std::variant<Tensor, Tensors>;
using Items = std::vector<Item>;

/// What lowerings need from the import of the whole model.
class Context {
public:
  virtual ~Context() = default;

  virtual Tensor stored(const TensorName &name) = 0;
  /// Null unless the model alone tells the values.
  virtual const Elements *known(const Tensor &tensor) = 0;
  /// The same, but inputs that the user has given count too. They are then fixed.
  virtual const Elements *needed(const Tensor &tensor) = 0;
  /// Lowers a graph in an attribute, and gives its outputs.
  virtual Items run(const Graph &graph, const Items &inputs) = 0;
};

/// A node with its operands. Each accessor refuses what the op's definition does not allow.
class Call {
public:
  Call(const Node &node, Items inputs, int64_t opset, Builder &b, Context &context)
      : node(node), inputs(std::move(inputs)), opset(opset), b(b), context(context) {}

  Tensor operator[](size_t number) const;
  /// Null if the node leaves it out.
  Tensor optional(size_t number) const;
  bool has(size_t number) const { return optional(number) && !optional(number).isEmpty(); }
  /// At least one.
  Tensors all() const;
  Tensors sequence(size_t number) const;
  /// An input whose rank lies in this range.
  Tensor ranked(size_t number, int64_t least, int64_t most = INT64_MAX) const;

  // The values of an input, which must be known now.
  Sizes sizes(size_t number) const;
  Integers integers(size_t number) const;
  std::vector<double> reals(size_t number) const;
  int64_t scalar(size_t number) const;

  template <typename T>
  std::optional<T> attribute(llvm::StringRef name) const {
    auto found = node.attributes.find(name);
    if (found == node.attributes.end())
      return std::nullopt;
    require(std::holds_alternative<T>(found->second), "its attribute '{0}' is of the wrong kind",
            name);
    return std::get<T>(found->second);
  }
  template <typename T>
  T required(llvm::StringRef name) const {
    require(attribute<T>(name), "it lacks the attribute '{0}'", name);
    return *attribute<T>(name);
  }
  int64_t integer(llvm::StringRef name, int64_t usual) const {
    return attribute<int64_t>(name).value_or(usual);
  }
  double real(llvm::StringRef name, double usual) const {
    return attribute<double>(name).value_or(usual);
  }
  /// The first of the choices is the default.
  llvm::StringRef choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices) const;
  /// The type that an attribute gives by its number.
  mlir::Type type(llvm::StringRef name, mlir::Type usual = nullptr) const;
  /// A list that early opsets have as an attribute, and later ones as an input.
  std::optional<Integers> list(llvm::StringRef name, size_t number) const;
  bool wants(size_t output) const {
    return output < node.outputs.size() && !node.outputs[output].empty();
  }

  const Node &node;
  const Items inputs;
  const int64_t opset;
  Builder &b;
  Context &context;

private:
  const Elements &constant(size_t number) const;
};

/// A negative one counts from the end.
int64_t axisIn(int64_t axis, int64_t rank);
Integers axesIn(llvm::ArrayRef<int64_t> axes, int64_t rank);
/// From `first` up to the last of `rank`.
Integers axesFrom(int64_t first, int64_t rank);
Sizes withoutAxes(const Sizes &shape, llvm::ArrayRef<int64_t> axes);
/// Of a length that an op cannot leave to run time.
int64_t fixed(const Size &size);
mlir::Type typeOf(ElementType type, mlir::MLIRContext *context);

struct Lowering {
  template <typename Function>
  Lowering(llvm::StringRef op, Function function, llvm::StringRef attributes = "")
      : op(op), attributes(attributes),
        lower([function](const Call &call) { return itemsOf(function(call)); }) {}

  llvm::StringRef op;
  /// Those that it knows, with blanks between. A node with any other is refused.
  llvm::StringRef attributes;
  std::function<Items(const Call &)> lower;

private:
  static Items itemsOf(Items items) { return items; }
  static Items itemsOf(const Tensor &tensor) { return {tensor}; }
};

using Lowerings = std::vector<Lowering>;

Lowerings attentionOps();
Lowerings constantOps();
Lowerings controlOps();
Lowerings gridSampleOps();
Lowerings indexedOps();
Lowerings normalisationOps();
Lowerings pointwiseOps();
Lowerings productOps();
Lowerings quantisationOps();
Lowerings reductionOps();
Lowerings resizeOps();
Lowerings topKOps();
Lowerings viewOps();
Lowerings windowOps();

// What lowerings of several tables share.

/// As NumPy's, in the accumulator's type.
Tensor matmul(Builder &b, const Tensor &x, const Tensor &y);
/// With the node's windows and groups, in the accumulator's type.
Tensor convolve(const Call &call, const Tensor &image, const Tensor &filter);
constexpr llvm::StringLiteral convolutionAttributes =
    "auto_pad dilations group kernel_shape pads strides";
/// The slices of `x` along an axis that the indices choose.
Tensor gather(const Call &call, const Tensor &x, const Tensor &indices, int64_t axis);
/// The position of the first maximum or minimum along an axis, which keeps length 1.
Tensor argExtreme(const Call &call, const Tensor &x, int64_t axis, bool isMax);

} // namespace chert::onnx
