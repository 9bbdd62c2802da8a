// Exporters that have no scatter append to a cache by `where(arange(n) == position, new, cache)`.
// For a result that takes the cache's buffer, that is a scatter of `new`.
#include "dialect/rock/Views.h"
#include "passes/analysis/MaskRanges.h"
#include "passes/import/Functions.h"
#include "passes/import/Indexing.h"
#include "passes/import/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {

#define GEN_PASS_DEF_RECOGNIZEUPDATESPASS
#include "passes/import/Passes.h.inc"

namespace {

/// An expression that is zero exactly where the condition is true.
std::optional<LinearForm> asEquation(const ElementGraph &graph, Value condition, bool holds) {
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare ||
      compare.getPredicate() != (holds ? arith::CmpIPredicate::eq : arith::CmpIPredicate::ne))
    return std::nullopt;
  return LinearForm::of(graph, compare.getLhs()) - LinearForm::of(graph, compare.getRhs());
}

void recognize(rock::MapOp map, Value argument) {
  ElementGraph graph(map.getLoc());
  Sizes shape(shapeOf(map));
  SmallVector<Index> at = Index::variables(shape);
  auto select = graph.trace(map, at).getDefiningOp<arith::SelectOp>();
  if (!select)
    return;
  Value old = graph.leaf(argument, delinearize(linearize(at, shape), shapeOf(argument)));
  bool keepsIf = select.getTrueValue() == old;
  Value update = keepsIf ? select.getFalseValue() : select.getTrueValue();
  std::optional<LinearForm> equation = asEquation(graph, select.getCondition(), !keepsIf);
  if (!equation || (!keepsIf && select.getFalseValue() != old))
    return;

  for (auto [axis, variable] : llvm::enumerate(at)) {
    LinearForm part = equation->partWith(graph, variable.variableMask());
    if (variable.isConstant() || !part.isIndex() ||
        (part.index != variable && part.index != variable * -1) ||
        (graph.variablesOf(update) & variable.variableMask()))
      continue;
    auto coordinates =
        llvm::map_to_vector(at, [&](const Index &i) { return LinearForm{i}.node(graph); });
    coordinates[axis] = ((part - *equation) * (part.index == variable ? 1 : -1)).node(graph);
    ImplicitLocOpBuilder b(map.getLoc(), map);
    Value dest = rock::createReshape(b, b.getLoc(), argument, shape);
    shape[axis] = 1;
    Value updates = graph.materialize(b, update, shape, Index::variables(shape));
    return map.replaceAllUsesWith(Indexing(b, graph, coordinates, shape).scatter(updates, dest));
  }
}

struct RecognizeUpdates : impl::RecognizeUpdatesPassBase<RecognizeUpdates> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), [](func::FuncOp function) {
          if (failed(verifyFunction(function)))
            return failure();
          for (OpOperand &result : function.front().getTerminator()->getOpOperands())
            if (Value argument = rock::argumentUpdatedBy(function, result.getOperandNumber()))
              if (auto map = rock::beforeReshapes(result.get()).getDefiningOp<rock::MapOp>())
                recognize(map, argument);
          eraseDeadOps(function);
          return success();
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
