#include "testsuites/unit/reference/Network.h"

using llvm::StringRef;

namespace chert {

using Node = GraphWriter::Node;

Network::Network(int64_t rows, int64_t width, StringRef type, uint64_t seed)
    : rows(rows), width(width), engine(seed), x(g.argument({rows, width}, type)) {}

std::string Network::random(uint64_t seed, int products) {
  std::mt19937_64 engine(seed);
  auto oneOf = [&](std::vector<StringRef> words) { return words[engine() % words.size()]; };
  int64_t rows = 4 + int64_t(engine() % 17), width = 24 + 8 * int64_t(engine() % 6);
  StringRef type = oneOf({"f32", "f16", "f16", "bf16"});
  Network network(rows, width, type, engine());
  while (products > 0) {
    uint64_t kind = engine() % 12;
    int cost = kind < 2 ? 6 : kind < 3 ? 3 : kind < 5 ? 2 : 1;
    if (cost > products)
      continue;
    products -= cost;
    if (cost > 1)
      cost == 6 ? network.attention() : cost == 3 ? network.gated() : network.feedForward();
    else if (kind < 7)
      kind == 5 ? network.convolution() : network.quantised();
    else
      network.dense(oneOf({"", "relu", "relu", "tanh", "gelu", "silu", "leaky"}));
  }
  return network.text();
}

Node *Network::number(const Node *like, StringRef value) {
  return g.broadcast(g.literal({1}, like->type, value), like->shape);
}

Node *Network::dot(Node *a, Node *b) {
  return g.op("dot", {a, b}, {a->shape[0], b->shape[1]}, a->type);
}

Node *Network::linear(Node *a, int64_t columns) {
  Node *y = dot(a, g.argument({a->shape[1], columns}, a->type));
  if (oneIn(2))
    return y;
  return g.pointwise("add", {y, g.broadcast(g.argument({1, columns}, y->type), y->shape)});
}

Node *Network::activated(Node *a, StringRef activation) {
  if (activation == "silu")
    return g.pointwise("mul", {a, g.pointwise("sigmoid", a)});
  if (activation == "gelu") {
    Node *erf = g.pointwise("erf", g.pointwise("mul", {a, number(a, "0.70703125")}));
    Node *twice = g.pointwise("mul", {a, g.pointwise("add", {erf, number(a, "1.0")})});
    return g.pointwise("mul", {twice, number(a, "0.5")});
  }
  if (activation == "leaky") {
    Node *isPositive = g.convert(g.pointwise("greater", {a, number(a, "0.0")}), "si8");
    return g.pointwise("where", {isPositive, a, g.pointwise("mul", {a, number(a, "0.125")})});
  }
  return activation.empty() ? a : g.pointwise(activation, a);
}

Node *Network::normalised(Node *a) {
  Node *centred = g.pointwise("sub", {a, g.broadcast(g.reduce("reduce_mean", a, 1), a->shape)});
  Node *variance = g.reduce("reduce_mean", g.pointwise("mul", {centred, centred}), 1);
  Node *scale = g.pointwise("rsqrt", g.pointwise("add", {variance, number(variance, "1.0e-4")}));
  return g.pointwise("mul", {centred, g.broadcast(scale, a->shape)});
}

Network &Network::dense(StringRef activation) {
  x = activated(linear(x, width), activation);
  return *this;
}

Network &Network::convolution() {
  GraphWriter::Dims shape{1, rows, 4, width / 4};
  Node *image = g.reshape(x, shape);
  Node *y = g.op("convolution", {image, g.argument({rows, rows, 3, 3}, x->type)}, shape, x->type,
                 "dilation = [1, 1], group = 1, padding = [1, 1, 1, 1], stride = [1, 1]");
  x = g.reshape(activated(y, "relu"), x->shape);
  return *this;
}

Network &Network::quantised() {
  // A fixed scale suits only values of a known size.
  Node *bytes = g.op("quantizelinear", {normalised(x), number(x, "0.03125")}, x->shape, "si8");
  Node *sums = g.op("quant_dot", {bytes, g.argument({width, width}, "si8")}, x->shape, "si32");
  Node *scale = g.broadcast(g.literal({1}, "f32", "6.0e-5"), x->shape);
  x = g.convert(g.op("dequantizelinear", {sums, scale}, x->shape, "f32"), x->type);
  return *this;
}

Network &Network::feedForward() {
  Node *hidden = activated(linear(normalised(x), 2 * width), "gelu");
  x = g.pointwise("add", {x, linear(hidden, width)});
  return *this;
}

Network &Network::gated() {
  Node *input = normalised(x), *gate = activated(linear(input, 2 * width), "silu");
  x = g.pointwise("add", {x, linear(g.pointwise("mul", {gate, linear(input, 2 * width)}), width)});
  return *this;
}

Network &Network::attention() {
  Node *input = normalised(x), *q = linear(input, width), *k = linear(input, width);
  Node *scores = dot(q, g.transpose(k, {1, 0}));
  Node *weights = g.op("softmax", scores, scores->shape, x->type, "axis = 1");
  x = g.pointwise("add", {x, linear(dot(weights, linear(input, width)), width)});
  return *this;
}

} // namespace chert
