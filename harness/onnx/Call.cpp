#include "harness/onnx/Call.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::onnx {

Tensor Call::optional(size_t number) const {
  if (number >= inputs.size())
    return {};
  require(std::holds_alternative<Tensor>(inputs[number]), "its input {0} must be a tensor", number);
  return std::get<Tensor>(inputs[number]);
}

Tensor Call::operator[](size_t number) const {
  require(optional(number), "it lacks its input {0}", number);
  return optional(number);
}

Tensors Call::all() const {
  Tensors tensors;
  for (size_t number : llvm::seq(std::max<size_t>(inputs.size(), 1)))
    tensors.push_back((*this)[number]);
  return tensors;
}

Tensors Call::sequence(size_t number) const {
  require(number < inputs.size() && std::holds_alternative<Tensors>(inputs[number]),
          "its input {0} must be a sequence", number);
  return std::get<Tensors>(inputs[number]);
}

Tensor Call::ranked(size_t number, int64_t least, int64_t most) const {
  Tensor x = (*this)[number];
  require(x.rank() >= least && x.rank() <= most, "its input {0} cannot have the shape {1}", number,
          describe(x.shape));
  return x;
}

const Elements &Call::constant(size_t number) const {
  const Elements *elements = context.needed((*this)[number]);
  require(elements,
          "its input '{0}' must be known when the model is compiled. If that follows from sizes or "
          "from inputs, fix them with --size or --inputs",
          node.inputs[number]);
  return *elements;
}

Sizes Call::sizes(size_t number) const {
  require((*this)[number].type.isInteger(), "its input {0} must hold integers", number);
  return llvm::map_range(constant(number), std::mem_fn(&Element::integer));
}

Integers Call::integers(size_t number) const { return llvm::map_to_vector(sizes(number), fixed); }

std::vector<double> Call::reals(size_t number) const {
  std::vector<double> numbers;
  for (const Element &element : constant(number))
    numbers.push_back(element.real ? element.real.getValueAsDouble()
                                   : double(fixed(element.integer)));
  return numbers;
}

int64_t Call::scalar(size_t number) const {
  require(integers(number).size() == 1, "its input {0} must be one number", number);
  return integers(number)[0];
}

StringRef Call::choice(StringRef name, ArrayRef<StringRef> choices) const {
  std::string given = attribute<std::string>(name).value_or(choices[0].str());
  require(llvm::is_contained(choices, given), "{0} '{1}' is not supported, only {2}", name, given,
          llvm::join(choices, ", "));
  return *llvm::find(choices, given);
}

Type Call::type(StringRef name, Type usual) const {
  if (usual && integer(name, 0) == 0)
    return usual;
  std::optional<ElementType> type = typeOfCode(required<int64_t>(name));
  require(type, "chert has no elements of ONNX's type {0}", required<int64_t>(name));
  return typeOf(*type, b.b.getContext());
}

std::optional<Integers> Call::list(StringRef name, size_t number) const {
  return optional(number) ? integers(number) : attribute<Shape>(name);
}

int64_t axisIn(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "there is no axis {0} among {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Integers axesIn(ArrayRef<int64_t> given, int64_t rank) {
  Integers axes;
  for (int64_t axis : given) {
    require(!llvm::is_contained(axes, axisIn(axis, rank)), "it names axis {0} twice", axis);
    axes.push_back(axisIn(axis, rank));
  }
  return axes;
}

Integers axesFrom(int64_t first, int64_t rank) { return llvm::to_vector(llvm::seq(first, rank)); }

Sizes withoutAxes(const Sizes &shape, ArrayRef<int64_t> axes) {
  Sizes kept;
  for (auto [axis, length] : llvm::enumerate(shape))
    if (!llvm::is_contained(axes, int64_t(axis)))
      kept.push_back(length);
  return kept;
}

int64_t fixed(const Size &size) {
  require(size.isStatic(), "it needs {0} to be static: fix that with --size", size.str());
  return size.value();
}

Type typeOf(ElementType type, MLIRContext *context) {
  if (type.isFloat())
    return parseType(type->name, context);
  bool hasSign = type.isUnsigned() && type->bits > 1;
  return IntegerType::get(context, type->bits,
                          hasSign ? IntegerType::Unsigned : IntegerType::Signless);
}

} // namespace chert::onnx
