#include "harness/reference/Inputs.h"

#include "harness/reference/Reference.h"
#include "support/Failure.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;
using llvm::Expected;

namespace chert {
namespace {

using namespace reference;

Expected<Source> rangeOf(const Parameter &input, Attribute attribute) {
  std::optional<HostTensor> ends = tensorOf(attribute, ElementType::named("f64"), {2});
  Interval all = input.type.isFloat() ? Interval{-input.type->largest, input.type->largest}
                                      : wholeRange(input.type);
  if (ends) {
    Distribution range{input.type, std::max(ends->at(0), all.low), std::min(ends->at(1), all.high)};
    range.isFixed = true;
    if (input.type.isFloat() ? range.low <= range.high : std::ceil(range.low) <= range.high)
      return range;
  }
  return badInput("{0} of {1} must be [low, high], with a value of {2} between them", rangeAttrName,
                  input.name, input.type->name);
}

Expected<Source> sourceOf(const Parameter &input, DictionaryAttr attributes,
                          const NamedTensors &tensors) {
  Attribute values = attributes ? attributes.get(valuesAttrName) : nullptr;
  std::optional<HostTensor> own = values ? tensorOf(values, input.type, input.shape) : std::nullopt;
  if (tensors.contains(input.name)) {
    Expected<HostTensor> given = findTensor(tensors, input.name, input);
    if (given && own && attributes.contains(fixedAttrName) &&
        given->bytes.array() != own->bytes.array())
      return badInput(
          "{0} decides a shape, and was fixed at other values when its model was imported",
          input.title());
    return given;
  }
  if (values) {
    if (own)
      return *own;
    return badInput("{0} of {1} must give the elements of {2}", valuesAttrName, input.name,
                    describeTensor(input.shape, input.type));
  }
  if (Attribute range = attributes ? attributes.get(rangeAttrName) : nullptr)
    return rangeOf(input, range);
  return Distribution::usual(input.type);
}

void inferRanges(const Signature &signature, MutableArrayRef<Source> sources) {
  // A function that the reference cannot read can still be run, on the usual distributions.
  std::optional<Reference> read = llvm::expectedToOptional(Reference::of(signature));
  if (!read)
    return;
  // Where no float is involved, wide unsigned integers can show that their top bit is no sign.
  if (llvm::none_of(read->graph.nodes(), [](const Node &node) { return node.type.isFloat(); }))
    for (Source &source : sources)
      if (auto *own = std::get_if<Distribution>(&source);
          own && !own->isFixed && own->type.isUnsigned() && own->type->bits <= 32)
        own->high = wholeRange(own->type).high;
  inferInputRanges(read->graph, read->results, read->hints, sources);
}

} // namespace

llvm::Error completeInputs(const Signature &signature, uint64_t seed, NamedTensors &tensors) {
  return completeInputs(signature, seed, tensors, [](const Parameter &) { return true; });
}

llvm::Error completeInputs(const Signature &signature, uint64_t seed, NamedTensors &tensors,
                           function_ref<bool(const Parameter &)> isWanted) {
  func::FuncOp function = signature.function;
  std::vector<Parameter> inputs = inputsOf(signature);
  if (llvm::none_of(inputs, isWanted))
    return llvm::Error::success();
  std::vector<Source> sources;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    bool isArgument = index < signature.arguments.size();
    Expected<Source> source =
        sourceOf(input, isArgument ? function.getArgAttrDict(index) : nullptr, tensors);
    if (!source)
      return source.takeError();
    sources.push_back(std::move(*source));
  }
  inferRanges(signature, sources);

  for (auto [index, input, source] : llvm::enumerate(inputs, sources)) {
    if (!isWanted(input))
      continue;
    if (const auto *distribution = std::get_if<Distribution>(&source)) {
      Expected<HostTensor> tensor = HostTensor::allocate(input.type, input.shape);
      if (!tensor)
        return tensor.takeError();
      distribution->fill(*tensor, llvm::xxh3_64bits(llvm::formatv("{0}/{1}", seed, index).str()));
      source = std::move(*tensor);
    }
    tensors.insert_or_assign(input.name, std::get<HostTensor>(source));
  }
  return llvm::Error::success();
}

} // namespace chert
