#include "harness/reference/Reference.h"

#include "harness/reference/Reader.h"
#include "passes/import/Passes.h"
#include "support/Failure.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace chert::reference {
namespace {

/// Integers are extended as their own type says, then cut to `type`.
std::optional<uint64_t> bitsOf(Attribute number, ElementType type) {
  if (auto real = dyn_cast<FloatAttr>(number); real && type.isFloat())
    return type.encode(real.getValueAsDouble());
  auto integer = dyn_cast<IntegerAttr>(number);
  if (!integer || integer.getValue().getBitWidth() > 64)
    return std::nullopt;
  bool isUnsigned = integer.getType().isUnsignedInteger() || integer.getType().isInteger(1);
  uint64_t bits =
      isUnsigned ? integer.getValue().getZExtValue() : integer.getValue().getSExtValue();
  return type.isFloat() ? type.encode(double(int64_t(bits))) : bits;
}

bool fillFromElements(const HostTensor &tensor, DenseElementsAttr elements) {
  bool isSameType = ElementType::of(elements.getElementType()) == tensor.type;
  if (elements.isSplat()) {
    std::optional<uint64_t> bits = bitsOf(elements.getSplatValue<Attribute>(), tensor.type);
    for (int64_t position = 0; bits && position < tensor.size(); ++position)
      tensor.setBits(position, *bits);
    return bits.has_value();
  }
  if (elements.size() != tensor.size())
    return false;
  if (isSameType && tensor.type->bits >= 8) {
    llvm::copy(elements.getRawData(), tensor.bytes.data());
    return true;
  }
  return llvm::all_of(llvm::enumerate(elements.getValues<Attribute>()), [&](auto element) {
    std::optional<uint64_t> bits = bitsOf(element.value(), tensor.type);
    tensor.setBits(int64_t(element.index()), bits.value_or(0));
    return bits.has_value();
  });
}

bool fill(const HostTensor &tensor, Attribute attribute) {
  if (auto elements = dyn_cast<DenseElementsAttr>(attribute))
    return fillFromElements(tensor, elements);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    ArrayRef<char> data = resource.getData();
    if (std::ssize(data) == tensor.bytes.size())
      llvm::copy(data, tensor.bytes.data());
    return std::ssize(data) == tensor.bytes.size();
  }
  auto list = dyn_cast<ArrayAttr>(attribute);
  ArrayRef<Attribute> numbers = list ? list.getValue() : attribute;
  if (numbers.size() != 1 && std::ssize(numbers) != tensor.size())
    return false;
  for (int64_t position = 0; position < tensor.size(); ++position) {
    std::optional<uint64_t> bits = bitsOf(numbers[position % numbers.size()], tensor.type);
    if (!bits)
      return false;
    tensor.setBits(position, *bits);
  }
  return true;
}

/// A module with a copy of the function in which TOSA has become linalg, or null if it cannot.
OwningOpRef<ModuleOp> withoutTosa(func::FuncOp function) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  module->push_back(function.clone());
  PassManager pm(function.getContext());
  pm.addPass(createTosaToLinalgOnTensorsPass());
  return succeeded(pm.run(*module)) ? std::move(module) : nullptr;
}

} // namespace

std::optional<HostTensor> tensorOf(Attribute attribute, ElementType type, ArrayRef<int64_t> shape) {
  std::optional<HostTensor> tensor = llvm::expectedToOptional(HostTensor::allocate(type, shape));
  return tensor && fill(*tensor, attribute) ? tensor : std::nullopt;
}

std::vector<Parameter> inputsOf(const Signature &signature) {
  std::vector<Parameter> inputs = signature.arguments;
  for (const Parameter &result : signature.results)
    if (result.accumulates())
      inputs.emplace_back(result).name = result.initialName;
  return inputs;
}

llvm::Expected<Reference> Reference::of(const Signature &signature,
                                        const Assumptions &assumptions) {
  Reference reference{Graph(assumptions)};
  Graph &graph = reference.graph;
  Reader reader(reference);
  func::FuncOp function = signature.function;
  OwningOpRef<ModuleOp> converted;
  if (llvm::any_of(function.getOps(),
                   [](Operation &op) { return op.getName().getDialectNamespace() == "tosa"; })) {
    converted = withoutTosa(function);
    if (!converted)
      return badInput("the reference cannot turn the TOSA ops into linalg");
    function = *converted->getOps<func::FuncOp>().begin();
  }

  unsigned inputs = 0;
  auto nextInput = [&](const Parameter &p) { return graph.add(Input{inputs++}, p.type, p.shape); };
  for (auto [parameter, value] : llvm::zip(signature.arguments, function.getArguments()))
    reader.define(value, graph.broadcast(graph.convert(nextInput(parameter), Reader::typeOf(value)),
                                         Reader::shapeOf(value)));
  for (Operation &op : function.front().without_terminator())
    if (!op.use_empty() && !reader.read(&op))
      return badInput("the reference cannot evaluate {0}", describe(reader.unreadable));
  for (auto [index, parameter] : llvm::enumerate(signature.results)) {
    Tensor result = graph.convert(reader[writtenValue(function, index)], parameter.type);
    if (signature.isOneLaunch)
      graph.admitAtomicSum(result, signature.results.size() == 1);
    if (parameter.accumulates())
      result = graph.apply(Op::Add, {nextInput(parameter), result});
    reference.results.push_back(result);
  }
  return reference;
}

} // namespace chert::reference
