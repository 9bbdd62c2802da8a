#include "dialect/rock/Rock.h"
#include "passes/import/Functions.h"
#include "passes/import/GraphLowering.h"
#include "passes/import/Passes.h"
#include "passes/import/Scalars.h"
#include "passes/import/TosaCustom.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_MIGRAPHXTOTOSAPASS
#include "passes/import/Passes.h.inc"

namespace {

using rock::dimsOf;

bool isTosaFloat(Type type) { return isa<Float32Type, Float16Type, BFloat16Type>(type); }

bool isTosaNumber(Type type) {
  return isTosaFloat(type) || (!type.isUnsignedInteger() &&
                               (type.isInteger(8) || type.isInteger(16) || type.isInteger(32)));
}

/// A method that lowers an op returns null if TOSA cannot say it.
class ToTosa : public GraphLowering {
public:
  using GraphLowering::GraphLowering;

private:
  bool takesDynamicShapes() const override { return false; }

  static RankedTensorType typeOf(Value x) { return cast<RankedTensorType>(x.getType()); }

  Value constant(DenseElementsAttr value) override {
    return tosa::ConstOp::create(b, value.getType(), value);
  }

  Value splat(Shape shape, TypedAttr element) {
    return constant(DenseElementsAttr::get(RankedTensorType::get(shape, element.getType()),
                                           Attribute(element)));
  }

  /// One element, which stretches to the shape of `x`.
  Value beside(Value x, TypedAttr element) {
    return splat(SmallVector<int64_t>(typeOf(x).getRank(), 1), element);
  }

  Value zeroBeside(Value x) { return beside(x, b.getZeroAttr(typeOf(x).getElementType())); }
  Value zeroPoint(Value x) { return splat(1, b.getZeroAttr(typeOf(x).getElementType())); }

  Value shapeValue(Shape shape) {
    return tosa::ConstShapeOp::create(b, tosa::shapeType::get(b.getContext(), shape.size()),
                                      b.getIndexTensorAttr(shape));
  }

  Value castTo(Value x, Type element) {
    RankedTensorType type = typeOf(x).clone(element);
    return type == x.getType() ? x : tosa::CastOp::create(b, type, x);
  }

  Value multiply(RankedTensorType type, Value x, Value y) {
    return tosa::MulOp::create(b, type, x, y, splat(1, b.getI8IntegerAttr(0)));
  }

  Value createReshape(Value x, RankedTensorType type) override {
    return tosa::ReshapeOp::create(b, type, x, shapeValue(type.getShape()));
  }

  Value createTranspose(Value x, Shape permutation, RankedTensorType type) override {
    return tosa::TransposeOp::create(b, type, x, llvm::to_vector_of<int32_t>(permutation));
  }

  Value createSlice(Value x, Shape offsets, RankedTensorType type) override {
    Value start = shapeValue(offsets);
    return tosa::SliceOp::create(b, type, x, start, shapeValue(type.getShape()));
  }

  Value createBroadcast(Value x, RankedTensorType type) override {
    return tosa::TileOp::create(b, type, x,
                                shapeValue(*computeShapeRatio(type.getShape(), dimsOf(x))));
  }

  Value corner(Value x, Shape shape) {
    return slice(x, SmallVector<int64_t>(shape.size(), 0), shape);
  }

  Value readBuffer(Value buffer, migraphx::StridedType type) override {
    MemoryShape memory(type);
    int64_t size = llvm::product_of(memory.whole);
    // The last gap lies behind the buffer; the slice never reads it.
    if (size > type.getSpan()) {
      Value padding = shapeValue({0, size - type.getSpan()});
      buffer =
          tosa::PadOp::create(b, typeOf(buffer).clone(size), buffer, padding, zeroPoint(buffer));
    }
    if (memory.used != memory.whole)
      buffer = corner(reshape(buffer, memory.whole), memory.used);
    auto stored = llvm::map_to_vector(memory.order, [&](int64_t axis) {
      return type.getStrides()[axis] == 0 ? 1 : type.getShape()[axis];
    });
    return broadcast(transpose(reshape(buffer, stored), invertPermutationVector(memory.order)),
                     type.getShape());
  }

  Value expandStrides(Value x, Shape shape) override {
    return tosa::CustomOp::create(b, typeOf(x).clone(shape), expandStridesOperator, rockDomain, "",
                                  x)
        ->getResult(0);
  }

  Value custom(Operation *op, ValueRange operands) {
    NamedAttrList attributes(dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute()));
    SmallVector<bool> isUnsigned;
    for (Value value : llvm::concat<Value>(op->getOperands(), ValueRange(op->getResults())))
      isUnsigned.push_back(getElementTypeOrSelf(value).isUnsignedInteger());
    if (llvm::is_contained(isUnsigned, true))
      attributes.set(unsignedAttrName, b.getDenseBoolArrayAttr(isUnsigned));
    std::string text;
    llvm::raw_string_ostream(text) << attributes.getDictionary(b.getContext());
    return tosa::CustomOp::create(b, tensorOf(op->getResult(0)), op->getName().stripDialect(),
                                  graphDomain, text, operands)
        ->getResult(0);
  }

  static Value keepPerfConfig(Value result, Operation *op) {
    if (Attribute config = op->getAttr(perfConfigAttrName))
      result.getDefiningOp()->setAttr(perfConfigAttrName, config);
    return result;
  }

  /// The type in which TOSA accumulates a matmul of these elements, or null.
  Type accumulatorOf(Operation *op, ValueRange factors) {
    Type type = getElementTypeOrSelf(factors[0]), result = getElementTypeOrSelf(op->getResult(0));
    if (factors.size() != 2 || type != getElementTypeOrSelf(factors[1]))
      return nullptr;
    if (type.isInteger(8) && result.isInteger(32))
      return b.getI32Type();
    return isTosaFloat(type) && type == result ? b.getF32Type() : nullptr;
  }

  Value dot(Operation *op, ValueRange x) {
    Type sums = accumulatorOf(op, x);
    if (!sums)
      return nullptr;
    int64_t batch = llvm::product_of(dimsOf(x[0]).drop_back(2));
    Value lhs = matrices(x[0], batch), rhs = matrices(x[1], batch), zero = zeroPoint(lhs);
    auto type = RankedTensorType::get({batch, dimsOf(lhs)[1], dimsOf(rhs)[2]}, sums);
    Value matmul = keepPerfConfig(tosa::MatMulOp::create(b, type, lhs, rhs, zero, zero), op);
    RankedTensorType result = tensorOf(op->getResult(0));
    return castTo(reshape(matmul, result.getShape()), result.getElementType());
  }

  Value convolution(Operation *op, migraphx::Window window, ValueRange x) {
    Type sums = accumulatorOf(op, x);
    if (!sums || window.groups != 1)
      return nullptr;
    RankedTensorType result = tensorOf(op->getResult(0));
    SmallVector<int64_t> imageShape(dimsOf(x[0])), filterShape(dimsOf(x[1]));
    SmallVector<int64_t> shape(result.getShape()), padding;
    if (window.strides.size() == 1) {
      for (SmallVector<int64_t> *list :
           {&imageShape, &filterShape, &shape, &window.strides, &window.dilations})
        list->push_back(1);
      window.lowPadding.push_back(0);
    }
    Value image = reshape(x[0], imageShape), filter = reshape(x[1], filterShape);
    // TOSA wants the last window to end exactly where the padded image does.
    for (auto [d, low] : llvm::enumerate(window.lowPadding)) {
      int64_t end = (shape[d + 2] - 1) * window.strides[d] +
                    (filterShape[d + 2] - 1) * window.dilations[d] + 1 - low;
      if (end <= 0)
        return nullptr;
      imageShape[d + 2] = std::min(imageShape[d + 2], end);
      padding.append({low, end - imageShape[d + 2]});
    }
    auto channelsLast = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
    std::rotate(channelsLast.begin() + 1, channelsLast.begin() + 2, channelsLast.end());
    image = transpose(corner(image, imageShape), channelsLast);
    filter = transpose(filter, channelsLast);
    Value bias = splat(shape[1], b.getZeroAttr(result.getElementType())), zero = zeroPoint(image);
    RankedTensorType type = result.clone(applyPermutation(shape, channelsLast));
    auto create = [&]<typename Op>() -> Value {
      return Op::create(b, type, image, filter, bias, zero, zero, padding, window.strides,
                        window.dilations, sums);
    };
    Value convolved = shape.size() == 4 ? create.operator()<tosa::Conv2DOp>()
                                        : create.operator()<tosa::Conv3DOp>();
    convolved = transpose(keepPerfConfig(convolved, op), invertPermutationVector(channelsLast));
    return reshape(convolved, result.getShape());
  }

  template <typename Op>
  Value reduceAlong(Value x, Shape axes) {
    for (int64_t axis : axes) {
      SmallVector<int64_t> shape(dimsOf(x));
      shape[axis] = 1;
      x = Op::create(b, typeOf(x).clone(shape), x, axis);
    }
    return x;
  }

  Value sum(Operation *op, ArrayAttr axes, Value x) {
    RankedTensorType type = tensorOf(op->getResult(0));
    bool isMean = isa<migraphx::ReduceMeanOp>(op);
    if (type.getElementType().isInteger())
      return isMean ? nullptr : reduceAlong<tosa::ReduceSumOp>(x, migraphx::integersOf(axes));
    Value total =
        reduceAlong<tosa::ReduceSumOp>(castTo(x, b.getF32Type()), migraphx::integersOf(axes));
    if (isMean) {
      int64_t count = typeOf(x).getNumElements() / type.getNumElements();
      total = multiply(typeOf(total), total,
                       beside(total, b.getF32FloatAttr(1 / static_cast<float>(count))));
    }
    return castTo(total, type.getElementType());
  }

  /// The maximum is kept finite and the sum at 1 or more, so a wholly masked row gives zeros.
  Value softmax(Value input, int64_t axis) {
    auto atLeast = [&](Value row, float least) -> Value {
      return tosa::MaximumOp::create(b, row.getType(), row, beside(row, b.getF32FloatAttr(least)));
    };
    Value x = castTo(input, b.getF32Type());
    Value most =
        atLeast(reduceAlong<tosa::ReduceMaxOp>(x, axis), std::numeric_limits<float>::lowest());
    Value powers =
        tosa::ExpOp::create(b, x.getType(), tosa::SubOp::create(b, x.getType(), x, most));
    Value total = atLeast(reduceAlong<tosa::ReduceSumOp>(powers, axis), 1);
    Value inverse = tosa::ReciprocalOp::create(b, total.getType(), total);
    return castTo(multiply(typeOf(x), powers, inverse), typeOf(input).getElementType());
  }

  /// Only a conversion that has nothing to saturate is a `tosa.cast`.
  Value convert(Value x, Type to) {
    Type from = typeOf(x).getElementType();
    bool widens = from.isInteger() && to.isInteger() &&
                  from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
    return from == to || widens || to.isF32() ? castTo(x, to) : nullptr;
  }

  /// An op on types that TOSA has.
  Value native(Operation *op, ValueRange x) {
    using namespace migraphx;
    RankedTensorType type = tensorOf(op->getResult(0)), bits = type.clone(b.getI1Type());
    Type element = type.getElementType();
    bool isFloat = isa<FloatType>(element);
    auto asNumber = [&](Value holds) { return castTo(holds, element); };
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](AbsOp) { return tosa::AbsOp::create(b, type, x[0]); })
        .Case([&](CeilOp) { return isFloat ? tosa::CeilOp::create(b, type, x[0]) : x[0]; })
        .Case([&](FloorOp) { return isFloat ? tosa::FloorOp::create(b, type, x[0]) : x[0]; })
        .Case([&](ErfOp) { return tosa::ErfOp::create(b, type, x[0]); })
        .Case([&](ExpOp) { return tosa::ExpOp::create(b, type, x[0]); })
        .Case([&](LogOp) { return tosa::LogOp::create(b, type, x[0]); })
        .Case([&](RecipOp) { return tosa::ReciprocalOp::create(b, type, x[0]); })
        .Case([&](RsqrtOp) { return tosa::RsqrtOp::create(b, type, x[0]); })
        .Case([&](SigmoidOp) { return tosa::SigmoidOp::create(b, type, x[0]); })
        .Case([&](TanhOp) { return tosa::TanhOp::create(b, type, x[0]); })
        .Case([&](ReluOp) { return tosa::MaximumOp::create(b, type, x[0], zeroBeside(x[0])); })
        .Case([&](NegOp) -> Value {
          // Integers wrap, which tosa.negate does not.
          if (!isFloat)
            return tosa::SubOp::create(b, type, zeroBeside(x[0]), x[0]);
          Value zero = zeroPoint(x[0]);
          return tosa::NegateOp::create(b, type, x[0], zero, zero);
        })
        .Case([&](AddOp) { return tosa::AddOp::create(b, type, x[0], x[1]); })
        .Case([&](SubOp) { return tosa::SubOp::create(b, type, x[0], x[1]); })
        .Case([&](MulOp) {
          return isFloat || element.isInteger(32) ? multiply(type, x[0], x[1]) : nullptr;
        })
        .Case([&](PowOp) { return isFloat ? tosa::PowOp::create(b, type, x[0], x[1]) : Value(); })
        .Case([&](MaxOp) { return tosa::MaximumOp::create(b, type, x[0], x[1]); })
        .Case([&](ClipOp) {
          Value raised = tosa::MaximumOp::create(b, type, broadcast(x[0], type.getShape()), x[1]);
          return tosa::MinimumOp::create(b, type, raised, x[2]);
        })
        .Case([&](GreaterOp) { return asNumber(tosa::GreaterOp::create(b, bits, x[0], x[1])); })
        .Case([&](GreaterOrEqualOp) {
          return asNumber(tosa::GreaterEqualOp::create(b, bits, x[0], x[1]));
        })
        .Case([&](EqualOp) { return asNumber(tosa::EqualOp::create(b, bits, x[0], x[1])); })
        .Case([&](WhereOp) {
          Value isZero =
              tosa::EqualOp::create(b, typeOf(x[0]).clone(b.getI1Type()), x[0], zeroBeside(x[0]));
          return tosa::SelectOp::create(b, type, isZero, x[2], x[1]);
        })
        .Case([&](ConvertOp) { return convert(x[0], element); })
        .Case<DotOp, QuantDotOp>([&](Operation *) { return dot(op, x); })
        .Case<ConvolutionOp, QuantConvolutionOp>(
            [&](auto conv) { return convolution(op, conv.getWindow(), x); })
        .Case<ReduceSumOp, ReduceMeanOp>([&](auto all) { return sum(op, all.getAxes(), x[0]); })
        .Case([&](ReduceMaxOp all) {
          return reduceAlong<tosa::ReduceMaxOp>(x[0], integersOf(all.getAxes()));
        })
        .Case([&](SoftmaxOp rows) { return softmax(x[0], rows.getAxisAttr().getInt()); })
        .Default([](Operation *) { return nullptr; });
  }

  Value compute(Operation *op, ValueRange operands) override {
    auto isNative = [](Type type) { return isTosaNumber(getElementTypeOrSelf(type)); };
    Value result;
    if (llvm::all_of(op->getOperandTypes(), isNative) && isNative(op->getResult(0).getType()))
      result = native(op, operands);
    return result ? result : custom(op, operands);
  }
};

struct MIGraphXToTosa : impl::MIGraphXToTosaPassBase<MIGraphXToTosa> {
  void runOnOperation() override {
    if (failed(ToTosa(&getContext()).run(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
