#include "harness/tensors/Signature.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "passes/common/Module.h"
#include "passes/import/TosaCustom.h"
#include "support/Failure.h"
#include "support/Text.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace chert {
namespace {

/// `elements` is the part of a buffer of type `buffer` that counts: all of it, or its corner.
llvm::Expected<Parameter> parameterOf(const std::string &name, Type buffer, Type elements) {
  if (buffer.isIntOrIndexOrFloat())
    buffer = elements = RankedTensorType::get({}, buffer);
  auto strided = dyn_cast<migraphx::StridedType>(buffer);
  auto tensor = dyn_cast<RankedTensorType>(buffer);
  if (strided ? !strided.isStatic() : !tensor || !tensor.hasStaticShape())
    return badInput("{0} is {1}, not a tensor of static shape", name, debugString(buffer));
  std::optional<ElementType> type = ElementType::of(getElementTypeOrSelf(buffer));
  if (!type)
    return badInput("{0} is {1}, whose elements chert cannot hold", name, debugString(buffer));

  Parameter parameter{name, *type, Shape(cast<ShapedType>(elements).getShape())};

  parameter.strides = strided ? Shape(strided.getStrides()) : rowMajorStrides(tensor.getShape());
  for (auto [length, stride] : llvm::zip(parameter.shape, parameter.strides))
    if (strided && stride == 0)
      length = 1;
  int64_t span = strided ? strided.getSpan() : elementCount(tensor.getShape());
  parameter.bufferBytes = llvm::divideCeilSigned(span * type->deviceBits(), 8);
  if (parameter.bufferBytes > maxTensorBytes)
    return badInput("{0} takes {1} bytes; the limit is {2} GiB", name, parameter.bufferBytes,
                    maxTensorBytes >> 30);
  return parameter;
}

bool fitsInside(Type small, Type large) {
  auto inner = dyn_cast<RankedTensorType>(small), outer = dyn_cast<RankedTensorType>(large);
  return inner && outer && inner.hasStaticShape() &&
         llvm::equal(inner.getShape(), outer.getShape(), std::less_equal());
}

std::string ownNameIn(DictionaryAttr attributes) {
  auto name = attributes ? attributes.getAs<StringAttr>(ownNameAttrName) : nullptr;
  return name ? printable(name) : "";
}

Shape withoutUnitAxes(ArrayRef<int64_t> shape) {
  return Shape(llvm::make_filter_range(shape, [](int64_t length) { return length != 1; }));
}

} // namespace

llvm::Expected<Signature> signatureOf(func::FuncOp function, const std::string &prefix) {
  Signature signature{function, function.getName().str()};
  signature.isOneLaunch = asksForOneLaunch(function);
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto argument = parameterOf(prefix + "arg" + std::to_string(index), type, type);
    if (!argument)
      return argument.takeError();
    argument->ownName = ownNameIn(function.getArgAttrDict(index));
    argument->isWeight = bool(function.getArgAttr(index, rock::weightAttrName));
    signature.arguments.push_back(std::move(*argument));
  }
  if (!function.getBody().hasOneBlock() || !isa<func::ReturnOp>(function.front().back()))
    return badInput("function '{0}' is not one block that ends in a return", signature.name);
  for (auto [index, type] : llvm::enumerate(function.getResultTypes())) {
    auto result = parameterOf(prefix + "result" + std::to_string(index), type,
                              writtenValue(function, index).getType());
    if (!result)
      return result.takeError();
    result->ownName = ownNameIn(function.getResultAttrDict(index));
    if (function.getResultAttr(index, rock::accumulateAttrName))
      result->initialName = prefix + "initial" + std::to_string(index);
    if (BlockArgument updated = rock::argumentUpdatedBy(function, index);
        updated && updated.getType() == type)
      result->inPlaceOf = updated.getArgNumber();
    signature.results.push_back(std::move(*result));
  }
  return signature;
}

llvm::Expected<std::vector<Signature>> signaturesOf(ModuleOp source) {
  auto functions = llvm::to_vector(llvm::make_filter_range(
      source.getOps<func::FuncOp>(), [](func::FuncOp f) { return !f.isExternal(); }));
  if (functions.empty())
    return badInput("the input has no function with a body");
  std::vector<Signature> signatures;
  for (func::FuncOp function : functions) {
    auto signature =
        signatureOf(function, functions.size() > 1 ? function.getName().str() + "/" : "");
    if (!signature)
      return signature.takeError();
    signatures.push_back(std::move(*signature));
  }
  return signatures;
}

Value writtenValue(func::FuncOp function, unsigned result) {
  Value value = function.front().back().getOperand(result);
  // By name, which spares this file TOSA's headers.
  if (Operation *op = value.getDefiningOp(); op && op->getName().getStringRef() == "tosa.custom") {
    auto name = op->getAttrOfType<StringAttr>("operator_name");
    if (name == expandStridesOperator && op->getNumOperands() == 1 &&
        fitsInside(op->getOperand(0).getType(), value.getType()))
      return op->getOperand(0);
  }
  auto expand = value.getDefiningOp<rock::ExpandStridesOp>();
  return expand && expand.getOutput().getDefiningOp<rock::UnwrittenOp>() ? expand.getInput()
                                                                         : value;
}

llvm::Error usePlainNames(ModuleOp module, NamedTensors &tensors) {
  auto functions = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                          [](func::FuncOp f) { return !f.isExternal(); });
  std::map<std::string, std::string> ownNames;
  for (func::FuncOp function : functions) {
    std::string prefix = functions.size() > 1 ? function.getName().str() + "/" : "";
    for (unsigned number : llvm::seq(function.getNumArguments()))
      ownNames[prefix + "arg" + std::to_string(number)] =
          ownNameIn(function.getArgAttrDict(number));
    for (unsigned number : llvm::seq(function.getNumResults()))
      ownNames[prefix + "result" + std::to_string(number)] =
          ownNameIn(function.getResultAttrDict(number));
  }
  for (const auto &[plain, own] : ownNames)
    if (auto entry = own.empty() || ownNames.contains(own) ? NamedTensors::node_type()
                                                           : tensors.extract(own);
        entry && !tensors.emplace(plain, entry.mapped()).second)
      return badInput("'{0}' and '{1}' are the same tensor: give only one", own, plain);
  return llvm::Error::success();
}

DenseElementsAttr toAttribute(const HostTensor &tensor, Type element) {
  auto type = RankedTensorType::get(tensor.shape, element);
  ArrayRef bytes(reinterpret_cast<const char *>(tensor.bytes.data()), tensor.bytes.size());
  if (tensor.type->bits == 1)
    return DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
  if (tensor.type->bits >= 8)
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  return DenseElementsAttr::getFromRawBuffer(
      type, llvm::map_to_vector(bytes, [](char code) { return char(code & 0xF); }));
}

llvm::Expected<HostTensor> findTensor(const NamedTensors &tensors, const std::string &name,
                                      const Parameter &parameter) {
  std::string wanted = describeTensor(parameter.shape, parameter.type);
  auto found = tensors.find(name);
  if (found == tensors.end())
    return badInput("there is no tensor '{0}' ({1})", name, wanted);
  const HostTensor &tensor = found->second;
  bool asPlainIntegers = !tensor.type.isFloat() &&
                         tensor.type.hostBytes() == parameter.type.hostBytes() &&
                         (!parameter.type.isFloat() || parameter.type.mayBeStoredAsU8());
  Shape given = withoutUnitAxes(tensor.shape), needed = withoutUnitAxes(parameter.shape);
  bool fits = given == needed || (elementCount(given) == elementCount(needed) &&
                                  (tensor.shape.size() == 1 || parameter.shape.size() == 1));
  if (!fits || (tensor.type != parameter.type && !asPlainIntegers))
    return badInput("tensor '{0}' is {1}, but the problem needs {2}", name,
                    describeTensor(tensor.shape, tensor.type), wanted);
  return HostTensor{parameter.type, parameter.shape, tensor.bytes};
}

} // namespace chert
