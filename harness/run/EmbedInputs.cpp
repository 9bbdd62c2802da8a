#include "harness/run/EmbedInputs.h"

#include "harness/problems/Problem.h"
#include "harness/reference/Inputs.h"
#include "support/Failure.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

/// In a function. The reducer prints and parses them again for each trial.
constexpr int64_t maxEmbeddedElements = 1 << 20;

Error cannotKeep(const llvm::Twine &reason) {
  return badInput("cannot keep the run's inputs: {0}. To reduce on random ones, pipe the file "
                  "through chert-translate",
                  reason.str());
}

/// The name of an input that `seed` would draw otherwise than `tensors` has it, or empty.
Expected<std::string> firstDifference(const Signature &signature, const NamedTensors &tensors,
                                      uint64_t seed) {
  NamedTensors drawn;
  if (Error error = completeInputs(signature, seed, drawn))
    return error;
  for (const auto &[name, tensor] : drawn) {
    Expected<HostTensor> stored = findTensor(tensors, name, {name, tensor.type, tensor.shape});
    if (!stored)
      return stored.takeError();
    uint64_t mask = llvm::maskTrailingOnes<uint64_t>(tensor.type->bits);
    for (int64_t at = 0; at < tensor.size(); ++at)
      if (((tensor.bitsAt(at) ^ stored->bitsAt(at)) & mask) != 0 &&
          !(std::isnan(tensor.at(at)) && std::isnan(stored->at(at))))
        return name;
  }
  return "";
}

Error embedArguments(const Signature &signature, const NamedTensors &tensors) {
  func::FuncOp function = signature.function;
  int64_t elements = 0;
  for (auto [index, argument] : llvm::enumerate(signature.arguments)) {
    if (elements += elementCount(argument.shape); elements > maxEmbeddedElements)
      return cannotKeep("they are not those of the seed, and have over " +
                        llvm::Twine(maxEmbeddedElements) + " elements");
    Expected<HostTensor> tensor = findTensor(tensors, argument.name, argument);
    if (!tensor)
      return tensor.takeError();
    Type element = cast<ShapedType>(function.getArgumentTypes()[index]).getElementType();
    function.setArgAttr(index, valuesAttrName, toAttribute(*tensor, element));
    function.removeArgAttr(index, rangeAttrName);
  }
  return Error::success();
}

} // namespace

bool dropOwnNames(ModuleOp module) {
  auto name = StringAttr::get(module.getContext(), ownNameAttrName);
  bool hadAny = false;
  for (auto function : module.getOps<func::FuncOp>()) {
    for (unsigned index : llvm::seq(function.getNumArguments()))
      hadAny |= bool(function.removeArgAttr(index, name));
    for (unsigned index : llvm::seq(function.getNumResults()))
      hadAny |= bool(function.removeResultAttr(index, name));
  }
  return hadAny;
}

Error embedInputs(ModuleOp module, const NamedTensors &tensors, uint64_t seed) {
  Expected<std::vector<Signature>> signatures = signaturesOf(module);
  if (!signatures)
    return signatures.takeError();
  for (const Signature &signature : *signatures) {
    Expected<std::string> differing = firstDifference(signature, tensors, seed);
    if (differing && !differing->empty()) {
      // The generator's flags no longer describe the module.
      module->removeAttr(problemAttrName);
      if (Error error = embedArguments(signature, tensors))
        return error;
      differing = firstDifference(signature, tensors, seed);
    }
    if (!differing)
      return differing.takeError();
    if (!differing->empty())
      return cannotKeep("a problem's text cannot give the values of " + *differing);
  }
  return Error::success();
}

} // namespace chert
