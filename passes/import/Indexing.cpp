#include "passes/import/Indexing.h"

#include "dialect/rock/Views.h"
#include "passes/analysis/LinearForm.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

Indexing::Indexing(ImplicitLocOpBuilder &b, ElementGraph &graph, ValueRange coordinates,
                   const Sizes &shape)
    : b(b), shape(shape) {
  for (auto [axis, coordinate] : llvm::enumerate(coordinates)) {
    LinearForm form = LinearForm::of(graph, coordinate);
    affine.push_back(std::exchange(form.index, 0));
    if (form.isIndex())
      continue;
    auto [node, step] = form.terms[0];
    if (form.terms.size() > 1 || step < 0 || !llvm::isInt<32>(step) ||
        !llvm::is_contained({8, 16, 32, 64}, node.getType().getIntOrFloatBitWidth())) {
      node = form.node(graph);
      step = 1;
    }
    axes.push_back(int64_t(axis));
    steps.push_back(step);
    indices.push_back(rock::createBroadcast(b, b.getLoc(), graph.tabulate(b, node, shape), shape));
  }
}

Value Indexing::gather(Value source) const {
  if (indices.empty())
    return rock::createView(b, b.getLoc(), source, shape, affine);
  return rock::GatherOp::create(b, rock::tensorType(shape, getElementTypeOrSelf(source)), source,
                                indices, toIndexMap(affine, shape.size(), b.getContext()), axes,
                                steps);
}

Value Indexing::scatter(Value updates, Value dest) const {
  return rock::ScatterOp::create(b, dest.getType(),
                                 rock::createReshape(b, b.getLoc(), updates, shape), dest, indices,
                                 toIndexMap(affine, shape.size(), b.getContext()), axes, steps);
}

} // namespace chert
