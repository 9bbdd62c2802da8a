#include "harness/run/HostParameters.h"

#include "dialect/migraphx/MIGraphX.h"

using namespace llvm;

namespace chert {

/// Replaces the numbers of the chosen sizes by expressions.
static void generalize(HostParameter &parameter, mlir::Type written, const Sizes &sizes) {
  auto strided = dyn_cast<migraphx::StridedType>(written);
  Sizes shape = shapeWith(written, sizes), strides;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(shape.drop_front(axis + 1).product());
    if (strided && strided.getStrides()[axis] == 0)
      shape[axis] = 1;
  }
  parameter.shape = shape;
  parameter.strides = strided ? strided.getPackedStrides(shape) : strides;
  parameter.bytes = ceilDiv(shape.product() * parameter.chosen.type.deviceBits(), 8);
}

std::vector<HostParameter> hostParameters(const Source &source, size_t function) {
  const Signature &signature = source.signatures[function];
  ArrayRef<Sizes> sizes = source.sizes[function].general.parameters;
  mlir::FunctionType type =
      source.module.get().lookupSymbol<mlir::func::FuncOp>(signature.name).getFunctionType();
  std::vector<HostParameter> all;
  for (const Parameter &each : concat<const Parameter>(signature.arguments, signature.results)) {
    size_t number = all.size();
    Role role = each.isWeight                         ? Role::Weight
                : number < signature.arguments.size() ? Role::Input
                : each.accumulates()                  ? Role::Accumulated
                : each.isZeroed                       ? Role::Zeroed
                : each.inPlaceOf                      ? Role::InPlace
                                                      : Role::Result;
    all.push_back({each, role, each.shape, each.strides, each.bufferBytes});
    if (number < sizes.size() && !sizes[number].empty())
      generalize(all.back(),
                 number < type.getNumInputs() ? type.getInput(number)
                                              : type.getResult(number - type.getNumInputs()),
                 sizes[number]);
    if (each.inPlaceOf)
      all.back().bytes = 0;
  }
  return all;
}

} // namespace chert
