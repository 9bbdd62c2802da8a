#include "harness/onnx/Builder.h"

#include "dialect/rock/Scalars.h"
#include "harness/Session.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using Kind = arith::AtomicRMWKind;

namespace chert::onnx {
namespace {

void checkShape(const Sizes &shape) {
  double elements = 1;
  for (const Size &length : shape) {
    require(length.most() >= 0, "the shape {0} has a negative length", describe(shape));
    require(length.terms().size() <= 16, "the length {0} is too intricate", length.str());
    elements *= std::max<double>(double(length.typical()), 1);
  }
  require(std::ssize(shape) <= maxRank && elements <= double(maxTensorElements),
          "the shape {0} is over the limit of {1} axes or 2^{2} elements", describe(shape), maxRank,
          llvm::Log2_64(maxTensorElements));
}

RankedTensorType typeOf(const Sizes &shape, Type element) {
  auto dim = [](const Size &size) { return size.isStatic() ? size.value() : ShapedType::kDynamic; };
  return RankedTensorType::get(llvm::map_to_vector(shape, dim), signless(element));
}

} // namespace

void requireFloats(const Tensor &x) {
  require(x.isFloat(), "it needs floats, and not {0}", x.type);
}

std::string describe(const Sizes &shape) {
  return "[" + llvm::join(llvm::map_range(shape, std::mem_fn(&Size::str)), ", ") + "]";
}

Size agreed(const Size &a, const Size &b) {
  require(!a.isAtLeast(b + 1) && !b.isAtLeast(a + 1), "the lengths {0} and {1} must be equal",
          a.str(), b.str());
  return b.isStatic() ? b : a;
}

Sizes broadcastShape(const Sizes &a, const Sizes &b) {
  if (a.size() < b.size())
    return broadcastShape(b, a);
  Sizes shape = a;
  for (auto [own, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    require(!own.isStatic() || !other.isStatic() || own == other || own == 1 || other == 1,
            "the shapes {0} and {1} do not broadcast", describe(a), describe(b));
    own = own == 1 ? other : other == 1 ? own : agreed(own, other);
  }
  return shape;
}

Kind extreme(Type type, bool isMax) {
  if (isa<FloatType>(type))
    return isMax ? Kind::maximumf : Kind::minimumf;
  if (type.isUnsignedInteger() || type.isInteger(1))
    return isMax ? Kind::maxu : Kind::minu;
  return isMax ? Kind::maxs : Kind::mins;
}

Term isSameOrNaN(const Term &x, const Term &found) {
  return x.isFloat() ? equals(x, found) | isNaN(x) : equals(x, found);
}

Builder::Builder(func::FuncOp function) : b(function.getLoc()), function(function) {
  b.setInsertionPointToStart(function.addEntryBlock());
}

Tensor Builder::create(Type type, const Sizes &shape, function_ref<Value(RankedTensorType)> make) {
  checkShape(shape);
  Tensor result{nullptr, type, shape};
  if (!result.isEmpty())
    result.value = make(typeOf(shape, type));
  return result;
}

Value Builder::valueOf(const Tensor &x) {
  require(x.value, "an operand of shape {0} has no elements", describe(x.shape));
  return x.value;
}

Tensor Builder::addArgument(Type type, const Sizes &shape) {
  checkShape(shape);
  Value argument = function.front().addArgument(typeOf(shape, type).clone(type), b.getLoc());
  return create(type, shape, [&](RankedTensorType plain) {
    if (type.isUnsignedInteger())
      argument = UnrealizedConversionCastOp::create(b, plain, argument).getResult(0);
    for (auto [axis, size] : llvm::enumerate(shape))
      if (!size.isStatic() && !lengths.contains(size))
        sizes[lengths[size] = tensor::DimOp::create(b, argument, int64_t(axis))] = size;
    return argument;
  });
}

Value Builder::emit(const Size::Tree &tree) {
  if (tree.symbol)
    require(lengths.contains(Size(*tree.symbol)), "only an empty input has the size {0}",
            tree.symbol->name);
  if (tree.operation.empty())
    return length(tree.symbol ? Size(*tree.symbol) : tree.number);
  Term x = term(emit(tree.operands[0]));
  for (const Size::Tree &operand : llvm::drop_begin(tree.operands)) {
    Term y = term(emit(operand));
    x = tree.operation == "+"     ? x + y
        : tree.operation == "*"   ? x * y
        : tree.operation == "//"  ? x.apply<arith::FloorDivSIOp>(y)
        : tree.operation == "max" ? x.apply<arith::MaxSIOp>(y)
                                  : x.apply<arith::MinSIOp>(y);
  }
  return x;
}

Term Builder::length(const Size &size) {
  if (size.isStatic())
    return term(arith::ConstantIndexOp::create(b, size.value()));
  if (!lengths.contains(size)) {
    // Later ops share it, so it stands outside any body.
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&function.front());
    Value value = emit(size.toTree());
    sizes[lengths[size] = value] = size;
  }
  return term(lengths.at(size));
}

std::optional<Size> Builder::sizeOf(Value value) const {
  auto found = sizes.find(value);
  return found == sizes.end() ? std::nullopt : std::optional(found->second);
}

OpFoldResult Builder::mixed(const Size &size) {
  return size.isStatic() ? OpFoldResult(b.getIndexAttr(size.value())) : Value(length(size));
}

SmallVector<Value> Builder::dynamicLengths(const Sizes &shape) {
  SmallVector<Value> values;
  for (const Size &size : shape)
    if (!size.isStatic())
      values.push_back(length(size));
  return values;
}

Value Builder::uninitialised(const Sizes &shape, Type type) {
  return tensor::EmptyOp::create(b, typeOf(shape, type), dynamicLengths(shape));
}

Value Builder::filled(const Sizes &shape, TypedAttr element) {
  Value value = arith::ConstantOp::create(b, element);
  return linalg::FillOp::create(b, value, uninitialised(shape, element.getType())).getResult(0);
}

Value Builder::withSign(Value tensor, Type element) {
  if (!element.isUnsignedInteger())
    return tensor;
  Type type = llvm::cast<ShapedType>(tensor.getType()).clone(element);
  return UnrealizedConversionCastOp::create(b, type, tensor).getResult(0);
}

Tensor Builder::constant(Type type, const Sizes &shape, ArrayRef<Attribute> elements) {
  return create(type, shape, [&](RankedTensorType whole) {
    return arith::ConstantOp::create(b, DenseElementsAttr::get(whole, elements));
  });
}

Tensor Builder::number(Type type, double value) {
  if (!type.isInteger())
    return constant(type, {}, b.getFloatAttr(type, value));
  APInt bits(64, int64_t(value), /*isSigned=*/true);
  return constant(type, {},
                  b.getIntegerAttr(signless(type), bits.trunc(type.getIntOrFloatBitWidth())));
}

Tensor Builder::identity(Kind kind, Type type) {
  return constant(type, {}, Attribute(identityOf(b, kind, signless(type))));
}

Tensor Builder::vector(const Sizes &elements) {
  Type i64 = b.getI64Type();
  if (elements.isStatic())
    return constant(i64, std::ssize(elements), b.getI64ArrayAttr(elements.values()).getValue());
  auto one = [&](const Size &size) {
    return generate(1, i64, [&](Terms) { return integer(length(size)); });
  };
  return concat(llvm::map_to_vector(elements, one), 0);
}

Coordinates Builder::loops(int64_t count, int64_t first) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return loop(first + i); });
}

AffineMap Builder::mapOf(int64_t loops, const Coordinates &at) {
  return AffineMap::get(loops, 0, at, b.getContext());
}

Coordinates Builder::stretched(const Tensor &x, const Sizes &shape) {
  size_t first = shape.size() - x.rank();
  Coordinates at = loops(x.rank(), int64_t(first));
  for (auto [coordinate, own, whole] : llvm::zip(at, x.shape, shape.drop_front(first)))
    if (own == 1 && whole != 1)
      coordinate = b.getAffineConstantExpr(0);
  return at;
}

Tensor Builder::map(ArrayRef<Tensor> inputs, Type type, Body body) {
  Sizes shape;
  for (const Tensor &input : inputs)
    shape = broadcastShape(shape, input.shape);
  return create(type, shape, [&](RankedTensorType result) {
    SmallVector<AffineMap> maps;
    for (const Tensor &input : inputs)
      maps.push_back(mapOf(result.getRank(), stretched(input, shape)));
    maps.push_back(b.getMultiDimIdentityMap(result.getRank()));
    return linalg.generic(
        llvm::map_to_vector(inputs, valueOf), uninitialised(shape, type), maps, [&](ValueRange e) {
          return body(llvm::map_to_vector(e.drop_back(), [&](Value x) { return term(x); }));
        });
  });
}

Tensor Builder::mapWide(ArrayRef<Tensor> inputs, Type type, Body body) {
  for (const Tensor &input : inputs)
    requireFloats(input);
  Type wide = rock::accumulatorTypeOf(inputs[0].type);
  return map(inputs, type, [&](Terms e) {
    auto x =
        llvm::map_to_vector(e, [&](const Term &own) { return convert(own, own.element(), wide); });
    return convert(term(body(x)), wide, type);
  });
}

Tensor Builder::generate(const Sizes &shape, Type type, Body body) {
  return create(type, shape, [&](RankedTensorType result) {
    return linalg.generic({}, uninitialised(shape, type),
                          b.getMultiDimIdentityMap(result.getRank()), [&](ValueRange) {
                            return body(
                                llvm::map_to_vector(llvm::seq(result.getRank()), [&](int64_t axis) {
                                  return term(linalg::IndexOp::create(b, axis));
                                }));
                          });
  });
}

Tensor Builder::positions(const Size &length) {
  return generate(length, b.getI64Type(), [&](Terms i) { return integer(i[0]); });
}

Term Builder::element(const Tensor &x, Terms at) {
  auto indices = llvm::map_to_vector(at, [&](const Term &index) -> Value {
    return index.to<arith::IndexCastOp>(b.getIndexType());
  });
  return term(tensor::ExtractOp::create(b, valueOf(x), indices));
}

Term Builder::integer(const Term &index) { return index.to<arith::IndexCastOp>(b.getI64Type()); }

Term Builder::convert(const Term &x, Type from, Type to) {
  if (from == to)
    return x;
  Term y = emitConversion(x, from, to);
  if (x.isFloat() != y.isFloat() && std::min(x.bits(), y.bits()) >= 32 && !to.isUnsignedInteger())
    conversions[y] = x;
  return y;
}

/// Unlike `migraphx.convert`, integers wrap, and floats of 16 bits overflow to infinity.
Term Builder::emitConversion(const Term &x, Type from, Type to) {
  if (to.isInteger(1))
    return equals(x.isFloat() ? term(widen(b, x)) : x, 0) ^ 1;
  bool isUnsigned = from.isUnsignedInteger() || from.isInteger(1);
  if (from.isInteger() && to.isInteger())
    return x.bits() > to.getIntOrFloatBitWidth() ? x.to<arith::TruncIOp>(signless(to))
           : isUnsigned                          ? x.to<arith::ExtUIOp>(signless(to))
                                                 : x.to<arith::ExtSIOp>(signless(to));
  if (to.isInteger())
    return term(convertElement(b, x, from, to));
  Type wide = rock::accumulatorTypeOf(to);
  Term real = x.isFloat()  ? term(widen(b, x))
              : isUnsigned ? x.to<arith::UIToFPOp>(wide)
                           : x.to<arith::SIToFPOp>(wide);
  // ONNX saturates an infinity too.
  if (isa<Float8E5M2Type>(to))
    real =
        term(computeLike(b, "clip", real.element(), {real, real.like(-57344), real.like(57344)}));
  return term(narrow(b, real, to));
}

Tensor Builder::cast(const Tensor &x, Type type) {
  return x.type == type ? x : map(x, type, [&](Terms e) { return convert(e[0], x.type, type); });
}

Tensor Builder::widened(const Tensor &x) {
  return x.isFloat() ? cast(x, rock::accumulatorTypeOf(x.type)) : x;
}

Tensor Builder::view(const Tensor &x, const Sizes &shape, const Coordinates &at) {
  return create(x.type, shape, [&](RankedTensorType result) {
    return linalg.generic(valueOf(x), uninitialised(shape, x.type),
                          {mapOf(result.getRank(), at), b.getMultiDimIdentityMap(result.getRank())},
                          [](ValueRange e) { return e[0]; });
  });
}

Tensor Builder::reshape(const Tensor &x, const Sizes &shape) {
  if (shape == x.shape)
    return x;
  checkShape(shape);
  Size from = x.shape.product(), to = shape.product();
  require(!from.isAtLeast(to + 1) && !to.isAtLeast(from + 1), "{0} cannot be reshaped to {1}",
          describe(x.shape), describe(shape));
  return create(x.type, shape, [&](RankedTensorType result) {
    if (x.shape.isStatic() && shape.isStatic())
      return linalg.reshapeStatic(valueOf(x), result);
    return linalg.regroup(valueOf(x.rank() == 0 ? reshape(x, 1) : x), result,
                          dynamicLengths(shape));
  });
}

Tensor Builder::transpose(const Tensor &x, ArrayRef<int64_t> permutation) {
  require(std::ssize(permutation) == x.rank() &&
              std::ranges::is_permutation(permutation, llvm::to_vector(llvm::seq(x.rank()))),
          "{0} is no permutation of {1} axes", describe(permutation), x.rank());
  if (isIdentityPermutation(permutation))
    return x;
  return view(x, applyPermutation(ArrayRef<Size>(x.shape), permutation),
              applyPermutation(loops(x.rank()), invertPermutationVector(permutation)));
}

Tensor Builder::broadcast(const Tensor &x, const Sizes &shape) {
  Sizes whole = broadcastShape(shape, x.shape);
  return whole == x.shape ? x : view(x, whole, stretched(x, whole));
}

Tensor Builder::along(const Tensor &vector, int64_t axis, int64_t rank) {
  require(vector.rank() <= 1, "it needs a vector, and not the shape {0}", describe(vector.shape));
  Sizes shape(rank - axis, 1);
  if (vector.rank() == 1 && !shape.empty())
    shape[0] = vector.shape[0];
  return reshape(vector, vector.rank() == 0 ? Sizes() : shape);
}

Tensor Builder::slice(const Tensor &x, int64_t axis, const Size &start, const Size &count,
                      int64_t step) {
  Sizes shape = x.shape;
  shape[axis] = count;
  if (start == 0 && step == 1 && shape == x.shape)
    return x;
  if (step < 0 || !start.isStatic())
    return generate(shape, x.type, [&](Terms i) {
      SmallVector<Term> at(i);
      at[axis] = i[axis] * length(step) + length(start);
      return element(x, at);
    });
  return create(x.type, shape, [&](RankedTensorType result) {
    SmallVector<OpFoldResult> offsets(x.rank(), mixed(0)), steps(x.rank(), mixed(1));
    offsets[axis] = mixed(start);
    steps[axis] = mixed(step);
    auto lengths = llvm::map_to_vector(shape, [&](const Size &size) { return mixed(size); });
    return tensor::ExtractSliceOp::create(b, result, valueOf(x), offsets, lengths, steps);
  });
}

Tensor Builder::pad(const Tensor &x, ArrayRef<int64_t> low, const Sizes &high,
                    const Tensor &border) {
  require(border.type == x.type, "it pads {0} with {1}", x.type, border.type);
  Sizes shape = x.shape;
  for (auto [length, before, after] : llvm::zip_equal(shape, low, high))
    length += after + before;
  if (shape == x.shape)
    return x;
  return create(x.type, shape, [&](RankedTensorType result) {
    auto after = llvm::map_to_vector(high, [&](const Size &size) { return mixed(size); });
    Value value = b.createOrFold<tensor::ExtractOp>(valueOf(reshape(border, {})), ValueRange());
    return tensor::PadOp::create(b, result, valueOf(x), getAsIndexOpFoldResult(b.getContext(), low),
                                 after, value);
  });
}

Tensor Builder::concat(ArrayRef<Tensor> parts, int64_t axis) {
  auto filled =
      llvm::filter_to_vector<4>(parts, [](const Tensor &part) { return !part.isEmpty(); });
  if (filled.size() <= 1)
    return filled.empty() ? parts[0] : filled[0];
  Sizes shape = filled[0].shape;
  for (const Tensor &part : llvm::drop_begin(filled)) {
    require(part.type == filled[0].type && part.rank() == filled[0].rank() && axis < part.rank(),
            "its parts differ in type or in rank");
    for (auto [own, length] : llvm::enumerate(part.shape))
      shape[own] = int64_t(own) == axis ? shape[own] + length : agreed(shape[own], length);
  }
  return create(filled[0].type, shape, [&](RankedTensorType result) {
    return tensor::ConcatOp::create(b, result, axis, llvm::map_to_vector(filled, valueOf));
  });
}

Tensor Builder::reduce(const Tensor &x, ArrayRef<int64_t> axes, Kind kind) {
  Sizes shape = x.shape;
  for (int64_t axis : axes)
    shape[axis] = 1;
  if (shape == x.shape)
    return x;
  return create(x.type, shape, [&](RankedTensorType result) {
    Value init = filled(shape, identityOf(b, kind, result.getElementType()));
    if (x.isEmpty())
      return init;
    return linalg.generic(
        x.value, init,
        {b.getMultiDimIdentityMap(x.rank()),
         mapOf(x.rank(), stretched({init, x.type, shape}, x.shape))},
        [&](ValueRange e) { return arith::getReductionOp(kind, b, b.getLoc(), e[1], e[0]); });
  });
}

Tensor Builder::sum(const Tensor &x, ArrayRef<int64_t> axes) {
  return reduce(widened(x), axes, x.isFloat() ? Kind::addf : Kind::addi);
}

Tensor Builder::mean(const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor total = sum(x, axes);
  Size count = 1;
  for (int64_t axis : axes)
    count *= x.shape[axis];
  return map(total, total.type, [&](Terms e) {
    Term divisor = count.isStatic() ? e[0].like(double(count.value()))
                                    : convert(integer(length(count)), b.getI64Type(), total.type);
    return computeLike(b, "div", total.type, {e[0], divisor});
  });
}

Tensor Builder::softmax(const Tensor &x, int64_t axis) {
  requireFloats(x);
  return create(x.type, x.shape, [&](RankedTensorType result) {
    return linalg::SoftmaxOp::create(b, result, x.value, uninitialised(x.shape, x.type), axis)
        ->getResult(0);
  });
}

Tensor Builder::contract(const Tensor &x, ArrayRef<int64_t> ofX, const Tensor &y,
                         ArrayRef<int64_t> ofY, ArrayRef<int64_t> ofResult) {
  require(x.type == y.type && !x.type.isInteger(1), "it multiplies {0} by {1}", x.type, y.type);
  llvm::MapVector<int64_t, Size> extents;
  for (int64_t label : ofResult)
    extents[label] = 1;
  for (auto [label, length] : llvm::zip_equal(llvm::concat<const int64_t>(ofX, ofY),
                                              llvm::concat<const Size>(x.shape, y.shape))) {
    Size &extent = extents.try_emplace(label, 1).first->second;
    extent = broadcastShape(extent, length)[0];
  }
  require(std::ssize(extents) <= maxRank, "it has over {0} loops", maxRank);
  auto mapFor = [&](ArrayRef<int64_t> labels, const Sizes &shape) {
    Coordinates at;
    for (auto [label, length] : llvm::zip(labels, shape))
      at.push_back(length == 1 && extents[label] != 1
                       ? b.getAffineConstantExpr(0)
                       : loop(extents.find(label) - extents.begin()));
    return mapOf(std::ssize(extents), at);
  };
  Sizes shape = llvm::map_range(ofResult, [&](int64_t label) { return extents[label]; });
  Type type = rock::accumulatorTypeOf(signless(x.type));
  auto factor = [&](const Tensor &own) {
    return valueOf(own.type.isUnsignedInteger() ? cast(own, type) : own);
  };
  return create(type, shape, [&](RankedTensorType result) {
    return linalg.contract({factor(x), factor(y)}, result.getShape(),
                           {mapFor(ofX, x.shape), mapFor(ofY, y.shape), mapFor(ofResult, shape)});
  });
}

} // namespace chert::onnx
