#include "harness/onnx/Arguments.h"

#include "dialect/rock/Rock.h"
#include "harness/tensors/Signature.h"
#include "passes/import/ComputeLiterals.h"
#include "passes/import/Functions.h"
#include "passes/import/Scalars.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// A larger tensor is never looked at. A small one of integers stays a literal, whatever it holds.
constexpr int64_t mostBytesSearched = 32 << 20, fewElements = 4096, fewIntegers = 64;

/// As `--size` can spell it.
std::string identifier(StringRef name) {
  std::string text = llvm::isDigit(name[0]) ? "_" : "";
  for (char c : name)
    text += llvm::isAlnum(c) ? c : '_';
  return text;
}

/// What is planned for, and run unless the user says otherwise: a batch, an image's side, or
/// tokens.
int64_t typicalLength(size_t axis, size_t rank) {
  return axis == 0 ? 1 : rank == 4 && axis >= 2 ? 64 : 128;
}

/// Whether it may be one number, a mask or a list of positions. A large weight is told from those
/// by one element.
bool mayBeLiteral(const StoredTensor &stored) {
  if (stored.bytes.size() > mostBytesSearched || stored.type.deviceBits() < 8)
    return false;
  HostTensor tensor = cantFail(stored.load());
  if (!stored.type.isFloat() && (stored.type->bits >= 32 || stored.type->bits == 1))
    return true;
  if (tensor.size() > fewElements && !(tensor.at(tensor.shape.back() - 1) <= -1e4))
    return false;
  llvm::SmallSetVector<uint64_t, 4> distinct;
  for (int64_t at = 0; at < tensor.size() && distinct.size() <= 2; ++at)
    distinct.insert(tensor.bitsAt(at));
  return distinct.size() <= (tensor.size() > fewIntegers ? 2 : 1);
}

} // namespace

Arguments::Arguments(const Model &model, const SizeChoice &choice, Builder &b)
    : model(model), inputs(choice.inputs), b(b), flags(take(parseSizeFlags(choice.flags))) {
  for (const auto &[name, value] : Size::Values(std::move(flags)))
    flags[name.empty() ? name : identifier(name)] = value;
}

Size Arguments::sizeOf(const std::string &name, size_t axis, size_t rank, const HostTensor *given) {
  Size size = given && given->shape.size() == rank ? given->shape[axis]
              : flags.contains(name)
                  ? flags.at(name)
                  : Size(Symbol{.name = name, .least = 1, .typical = typicalLength(axis, rank)});
  return sizes.try_emplace(name, size).first->second;
}

Tensor Arguments::addInput(const GraphInput &input) {
  require(input.type, "the input '{0}' is no tensor of numbers whose rank is known", input.name);
  Argument argument;
  std::string plain = "arg" + llvm::utostr(all.size());
  for (const std::string &name : {input.name, plain})
    if (inputs && inputs->contains(name))
      argument.given = &inputs->at(name);
  Sizes shape;
  SmallVector<Attribute> declarations;
  for (auto [axis, length] : llvm::enumerate(input.shape)) {
    const auto *written = std::get_if<std::string>(&length);
    std::string name = !written           ? ""
                       : written->empty() ? plain + "_" + llvm::utostr(axis)
                                          : identifier(*written);
    shape.push_back(written ? sizeOf(name, axis, input.shape.size(), argument.given)
                            : std::get<int64_t>(length));
    if (!shape.back().isStatic())
      declarations.push_back(
          b.b.getDictionaryAttr({{"name", b.b.getStringAttr(name)},
                                 {"min", b.b.getI64IntegerAttr(1)},
                                 {"typical", b.b.getI64IntegerAttr(shape.back().typical())}}));
  }
  argument.attributes.set(ownNameAttrName, b.b.getStringAttr(printable(input.name)));
  if (!declarations.empty())
    argument.attributes.set(sizesAttrName, b.b.getArrayAttr(declarations));
  all.push_back(argument);
  return b.addArgument(typeOf(*input.type, b.b.getContext()), shape);
}

Tensor Arguments::stored(const TensorName &name) {
  if (!weights.contains(name.name)) {
    Argument &argument = all.emplace_back(Argument{.stored = &model.tensors.at(name.name)});
    argument.attributes.set(ownNameAttrName, b.b.getStringAttr(name.name));
    argument.attributes.set(rock::weightAttrName, b.b.getUnitAttr());
    weights[name.name] =
        b.addArgument(typeOf(argument.stored->type, b.b.getContext()), argument.stored->shape);
  }
  return weights[name.name];
}

std::optional<HostTensor> Arguments::storedValues(BlockArgument argument) const {
  const StoredTensor *tensor = all[argument.getArgNumber()].stored;
  return tensor ? std::optional(take(tensor->load())) : std::nullopt;
}

std::optional<HostTensor> Arguments::fixValues(BlockArgument argument) {
  Argument &own = all[argument.getArgNumber()];
  if (!own.given)
    return storedValues(argument);
  Type element = getElementTypeOrSelf(argument);
  std::string name = cast<StringAttr>(own.attributes.get(ownNameAttrName)).str();
  HostTensor values =
      take(findTensor({{name, *own.given}}, name,
                      {name, *ElementType::of(element), Shape(rock::dimsOf(argument))}));
  own.attributes.set(valuesAttrName, toAttribute(values, element));
  own.attributes.set(fixedAttrName, b.b.getUnitAttr());
  return values;
}

/// Null for a tensor that stays a weight. As literals, masks and positions take no memory, and the
/// compiler can see what they are.
Value Arguments::literalFor(const StoredTensor &tensor, Type element) {
  if (!mayBeLiteral(tensor))
    return nullptr;
  DenseElementsAttr literal = toAttribute(cantFail(tensor.load()), signless(element));
  Value value = literal.isSplat() || literal.size() <= fewIntegers
                    ? arith::ConstantOp::create(b.b, literal)
                    : computeLiteral(b.b, b.b.getLoc(), literal);
  return value ? b.withSign(value, element) : nullptr;
}

void Arguments::finish(func::FuncOp function) {
  SmallVector<std::string> fixedSizes;
  for (const auto &[name, value] : flags) {
    require(sizes.contains(name), "it has no size '{0}'; it has {1}", name,
            sizes.empty() ? "none" : llvm::join(llvm::make_first_range(sizes), ", "));
  }
  for (const auto &[name, size] : sizes)
    if (size.isStatic())
      fixedSizes.push_back(name + "=" + size.str());
  if (!fixedSizes.empty())
    function->getParentOp()->setAttr(
        fixedSizesAttrName, b.b.getStrArrayAttr(llvm::to_vector_of<StringRef>(fixedSizes)));

  eraseDeadOps(function);
  b.b.setInsertionPointToStart(&function.front());
  SmallVector<DictionaryAttr> attributes;
  llvm::BitVector isDropped;
  for (auto [argument, own] : llvm::zip_equal(function.front().getArguments(), all)) {
    if (own.stored && !argument.use_empty())
      if (Value literal = literalFor(*own.stored, getElementTypeOrSelf(argument))) {
        argument.replaceAllUsesWith(literal);
      }
    isDropped.push_back(own.stored && argument.use_empty());
    if (!isDropped.back())
      attributes.push_back(own.attributes.getDictionary(function.getContext()));
  }
  function.front().eraseArguments(isDropped);
  updateSignature(function);
  function.setAllArgAttrs(attributes);
}

} // namespace chert::onnx
