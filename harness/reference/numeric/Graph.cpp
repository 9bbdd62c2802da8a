#include "harness/reference/numeric/Graph.h"

#include "harness/reference/numeric/NarrowOperands.h"
#include "harness/reference/numeric/SpeltSoftmax.h"

#include "llvm/ADT/SetVector.h"

#include <bit>

using llvm::ArrayRef;
using llvm::MutableArrayRef;

namespace chert::reference {
namespace {

struct Axis {
  int64_t length, stride;

  /// Divisions are most of what a view costs, and real layers are full of powers of two.
  int64_t quotient(int64_t position) const {
    return position < length                       ? 0
           : std::has_single_bit(uint64_t(length)) ? position >> std::countr_zero(uint64_t(length))
                                                   : position / length;
  }
};

/// Innermost first, with neighbours merged where one continues the other.
llvm::SmallVector<Axis> mergedAxes(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides) {
  llvm::SmallVector<Axis> axes;
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1)
      continue;
    if (!axes.empty() && strides[i] == axes.back().length * axes.back().stride)
      axes.back().length *= shape[i];
    else
      axes.push_back({shape[i], strides[i]});
  }
  return axes;
}

bool isComparison(Op op) {
  return op == Op::Less || op == Op::LessOrEqual || op == Op::Equal || op == Op::IsNumber;
}

/// Whether a kernel can give it to a matrix unit as one of the OCP 8-bit floats.
bool fitsFp8(ElementType type) {
  return type.isFloat() && type->bits <= 8 && type->precision > 1 && !type->name.ends_with("UZ");
}

/// What the node gives if its operands have no elements.
double valueOfNothing(const Node &node) {
  const auto *reduction = node.as<Reduction>();
  Op combiner = reduction ? reduction->combiner : node.as<LogSumExp>() ? Op::Max : Op::Add;
  if (combiner != Op::Max && combiner != Op::Min)
    return combiner == Op::Mul || combiner == Op::And ? 1 : 0;
  double end = combiner == Op::Max ? -infinity : infinity;
  return node.type.isFloat() ? end : node.type.decode(node.type.encode(end));
}

} // namespace

const Node &Node::beneathViews() const {
  const Node *node = this;
  while (node->as<View>())
    node = node->operands[0];
  return *node;
}

ArrayRef<const Node *> Node::coordinates() const {
  return ArrayRef(operands).drop_front(as<Gather>() ? 1 : as<Scatter>() ? 2 : operands.size());
}

std::vector<bool> Graph::neededBy(ArrayRef<Tensor> results) const {
  std::vector<bool> isNeeded(all.size());
  for (const Tensor &result : results)
    isNeeded[result.node->index] = true;
  for (const Node &node : llvm::reverse(all))
    for (const Node *operand : node.operands)
      if (isNeeded[node.index])
        isNeeded[operand->index] = true;
  return isNeeded;
}

Tensor Graph::add(Node::Kind kind, ElementType type, ArrayRef<int64_t> shape,
                  ArrayRef<Tensor> operands) {
  Node node{std::move(kind), type, elementCount(shape), {}, all.size()};
  // Nothing reads an empty tensor, so no later step has to allow for one.
  auto isEmpty = [](const Tensor &operand) { return operand.node->size == 0; };
  if (node.size == 0 || llvm::any_of(operands, isEmpty)) {
    if (node.size != 0 && node.as<Scatter>())
      return operands[0];
    node.kind = stored(type, valueOfNothing(node));
    operands = {};
  }
  for (const Tensor &operand : operands) {
    node.operands.push_back(operand.node);
    node.productDepth = std::max(node.productDepth, operand.node->productDepth);
    node.sumDepth = std::max(node.sumDepth, operand.node->sumDepth);
  }
  node.productDepth += node.as<Product>() ? 1 : 0;
  node.sumDepth +=
      node.isComputed() && !node.as<Scalar>() && !node.as<Gather>() && !node.as<Scatter>() ? 1 : 0;
  return {&all.emplace_back(std::move(node)), Shape(shape)};
}

Tensor Graph::indices(int64_t length, size_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = length;
  return add(Iota(), ElementType::named("i64"), shape);
}

Tensor Graph::strided(const Tensor &source, ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                      int64_t offset) {
  llvm::SmallVector<Axis> axes = mergedAxes(shape, strides);
  if (elementCount(shape) == source.node->size && offset == 0 &&
      (axes.empty() || (axes.size() == 1 && axes[0].stride == 1)))
    return source.reshaped(shape);
  if (const auto *splat = source.node->as<Interval>())
    return add(*splat, source.type(), shape);
  auto remap = [axes, offset](MutableArrayRef<int64_t> positions) {
    for (int64_t &position : positions) {
      if (position < 0)
        continue;
      int64_t rest = std::exchange(position, offset);
      for (const Axis &axis : axes) {
        int64_t outer = axis.quotient(rest);
        position += (rest - outer * axis.length) * axis.stride;
        rest = outer;
      }
    }
  };
  return add(View{remap}, source.type(), shape, source);
}

Tensor Graph::transpose(const Tensor &source, ArrayRef<int64_t> permutation) {
  Shape from = rowMajorStrides(source.shape), shape, strides;
  for (int64_t axis : permutation) {
    shape.push_back(source.shape[axis]);
    strides.push_back(from[axis]);
  }
  return strided(source, shape, strides);
}

Tensor Graph::broadcast(const Tensor &source, ArrayRef<int64_t> shape) {
  Shape strides(shape.size() - source.shape.size(), 0);
  for (auto [length, stride] : llvm::zip(source.shape, rowMajorStrides(source.shape)))
    strides.push_back(length == 1 ? 0 : stride);
  return strided(source, shape, strides);
}

Tensor Graph::inserted(const Tensor &inner, const Tensor &outer, ArrayRef<int64_t> offsets,
                       ArrayRef<int64_t> steps) {
  View placed{[from = inner.shape, to = outer.shape, offsets = Shape(offsets),
               steps = Shape(steps)](MutableArrayRef<int64_t> positions) {
    for (int64_t &position : positions) {
      if (position < 0)
        continue;
      Shape indices = indicesAt(std::exchange(position, 0), to);
      for (size_t axis = 0; axis < to.size() && position >= 0; ++axis) {
        int64_t distance = indices[axis] - offsets[axis], index = distance / steps[axis];
        bool inside = distance % steps[axis] == 0 && index >= 0 && index < from[axis];
        position = inside ? position * from[axis] + index : -1;
      }
    }
  }};
  Tensor ones = broadcast(number(1, ElementType::named("i1")), inner.shape);
  return apply(Op::Select, {add(placed, ones.type(), outer.shape, ones),
                            add(placed, inner.type(), outer.shape, inner), outer});
}

static Shape commonShape(ArrayRef<Tensor> operands) {
  Shape shape;
  for (const Tensor &operand : operands) {
    if (operand.shape.size() > shape.size())
      shape.insert(shape.begin(), operand.shape.size() - shape.size(), 1);
    for (auto [length, own] : llvm::zip(llvm::reverse(shape), llvm::reverse(operand.shape)))
      length = own == 1 ? length : own;
  }
  return shape;
}

Tensor Graph::gather(const Tensor &source, ArrayRef<Tensor> coordinates) {
  Shape shape = commonShape(coordinates);
  llvm::SmallVector<Tensor> operands{source};
  for (const Tensor &coordinate : coordinates)
    operands.push_back(broadcast(coordinate, shape));
  return add(Gather{source.shape}, source.type(), shape, operands);
}

Tensor Graph::scatter(const Tensor &updates, const Tensor &dest, ArrayRef<Tensor> coordinates) {
  llvm::SmallVector<Tensor> operands{dest, updates};
  for (const Tensor &coordinate : coordinates)
    operands.push_back(broadcast(coordinate, updates.shape));
  return add(Scatter{dest.shape}, dest.type(), dest.shape, operands);
}

Tensor Graph::elementwise(const Scalar &scalar, ArrayRef<Tensor> operands) {
  Shape shape = commonShape(operands);
  llvm::SmallVector<Tensor, 3> stretched;
  for (const Tensor &operand : operands)
    stretched.push_back(broadcast(operand, shape));
  return add(scalar, scalar.to, shape, stretched);
}

Tensor Graph::apply(Op op, ArrayRef<Tensor> operands) {
  const Tensor &x = operands.front();
  ElementType type = isComparison(op) ? ElementType::named("i1") : operands.back().type();
  // Intervals forget that an element errs just as it does itself.
  if (operands.size() == 2 && x.node == operands[1].node && x.shape == operands[1].shape) {
    if (op == Op::Less)
      return broadcast(number(0, type), x.shape);
    if (isComparison(op))
      return apply(Op::IsNumber, x);
    if (op == Op::Sub || op == Op::Mul) {
      Tensor size = apply(Op::Abs, x);
      return elementwise({Op::Mul, type, type}, {size, op == Op::Mul ? size : number(0, type)});
    }
  }
  Tensor result = elementwise({op, x.type(), type}, operands);
  bool mayBeLogSumExp = op == Op::Add && type.isFloat() && result.node->size != 0;
  return mayBeLogSumExp ? asLogSumExp(*this, result).value_or(result) : result;
}

Tensor Graph::apply(const Function &function, const Tensor &x) {
  return elementwise({Op::Function, x.type(), x.type(), &function}, x);
}

Tensor Graph::convert(const Tensor &x, ElementType to, Op op) {
  return x.type() == to ? x : elementwise({op, x.type(), to}, withWeightsRoundedTo(*this, x, to));
}

Tensor Graph::matmul(const Tensor &a, const Tensor &b, ElementType type,
                     ArrayRef<Tensor> lastKeys) {
  int64_t rows = a.shape[1], depth = a.shape[2], columns = b.shape[2];
  auto row = [=](int64_t batch, int64_t line, int64_t *positions) {
    for (int64_t k = 0; k < depth; ++k)
      positions[k] = (batch * rows + line) * depth + k;
  };
  auto column = [=](int64_t batch, int64_t line, int64_t *positions) {
    for (int64_t k = 0; k < depth; ++k)
      positions[k] = (batch * depth + k) * columns + line;
  };
  Product product{rows, columns, depth, {row, column}};
  std::optional<Tensor> weights =
      asSoftmaxWeights(*this, a, assumptions.unit.flushThreshold(narrowestType(*b.node)));
  product.hasSoftmaxWeights = weights.has_value();
  return multiply(std::move(product), a.shape[0], weights.value_or(a), b, type, lastKeys);
}

Tensor Graph::multiply(Product product, int64_t batch, const Tensor &a, const Tensor &b,
                       ElementType type, ArrayRef<Tensor> lastKeys) {
  llvm::SmallVector<Tensor> operands{a, b};
  auto followed = [&](bool byBlocks) {
    return std::array{ScaledOperand(a, product, 0, byBlocks),
                      ScaledOperand(b, product, 1, byBlocks)};
  };
  // Only between two 8-bit floats may scales move to the sums of blocks.
  std::array scaled = followed(true);
  if (!llvm::all_of(scaled, [](const ScaledOperand &x) {
        return x.coreType().isFloat() && x.coreType()->bits == 8;
      }))
    scaled = followed(false);
  std::array types{scaled[0].coreType(), scaled[1].coreType()};
  // Attention's weights take the type of its values.
  ElementType left = product.hasSoftmaxWeights && types[0]->bits > 16 ? types[1] : types[0];
  if (a.type().isFloat() && left->bits <= 16 && types[1]->bits <= 16) {
    product.unit = assumptions.unit;
    product.unit.hasShortFp8Sums &= fitsFp8(types[0]) && fitsFp8(types[1]);
    for (unsigned side : {0, 1}) {
      ElementType own = narrowestType(*operands[side].node);
      operands[side] = scaled[side].forUnit(*this, product.unit);
      product.flushedBelow[side] = product.unit.flushThreshold(own);
      product.alignedAs[side] = product.unit.alignsByExponents ? own->smallestNormal : 0;
    }
  }
  llvm::append_range(operands, lastKeys);
  bool isOwnSum = a.type().isFloat() || (!type.isFloat() && type->bits >= 32);
  Shape shape{batch, product.rows, product.columns};
  return convert(
      add(std::move(product), isOwnSum ? type : ElementType::named("i32"), shape, operands), type);
}

Tensor Graph::reduce(Op combiner, const Tensor &source, ArrayRef<int64_t> shape) {
  if (source.node->size == elementCount(shape))
    return source.reshaped(shape);
  Shape order;
  for (bool reduced : {false, true})
    for (auto [axis, length] : llvm::enumerate(shape))
      if ((length == 1) == reduced)
        order.push_back(int64_t(axis));
  return add(Reduction{combiner, source.node->size / elementCount(shape)}, source.type(), shape,
             transpose(source, order));
}

void Graph::admitAtomicSum(const Tensor &result, bool isAlone) {
  const Node *node = &result.node->beneathViews();
  double divisor = 1;
  for (; node->is({Op::Convert, Op::Div, Op::Mul}); node = &node->operands[0]->beneathViews()) {
    if (node->is({Op::Convert}))
      continue;
    const auto *number = node->operands[1]->beneathViews().as<Interval>();
    if (!number || number->magnitude() == 0)
      return;
    divisor *= node->is({Op::Div}) ? number->magnitude() : 1 / number->magnitude();
  }
  auto *sum = std::get_if<Reduction>(&all[node->index].kind);
  if (sum && sum->combiner == Op::Add && (node->productDepth > 0 || !isAlone))
    sum->atomic = {divisor, result.type()->name == "f16"};
}

void Graph::markScores(const Tensor &scores) {
  llvm::SmallSetVector<const Node *, 16> reached;
  reached.insert(scores.node);
  for (size_t next = 0; next < reached.size(); ++next) {
    Node &node = all[reached[next]->index];
    if (!node.type.isFloat() || !(node.as<View>() || node.is({Op::Add, Op::Mul, Op::Div, Op::Select,
                                                              Op::Convert, Op::Saturate})))
      continue;
    reached.insert_range(node.operands);
    if (auto *scalar = std::get_if<Scalar>(&node.kind)) {
      scalar->addsToScores = scalar->op == Op::Add && node.type->bits < 64;
      scalar->roundsToF32 = scalar->addsToScores && assumptions.keepsScoresInF32;
      addsToScores |= scalar->addsToScores;
      if (assumptions.keepsScoresInF32 && node.type->bits == 16)
        scalar->to = workingType(node.type);
    }
  }
}

Tensor Graph::softmax(Softmax softmax, const Tensor &scores) {
  softmax.mayScaleFirst = !assumptions.keepsScoresInF32;
  markScores(scores);
  Tensor rows = transpose(scores, {0, 2, 1});
  return transpose(add(softmax, workingType(scores.type()), rows.shape, rows), {0, 2, 1});
}

Tensor Graph::logSumExp(const Softmax &softmax, const Tensor &scores) {
  markScores(scores);
  return add(LogSumExp{softmax}, workingType(scores.type()), {scores.shape[0], 1, scores.shape[2]},
             transpose(scores, {0, 2, 1}));
}

} // namespace chert::reference
