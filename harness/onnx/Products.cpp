// Matmuls in all their spellings.
#include "harness/onnx/Call.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// Labels for axes. Those that are broadcast count down from -1 at the last of them.
constexpr int64_t rows = 'm', columns = 'n', depth = 'k';

Tensor gemm(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 2, 2), y = call.ranked(1, 2, 2);
  Tensor sums = matmul(b, call.integer("transA", 0) ? b.transpose(x, {1, 0}) : x,
                       call.integer("transB", 0) ? b.transpose(y, {1, 0}) : y);
  double alpha = call.real("alpha", 1), beta = call.real("beta", 1);
  require(x.isFloat() || (alpha == 1 && beta == 1), "it scales integers");
  Tensors operands{sums};
  if (call.has(2) && beta != 0)
    operands.push_back(call.ranked(2, 0, 2));
  return b.map(operands, x.type, [&](Terms e) {
    Term total = e[0] * alpha;
    if (e.size() > 1)
      total = total + b.convert(e[1], operands[1].type, sums.type) * beta;
    return b.convert(total, sums.type, x.type);
  });
}

/// The labels of a term such as "...ij", for a tensor with so many axes under its ellipsis.
Integers labelsOf(StringRef term, int64_t unnamed) {
  auto [before, after] = term.split("...");
  Integers labels(before.bytes());
  if (term.contains("..."))
    llvm::append_range(labels, axesFrom(-std::max<int64_t>(unnamed, 0), 0));
  llvm::append_range(labels, after.bytes());
  require(llvm::all_of(llvm::concat<const char>(before, after), llvm::isAlpha),
          "'{0}' is no term of an equation", term);
  return labels;
}

/// Without "->", the result has the ellipsis and then the letters that stand once, in order.
Integers resultLabels(StringRef equation, const Integers &all) {
  int64_t unnamed =
      -llvm::accumulate(all, int64_t(0), [](int64_t a, int64_t b) { return std::min(a, b); });
  std::string implied = "...";
  for (char letter = 'A'; letter <= 'z'; ++letter)
    if (llvm::count(all, letter) == 1)
      implied += letter;
  Integers labels =
      labelsOf(equation.contains("->") ? equation.split("->").second : implied, unnamed);
  for (int64_t label : labels)
    require(llvm::is_contained(all, label) && llvm::count(labels, label) == 1,
            "'{0}' is no equation", equation);
  return labels;
}

/// Multiplies from left to right, and sums over each label as soon as nothing later has it.
Tensor einsum(const Call &call) {
  Builder &b = call.b;
  auto equation = call.required<std::string>("equation");
  llvm::erase(equation, ' ');
  auto terms = llvm::to_vector(llvm::split(StringRef(equation).split("->").first, ','));
  Tensors x = call.all();
  require(terms.size() == x.size(), "'{0}' does not have a term for each input", equation);
  std::vector<Integers> labels;
  Integers all;
  for (auto [term, operand] : llvm::zip(terms, x)) {
    labels.push_back(labelsOf(term, operand.rank() - std::ssize(term) + 3));
    require(std::ssize(labels.back()) == operand.rank(), "'{0}' does not fit the shape {1}", term,
            describe(operand.shape));
    all.append(labels.back());
  }
  labels.push_back(resultLabels(equation, all));
  if (x.size() == 1) {
    x.push_back(b.number(x[0].type, 1));
    labels.insert(labels.begin() + 1, Integers());
  }
  for (size_t next = 1; next < x.size(); ++next) {
    llvm::SmallSetVector<int64_t, 8> kept;
    for (const Integers &later : llvm::reverse(ArrayRef(labels).drop_front(next + 1)))
      for (int64_t label : later)
        if (llvm::is_contained(labels[0], label) || llvm::is_contained(labels[next], label))
          kept.insert(label);
    x[0] =
        b.cast(b.contract(x[0], labels[0], x[next], labels[next], kept.getArrayRef()), x[0].type);
    labels[0].assign(kept.begin(), kept.end());
  }
  return x[0];
}

} // namespace

Tensor matmul(Builder &b, const Tensor &x, const Tensor &y) {
  require(x.rank() > 0 && y.rank() > 0, "it cannot multiply a scalar");
  Size left = x.shape.back(), right = y.shape[std::max<int64_t>(y.rank() - 2, 0)];
  require(left == right || (left != 1 && right != 1 && !(left.isStatic() && right.isStatic())),
          "{0} and {1} cannot be multiplied", describe(x.shape), describe(y.shape));
  auto batchOf = [](int64_t rank) { return axesFrom(std::min<int64_t>(2 - rank, 0), 0); };
  Integers ofX = batchOf(x.rank()), ofY = batchOf(y.rank()),
           ofResult = batchOf(std::max(x.rank(), y.rank()));
  ofY.push_back(depth);
  for (auto [own, rank, label] :
       {std::tuple(&ofX, x.rank(), rows), std::tuple(&ofY, y.rank(), columns)})
    if (rank > 1) {
      own->push_back(label);
      ofResult.push_back(label);
    }
  ofX.push_back(depth);
  return b.contract(x, ofX, y, ofY, ofResult);
}

Lowerings productOps() {
  return {
      {"MatMul",
       [](const Call &call) {
         return call.b.cast(matmul(call.b, call[0], call[1]), call[0].type);
       }},
      {"Gemm", gemm, "alpha beta transA transB broadcast"},
      {"Einsum", einsum, "equation"},
  };
}

} // namespace chert::onnx
