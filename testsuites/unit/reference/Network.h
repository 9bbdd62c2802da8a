// Deep graphs, made of the layers of real networks and small enough to emulate.
#pragma once

#include "harness/graphs/GraphWriter.h"

#include <random>

namespace chert {

/// Each layer takes and gives a matrix of `rows` by `width`.
class Network {
public:
  Network(int64_t rows, int64_t width, llvm::StringRef type, uint64_t seed = 0);

  /// Its rows, width, type and layers are drawn too.
  static std::string random(uint64_t seed, int products);

  // The numbers count products.
  Network &dense(llvm::StringRef activation); ///< 1
  Network &convolution();                     ///< 1
  Network &quantised();                       ///< 1, in i8
  Network &feedForward();                     ///< 2, around a residual connection
  Network &gated();                           ///< 3, likewise
  Network &attention();                       ///< 6, likewise

  std::string text() const { return g.print(x); }

private:
  using Node = GraphWriter::Node;

  bool oneIn(uint64_t times) { return engine() % times == 0; }
  Node *number(const Node *like, llvm::StringRef value);
  Node *dot(Node *a, Node *b);
  Node *linear(Node *a, int64_t columns);
  Node *activated(Node *a, llvm::StringRef activation);
  Node *normalised(Node *a);

  int64_t rows, width;
  std::mt19937_64 engine;
  GraphWriter g;
  Node *x;
};

} // namespace chert
