// The shaped type, and the layouts that it may have at a function's boundary.
#include "dialect/migraphx/MIGraphX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

#define GET_TYPEDEF_CLASSES
#include "dialect/migraphx/typedefs.cpp.inc"

namespace chert::migraphx {

void MIGraphXDialect::initialize() {
  addTypes<StridedType>();
  addOperations<
#define GET_OP_LIST
#include "dialect/migraphx/ops.cpp.inc"
      >();
}

Type StridedType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t> shape, strides;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape) || parser.parseType(element))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      parser.parseDimensionList(strides, /*allowDynamic=*/true, /*withTrailingX=*/false))
    return {};
  if (parser.parseGreater())
    return {};
  return parser.getChecked<StridedType>(start, parser.getContext(), ArrayRef(shape),
                                        ArrayRef(strides), element);
}

void StridedType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << (getRank() ? "x" : "") << getElementType() << (getRank() ? ", " : "");
  printer.printDimensionList(getStrides());
  printer << '>';
}

LogicalResult StridedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                  ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                                  Type elementType) {
  if (shape.size() != strides.size())
    return emitError() << "a shaped type needs one stride for each length, but has " << shape.size()
                       << " lengths and " << strides.size() << " strides";
  if (!TensorType::isValidElementType(elementType))
    return emitError() << "a shaped type cannot hold " << elementType;
  if (std::ssize(shape) > maxRank)
    return emitError() << "a shaped type has at most " << maxRank << " axes";
  uint64_t elements = 1, span = 0;
  for (auto [length, stride] : llvm::zip(shape, strides)) {
    if (length <= 0 || stride < 0)
      continue;
    elements = llvm::SaturatingMultiply<uint64_t>(elements, length);
    span = llvm::SaturatingMultiplyAdd<uint64_t>(length - 1, stride, span);
  }
  if (std::max(elements, span) > uint64_t(maxElements))
    return emitError() << "a shaped type holds and spans at most " << maxElements << " elements";
  return success();
}

ShapedType StridedType::cloneWith(std::optional<ArrayRef<int64_t>> shape, Type elementType) const {
  if (!shape)
    return get(getShape(), getStrides(), elementType);
  auto strides = llvm::map_to_vector(llvm::seq(shape->size()), [&](size_t axis) {
    return productOf(shape->drop_front(axis + 1));
  });
  return get(*shape, strides, elementType);
}

bool StridedType::isStatic() const {
  return hasStaticShape() && ShapedType::isStaticShape(getStrides());
}

Sizes StridedType::getPackedStrides(const Sizes &lengths) const {
  Sizes strides(llvm::map_range(getStrides(), [](int64_t stride) { return int64_t(stride != 0); }));
  Size next = 1;
  SmallVector<int64_t> order = getMemoryOrder();
  for (int64_t axis : llvm::reverse(order))
    strides[axis] = std::exchange(next, next * (lengths[axis] == 0 ? 1 : lengths[axis]));
  return strides;
}

StridedType StridedType::withLengths(ArrayRef<int64_t> lengths) const {
  return ShapedType::isStaticShape(lengths)
             ? get(lengths, getPackedStrides(lengths).values(), getElementType())
             : get(lengths, getStrides(), getElementType());
}

int64_t StridedType::getSpan() const {
  if (llvm::is_contained(getShape(), 0))
    return 0;
  int64_t span = 1;
  for (auto [length, stride] : llvm::zip(getShape(), getStrides()))
    span += (length - 1) * stride;
  return span;
}

SmallVector<int64_t> StridedType::getMemoryOrder() const {
  SmallVector<int64_t> axes;
  for (int64_t axis = 0; axis < getRank(); ++axis)
    if (getShape()[axis] != 1 && getStrides()[axis] != 0)
      axes.push_back(axis);
  llvm::sort(axes, [&](int64_t a, int64_t b) {
    // As unsigned, `?` is the largest.
    return std::pair(uint64_t(getStrides()[a]), b) > std::pair(uint64_t(getStrides()[b]), a);
  });
  return axes;
}

static std::string dynamicLayoutFault(StridedType type) {
  SmallVector<int64_t> order = type.getMemoryOrder(), inner;
  for (int64_t axis : llvm::reverse(order)) {
    if (int64_t stride = type.getStrides()[axis];
        stride != ShapedType::kDynamic && stride != productOf(inner))
      return "with a '?', it can have no gaps";
    inner.push_back(type.getShape()[axis]);
  }
  llvm::erase_if(order, [&](int64_t axis) { return !type.isDynamicDim(axis); });
  return llvm::is_sorted(order) ? "" : "the axes of length '?' must lie in memory in their order";
}

/// Why no buffer can have this type, or nothing if one can.
static std::string layoutFault(StridedType type, bool isResult) {
  if (llvm::is_contained(type.getShape(), 0))
    return "it has no elements";
  if (!type.getElementType().isIntOrFloat())
    return "its elements are neither integers nor floats";
  ArrayRef<int64_t> shape = type.getShape(), strides = type.getStrides();
  for (int64_t axis = 0; isResult && axis < type.getRank(); ++axis)
    if (shape[axis] != 1 && strides[axis] == 0)
      return llvm::formatv("a result cannot be broadcast, but axis {0} has stride 0", axis);
  if (!type.isStatic())
    return dynamicLayoutFault(type);
  SmallVector<int64_t> order = type.getMemoryOrder();
  if (!order.empty() && !llvm::is_contained(strides, 1))
    return "no axis has stride 1";
  for (size_t i = 1; i < order.size(); ++i) {
    int64_t outer = order[i - 1], inner = order[i];
    if (strides[outer] < strides[inner] * shape[inner])
      return llvm::formatv("axes {0} and {1} overlap", outer, inner);
    if (strides[outer] % strides[inner] != 0)
      return llvm::formatv("the stride of axis {0} is not a multiple of that of axis {1}", outer,
                           inner);
  }
  return "";
}

LogicalResult verifyBoundary(FunctionOpInterface function) {
  for (bool isResult : {false, true}) {
    ArrayRef<Type> types = isResult ? function.getResultTypes() : function.getArgumentTypes();
    for (auto [index, type] : llvm::enumerate(types)) {
      auto strided = dyn_cast<StridedType>(type);
      std::string fault = strided ? layoutFault(strided, isResult) : "";
      if (fault.empty())
        continue;
      bool located = !isResult && !function.isExternal();
      return emitError(located ? function.getArgument(index).getLoc() : function.getLoc())
             << (isResult ? "result " : "argument ") << index << " cannot have type " << type
             << ": " << fault;
    }
  }
  return success();
}

} // namespace chert::migraphx

#include "dialect/migraphx/dialects.cpp.inc"
