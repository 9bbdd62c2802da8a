#include "harness/onnx/Folder.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace chert::onnx {
namespace {

using rock::dimsOf;

constexpr int deepest = 400;

unsigned bitsOf(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

Size wrapped(uint64_t bits, Type type) {
  return type.isInteger(1) ? int64_t(bits & 1) : llvm::SignExtend64(bits, bitsOf(type));
}

std::optional<Element> elementOf(Attribute attribute) {
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return Element{.real = real};
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer
             ? std::optional(Element{wrapped(integer.getValue().getZExtValue(), integer.getType())})
             : std::nullopt;
}

/// Whether `a < b`, if that is the same for all sizes.
std::optional<bool> isLess(const Size &a, const Size &b) {
  if (a.most() < b.least() || a.least() >= b.most())
    return a.most() < b.least();
  return b.isAtLeast(a + 1) ? std::optional(true)
         : a.isAtLeast(b)   ? std::optional(false)
                            : std::nullopt;
}

std::optional<Size> compare(arith::CmpIPredicate predicate, const Size &a, const Size &b) {
  using enum arith::CmpIPredicate;
  std::optional<bool> less = isLess(a, b), more = isLess(b, a), holds;
  if (predicate == eq || predicate == ne)
    holds = less == true || more == true ? false : a == b ? std::optional(true) : std::nullopt;
  else if (predicate == slt || predicate == sge)
    holds = less;
  else if (predicate == sgt || predicate == sle)
    holds = more;
  return holds ? std::optional<Size>(*holds != llvm::is_contained({ne, sge, sle}, predicate))
               : std::nullopt;
}

/// Integer arithmetic that no modest operands overflow. These may be symbolic.
std::optional<Size> applyToSizes(Operation *op, ArrayRef<Element> x) {
  auto isModest = [](const Element &each) {
    return !each.real && each.integer.terms().size() <= 4 && each.integer.sample() > INT32_MIN &&
           each.integer.sample() <= INT32_MAX;
  };
  if (x.empty() || !llvm::all_of(x, isModest))
    return std::nullopt;
  const Size &a = x.front().integer, &b = x.back().integer;
  bool areNatural = a.isAtLeast(0) && b.isAtLeast(1);
  return llvm::TypeSwitch<Operation *, std::optional<Size>>(op)
      .Case<arith::IndexCastOp, arith::TruncIOp>([&](Operation *) { return a; })
      .Case([&](arith::ExtSIOp) { return op->getOperand(0).getType().isInteger(1) ? -a : a; })
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::MaxSIOp) { return Size::max(a, b); })
      .Case([&](arith::MinSIOp) { return Size::min(a, b); })
      .Case([&](arith::DivSIOp) { return areNatural ? std::optional(a / b) : std::nullopt; })
      .Case([&](arith::RemSIOp) { return areNatural ? std::optional(a % b) : std::nullopt; })
      .Case([&](arith::CmpIOp test) { return compare(test.getPredicate(), a, b); })
      .Default([](Operation *) { return std::nullopt; });
}

std::optional<Element> apply(Operation *op, ArrayRef<Element> x) {
  Type type = op->getResult(0).getType();
  if (isa<arith::SelectOp>(op) && x[0].integer.isStatic())
    return x[x[0].integer == 0 ? 2 : 1];
  if (std::optional<Size> size = applyToSizes(op, x))
    return Element{size->isStatic() ? wrapped(size->value(), type) : *size};
  SmallVector<Attribute> operands;
  for (auto [element, operand] : llvm::zip(x, op->getOperands()))
    if (!operands.emplace_back(element.toAttribute(operand.getType())))
      return std::nullopt;
  // A folder may change its op, or answer with an operand of some other.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> folded;
  Block fresh;
  for (OpOperand &use : (*copy)->getOpOperands())
    use.set(fresh.addArgument(use.get().getType(), op->getLoc()));
  std::optional<Element> result;
  if (succeeded((*copy)->fold(operands, folded)) && folded.size() == 1) {
    auto same = dyn_cast_if_present<BlockArgument>(dyn_cast<Value>(folded[0]));
    result = same ? x[same.getArgNumber()] : elementOf(cast<Attribute>(folded[0]));
  }
  copy = nullptr;
  return result;
}

} // namespace

Attribute Element::toAttribute(Type type) const {
  if (real || !integer.isStatic())
    return real;
  return IntegerAttr::get(type, APInt(64, integer.value(), /*isSigned=*/true).trunc(bitsOf(type)));
}

const Elements *Folder::fold(const Tensor &x) {
  static const Elements none;
  return x.isEmpty() ? &none : tensor(x.value);
}

const Elements *Folder::tensor(Value value) {
  if (auto found = tensors.find(value); found != tensors.end())
    return found->second.get();
  auto type = cast<ShapedType>(value.getType());
  if (!type.hasStaticShape() || type.getNumElements() > std::min(mostElements, workLeft))
    return nullptr;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<Elements> elements = depth < deepest ? compute(value) : std::nullopt;
  workLeft -= elements ? type.getNumElements() : 0;
  return (tensors[value] = elements ? std::make_unique<Elements>(std::move(*elements)) : nullptr)
      .get();
}

std::optional<Elements> Folder::compute(Value value) {
  Elements result;
  Operation *op = value.getDefiningOp();
  if (!op) {
    std::optional<HostTensor> given = arguments(cast<BlockArgument>(value));
    Type type = getElementTypeOrSelf(value);
    for (int64_t at = 0; given && at < given->size(); ++at)
      result.push_back(type.isInteger() ? Element{wrapped(given->bitsAt(at), type)}
                                        : Element{.real = FloatAttr::get(type, given->at(at))});
    return given ? std::optional(std::move(result)) : std::nullopt;
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    for (Attribute each : cast<DenseElementsAttr>(constant.getValue()).getValues<Attribute>())
      result.push_back(*elementOf(each));
    return result;
  }
  if (isa<linalg::LinalgOp>(op))
    return structured(op);
  if (isa<tensor::ConcatOp>(op))
    return joined(op);
  bool isView = isa<tensor::ExtractSliceOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                    UnrealizedConversionCastOp>(op);
  const Elements *source = isView ? tensor(op->getOperand(0)) : nullptr;
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  if (!source || !slice)
    return source ? std::optional(*source) : std::nullopt;
  Shape strides = rowMajorStrides(dimsOf(slice.getSource()));
  for (int64_t position : llvm::seq(slice.getType().getNumElements())) {
    auto steps =
        computeElementwiseMul(indicesAt(position, dimsOf(value)), slice.getStaticStrides());
    result.push_back((*source)[mlir::linearize(steps, strides) +
                               mlir::linearize(slice.getStaticOffsets(), strides)]);
  }
  return result;
}

std::optional<Elements> Folder::joined(Operation *op) {
  auto concat = cast<tensor::ConcatOp>(op);
  Elements result;
  int64_t runs = elementCount(dimsOf(concat).take_front(concat.getDim()));
  for (int64_t run : llvm::seq(runs))
    for (Value input : concat.getInputs()) {
      const Elements *part = tensor(input);
      if (!part)
        return std::nullopt;
      size_t length = part->size() / runs;
      llvm::append_range(result, ArrayRef(*part).slice(run * length, length));
    }
  return result;
}

std::optional<Elements> Folder::structured(Operation *operation) {
  auto op = cast<linalg::LinalgOp>(operation);
  if (op->getNumResults() != 1 || op.hasDynamicShape())
    return std::nullopt;
  Elements result(elementCount(dimsOf(op->getResult(0))));
  Scalars known;
  if (auto fill = dyn_cast<linalg::FillOp>(operation)) {
    std::optional<Element> each = scalar(fill.value(), known, {});
    return each ? std::optional(Elements(result.size(), *each)) : std::nullopt;
  }
  SmallVector<const Elements *> operands;
  SmallVector<AffineExpr> offsets;
  for (OpOperand &operand : op->getOpOperands()) {
    bool isUnread = operand.get().getDefiningOp<tensor::EmptyOp>();
    if (!operands.emplace_back(isUnread ? &result : tensor(operand.get())))
      return std::nullopt;
    offsets.push_back(mlir::linearize(op.getContext(),
                                      op.getMatchingIndexingMap(&operand).getResults(),
                                      ArrayRef<int64_t>(rowMajorStrides(dimsOf(operand.get())))));
  }
  result = Elements(*operands.back());
  operands.back() = &result;
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  IndexMap positions(AffineMap::get(extents.size(), 0, offsets, op.getContext()));
  SmallVector<Index> at = applyMap(positions, Index::variables(extents));
  for (int64_t step : llvm::seq(elementCount(extents))) {
    Shape loops = indicesAt(step, extents);
    known.clear();
    for (auto [argument, elements, position] :
         llvm::zip(op.getBlock()->getArguments(), operands, at))
      known[argument] = (*elements)[position.evaluate(loops)];
    std::optional<Element> next = scalar(op.getBlock()->back().getOperand(0), known, loops);
    if (!next || --workLeft < 0)
      return std::nullopt;
    result[at.back().evaluate(loops)] = *next;
  }
  return result;
}

std::optional<Element> Folder::scalar(Value value, Scalars &known, ArrayRef<int64_t> loops) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (std::optional<Size> size = builder.sizeOf(value))
    return Element{*size};
  // PyTorch's exporter takes shapes through floats and back.
  if (Value source = builder.convertedFrom(value))
    if (std::optional<Element> size = scalar(source, known, loops);
        !size || !size->integer.isStatic())
      return size;
  Operation *op = value.getDefiningOp();
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return elementOf(constant.getValue());
  if (auto loop = dyn_cast<linalg::IndexOp>(op))
    return Element{loops[loop.getDim()]};
  auto extract = dyn_cast<tensor::ExtractOp>(op);
  SmallVector<Element, 3> x;
  for (Value operand : op->getOperands().drop_front(extract ? 1 : 0)) {
    std::optional<Element> each = scalar(operand, known, loops);
    if (!each)
      return std::nullopt;
    x.push_back(*each);
  }
  std::optional<Element> result;
  if (!extract) {
    result = apply(op, x);
  } else if (const Elements *source = tensor(extract.getTensor())) {
    int64_t position = 0;
    for (auto [index, length] : llvm::zip(x, dimsOf(extract.getTensor()))) {
      if (!index.integer.isStatic() || uint64_t(index.integer.value()) >= uint64_t(length))
        return std::nullopt;
      position = position * length + index.integer.value();
    }
    result = (*source)[position];
  }
  if (result)
    known[value] = *result;
  return result;
}

} // namespace chert::onnx
