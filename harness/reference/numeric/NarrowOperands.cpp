#include "harness/reference/numeric/NarrowOperands.h"

#include "harness/reference/numeric/SpeltSoftmax.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace chert::reference {
namespace {

/// Bounds each walk, so that a long chain is not followed from each of its nodes.
constexpr int longestWalk = 64;
/// The fewest terms whose sum a kernel scales.
constexpr size_t leastBlock = 32;

/// Views are opaque, so whether a factor varies along K is seen from the positions of some lines.
using Lines = std::array<std::vector<int64_t>, 3>;

Lines linesOf(const Product &product, unsigned side) {
  int64_t last = (side == 0 ? product.rows : product.columns) - 1;
  Lines lines;
  for (auto [half, line] : llvm::enumerate(lines)) {
    line.resize(product.depth);
    product.locate[side](0, last * int64_t(half) / 2, line.data());
  }
  return lines;
}

void passThrough(const Node &node, Lines &lines) {
  if (const auto *view = node.as<View>())
    for (std::vector<int64_t> &line : lines)
      view->remap(line);
}

/// Whether the node is the same all through each `run` terms of the lines.
bool isSameAlong(const Node &node, Lines lines, size_t run, int &stepsLeft) {
  auto readsOneElement = [&](llvm::ArrayRef<int64_t> line) {
    for (; !line.empty(); line = line.drop_front(run))
      if (!llvm::all_equal(
              llvm::make_filter_range(line.take_front(run), [](int64_t at) { return at >= 0; })))
        return false;
    return true;
  };
  if (node.as<Interval>() || llvm::all_of(lines, readsOneElement))
    return true;
  if (--stepsLeft < 0 || !(node.as<View>() || node.as<Scalar>()))
    return false;
  passThrough(node, lines);
  return llvm::all_of(node.operands, [&](const Node *operand) {
    return isSameAlong(*operand, lines, run, stepsLeft);
  });
}

/// Which operand of a Mul or Div the other one scales, if that is the same along the lines.
std::optional<unsigned> scaledOperandOf(const Node &node, const Lines &lines, bool byBlocks) {
  auto isFactor = [&](unsigned index) {
    int stepsLeft = longestWalk;
    const Node &factor = *node.operands[index];
    size_t depth = lines[0].size();
    bool hasBlocks = byBlocks && depth % leastBlock == 0 && narrowestType(factor)->precision > 1;
    return isSameAlong(factor, lines, hasBlocks ? leastBlock : depth, stepsLeft);
  };
  auto bits = [&](unsigned index) { return narrowestType(*node.operands[index])->bits; };
  bool scalesFirst = isFactor(1), scalesSecond = node.is({Op::Mul}) && isFactor(0);
  if (!scalesFirst && !scalesSecond)
    return std::nullopt;
  return scalesSecond && (!scalesFirst || bits(1) < bits(0)) ? 1 : 0;
}

/// Whether it is `Graph::inserted` into zeros, which only pads operand 1.
bool pads(const Node &node) {
  if (!node.is({Op::Select}) || !node.operands[0]->beneathViews().as<Interval>())
    return false;
  const auto *border = node.operands[2]->as<Interval>();
  return border && border->magnitude() == 0;
}

const Node &beneathPadding(const Node &start) {
  const Node *node = &start.beneathViews();
  while (pads(*node))
    node = &node->operands[1]->beneathViews();
  return *node;
}

/// Whether it is a byte less a zero point, which f16 holds exactly.
bool isDifferenceOfBytes(const Node &node) {
  return node.is({Op::Sub}) && node.type->bits >= 16 &&
         llvm::all_of(node.operands, [](const Node *operand) {
           operand = &beneathPadding(*operand);
           while (operand->is({Op::Convert, Op::Saturate}) && operand->type->bits > 8)
             operand = &beneathPadding(*operand->operands[0]);
           const auto *constant = operand->as<Interval>();
           return constant ? constant->magnitude() < 256
                           : !operand->type.isFloat() && operand->type->bits <= 8;
         });
}

Tensor copyOf(Graph &graph, const Node &node, Node::Kind kind,
              llvm::ArrayRef<const Node *> operands) {
  return graph.add(std::move(kind), node.type, node.size,
                   llvm::map_to_vector(operands, [](const Node *x) { return Tensor{x}; }));
}

/// A copy of `node` and of all between it and `from`. `copies` starts with the stand-in for `from`.
const Node *copyDownTo(Graph &graph, const Node *node, const Node *from,
                       llvm::DenseMap<const Node *, const Node *> &copies) {
  if (node->index < from->index)
    return node;
  if (const Node *known = copies.lookup(node))
    return known;
  auto operands = node->operands;
  for (const Node *&operand : operands)
    operand = copyDownTo(graph, operand, from, copies);
  return copies[node] =
             operands == node->operands ? node : copyOf(graph, *node, node->kind, operands).node;
}

/// The first node behind views and clamps, and behind conversions if they are allowed.
const Node &beneathGuards(const Node &start, bool mayConvert) {
  const Node *node = &start;
  for (int step = 0; step < longestWalk; ++step) {
    const Node *next = node->as<View>() ? node->operands[0] : unguarded(*node);
    if (!next || (!mayConvert && next->type != node->type))
      break;
    node = next;
  }
  return *node;
}

} // namespace

ElementType narrowestType(const Node &operand) {
  const Node *node = &beneathPadding(operand);
  while (node->is({Op::Convert, Op::Saturate}) && node->operands[0]->type.isFloat() &&
         node->operands[0]->type->bits < node->type->bits)
    node = &beneathPadding(*node->operands[0]);
  return node->type;
}

ScaledOperand::ScaledOperand(const Tensor &operand, const Product &product, unsigned side,
                             bool byBlocks)
    : operand(operand), core(operand.node) {
  // Made when the first factor is met, since most operands have none.
  std::optional<Lines> lines;
  size_t aboveCore = 0;
  const Node *node = core;
  for (int step = 0; step < longestWalk; ++step) {
    std::optional<unsigned> next;
    if (node->as<View>() || (node->is({Op::Convert, Op::Saturate}) && node->type->bits > 8)) {
      next = 0;
    } else if (pads(*node)) {
      next = 1;
    } else if (node->is({Op::Mul, Op::Div}) && node->type.isFloat() && node->type->bits > 8) {
      if (!lines) {
        lines = linesOf(product, side);
        for (const Node *above : llvm::make_first_range(path))
          passThrough(*above, *lines);
      }
      next = scaledOperandOf(*node, *lines, byBlocks);
    }
    if (!next)
      break;
    if (lines)
      passThrough(*node, *lines);
    path.emplace_back(node, *next);
    node = node->operands[*next];
    // Not every integer of over 8 bits fits a float of 16.
    if ((node->type->bits <= core->type->bits && (node->type.isFloat() || node->type->bits <= 8)) ||
        isDifferenceOfBytes(*node)) {
      core = node;
      aboveCore = path.size();
    }
  }
  path.truncate(aboveCore);
}

ElementType ScaledOperand::coreType() const {
  return isDifferenceOfBytes(*core) ? ElementType::named("f16") : core->type;
}

Tensor ScaledOperand::forUnit(Graph &graph, const MatrixUnit &unit) const {
  const Node *below = core;
  for (auto [node, next] : llvm::reverse(path)) {
    bool scales = node->is({Op::Mul, Op::Div});
    if (!scales && below == node->operands[next]) {
      below = node;
      continue;
    }
    Node::Kind kind = node->kind;
    if (scales) {
      std::get<Scalar>(kind).scaledOperand = next;
      std::get<Scalar>(kind).flushedBelow = unit.flushThreshold(narrowestType(*below));
    }
    auto operands = node->operands;
    operands[next] = below;
    below = copyOf(graph, *node, std::move(kind), operands).node;
  }
  return {below, operand.shape};
}

Tensor withWeightsRoundedTo(Graph &graph, const Tensor &x, ElementType type) {
  if (!type.isFloat() || type->bits != 16 || x.type()->name != "f32")
    return x;
  const Node &sums = beneathGuards(*x.node, /*mayConvert=*/false);
  const auto *product = sums.as<Product>();
  if (!product || !product->hasSoftmaxWeights || narrowestType(*sums.operands[1]) != type)
    return x;
  const Node &weights = beneathGuards(*sums.operands[0], /*mayConvert=*/true);
  if (!weights.as<Softmax>() || weights.as<Softmax>()->weights != x.type())
    return x;
  Softmax rounded = *weights.as<Softmax>();
  rounded.weights = type;
  llvm::DenseMap<const Node *, const Node *> copies;
  copies[&weights] = copyOf(graph, weights, rounded, weights.operands).node;
  return {copyDownTo(graph, x.node, &weights, copies), x.shape};
}

} // namespace chert::reference
