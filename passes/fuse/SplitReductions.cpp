// A long row is reduced in parts, side by side, and a small launch merges the parts' results.
//
// Several reductions of one row share the first launch, which keeps each part in registers. That
// holds even where one needs the total `c` of another. With each part's own maximum m, or with its
// mean m and its length n:
//
//   sum exp(x - c)  =  the sum over the parts of   exp(m - c) sum exp(x - m)
//   sum (x - c)^2   =  the sum over the parts of   n (m - c)^2 + sum (x - m)^2
//
// These are the online softmax and Chan's variance. Neither cancels.
#include "dialect/rock/Combiners.h"
#include "dialect/rock/Scalars.h"
#include "passes/analysis/ElementGraph.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rows.h"
#include "passes/import/Scalars.h"
#include "targets/Costs.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

Type wideType(ReduceOp reduce) {
  Type element = reduce.getType().getElementType();
  return element.isInteger() ? element : accumulatorTypeOf(element);
}

/// The length near `wanted` into which an axis is cut. One that divides it needs no padding. It
/// keeps vectors of up to `alignment` elements whole.
int64_t pieceOf(const Size &extent, int64_t wanted, int64_t alignment) {
  if (!extent.isStatic())
    return wanted == 1 ? 1 : int64_t(llvm::alignTo(std::min(wanted, extent.typical()), alignment));
  int64_t unit = std::gcd(extent.value(), alignment);
  wanted = int64_t(llvm::alignTo(wanted, unit));
  for (int64_t piece = wanted; 2 * piece >= wanted; piece -= unit)
    if (extent % piece == 0)
      return piece;
  return wanted;
}

/// The source of a reduction with each axis cut in two: the part, and the place within it.
class Parts {
public:
  Parts(ReduceOp reduce, const RowOrder &order, int64_t length, const Costs &costs)
      : loc(reduce.getLoc()), space(order.space), whole(space.shape), kept(whole),
        reduced(order.reduced) {
    for (unsigned axis : order.reduced)
      kept[axis] = 1;
    SmallVector<int64_t> pieces(whole.size(), 1);
    // Short pieces of interleaved rows are left to the merge, so that the parts lie across memory.
    for (unsigned axis :
         llvm::reverse(ArrayRef(order.reduced)
                           .drop_back(order.isInterleaved(costs) ? order.contiguousAxes : 0))) {
      bool isVector = order.isAlong && axis == order.reduced.back();
      bool fits = whole[axis].isStatic() && whole[axis].value() <= length;
      pieces[axis] = fits ? whole[axis].value() : pieceOf(whole[axis], length, isVector ? 16 : 1);
      length = fits ? length / pieces[axis] : 1;
    }
    for (auto [axis, extent, piece] : llvm::enumerate(whole, pieces)) {
      shape.append({ceilDiv(extent, piece), piece});
      partial.append({shape[2 * axis], 1});
      if (piece > 1)
        axes.push_back(2 * int64_t(axis) + 1);
      if (extent % piece != 0)
        padded = axis;
    }
    for (unsigned axis : reduced)
      counts.push_back(shape[2 * axis]);
    merging = {kept.product(), counts.product()};
  }

  bool isUseful() const {
    return !axes.empty() && merging[1] != 1 && shape.size() <= Index::maxVariables / 2;
  }

  Value cut(OpBuilder &b, Value tensor) const {
    return createView(b, loc, tensor, shape, space.inTensor(joined()));
  }

  /// The terms, with the combiner's identity past the end of the last part.
  Value masked(OpBuilder &b, Value terms, Combiner combiner) const {
    if (!padded)
      return terms;
    Value exists =
        createView(b, loc, createSplat(b, loc, whole, b.getBoolAttr(true)), shape, joined());
    return createMap(b, loc, {exists, terms}, [&](ValueRange x) -> Value {
      Value identity = arith::ConstantOp::create(b, loc, neutralOf(combiner, x[1].getType()));
      return arith::SelectOp::create(b, loc, x[0], x[1], identity);
    });
  }

  /// Stores one element of each part, as a matrix with a row for each row of the source.
  Value store(OpBuilder &b, Value tensor) const {
    return MaterializeOp::create(b, loc, createView(b, loc, tensor, merging, firstOfPart()));
  }

  /// How many elements each part has, as floats, in the shape of the parts or of their merge.
  Value lengths(OpBuilder &b, Type type, bool forMerge) const {
    unsigned axis = padded.value_or(0);
    const Sizes &into = forMerge ? merging : shape;
    int64_t piece = shape[2 * axis + 1].value();
    Index part = !padded ? 0 : (forMerge ? firstOfPart() : Index::variables(shape))[2 * axis];
    int64_t others = (shape.product() / partial.product()).value() / piece;
    Value left = createIndexTensor(b, loc, into, part * -piece + (padded ? whole[axis] : piece));
    return createMap(b, loc, left, [&](ValueRange x) {
      Value own =
          arith::MinSIOp::create(b, loc, x[0], arith::ConstantIntOp::create(b, loc, piece, 32));
      return createMultiply(b, loc, convertScalar(b, loc, own, type),
                            floatConstant(b, loc, type, double(others)));
    });
  }

  /// The row of the source for each element of the merge.
  SmallVector<Index> rowOfMerge() const { return space.inTensor(row()); }

  Location loc;
  Digitized space;
  /// The shape of `space`, and the same with length 1 on the reduced axes.
  Sizes whole, kept;
  /// `shape` has two axes for each of the source's, and `partial` is that with one element in a
  /// part. `merging` is the rows and the parts of each.
  Sizes shape, partial, merging;
  /// Those of `shape` that lie within a part.
  SmallVector<int64_t> axes;

private:
  SmallVector<Index> joined() const {
    SmallVector<Index> at = Index::variables(shape), coordinates;
    for (size_t axis = 0; axis < shape.size(); axis += 2)
      coordinates.push_back(at[axis] * shape[axis + 1] + at[axis + 1]);
    return coordinates;
  }

  SmallVector<Index> row() const { return delinearize(Index::variables(merging)[0], kept); }

  SmallVector<Index> firstOfPart() const {
    SmallVector<Index> at;
    for (const Index &own : row())
      at.append({own, 0});
    for (auto [axis, part] : llvm::zip(reduced, delinearize(Index::variables(merging)[1], counts)))
      at[size_t(2) * axis] = part;
    return at;
  }

  /// The reduced axes and the parts along each. They are in memory order, so that the parts of one
  /// workgroup store their results side by side.
  Axes reduced;
  Sizes counts;
  std::optional<unsigned> padded;
};

/// Gives the value that replaces the reduction.
Value merge(OpBuilder &b, ReduceOp reduce, Value partials) {
  Location loc = reduce.getLoc();
  auto type = tensorType({shapeOf(partials)[0], 1}, wideType(reduce));
  Value totals = ReduceOp::create(b, loc, type, reduce.getCombiner(), partials);
  return createConvert(b, loc, createReshape(b, loc, totals, shapeOf(reduce)),
                       reduce.getType().getElementType());
}

/// A sum of `exp(x - c)` or of `(x - c)^2`, where `c` comes from another reduction of `x`.
struct CentredSum {
  static std::optional<CentredSum> match(ReduceOp sum);

  ReduceOp sum, centre;
  std::unique_ptr<ElementGraph> graph;
  /// The node `c`.
  Value offset;
};

/// `x` if the node is its square, else null.
Value baseOfSquare(Operation *op) {
  if (isa_and_present<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1))
    return op->getOperand(0);
  return isa_and_present<math::PowFOp>(op) && numberOf(op->getOperand(1)) == 2 ? op->getOperand(0)
                                                                               : Value();
}

std::optional<CentredSum> CentredSum::match(ReduceOp sum) {
  if (sum.getCombiner() != Combiner::Sum || !wideType(sum).isF32())
    return std::nullopt;
  auto graph = std::make_unique<ElementGraph>(sum.getLoc());
  SmallVector<Index> at = Index::variables(shapeOf(sum.getSource()));
  Operation *term = beforeRounding(graph->trace(sum.getSource(), at)).getDefiningOp();
  bool isExp = isa_and_present<math::ExpOp>(term);
  Value argument = isExp ? term->getOperand(0) : baseOfSquare(term);
  auto difference = argument ? beforeRounding(argument).getDefiningOp<arith::SubFOp>() : nullptr;
  if (!difference || llvm::any_of(reducedAxes(sum), [&](int64_t axis) {
        return graph->variablesOf(difference.getRhs()) >> axis & 1;
      }))
    return std::nullopt;
  for (Value leaf : graph->leavesOf(difference.getRhs())) {
    Value tensor = graph->asLeaf(leaf)->tensor;
    auto centre = tensor ? tensor.getDefiningOp<ReduceOp>() : nullptr;
    if (centre && centre.getCombiner() == (isExp ? Combiner::Max : Combiner::Sum) &&
        wideType(centre).isF32() && shapeOf(centre) == shapeOf(sum) &&
        shapeOf(centre.getSource()) == shapeOf(sum.getSource()) &&
        beforeRounding(graph->trace(centre.getSource(), at)) == beforeRounding(difference.getLhs()))
      return CentredSum{sum, centre, std::move(graph), difference.getRhs()};
  }
  return std::nullopt;
}

/// Splits several reductions of the same rows.
class SharedPass {
public:
  SharedPass(ReduceOp first, const Parts &parts)
      : b(first), loc(first.getLoc()), parts(parts), rows(rowsBehind(first)),
        held(HoldRowsOp::create(b, loc, parts.cut(b, rows), parts.axes)) {}

  Value split(ReduceOp reduce) {
    b.setInsertionPoint(reduce);
    Statistic &own = statistics[reduce];
    own.terms = createConvert(b, loc, fromHeld(reduce.getSource()), wideType(reduce));
    own.total = allReduce(reduce.getCombiner(), own.terms);
    own.stored = store(own.total);
    return merge(b, reduce, own.stored);
  }

  Value split(CentredSum &centred) {
    b.setInsertionPoint(centred.sum);
    const Statistic &centre = statistics.at(centred.centre);
    Value offsets = createConvert(
        b, loc, centred.graph->materialize(b, centred.offset, parts.merging, parts.rowOfMerge()),
        b.getF32Type());
    bool isExp = centred.centre.getCombiner() == Combiner::Max;
    return merge(b, centred.sum, isExp ? exponentials(centre, offsets) : squares(centre, offsets));
  }

private:
  struct Statistic {
    /// In the shape of the parts.
    Value terms, total;
    Value stored;
  };

  Value exponentials(const Statistic &maximum, Value offsets) {
    // A part that is all minus infinity must weigh 0, and not NaN.
    auto finite = [&](Value x) -> Value {
      Value limit = floatConstant(b, loc, x.getType(), std::numeric_limits<float>::max());
      x = arith::MinimumFOp::create(b, loc, x, limit);
      return arith::MaximumFOp::create(b, loc, x, b.createOrFold<arith::NegFOp>(loc, limit));
    };
    auto expOfDifference = [&](Value x, Value y) -> Value {
      return math::ExpOp::create(b, loc, arith::SubFOp::create(b, loc, x, y));
    };
    Value terms = createMap(b, loc, {maximum.terms, maximum.total},
                            [&](ValueRange x) { return expOfDifference(x[0], finite(x[1])); });
    Value sums = store(allReduce(Combiner::Sum, terms));
    return createMap(b, loc, {sums, maximum.stored, offsets}, [&](ValueRange x) {
      return createMultiply(b, loc, x[0], expOfDifference(finite(x[1]), x[2]));
    });
  }

  Value squares(const Statistic &sum, Value offsets) {
    auto squareFromMean = [&](Value x, Value total, Value length) {
      Value distance =
          arith::SubFOp::create(b, loc, x, arith::DivFOp::create(b, loc, total, length));
      return createMultiply(b, loc, distance, distance);
    };
    Value terms = createMap(b, loc, {sum.terms, sum.total, parts.lengths(b, b.getF32Type(), false)},
                            [&](ValueRange x) { return squareFromMean(x[0], x[1], x[2]); });
    Value within = store(allReduce(Combiner::Sum, terms));
    return createMap(b, loc, {offsets, sum.stored, parts.lengths(b, b.getF32Type(), true), within},
                     [&](ValueRange x) {
                       Value between =
                           createMultiply(b, loc, squareFromMean(x[0], x[1], x[2]), x[2]);
                       return createAdd(b, loc, between, x[3]);
                     });
  }

  Value fromHeld(Value source) {
    if (source == rows)
      return held;
    Operation *map = source.getDefiningOp();
    return cloneMap(b, map,
                    SmallVector<Value>(map->getNumOperands(), fromHeld(map->getOperand(0))));
  }

  Value allReduce(Combiner combiner, Value terms) {
    return AllReduceOp::create(b, loc, combiner, parts.masked(b, terms, combiner), parts.axes);
  }

  /// The later statistics are made to depend on the first one's rows, so that one kernel merges
  /// all.
  Value store(Value totals) {
    Value stored = parts.store(b, totals);
    if (parts.merging[1].most() > longestHeldRow || parts.merging[1].mayBeZero())
      return stored;
    if (!firstStored)
      return firstStored = HoldRowsOp::create(b, loc, stored, ArrayRef<int64_t>{1});
    return createMap(b, loc, {stored, firstStored}, [](ValueRange x) { return x[0]; });
  }

  OpBuilder b;
  Location loc;
  const Parts &parts;
  Value rows, held, firstStored;
  DenseMap<Operation *, Statistic> statistics;
};

class Splitter {
public:
  Splitter(func::FuncOp function, const Machine &machine)
      : machine(machine), costs(machine.chip.costs) {
    for (auto reduce : function.getOps<ReduceOp>())
      if (reduce.getType().getElementTypeBitWidth() >= 8 &&
          !RowOrder(reduce.getSource(), reducedAxes(reduce)).canHold(costs))
        tooLong.insert(reduce);
    for (ReduceOp reduce : tooLong)
      if (std::optional<CentredSum> found = CentredSum::match(reduce))
        centred.push_back(std::move(*found));
  }

  void run() {
    for (ReduceOp reduce : tooLong)
      if (!replacements.contains(reduce) && !machine.hasOneLaunch)
        split(reduce);
    for (auto [reduce, value] : replacements)
      reduce->getResult(0).replaceAllUsesWith(value);
  }

private:
  void split(ReduceOp reduce) {
    RowOrder order(reduce.getSource(), reducedAxes(reduce));
    SmallVector<ReduceOp> siblings = siblingsOf(reduce);
    llvm::erase_if(siblings, [&](ReduceOp one) { return replacements.contains(one); });
    auto follows = [&](const CentredSum &one) {
      return llvm::is_contained(siblings, one.centre) && !replacements.contains(one.sum);
    };
    bool isShared = siblings.size() > 1 || llvm::any_of(centred, follows);
    Parts parts(reduce, order, partLength(order, isShared), costs);
    if (!parts.isUseful())
      return;
    if (!isShared) {
      if (order.isInterleaved(costs) || leavesChipIdle(order))
        replacements[reduce] = splitAlone(reduce, parts);
      return;
    }
    SharedPass pass(siblings.front(), parts);
    for (ReduceOp sibling : siblings)
      replacements[sibling] = pass.split(sibling);
    for (CentredSum &one : centred)
      if (follows(one))
        replacements[one.sum] = pass.split(one);
  }

  /// The rows that one workgroup must take together, since they share cache lines.
  int64_t rowsTogether(const RowOrder &order) const {
    if (order.isAlong && !order.isInterleaved(costs))
      return 1;
    return std::min(costs.lineBytes / order.reads.largest.elementBytes(),
                    order.isAlong ? order.rows * order.contiguous : order.rows);
  }

  bool leavesChipIdle(const RowOrder &order) const {
    int64_t together = rowsTogether(order);
    int64_t bytes = together * order.length * order.reads.largest.elementBytes();
    return bytes > 2 * costs.bytesInFlight &&
           order.rows < together * machine.computeUnits * 90 / 100;
  }

  /// Each compute unit gets a few workgroups. A part that stays in registers has at most a few
  /// vectors for each thread.
  int64_t partLength(const RowOrder &order, bool isHeld) const {
    constexpr int64_t shortest = 2048, longestHeld = 8192;
    int64_t workgroups = (isHeld ? 4 : 2) * machine.computeUnits;
    auto elements = int64_t(llvm::bit_floor(uint64_t(order.rows * order.length / workgroups)));
    elements = std::max(elements, shortest);
    return (isHeld ? std::min(elements, longestHeld) : elements) / rowsTogether(order);
  }

  static Value splitAlone(ReduceOp reduce, const Parts &parts) {
    OpBuilder b(reduce);
    Location loc = reduce.getLoc();
    Value terms = createConvert(b, loc, parts.cut(b, reduce.getSource()), wideType(reduce));
    Value partial =
        ReduceOp::create(b, loc, tensorType(parts.partial, wideType(reduce)), reduce.getCombiner(),
                         parts.masked(b, terms, reduce.getCombiner()));
    return merge(b, reduce, parts.store(b, partial));
  }

  const Machine &machine;
  const Costs &costs;
  llvm::SetVector<ReduceOp> tooLong;
  std::vector<CentredSum> centred;
  /// The old reductions keep their users until the end, since `centred` refers to them.
  DenseMap<Operation *, Value> replacements;
};

struct SplitReductions : FunctionPass<impl::SplitReductionsPassBase<SplitReductions>, Splitter> {};

} // namespace
} // namespace chert
