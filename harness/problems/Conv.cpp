// The generator's convolutions: three directions, and one with a matmul after it.
#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "harness/problems/FunctionPlan.h"
#include "support/Failure.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

enum Role : uint8_t { Filter, Image, Output };

constexpr std::array<StringRef, 3> layoutFlags{"fil_layout", "in_layout", "out_layout"};
/// The axes that come before the spatial ones in rock.conv.
constexpr std::array<StringRef, 3> leadingAxes{"gkc", "ngc", "ngk"};

/// A layout with a `g`, and with digits for its spatial axes.
std::string normalLayout(Role role, StringRef text) {
  std::string layout;
  for (char letter : text.lower()) {
    size_t spatial = StringRef("hwdyxz012").find(letter);
    if (spatial != StringRef::npos)
      layout += char('0' + spatial % 3);
    else if ((role == Filter && letter == 'n') ||
             (role == Output && letter != 'n' && letter != 'g'))
      layout += 'k';
    else
      layout += letter;
  }
  if (!llvm::is_contained(layout, 'g'))
    layout.insert(role == Filter ? 0 : layout.find('n') + 1, "g");
  return layout;
}

/// The three tensors of a convolution, whichever of them it computes.
struct Geometry {
  std::array<std::string, 3> layouts;
  std::array<PlannedTensor, 3> tensors;
  SmallVector<int64_t> strides, dilations, padding;

  Value create(OpBuilder &b, Location loc, rock::Direction direction, Value lhs, Value rhs,
               Type result) const {
    return rock::ConvOp::create(b, loc, result, direction, lhs, rhs, strides, dilations, padding,
                                StringAttr());
  }
};

/// The digits of the spatial axes: those of the first layout given, else two, or three with a
/// depth.
std::string spatialAxes(const Problem &p, ArrayRef<StringRef> given) {
  for (Role role : {Filter, Image, Output}) {
    if (given[role].empty())
      continue;
    std::string digits;
    for (char digit : StringRef("012"))
      if (llvm::is_contained(normalLayout(role, given[role]), digit))
        digits += digit;
    return digits.empty() ? "01" : digits;
  }
  return p.axes[2].input > 1 || p.axes[2].filter > 1 ? "012" : "01";
}

/// The shortest input that has room for the filter.
int64_t leastInput(const SpatialAxis &axis) {
  return (axis.filter - 1) * axis.dilation + 1 - axis.padBefore - axis.padAfter;
}

Size outputLength(const SpatialAxis &axis, const Size &input) {
  return axis.output != 0 ? axis.output : Size::max(input - leastInput(axis), 0) / axis.stride + 1;
}

Error checkSizes(const Problem &p, StringRef spatial) {
  SmallVector<std::pair<StringRef, int64_t>> sizes{
      {"batchsize", p.batch}, {"in_channels", p.inChannels}, {"out_channels", p.outChannels}};
  if (spatial.contains('0'))
    sizes.append({{"in_h", p.axes[0].input}, {"fil_h", p.axes[0].filter}});
  if (spatial.contains('1'))
    sizes.append({{"in_w", p.axes[1].input}, {"fil_w", p.axes[1].filter}});
  if (p.kind == ProblemKind::ConvGemm)
    sizes.emplace_back("gemmO", p.gemmO);
  if (Error error = requireSizes(p, sizes))
    return error;
  if (p.inChannels % p.groups != 0 || p.outChannels % p.groups != 0)
    return badInput("-groupsize ({0}) must divide -in_channels ({1}) and -out_channels ({2})",
                    p.groups, p.inChannels, p.outChannels);
  return Error::success();
}

Expected<Geometry> geometryOf(const Problem &p, const ProblemTypes &types) {
  std::array<StringRef, 3> given{p.filterLayout, p.inputLayout, p.outputLayout};
  std::string spatial = spatialAxes(p, given);
  if (Error error = checkSizes(p, spatial))
    return error;

  int64_t channels = p.inChannels / p.groups;
  int64_t filters = p.outChannels / p.groups;
  Size batch = sizeOf(p, "batchsize", p.batch);
  Geometry geometry;
  auto &[filter, image, output] = geometry.tensors;
  filter = {"the filter", types.a, {p.groups, filters, channels}};
  image = {"the image", types.b, {batch, p.groups, channels}};
  output = {"the output", types.result, {batch, p.groups, filters}};
  SmallVector<int64_t> reach{p.batch, p.inChannels};
  for (char digit : spatial) {
    const SpatialAxis &axis = p.axes[digit - '0'];
    filter.shape.push_back(axis.filter);
    constexpr std::array flags{"in_h", "in_w", "in_d"};
    image.shape.push_back(
        sizeOf(p, flags[digit - '0'], axis.input, std::max<int64_t>(leastInput(axis), 1)));
    output.shape.push_back(outputLength(axis, image.shape.back()));
    geometry.strides.push_back(axis.stride);
    geometry.dilations.push_back(axis.dilation);
    geometry.padding.push_back(axis.padBefore);
    reach.push_back((output.shape.back().typical() - 1) * axis.stride +
                    (axis.filter - 1) * axis.dilation + 1);
  }
  if (Error error = checkElements("the padded image", reach))
    return error;

  for (Role role : {Filter, Image, Output}) {
    std::string axes = leadingAxes[role].str() + spatial;
    std::string layout = given[role].empty() ? axes : normalLayout(role, given[role]);
    if (!std::ranges::is_permutation(layout, axes))
      return badInput("-{0} '{1}' must hold each of the axes '{2}' once (h or y is 0, w or x is 1)",
                      layoutFlags[role], given[role], axes);
    for (char letter : layout)
      geometry.tensors[role].order.push_back(int64_t(axes.find(letter)));
    geometry.layouts[role] = layout;
  }
  return geometry;
}

/// Of `[N, G, C, positions...]`, in f32 or i32.
Value addBias(OpBuilder &b, Location loc, Value sums, Value bias, Type element) {
  Sizes shape(rock::shapeOf(sums));
  SmallVector<Index> at = Index::variables(shape);
  std::array terms{sums, rock::createView(b, loc, bias, shape, at[1] * shape[2] + at[2])};
  return rock::createMap(b, loc, terms, [&](ValueRange x) {
    Value sum = rock::createAdd(b, loc, x[0], rock::convertScalar(b, loc, x[1], x[0].getType()));
    return rock::convertScalar(b, loc, sum, element);
  });
}

Value sumByChannel(OpBuilder &b, Location loc, Value gradient, Type wide, Type result) {
  Sizes shape(rock::shapeOf(gradient));
  for (auto [axis, length] : llvm::enumerate(shape))
    length = axis == 1 || axis == 2 ? length : 1;
  Value sums =
      b.createOrFold<rock::ReduceOp>(loc, rock::tensorType(shape, wide), rock::Combiner::Sum,
                                     rock::createConvert(b, loc, gradient, wide));
  return rock::createConvert(b, loc, rock::createReshape(b, loc, sums, {shape.product()}),
                             getElementTypeOrSelf(result));
}

} // namespace

Expected<FunctionPlan> planConv(const Problem &problem, const ProblemTypes &types) {
  Expected<Geometry> geometry = geometryOf(problem, types);
  if (!geometry)
    return geometry.takeError();
  auto [direction, written] = std::pair(rock::Direction::Forward, Output);
  if (problem.kind == ProblemKind::ConvBackwardData)
    std::tie(direction, written) = std::pair(rock::Direction::BackwardData, Image);
  if (problem.kind == ProblemKind::ConvBackwardWeight)
    std::tie(direction, written) = std::pair(rock::Direction::BackwardWeight, Filter);

  // With 8-bit inputs it is still the tensor written that is wide, unless the flags say otherwise.
  std::array<PlannedTensor, 3> tensors = geometry->tensors;
  if (problem.typeResult.empty() && tensors[written].type.bits <= 8)
    std::swap(tensors[written].type, tensors[Output].type);

  FunctionPlan plan{
      llvm::formatv("rock_{0}_{1}_0", nameOf(problem.kind), llvm::join(geometry->layouts, "_"))};
  for (Role role : {Filter, Image, Output})
    (role == written ? plan.results : plan.arguments).push_back(tensors[role]);
  if (plan.arguments[0].type.isInteger() != plan.arguments[1].type.isInteger())
    return badInput("cannot multiply {0} by {1}", plan.arguments[0].type.name,
                    plan.arguments[1].type.name);
  Role biased = problem.bias == "image" ? Image : Output;
  bool hasBias = !problem.bias.empty(), addsBias = hasBias && biased == written;
  if (hasBias)
    (addsBias ? plan.arguments : plan.results)
        .push_back({"the bias",
                    tensors[written].type,
                    {biased == Image ? problem.inChannels : problem.outChannels}});
  size_t gradient = biased == Image && written == Filter ? 0 : 1;
  plan.body = [=, geometry = *geometry,
               direction = direction](OpBuilder &b, Location loc, ValueRange in,
                                      TypeRange out) -> FunctionPlan::Values {
    Type wide = rock::accumulatorTypeOf(in[0].getType(), in[1].getType());
    Value conv = geometry.create(b, loc, direction, in[1], in[0],
                                 addsBias ? rock::tensorType(rock::shapeOf(out[0]), wide) : out[0]);
    if (addsBias)
      return {addBias(b, loc, conv, in[2], getElementTypeOrSelf(out[0]))};
    if (hasBias)
      return {conv, sumByChannel(b, loc, in[gradient], wide, out[1])};
    return {conv};
  };
  return plan;
}

Expected<FunctionPlan> planConvGemm(const Problem &problem, const ProblemTypes &types) {
  if (Error error = requireWideFloats(problem, types))
    return error;
  if (problem.groups != 1)
    return badInput("--operation conv_gemm needs -groupsize 1");
  Expected<Geometry> geometry = geometryOf(problem, types);
  if (!geometry)
    return geometry.takeError();
  Sizes convolved = geometry->tensors[Output].shape;
  if (Error error = checkElements("the convolution's output", convolved.typical()))
    return error;
  int64_t filters = problem.outChannels;
  Size pixels = convolved.product() / filters;

  FunctionPlan plan{
      "rock_conv_gemm",
      {geometry->tensors[Filter], geometry->tensors[Image],
       matrices("C", types.a, {1, filters, problem.gemmO}, problem.transC)},
      {matrices("the output", types.result, {1, pixels, problem.gemmO}, problem.transO)}};
  plan.body = [=, geometry = *geometry](OpBuilder &b, Location loc, ValueRange in,
                                        TypeRange out) -> FunctionPlan::Values {
    auto type = rock::tensorType(convolved, getElementTypeOrSelf(in[0]));
    Value conv = geometry.create(b, loc, rock::Direction::Forward, in[1], in[0], type);
    auto channelsLast = llvm::to_vector(llvm::seq<int64_t>(type.getRank()));
    std::rotate(channelsLast.begin() + 2, channelsLast.begin() + 3, channelsLast.end());
    Value rows = rock::createReshape(b, loc, rock::createTranspose(b, loc, conv, channelsLast),
                                     {1, pixels, filters});
    return {rock::GemmOp::create(b, loc, rows, in[2], getElementTypeOrSelf(out[0]))};
  };
  return plan;
}

} // namespace chert
