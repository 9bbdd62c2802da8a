// Operands are drawn backwards from the shapes that a matmul needs, and its epilogue forwards from
// its result. No expression draws twice, since C++ leaves the order of arguments open.
#include "harness/graphs/RandomGraph.h"

#include "harness/graphs/GraphWriter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;

namespace chert {
namespace {

using Dims = GraphWriter::Dims;
using Node = GraphWriter::Node;

bool isInteger(StringRef type) { return type.contains('i'); }
bool isWideFloat(StringRef type) { return type == "f32" || type == "f16" || type == "bf16"; }

class GraphDrawer {
public:
  GraphDrawer(uint64_t seed, bool isFusible) : engine(seed), isFusible(isFusible) {}

  std::string draw() {
    if (isFusible)
      return drawFusible();
    Node *x = head();
    for (int64_t steps = below(6); steps > 0 || x->op.empty() || x->op == "literal"; --steps) {
      if (oneIn(8) && !x->op.empty() && x->op != "literal")
        results.push_back(x);
      x = epilogue(x);
    }
    if (!llvm::is_contained(results, x))
      results.push_back(x);
    for (Node *result : results)
      layOut(result);
    return g.print(results);
  }

private:
  /// A product, a tail, and perhaps the product itself or sums as further results.
  std::string drawFusible() {
    int64_t kind = below(10);
    Node *x = kind < 3   ? dot()
              : kind < 5 ? convolution()
              : kind < 7 ? attention()
              : kind < 8 ? chain()
              : kind < 9 ? stencil()
                         : scaledDot();
    Node *product = x;
    for (int64_t steps = below(5); steps > 0; --steps)
      x = !isInteger(x->type) && !isWideFloat(x->type) ? g.convert(x, floatType())
          : oneIn(8) ? g.transpose(x, permutation(x->shape.size()))
          : oneIn(8) ? g.reshape(x, refactored(x->shape))
          : oneIn(5) ? changeType(x)
          : oneIn(2) ? rareStep(x)
                     : step(x);
    int64_t sums = oneIn(4) ? between(1, 2) : 0;
    if (sums == 0 || oneIn(2))
      results.push_back(x);
    if (x != product && oneIn(6))
      results.push_back(product);
    for (Node *result : results)
      layOut(result);
    for (; sums > 0; --sums) {
      Node *terms = g.convert(x, "f32");
      terms = sums == 2 ? g.pointwise("mul", {terms, terms}) : terms;
      terms = oneIn(2) ? g.reshape(terms, refactored(terms->shape)) : terms;
      StringRef name = oneOf({"reduce_sum", "reduce_mean"});
      results.push_back(g.reduce(name, terms, axisOf(terms->shape)));
    }
    return g.print(results);
  }

  int64_t below(uint64_t limit) { return static_cast<int64_t>(engine() % limit); }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool oneIn(int64_t times) { return below(times) == 0; }
  StringRef oneOf(ArrayRef<const char *> words) { return words[below(words.size())]; }
  StringRef floatType() { return oneOf({"f32", "f16", "f16", "bf16"}); }
  int64_t axisOf(const Dims &shape) { return below(shape.size()); }

  /// Often 1, or aligned as the fast paths want.
  int64_t length(int64_t limit) {
    int64_t any = between(1, limit), kind = below(8);
    return kind == 0 ? 1 : kind < 4 ? std::min<int64_t>(llvm::alignTo(any, 8), limit) : any;
  }

  Dims permutation(size_t rank) {
    Dims order = llvm::to_vector(llvm::seq<int64_t>(static_cast<int64_t>(rank)));
    for (size_t i = rank; i > 1; --i)
      std::swap(order[i - 1], order[below(i)]);
    return order;
  }

  /// Another shape with as many elements.
  Dims refactored(const Dims &shape) {
    Dims result(between(1, 4), 1);
    int64_t rest = llvm::product_of(shape);
    for (int64_t prime = 2; rest > 1; ++prime)
      for (; rest % prime == 0; rest /= prime)
        result[axisOf(result)] *= prime;
    return result;
  }

  /// Draws the strides of an argument or a result: maybe permuted, with gaps, or broadcast.
  Node *layOut(Node *x) {
    if (oneIn(2))
      return x;
    int64_t stride = 1;
    for (int64_t axis : permutation(x->shape.size())) {
      bool repeats = x->op.empty() && oneIn(8);
      x->strides[axis] = repeats ? 0 : stride;
      if (!repeats)
        stride *= x->shape[axis] + (oneIn(5) ? between(1, 3) : 0);
    }
    return x;
  }

  Node *splat(const Dims &shape, StringRef type, StringRef value) {
    return g.broadcast(g.literal({1}, type, value), shape);
  }

  Node *number(const Dims &shape, StringRef type) {
    return splat(shape, type,
                 isInteger(type) ? oneOf({"1", "2", "3", "7"})
                                 : oneOf({"0.5", "-0.25", "1.5", "2.0", "0.125"}));
  }

  /// A tensor that varies along some axes alone, as a bias or a scale does.
  Node *repeated(const Dims &shape, StringRef type) {
    int64_t axis = axisOf(shape);
    if (oneIn(2))
      return g.op("broadcast", g.argument({shape[axis]}, type), shape, type,
                  formatv("axis = {0}, out_lens = {1}", axis, GraphWriter::list(shape)).str());
    Dims small = shape;
    small[axis] = 1;
    return g.broadcast(operand(small, type), shape);
  }

  Node *dequantized(const Dims &shape, StringRef type) {
    StringRef bytes = oneOf({"si8", "ui8"});
    Dims packed = shape;
    packed.back() /= 2;
    Node *x = shape.back() % 2 == 0 && oneIn(2)
                  ? g.op("unpack", layOut(g.argument(packed, bytes)), shape, bytes,
                         formatv("axis = {0}", shape.size() - 1).str())
                  : operand(shape, bytes);
    llvm::SmallVector<Node *> operands{x, splat(shape, type, "0.015625")};
    if (oneIn(2))
      operands.push_back(repeated(shape, bytes));
    return g.op("dequantizelinear", operands, shape, type);
  }

  /// An argument, maybe through views and element-wise ops.
  Node *operand(const Dims &shape, StringRef type) {
    Dims other = shape;
    switch (below(18)) {
    case 0:
    case 1: {
      Dims order = permutation(shape.size());
      other = mlir::applyPermutation(shape, mlir::invertPermutationVector(order));
      return g.transpose(operand(other, type), order);
    }
    case 2: {
      int64_t axis = axisOf(shape), start = below(4);
      other[axis] += start + below(3);
      return g.slice(operand(other, type), axis, start, shape[axis]);
    }
    case 3:
      return g.reshape(operand(refactored(shape), type), shape);
    case 4:
      return repeated(shape, type);
    case 5:
      return isWideFloat(type) || isInteger(type) ? step(operand(shape, type))
                                                  : g.convert(operand(shape, "f32"), type);
    case 6:
      if (isWideFloat(type))
        return oneIn(2) ? dequantized(shape, type) : g.convert(operand(shape, floatType()), type);
      [[fallthrough]];
    default:
      return layOut(g.argument(shape, type));
    }
  }

  Node *beside(const Node *x) {
    return oneIn(4)   ? number(x->shape, x->type)
           : oneIn(2) ? repeated(x->shape, x->type)
                      : operand(x->shape, x->type);
  }

  /// At least 1, which keeps roots, logarithms and quotients meaningful.
  Node *positive(Node *x) {
    Node *magnitude = g.pointwise("abs", x);
    return g.pointwise("add", {magnitude, splat(x->shape, x->type, "1.0")});
  }

  Node *binary(StringRef name, Node *x) {
    Node *y = oneIn(8) ? x : beside(x);
    return oneIn(2) ? g.pointwise(name, {x, y}) : g.pointwise(name, {y, x});
  }

  /// An element-wise op that keeps the type.
  Node *step(Node *x) {
    bool isFloat = !isInteger(x->type);
    switch (below(isFloat ? 12 : 8)) {
    case 0:
      return g.pointwise(x->type[0] == 'u' ? "abs" : oneOf({"abs", "neg", "relu", "relu"}), x);
    case 1: {
      Node *low = splat(x->shape, x->type, isFloat ? "-0.5" : "3");
      return g.pointwise("clip", {x, low, splat(x->shape, x->type, isFloat ? "1.5" : "100")});
    }
    case 2: {
      StringRef name = oneOf({"greater", "greater", "greater_or_equal", "equal"});
      Node *test = g.convert(g.pointwise(name, {beside(x), beside(x)}), "si8");
      return g.pointwise("where", {test, beside(x), x});
    }
    case 3:
      return g.pointwise("div", {x, isFloat ? positive(beside(x)) : beside(x)});
    case 8:
      return g.pointwise(oneOf({"erf", "sigmoid", "tanh"}), x);
    case 9: {
      Node *y = positive(x);
      return g.pointwise(oneOf({"log", "recip", "rsqrt", "sqrt"}), y);
    }
    case 10:
      if (oneIn(2))
        return g.pointwise("exp", g.pointwise("tanh", x));
      return g.pointwise("pow", {positive(x), number(x->shape, x->type)});
    case 11: {
      Node *y = layOut(g.argument(x->shape, x->type));
      return g.pointwise("add", {x, g.pointwise(oneOf({"ceil", "floor"}), y)});
    }
    default:
      return binary(oneOf({"add", "add", "sub", "mul", "mul", "max"}), x);
    }
  }

  /// The same, of the ops that MIGraphX sends only now and then. One that jumps gets arguments,
  /// since no verdict could say on which side a rounded value lies.
  Node *rareStep(Node *x) {
    auto fresh = [&] { return layOut(g.argument(x->shape, x->type)); };
    int64_t kind = below(isInteger(x->type) ? 4 : 6);
    if (kind == 0)
      return binary(oneOf({"min", "prelu", "sqdiff"}), x);
    if (kind == 4)
      return g.pointwise(oneOf({"atan", "asinh", "elu"}), x);
    Node *y = fresh();
    if (kind == 1)
      y = g.pointwise(oneOf({"not", "sign", "nearbyint"}), y);
    else if (kind == 2)
      y = g.pointwise(oneOf({"less", "logical_and", "logical_or", "logical_xor"}), {y, fresh()});
    else if (kind == 3)
      y = g.pointwise(oneOf({"mod", "fmod"}), {y, number(x->shape, x->type)});
    else
      y = g.pointwise(oneOf({"sin", "cos", "tan", "sinh", "cosh"}), g.pointwise("tanh", y));
    return g.pointwise("add", {x, y});
  }

  Node *changeType(Node *x) {
    if (isInteger(x->type) && oneIn(2))
      return g.convert(x, oneOf({"si8", "ui8", "si16", "si32", "ui32", "f32"}));
    if (isInteger(x->type))
      return g.op("dequantizelinear", {x, splat(x->shape, "f32", "0.0078125")}, x->shape, "f32");
    if (oneIn(2))
      return g.convert(x, oneOf({"f32", "f32", "f16", "bf16", "si32"}));
    StringRef type = oneOf({"si8", "ui8", "f8E4M3FN", "f8E5M2FNUZ"});
    llvm::SmallVector<Node *> operands{x, splat(x->shape, x->type, "0.25")};
    if (isInteger(type) && oneIn(2))
      operands.push_back(number(x->shape, type));
    return g.op("quantizelinear", operands, x->shape, type);
  }

  Node *epilogue(Node *x) {
    if (!isInteger(x->type) && !isWideFloat(x->type))
      return g.convert(x, floatType());
    int64_t axis = axisOf(x->shape);
    switch (below(16)) {
    case 0:
      return g.transpose(x, permutation(x->shape.size()));
    case 1:
      return g.reshape(x, refactored(x->shape));
    case 2: {
      int64_t start = below(x->shape[axis]);
      return g.slice(x, axis, start, between(1, x->shape[axis] - start));
    }
    case 3:
    case 4:
      return changeType(x);
    case 5:
      return g.reduce(oneOf({"reduce_sum", "reduce_sum", "reduce_max", "reduce_mean"}), x, axis);
    case 6:
      if (isWideFloat(x->type) && oneIn(2))
        return softmax(x, axis, /*withLogSumExp=*/false);
      // Subtracted from a row of equal values it would leave only rounding, which checks nothing.
      return g.pointwise("add", {x, g.broadcast(g.reduce("reduce_max", x, axis), x->shape)});
    case 7:
      if (isWideFloat(x->type) && x->shape.size() > 1 && x->shape.back() <= 128)
        return timesMatrix(x, length(24));
      [[fallthrough]];
    default:
      return step(x);
    }
  }

  Node *softmax(Node *x, int64_t axis, bool withLogSumExp) {
    if (!withLogSumExp && oneIn(2))
      return g.op("softmax", x, x->shape, x->type, formatv("axis = {0}", axis).str());
    Node *max = g.reduce("reduce_max", x, axis);
    Node *powers = g.pointwise("exp", g.pointwise("sub", {x, g.broadcast(max, x->shape)}));
    Node *sum = g.reduce("reduce_sum", powers, axis);
    if (withLogSumExp)
      results.push_back(g.pointwise("add", {max, g.pointwise("log", sum)}));
    if (oneIn(2))
      return g.pointwise("div", {powers, g.broadcast(sum, x->shape)});
    return g.pointwise("mul", {powers, g.broadcast(g.pointwise("recip", sum), x->shape)});
  }

  static StringRef sumsOf(StringRef type) {
    return isInteger(type) ? "si32" : isWideFloat(type) ? type : "f32";
  }

  StringRef factorType() {
    return oneIn(4) ? oneOf({"si8", "si8", "i8", "f8E4M3FN", "f8E4M3FNUZ", "f8E5M2"}) : floatType();
  }

  Node *timesMatrix(Node *x, int64_t columns) {
    Dims right = x->shape, shape = x->shape;
    right.end()[-2] = x->shape.back();
    right.back() = shape.back() = columns;
    if (oneIn(6))
      right.erase(right.begin(), right.end() - 2);
    return g.op(isWideFloat(x->type) ? "dot" : "quant_dot", {x, operand(right, x->type)}, shape,
                sumsOf(x->type));
  }

  Node *dot() {
    Dims shape;
    for (int64_t batches = below(3); batches > 0; --batches)
      shape.push_back(between(1, 3));
    shape.append({length(72), length(96)});
    Node *x = operand(shape, factorType());
    return timesMatrix(x, length(72));
  }

  Node *scaledDot() {
    int64_t m = length(48), n = length(48), blocks = between(1, 5), k = 32 * blocks;
    StringRef type = oneOf({"f8E8M0FNU", "f32"});
    return g.op("quant_dot",
                {g.argument({m, k}, "f4E2M1FN"),
                 g.transpose(g.argument({n, k}, "f4E2M1FN"), {1, 0}),
                 g.reshape(g.broadcast(g.argument({m, blocks, 1}, type), {m, blocks, 32}), {m, k}),
                 g.reshape(g.broadcast(g.argument({blocks, 1, n}, type), {blocks, 32, n}), {k, n})},
                {m, n}, "f32");
  }

  Node *convolution() {
    StringRef type = factorType();
    bool backwards = isWideFloat(type) && oneIn(4);
    int64_t spatial = oneIn(2) ? 2 : between(1, 3), groups = oneIn(3) ? between(2, 4) : 1;
    int64_t batch = between(1, 2), channels = length(16 / groups), filters = length(24 / groups);
    Dims image{batch, groups * channels}, output{batch, groups * filters};
    Dims filter{groups * filters, channels}, strides, dilations, padding(2 * spatial);
    for (int64_t d = 0; d < spatial; ++d) {
      filter.push_back(between(1, 3));
      output.push_back(between(1, spatial == 3 ? 3 : 8));
      strides.push_back(oneIn(2) ? 1 : between(1, 3));
      dilations.push_back(oneIn(4) ? 2 : 1);
      int64_t span = (output.back() - 1) * strides[d] + (filter.back() - 1) * dilations[d] + 1;
      for (int64_t side : {d, d + spatial})
        span -= padding[side] = below(std::min<int64_t>(span, 3));
      image.push_back(span + (backwards ? 0 : below(strides[d])));
    }
    if (backwards)
      std::swap(image, output);
    const char *name = isWideFloat(type) ? "convolution" : "quant_convolution";
    return g.op(backwards ? "backwards_data_convolution" : name,
                {operand(image, type), operand(filter, type)}, output, sumsOf(type),
                formatv("dilation = {0}, group = {1}, padding = {2}, stride = {3}",
                        GraphWriter::list(dilations), groups, GraphWriter::list(padding),
                        GraphWriter::list(strides))
                    .str());
  }

  /// The index along one axis.
  Node *ramp(const Dims &shape, size_t axis) {
    Dims aligned(shape.size(), 1);
    aligned[axis] = shape[axis];
    Node *values = g.literal({shape[axis]}, "si32",
                             GraphWriter::list(llvm::to_vector(llvm::seq(shape[axis]))));
    return g.broadcast(g.reshape(values, aligned), shape);
  }

  /// For each batch, a position among the keys that is known only at run time.
  Node *position(const Dims &shape) {
    Dims each{shape[0], 1, 1, 1};
    Node *inside = g.pointwise("clip", {g.argument(each, "si32"), splat(each, "si32", "0"),
                                        splat(each, "si32", std::to_string(shape[3] - 1))});
    return g.broadcast(inside, shape);
  }

  /// Every mask leaves each row a key, since the spelt-out softmax of no keys is not a number.
  Node *masked(Node *scores) {
    const Dims &shape = scores->shape;
    auto hide = [&](Node *above, Node *limit) {
      const char *never = scores->type == "f32"   ? "0xFF800000"
                          : scores->type == "f16" ? "0xFC00"
                                                  : "0xFF80";
      Node *test = g.convert(g.pointwise("greater", {above, limit}), "si8");
      scores = g.pointwise("where", {test, splat(shape, scores->type, never), scores});
    };
    Node *key = ramp(shape, 3);
    int64_t kind = below(4);
    Node *limit = kind < 2 ? ramp(shape, 2) : position(shape);
    if (kind == 1)
      limit = g.pointwise("add", {limit, position(shape)});
    hide(key, limit);
    if (kind == 3)
      hide(g.pointwise("sub", {limit, number(shape, "si32")}), key);
    return scores;
  }

  Node *attention() {
    StringRef type = floatType();
    int64_t batch = between(1, 2), heads = between(1, 2), ratio = oneIn(3) ? between(2, 3) : 1;
    int64_t queries = length(40), keys = length(80), depth = length(40), width = length(40);
    auto shared = [&](int64_t rows, int64_t columns) {
      if (ratio == 1)
        return operand({batch, heads, rows, columns}, type);
      Node *x = operand({batch, heads, 1, rows, columns}, type);
      return g.reshape(g.broadcast(x, {batch, heads, ratio, rows, columns}),
                       {batch, heads * ratio, rows, columns});
    };
    Dims shape{batch, heads * ratio, queries, keys};
    Node *q = operand({batch, heads * ratio, queries, depth}, type);
    Node *x = g.op("dot", {q, g.transpose(shared(keys, depth), {0, 1, 3, 2})}, shape, type);
    if (oneIn(2))
      x = g.convert(x, "f32");
    if (!oneIn(4))
      x = g.pointwise("mul", {x, splat(shape, x->type, "0.25")});
    while (oneIn(3))
      x = step(x);
    if (oneIn(2))
      x = masked(x);
    if (oneIn(2))
      x = g.convert(x, "f32");
    x = g.convert(softmax(x, 3, /*withLogSumExp=*/oneIn(4)), type);
    shape.back() = width;
    return g.op("dot", {x, shared(keys, width)}, shape, type);
  }

  Node *chain() {
    Dims shape{between(1, 3), length(48), length(48)};
    Node *x = operand(shape, floatType());
    x = timesMatrix(x, length(72));
    while (oneIn(2))
      x = step(x);
    return timesMatrix(x, length(48));
  }

  /// Matmuls of one input with weights of these widths, which mostly lie alike in memory.
  llvm::SmallVector<Node *> projections(Node *x, ArrayRef<int64_t> widths) {
    bool isTransposed = oneIn(2), hasBias = oneIn(2);
    int64_t rows = x->shape[0], depth = x->shape[1];
    llvm::SmallVector<Node *> all;
    for (int64_t width : widths) {
      Node *weights = oneIn(12)      ? operand({depth, width}, x->type)
                      : isTransposed ? g.transpose(g.argument({width, depth}, x->type), {1, 0})
                                     : g.argument({depth, width}, x->type);
      Node *y = g.op("dot", {x, weights}, {rows, width}, x->type);
      all.push_back(hasBias ? g.pointwise("add", {y, repeated(y->shape, y->type)}) : y);
    }
    return all;
  }

  /// Mostly aligned, so that TMA can load the weights.
  int64_t features(int64_t limit) { return oneIn(4) ? length(limit) : 8 * between(1, limit / 8); }

  Node *rmsNorm(Node *x) {
    Node *wide = g.convert(x, "f32");
    Node *mean = g.reduce("reduce_mean", g.pointwise("mul", {wide, wide}), 1);
    Node *scale =
        g.pointwise("rsqrt", g.pointwise("add", {mean, splat(mean->shape, "f32", "0.125")}));
    if (oneIn(3))
      return g.pointwise("mul", {x, g.broadcast(g.convert(scale, x->type), x->shape)});
    Node *y = g.convert(g.pointwise("mul", {wide, g.broadcast(scale, x->shape)}), x->type);
    return g.pointwise("mul", {y, g.broadcast(g.argument({x->shape[1]}, x->type), x->shape)});
  }

  /// SwiGLU or one of its kin, from two weights or from the halves of one.
  Node *gate(Node *x) {
    int64_t rows = x->shape[0], width = features(96), kind = below(4);
    llvm::SmallVector<Node *> parts;
    if (kind < 2) {
      parts = projections(x, Dims(oneIn(6) ? 3 : 2, width));
    } else {
      Node *merged = projections(x, 2 * width)[0], *pairs = g.reshape(merged, {rows, width, 2});
      for (int64_t part : {0, 1})
        parts.push_back(kind == 2 ? g.slice(merged, 1, part * width, width)
                                  : g.reshape(g.slice(pairs, 2, part, 1), {rows, width}));
    }
    Node *y = oneIn(2) ? g.pointwise("mul", {parts[0], g.pointwise("sigmoid", parts[0])})
                       : step(parts[0]);
    if (oneIn(6))
      results.push_back(oneIn(2) ? y : parts[1]);
    for (Node *part : llvm::drop_begin(parts))
      y = g.pointwise("mul", {y, part});
    return y;
  }

  /// Half of a rotary embedding, which needs two elements of each row at once.
  Node *rotate(Node *x) {
    int64_t half = x->shape[1] / 2;
    if (half == 0)
      return x;
    Node *low = binary("mul", g.slice(x, 1, 0, half));
    return g.pointwise("sub", {low, step(g.slice(x, 1, half, half))});
  }

  /// Q, K and V, from three weights or as slices of one. All but the last are results.
  Node *queriesKeysValues(Node *x) {
    Dims widths(between(2, 4), features(64));
    widths[0] = oneIn(2) ? widths[0] * between(1, 2) : features(128);
    llvm::SmallVector<Node *> parts;
    if (oneIn(4)) {
      Node *merged = projections(x, llvm::sum_of(widths))[0];
      for (int64_t start = 0; int64_t width : widths)
        parts.push_back(g.slice(merged, 1, std::exchange(start, start + width), width));
    } else {
      parts = projections(x, widths);
    }
    for (Node *part : llvm::drop_end(parts))
      results.push_back(oneIn(3) ? rotate(part) : oneIn(2) ? epilogue(part) : part);
    return parts.back();
  }

  /// A piece of a transformer: a residual, a normalisation, and matmuls that share its result.
  Node *layer() {
    Dims shape{oneIn(3) ? length(16) : length(144), features(96)};
    Node *x = operand(shape, floatType());
    bool hasResidual = oneIn(3);
    if (hasResidual)
      x = binary("add", projections(x, features(96))[0]);
    Node *input = oneIn(2) ? rmsNorm(x) : x;
    if (oneIn(2))
      return queriesKeysValues(input);
    Node *y = gate(input);
    if (hasResidual || !oneIn(3))
      return y;
    return g.pointwise("add", {x, projections(y, x->shape[1])[0]});
  }

  /// A chain of values, each of which a reduction reads beside the next.
  Node *residuals() {
    Dims shape{length(40), length(70)};
    Node *x = operand(shape, floatType());
    for (int64_t count = between(2, 6); count > 0; --count) {
      x = binary("add", step(x));
      results.push_back(g.reduce("reduce_max", x, axisOf(shape)));
    }
    return x;
  }

  /// Mostly short. Some are too long for a workgroup, or have so many neighbours between their
  /// elements that they are reduced in parts.
  Node *rowsToNormalize() {
    Dims shape{between(1, 3), length(12), length(400)};
    if (oneIn(4))
      shape = {between(1, 2), between(1, 3), (oneIn(2) ? 8 : 1) * between(4100, 9000) + 32768};
    else if (oneIn(8))
      shape = {1, 8 * between(4, 8), between(8200, 9000)};
    return operand(shape, floatType());
  }

  /// A softmax, an RMSNorm, or a LayerNorm or GroupNorm with either form of the variance.
  Node *normalization() {
    Node *x = rowsToNormalize();
    Dims shape = x->shape;
    if (oneIn(3))
      results.push_back(x = g.pointwise("add", {x, operand(shape, x->type)}));
    x = g.convert(x, "f32");
    if (int64_t groups = between(2, 4); shape[1] % groups == 0 && oneIn(2))
      x = g.reshape(x, {shape[0], groups, shape[1] / groups * shape[2]});
    auto mean = [&](Node *y) { return g.reduce("reduce_mean", y, 2); };
    auto square = [&](Node *y) { return g.pointwise("mul", {y, y}); };
    int64_t kind = below(4);
    if (kind == 0)
      return g.reshape(softmax(x, 2, /*withLogSumExp=*/oneIn(3)), shape);
    Node *centre = kind > 1 && x->shape[2] > 1 ? mean(x) : nullptr;
    Node *centred = centre ? g.pointwise("sub", {x, g.broadcast(centre, x->shape)}) : x;
    Node *spread = mean(square(kind == 3 ? x : centred));
    if (centre && kind == 3)
      spread = g.pointwise("sub", {spread, square(centre)});
    Node *factor = g.pointwise("rsqrt", positive(spread));
    if (oneIn(3))
      results.push_back(factor);
    x = g.reshape(g.pointwise("mul", {centred, g.broadcast(factor, x->shape)}), shape);
    if (oneIn(3))
      x = g.pointwise("div", {x, g.broadcast(positive(g.reduce("reduce_max", x, 2)), shape)});
    // Without a bias, a later sum of the centred values would be nothing but rounding.
    return g.pointwise("add", {x, positive(repeated(shape, "f32"))});
  }

  /// A depthwise convolution, or one with a few channels in each group.
  Node *stencil() {
    StringRef type = floatType();
    int64_t groups = 2 * length(16), channels = oneIn(2) ? 1 : length(8);
    int64_t taps = channels == 1 ? between(2, 7) : between(2, 3), stride = oneIn(3) ? 2 : 1;
    int64_t padding = oneIn(4) ? 0 : taps / 2;
    Dims image{between(1, 2), groups * channels}, output = image;
    for (int64_t limit : {8, 16}) {
      image.push_back(std::max(length(limit), taps));
      output.push_back((image.back() + 2 * padding - taps) / stride + 1);
    }
    return g.op("convolution",
                {operand(image, type), operand({groups * channels, channels, taps, taps}, type)},
                output, type,
                formatv("dilation = [1, 1], group = {0}, padding = {1}, stride = {2}", groups,
                        GraphWriter::list(Dims(4, padding)), GraphWriter::list(Dims(2, stride)))
                    .str());
  }

  Node *head() {
    int64_t kind = below(20);
    if (kind == 0 || kind == 1 || kind == 6 || kind == 11)
      return oneIn(8) ? residuals() : layer();
    if (kind < 6)
      return dot();
    if (kind < 11)
      return convolution();
    if (kind < 15)
      return attention();
    if (kind < 17)
      return kind == 15 ? chain() : scaledDot();
    if (kind > 17)
      return kind == 18 ? stencil() : normalization();
    Dims shape(between(1, 4));
    for (int64_t &axis : shape)
      axis = length(shape.size() > 2 ? 9 : 70);
    return operand(shape, oneIn(2) ? floatType() : oneOf({"si8", "ui8", "si32", "ui32"}));
  }

  std::mt19937_64 engine;
  bool isFusible;
  GraphWriter g;
  llvm::SmallVector<Node *> results;
};

} // namespace

std::string randomGraph(uint64_t seed, bool isFusible) {
  return GraphDrawer(seed, isFusible).draw();
}

} // namespace chert
