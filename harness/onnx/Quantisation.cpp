// Quantising, dequantising, and products of quantised operands.
#include "harness/onnx/Call.h"
#include "passes/import/Scalars.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// The input, its scale and any zero point, which are for the tensor, for an axis or for blocks of
/// one.
Tensors spreadOperands(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  require(call[1].isFloat(), "its scale is of {0}", call[1].type);
  auto spread = [&](const Tensor &given) {
    if (given.shape.product() == 1)
      return b.reshape(given, {});
    int64_t axis = axisIn(call.integer("axis", 1), x.rank()), block = call.integer("block_size", 0);
    if (block == 0)
      return b.along(given, axis, x.rank());
    require(block > 0 && block < INT32_MAX && given.rank() == x.rank(),
            "its blocks do not fit its input");
    for (auto [own, length] : llvm::enumerate(x.shape))
      agreed(given.shape[own], int64_t(own) == axis ? ceilDiv(length, block) : length);
    Coordinates at = b.loops(x.rank());
    at[axis] = at[axis].floorDiv(block);
    return b.view(given, x.shape, at);
  };
  Tensors operands{x, spread(call[1])};
  // Exporters write out the zeros of a symmetric scheme.
  const Elements *zeros = call.has(2) ? call.context.known(call[2]) : nullptr;
  if (call.has(2) && !(zeros && llvm::all_of(*zeros, std::mem_fn(&Element::isZero))))
    operands.push_back(spread(call[2]));
  return operands;
}

Tensor apply(Builder &b, decltype(quantize) *function, const Tensors &x, Type to) {
  auto types = llvm::map_to_vector(x, std::mem_fn(&Tensor::type));
  require(x[1].isFloat() && x[1].type.getIntOrFloatBitWidth() <= 32 && !to.isInteger(1),
          "its scale is of {0}", x[1].type);
  return b.map(x, to,
               [&](Terms e) { return function(b.b, llvm::to_vector_of<Value>(e), types, to); });
}

Type byteType(Builder &b) { return b.b.getIntegerType(8, /*isSigned=*/false); }

Tensor quantizeLinear(const Call &call) {
  Builder &b = call.b;
  Type type = call.optional(2) ? call[2].type : call.type("output_dtype", byteType(b));
  require(call.integer("saturate", 1) || type.isInteger(), "not to saturate is not supported");
  Tensors operands = spreadOperands(call);
  operands[0] = b.cast(operands[0], b.b.getF32Type());
  return apply(b, quantize, operands, type);
}

Tensor dequantizeLinear(const Call &call) {
  Type type = call.type("output_dtype", call[1].type);
  require(isa<FloatType>(type) && type.getIntOrFloatBitWidth() >= 16, "it cannot give {0}", type);
  return apply(call.b, dequantize, spreadOperands(call), type);
}

Items dynamicQuantizeLinear(const Call &call) {
  Builder &b = call.b;
  Tensor x = b.cast(call[0], b.b.getF32Type());
  auto bound = [&](arith::AtomicRMWKind kind) {
    return b.map(b.reshape(b.reduce(x, axesFrom(0, x.rank()), kind), {}), x.type, [&](Terms e) {
      return arith::getReductionOp(kind, b.b, b.b.getLoc(), e[0], e[0].like(0));
    });
  };
  Tensor low = bound(arith::AtomicRMWKind::minimumf);
  Tensor scale = b.map({bound(arith::AtomicRMWKind::maximumf), low}, x.type, [](Terms e) {
    return select(equals(e[0], e[1]), e[0].like(1), e[0] - e[1]) / 255;
  });
  Tensor zero =
      apply(b, quantize, {b.map(low, x.type, [](Terms e) { return -e[0]; }), scale}, byteType(b));
  return {apply(b, quantize, {x, scale, zero}, byteType(b)), scale, zero};
}

/// A parameter that is for a whole operand, or lies along one of its axes. Larger ones are as they
/// are.
Tensor beside(Builder &b, const Tensor &parameter, int64_t axis, int64_t rank) {
  if (parameter.shape.product() == 1)
    return b.reshape(parameter, {});
  return parameter.rank() > 1 ? parameter : b.along(parameter, std::max<int64_t>(axis, 0), rank);
}

/// An operand less its zero point, in i32.
Tensor centred(const Call &call, size_t operand, size_t zeroPoint, int64_t axis) {
  Builder &b = call.b;
  Tensor x = call[operand];
  require(x.type.isInteger(8), "it needs integers of 8 bits, and not {0}", x.type);
  Type i32 = b.b.getI32Type();
  if (!call.has(zeroPoint))
    return b.cast(x, i32);
  return b.map({b.cast(x, i32), b.cast(beside(b, call[zeroPoint], axis, x.rank()), i32)}, i32,
               [](Terms e) { return e[0] - e[1]; });
}

// The numbers are those of the inputs: the second operand, and the two zero points.

Tensor integerMatmul(const Call &call, size_t second, size_t zeroOfFirst, size_t zeroOfSecond) {
  return matmul(call.b, centred(call, 0, zeroOfFirst, call[0].rank() - 2),
                centred(call, second, zeroOfSecond, call[second].rank() - 1));
}

Tensor integerConvolution(const Call &call, size_t second, size_t zeroOfFirst,
                          size_t zeroOfSecond) {
  return convolve(call, centred(call, 0, zeroOfFirst, 1), centred(call, second, zeroOfSecond, 0));
}

/// The end of a QLinear op. The operands' scales may lie along these axes of the sums.
Tensor requantized(const Call &call, const Tensor &sums, int64_t firstAxis, int64_t secondAxis) {
  Builder &b = call.b;
  Type f32 = b.b.getF32Type();
  Tensor real = b.mapWide({b.cast(sums, f32), beside(b, call[1], firstAxis, sums.rank()),
                           beside(b, call[4], secondAxis, sums.rank())},
                          f32, [](Terms e) { return e[0] * (e[1] * e[2]); });
  return apply(b, quantize, {real, b.reshape(call[6], {}), b.reshape(call[7], {})}, call[7].type);
}

Tensor quantizedMatmul(const Call &call) {
  Tensor sums = integerMatmul(call, 3, 2, 5);
  return requantized(call, sums, sums.rank() - 2, sums.rank() - 1);
}

Tensor quantizedConvolution(const Call &call) {
  Builder &b = call.b;
  Tensor sums = integerConvolution(call, 3, 2, 5);
  if (call.has(8))
    sums = b.map({sums, b.along(b.cast(call[8], sums.type), 1, sums.rank())}, sums.type,
                 [](Terms e) { return e[0] + e[1]; });
  return requantized(call, sums, 1, 1);
}

} // namespace

Lowerings quantisationOps() {
  return {
      {"QuantizeLinear", quantizeLinear, "axis block_size output_dtype precision saturate"},
      {"DequantizeLinear", dequantizeLinear, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear},
      {"MatMulInteger", [](const Call &call) { return integerMatmul(call, 1, 2, 3); }},
      {"ConvInteger", [](const Call &call) { return integerConvolution(call, 1, 2, 3); },
       convolutionAttributes},
      {"QLinearMatMul", quantizedMatmul},
      {"QLinearConv", quantizedConvolution, convolutionAttributes},
  };
}

} // namespace chert::onnx
