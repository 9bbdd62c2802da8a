#include "passes/import/StructuredOps.h"

#include "dialect/rock/Views.h"
#include "passes/import/ArgMax.h"
#include "passes/import/Contractions.h"
#include "passes/import/ConvMaps.h"
#include "passes/import/Functions.h"
#include "passes/import/Indexing.h"
#include "passes/import/Scalars.h"
#include "passes/import/SizeInference.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {
namespace {

using Indices = ElementGraph::Indices;
using rock::Combiner;

/// Copies scalar code into an ElementGraph. A value of type `index` is followed as an Index while
/// it is affine in the loops, and is an i64 otherwise.
class ScalarReader {
public:
  ScalarReader(ImplicitLocOpBuilder &b, ElementGraph &graph, ArrayRef<Index> loops)
      : b(b), graph(graph), loops(loops) {}

  void bind(Value scalar, Value node) { nodes[scalar] = node; }

  /// Null after an error.
  Value read(Value root) {
    SmallVector<Value> pending{root};
    while (!pending.empty()) {
      Value scalar = pending.back();
      Operation *op = scalar.getDefiningOp();
      if (isKnown(scalar)) {
        pending.pop_back();
        continue;
      }
      if (!op) {
        emitError(scalar.getLoc(), "a kernel cannot compute with this ") << scalar.getType();
        return nullptr;
      }
      size_t before = pending.size();
      for (Value operand : op->getOperands())
        if (!isa<ShapedType>(operand.getType()) && !isKnown(operand))
          pending.push_back(operand);
      if (pending.size() == before && failed(readOp(op)))
        return nullptr;
    }
    return nodeOf(root);
  }

private:
  bool isKnown(Value scalar) const { return nodes.contains(scalar) || indices.contains(scalar); }

  static Type typeOf(Value scalar) { return signless(scalar.getType()); }

  Value nodeOf(Value scalar) {
    auto index = indices.find(scalar);
    return index == indices.end() ? nodes[scalar] : graph.index(index->second, typeOf(scalar));
  }

  std::optional<Indices> indicesOf(ValueRange scalars) const {
    Indices result;
    for (Value scalar : scalars) {
      if (!indices.contains(scalar))
        return std::nullopt;
      result.push_back(indices.lookup(scalar));
    }
    return result;
  }

  std::optional<Index> affineResult(Operation *op) const {
    if (std::optional<Size> size =
            op->getResult(0).getType().isIndex() ? scalarSize(op->getResult(0)) : std::nullopt)
      return *size;
    std::optional<Indices> operands = indicesOf(op->getOperands());
    if (!operands || !op->getResult(0).getType().isIndex())
      return std::nullopt;
    ArrayRef<Index> x = *operands;
    if (auto loop = dyn_cast<linalg::IndexOp>(op))
      return loop.getDim() < loops.size() ? std::optional(loops[loop.getDim()]) : std::nullopt;
    if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
      ArrayRef<Index> symbols = x.drop_front(apply.getMap().getNumDims());
      IndexMap map(apply.getMap(), llvm::map_range(symbols, std::mem_fn(&Index::uniform)));
      if (isIndexMap(map) && llvm::all_of(symbols, std::mem_fn(&Index::isUniform)))
        return applyMap(map, x)[0];
    }
    if (isa<arith::AddIOp>(op))
      return x[0] + x[1];
    if (isa<arith::SubIOp>(op))
      return x[0] - x[1];
    if (isa<arith::MulIOp>(op) && (x[0].isUniform() || x[1].isUniform()))
      return x[0].isUniform() ? x[1] * x[0].uniform() : x[0] * x[1].uniform();
    if (x.size() != 2 || x[0].min() < 0 || !x[1].isUniform() || x[1].min() < 0 || x[1].max() <= 0)
      return std::nullopt;
    if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op))
      return x[0] / x[1].uniform();
    if (isa<arith::RemUIOp, arith::RemSIOp>(op))
      return x[0] % x[1].uniform();
    return std::nullopt;
  }

  /// Those are leaves of the results of the op that is being read.
  bool readsAccumulator(Value node) const {
    return llvm::any_of(graph.leavesOf(node), [&](Value leaf) {
      Value tensor = graph.asLeaf(leaf)->tensor;
      return tensor && tensor.getDefiningOp<linalg::LinalgOp>();
    });
  }

  /// The gather spans only the loops that its indices depend on.
  Value gather(tensor::ExtractOp extract) {
    auto at =
        llvm::map_to_vector(extract.getIndices(), [&](Value scalar) { return nodeOf(scalar); });
    auto shape = llvm::map_to_vector(loops, [&](const Index &loop) -> Size {
      return llvm::any_of(at, [&](Value x) { return graph.variablesOf(x) & loop.variableMask(); })
                 ? loop.highest() + 1
                 : 1;
    });
    return graph.readTable(Indexing(b, graph, at, shape).gather(extract.getTensor()));
  }

  /// The operands of `op` have been read.
  LogicalResult readOp(Operation *op) {
    if (op->getNumResults() != 1 || !op->getResult(0).getType().isIntOrIndexOrFloat())
      return op->emitOpError("is not supported in a kernel");
    Value result = op->getResult(0);
    if (std::optional<Index> index = affineResult(op)) {
      indices[result] = *index;
      return success();
    }
    if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
      if (llvm::any_of(extract.getIndices(), [&](Value x) { return readsAccumulator(nodeOf(x)); }))
        return op->emitOpError("has indices that depend on a reduction's running value");
      std::optional<Indices> at = indicesOf(extract.getIndices());
      bind(result, at ? graph.read(extract.getTensor(), *at) : gather(extract));
      return success();
    }
    bool isCast = isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
                  typeOf(op->getOperand(0)) == typeOf(result);
    if (!isCast && !isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
      return op->emitOpError("is not supported in a kernel");

    auto x = llvm::map_to_vector(op->getOperands(), [&](Value scalar) { return nodeOf(scalar); });
    bind(result, isCast ? x[0] : applyScalarOp(graph, *op, x));
    return success();
  }

  ImplicitLocOpBuilder &b;
  ElementGraph &graph;
  Indices loops;
  DenseMap<Value, Value> nodes;
  DenseMap<Value, Index> indices;
};

/// A reduction's combining op, as rock and as arith name it.
struct Reduction {
  Combiner combiner;
  arith::AtomicRMWKind kind;
};

std::optional<Reduction> reductionOf(Operation *op) {
  using Kind = arith::AtomicRMWKind;
  using Result = std::optional<Reduction>;
  auto is = [](Combiner combiner, Kind kind) {
    return [=](Operation *) { return Reduction{combiner, kind}; };
  };
  bool isBit = op->getResult(0).getType().isInteger(1);
  if (isBit && isa<arith::OrIOp>(op))
    return Reduction{Combiner::UnsignedMax, Kind::maxu};
  if (isBit && isa<arith::AndIOp>(op))
    return Reduction{Combiner::UnsignedMin, Kind::minu};
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<arith::AddFOp>(is(Combiner::Sum, Kind::addf))
      .Case<arith::AddIOp>(is(Combiner::Sum, Kind::addi))
      .Case<arith::MulFOp>(is(Combiner::Product, Kind::mulf))
      .Case<arith::MulIOp>(is(Combiner::Product, Kind::muli))
      .Case<arith::MaximumFOp, arith::MaxNumFOp>(is(Combiner::Max, Kind::maximumf))
      .Case<arith::MinimumFOp, arith::MinNumFOp>(is(Combiner::Min, Kind::minimumf))
      .Case<arith::MaxSIOp>(is(Combiner::Max, Kind::maxs))
      .Case<arith::MinSIOp>(is(Combiner::Min, Kind::mins))
      .Case<arith::MaxUIOp>(is(Combiner::UnsignedMax, Kind::maxu))
      .Case<arith::MinUIOp>(is(Combiner::UnsignedMin, Kind::minu))
      .Default([](Operation *) { return std::nullopt; });
}

class StructuredLowering {
public:
  StructuredLowering(ImplicitLocOpBuilder &b, linalg::LinalgOp op, unsigned result)
      : b(b), op(op), result(result), init(op.getDpsInitOperand(result)), graph(op.getLoc()) {}

  Value lower(const Spread &lhs) {
    if (failed(readLoops()))
      return nullptr;
    Indices loops = Index::variables(nest.extents);
    ScalarReader reader(b, graph, loops);
    SmallVector<Value> accumulators;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
      Value source = operand->get(), node;
      Indices at = applyMap(op.getMatchingIndexingMap(operand), loops);
      if (!isa<ShapedType>(source.getType()))
        node = reader.read(source);
      else if (op.getNumReductionLoops() == 0)
        node = graph.read(source, at);
      else if (op.isDpsInput(operand)) // Folding a splat factor would hide the matmul.
        node = graph.leaf(source, at);
      else
        node = accumulators.emplace_back(graph.leaf(op->getResult(accumulators.size()), at));
      if (!node)
        return nullptr;
      reader.bind(op.getMatchingBlockArgument(operand), node);
    }
    Value element = reader.read(op.getBlock()->back().getOperand(result));
    if (!element)
      return nullptr;
    if (accumulators.empty())
      return graph.materialize(b, element, nest.resultShape, nest.atResult);
    if (element.getDefiningOp<arith::SelectOp>()) {
      SmallVector<Accumulation> all;
      for (auto [before, after, first] :
           llvm::zip(accumulators, op.getBlock()->back().getOperands(), op.getDpsInits()))
        if (!all.emplace_back(before, reader.read(after), first).after)
          return nullptr;
      if (Value found = lowerArgMax(b, graph, nest, all, result))
        return found;
    }
    return lowerReduction(element, accumulators, lhs);
  }

private:
  LogicalResult readLoops() {
    if (!llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) { return isIndexMap(map); }))
      return op.emitOpError("needs maps of at most 32 loops, with constant factors and divisors");
    nest.extents = loopExtents(op);
    nest.resultShape = rock::shapeOf(init->get());
    nest.perfConfig = op->getAttrOfType<StringAttr>(perfConfigAttrName);
    nest.atResult.resize(nest.extents.size());
    AffineMap map = op.getMatchingIndexingMap(init);
    bool writesAll = true;
    for (auto [expr, variable] : llvm::zip(map.getResults(), Index::variables(nest.resultShape))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      writesAll &=
          variable.isConstant() || (loop && nest.atResult[loop.getPosition()].isConstant());
      if (loop)
        nest.atResult[loop.getPosition()] = variable;
    }
    for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
      bool isReduced = iterator == utils::IteratorType::reduction;
      nest.reduced |= uint64_t(isReduced) << loop;
      writesAll &= nest.extents[loop] == 1 || isReduced == nest.atResult[loop].isConstant();
    }
    if (!writesAll)
      return op.emitOpError("needs each result indexed by exactly the parallel loops");
    return success();
  }

  Value lowerReduction(Value element, ArrayRef<Value> accumulators, const Spread &lhs) {
    Operation *combine = element.getDefiningOp();
    std::optional<Reduction> reduction = combine ? reductionOf(combine) : std::nullopt;
    Value term;
    if (reduction && llvm::is_contained(combine->getOperands(), accumulators[result]))
      term = combine->getOperand(combine->getOperand(0) == accumulators[result] ? 1 : 0);
    if (!reduction || !term || llvm::any_of(graph.leavesOf(term), [&](Value leaf) {
          return llvm::is_contained(accumulators, leaf);
        })) {
      op.emitOpError("needs a reduction that is a sum, a product, a maximum or a minimum, or "
                     "an argmax or an argmin of values of up to 32 bits");
      return nullptr;
    }

    Type type = element.getType();
    Value identity = graph.constant(identityOf(b, reduction->kind, type));
    // rock.reduce propagates NaN, so for maxnumf and minnumf each NaN becomes the identity first.
    bool skipsNaN = isa<arith::MaxNumFOp, arith::MinNumFOp>(combine);
    Value reduced = skipsNaN ? graph.apply(*combine, {term, identity}, type) : term;
    Value total;
    if (reduction->combiner == Combiner::Sum) {
      total = dataGradient(term, lhs);
      total = total ? total : createContraction(b, graph, nest, term);
    }
    total = total ? total : createReduction(b, graph, nest, reduced, reduction->combiner);

    Indices at = Index::variables(nest.resultShape);
    Value start = graph.read(init->get(), at);
    if (start == identity)
      return total;
    Value value = graph.leaf(total, at);
    if (std::optional<double> number = skipsNaN ? numberOf(start) : 0;
        !number || std::isnan(*number))
      value = nanUnlessAnyNumber(value, term, at);
    return graph.materialize(b, graph.apply(*combine, {value, start}, type), nest.resultShape, at);
  }

  /// `value`, but NaN where every term is one. That matters only if the start is NaN too.
  Value nanUnlessAnyNumber(Value value, Value term, ArrayRef<Index> at) {
    Value isNumber = graph.create<arith::CmpFOp>(arith::CmpFPredicate::ORD, term, term);
    Value any = graph.leaf(createReduction(b, graph, nest, isNumber, Combiner::UnsignedMax), at);
    Value nan = graph.constant(identityOf(b, arith::AtomicRMWKind::maxnumf, value.getType()));
    return graph.create<arith::SelectOp>(any, value, nan);
  }

  /// Recognises a data gradient: a flipped filter over an input with zeros inserted between its
  /// elements. As a backward rock.conv it skips those zeros. Null if this is not one.
  Value dataGradient(Value term, const Spread &lhs) {
    auto product = term.getDefiningOp<arith::MulFOp>();
    size_t spatial = nest.resultShape.size() - 3;
    if (!lhs.source || !product || !term.getType().isF32() || op->getNumOperands() != 3 ||
        nest.resultShape.size() < 4 || nest.extents.size() != 2 * spatial + 4 ||
        lhs.steps.size() != spatial + 3)
      return nullptr;
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    Indices loops = Index::variables(nest.extents);
    for (unsigned i : {0, 1})
      if (!isa<ShapedType>(op->getOperand(i).getType()) ||
          beforeExtension(product->getOperand(i)) !=
              graph.leaf(op->getOperand(i), applyMap(maps[i], loops)))
        return nullptr;

    SmallVector<int64_t> starts, steps, dilations, padding;
    for (size_t d = 0; d < spatial; ++d) {
      SmallVector<int64_t> point(nest.extents.size(), 0);
      starts.push_back(maps[0].compose(point)[d + 3]);
      point[spatial + 4 + d] = 1;
      steps.push_back(maps[0].compose(point)[d + 3] - starts[d]);
      dilations.push_back(-steps[d]);
      padding.push_back(starts[d] - lhs.offsets[d + 3]);
    }
    Value filter = op->getOperand(1);
    if (maps != convolutionMaps(b.getContext(), SmallVector<int64_t>(spatial, 1), steps, starts,
                                /*isGradient=*/true) ||
        *llvm::min_element(dilations) <= 0 ||
        rock::shapeOf(lhs.source).take_front(3) != rock::shapeOf(op->getOperand(0)).take_front(3))
      return nullptr;
    return rock::ConvOp::create(b, init->get().getType(), rock::Direction::BackwardData, lhs.source,
                                filter, lhs.steps.drop_front(3), dilations, padding,
                                nest.perfConfig);
  }

  ImplicitLocOpBuilder &b;
  linalg::LinalgOp op;
  unsigned result;
  OpOperand *init;
  ElementGraph graph;
  LoopNest nest;
};

} // namespace

Value lowerStructuredOp(ImplicitLocOpBuilder &b, Operation *op, unsigned index, const Spread &lhs) {
  return StructuredLowering(b, cast<linalg::LinalgOp>(op), index).lower(lhs);
}

Value applyScalarOp(ElementGraph &graph, Operation &op, ValueRange operands) {
  Type type = signless(getElementTypeOrSelf(op.getResult(0)));
  if (isa<arith::IndexCastUIOp>(op) && operands[0].getType().getIntOrFloatBitWidth() < 64)
    return graph.create<arith::ExtUIOp>(type, operands[0]);
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return graph.resizeInteger(operands[0], type);
  return graph.apply(op, operands, type);
}

Value readScalar(ImplicitLocOpBuilder &b, ElementGraph &graph, Value scalar) {
  return ScalarReader(b, graph, {}).read(scalar);
}

Value lowerScalar(ImplicitLocOpBuilder &b, Value scalar, const Sizes &shape) {
  ElementGraph graph(b.getLoc());
  Value element = readScalar(b, graph, scalar);
  return element ? graph.materialize(b, element, shape, {}) : nullptr;
}

} // namespace chert
