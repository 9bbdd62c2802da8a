// The ops of transformers. They are spelt out, and the compiler finds attention in them again.
#include "harness/onnx/Call.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// As `[batch, heads, tokens, width]`. With three axes, a token has its heads side by side.
Tensor withHeads(const Call &call, size_t number, StringRef count) {
  Tensor x = call.ranked(number, 3, 4);
  if (x.rank() == 4)
    return x;
  auto heads = call.required<int64_t>(count);
  require(heads > 0 && x.shape[2] % heads == 0, "{0} heads do not divide {1}", heads,
          x.shape[2].str());
  return call.b.transpose(call.b.reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}),
                          {0, 2, 1, 3});
}

/// Back in the form of the node's first input.
Tensor likeFirstInput(const Call &call, const Tensor &x) {
  if (call[0].rank() == 4)
    return x;
  return call.b.reshape(call.b.transpose(x, {0, 2, 1, 3}),
                        {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

Tensor sharedAmong(Builder &b, const Tensor &x, const Size &heads) {
  int64_t group = fixed(heads) / std::max<int64_t>(fixed(x.shape[1]), 1);
  require(group > 0 && x.shape[1] * group == heads,
          "its heads of keys do not divide those of queries");
  Coordinates at = b.loops(4);
  at[1] = at[1].floorDiv(group);
  return group == 1 ? x : b.view(x, {x.shape[0], heads, x.shape[2], x.shape[3]}, at);
}

Tensor masked(const Call &call, Tensor scores, const Size &past) {
  Builder &b = call.b;
  Type truth = b.b.getI1Type();
  auto keep = [&](const Tensor &where) {
    scores =
        b.map({where, scores}, scores.type, [](Terms e) { return select(e[0], e[1], -INFINITY); });
  };
  Size keys = scores.shape[3];
  if (call.has(3)) {
    Tensor mask = call.ranked(3, 1, 4);
    mask = mask.type == truth ? mask : b.cast(mask, scores.type);
    if (Size missing = keys - mask.shape.back();
        missing.isAtLeast(1) && (call.opset > 23 || mask.shape.back() != 1)) {
      Sizes high(mask.rank(), 0);
      high.back() = missing;
      mask = b.pad(mask, Integers(mask.rank(), 0), high,
                   b.number(mask.type, mask.type == truth ? 0 : -INFINITY));
    }
    if (mask.type == truth)
      keep(mask);
    else
      scores = b.map({scores, mask}, scores.type, [](Terms e) { return e[0] + e[1]; });
  }
  if (call.integer("is_causal", 0))
    keep(b.generate(scores.shape.drop_front(2), truth,
                    [&](Terms i) { return b.integer(i[0] + b.length(past)) >= b.integer(i[1]); }));
  if (call.has(6))
    keep(b.map({b.positions(keys), b.along(b.cast(call[6], b.b.getI64Type()), 0, 4)}, truth,
               [](Terms e) { return e[0] < e[1]; }));
  return scores;
}

Items attention(const Call &call) {
  Builder &b = call.b;
  Tensor queries = withHeads(call, 0, "q_num_heads");
  Tensor keys = withHeads(call, 1, "kv_num_heads"), values = withHeads(call, 2, "kv_num_heads");
  requireFloats(queries);
  Size past = call.has(4) ? call.ranked(4, 4, 4).shape[2] : 0, heads = queries.shape[1];
  if (call.has(4) || call.has(5)) {
    keys = b.concat({call[4], keys}, 2);
    values = b.concat({call.ranked(5, 4, 4), values}, 2);
  }
  double scale = call.real("scale", 1 / std::sqrt(double(fixed(queries.shape[3]))));
  double cap = call.real("softcap", 0);
  // The scores after each step, of which `qk_matmul_output_mode` picks one.
  Tensor products = matmul(b, queries, b.transpose(sharedAmong(b, keys, heads), {0, 1, 3, 2}));
  Tensors steps{b.map(products, products.type, [&](Terms e) { return e[0] * scale; })};
  steps.push_back(cap <= 0 ? steps.back() : b.map(steps.back(), products.type, [&](Terms e) {
    return (e[0] / cap).apply<math::TanhOp>() * cap;
  }));
  steps.push_back(masked(call, steps.back(), past));
  steps.push_back(b.softmax(steps.back(), 3));
  Tensor result = matmul(b, b.cast(steps.back(), values.type), sharedAmong(b, values, heads));
  return {likeFirstInput(call, b.cast(result, queries.type)), keys, values,
          b.cast(steps[axisIn(call.integer("qk_matmul_output_mode", 0), 4)], queries.type)};
}

Tensor rotaryEmbedding(const Call &call) {
  Builder &b = call.b;
  Tensor x = withHeads(call, 0, "num_heads");
  int64_t width = fixed(x.shape[3]), turned = call.integer("rotary_embedding_dim", 0);
  turned = turned ? turned : width;
  require(turned > 0 && turned <= width && turned % 2 == 0, "it cannot rotate {0} of {1} elements",
          turned, width);
  // The last axis becomes two: the pairs, and a pair's two elements.
  bool areNeighbours = call.integer("interleaved", 0) != 0;
  int64_t within = areNeighbours ? 4 : 3;
  Sizes rotated = x.shape.take_front(3), paired = rotated;
  rotated.push_back(turned);
  paired.append(2, turned / 2);
  paired[within] = 2;
  auto table = [&](size_t number) {
    Tensor angles = call.has(3) ? gather(call, call.ranked(number, 2, 2), call.ranked(3, 2, 2), 0)
                                : call.ranked(number, 3, 3);
    Sizes shape{angles.shape[0], 1, angles.shape[1], turned / 2};
    shape.insert(shape.begin() + within, 1);
    return b.reshape(angles, shape);
  };
  Tensor own = b.reshape(b.slice(x, 3, 0, turned), paired);
  Tensor signs =
      b.along(b.generate(2, x.type,
                         [&](Terms i) {
                           return b.convert(b.integer(i[0]) * 2 - 1, b.b.getI64Type(), x.type);
                         }),
              within, 5);
  Tensor y = b.mapWide({own, table(1), b.slice(own, within, 1, 2, -1), table(2), signs}, x.type,
                       [](Terms e) { return e[0] * e[1] + e[2] * e[3] * e[4]; });
  return likeFirstInput(
      call, b.concat({b.reshape(y, rotated), b.slice(x, 3, turned, width - turned)}, 3));
}

} // namespace

Lowerings attentionOps() {
  return {
      {"Attention", attention,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
      {"RotaryEmbedding", rotaryEmbedding, "interleaved num_heads rotary_embedding_dim"},
  };
}

} // namespace chert::onnx
