// A reduction over the columns of a matmul's result need not read that result back. Each tile is
// reduced while it is in registers, and the few partial results are combined wherever they are
// read. With tiles of 128 columns:
//
//   %c = gemm ... : [1, M, 256]            %p = reduce_tiles sum (map square %c) : [1, M, 2]
//   %s = reduce sum (map square %c)   ->   %s = map add %p[:, :, 0], %p[:, :, 1]
//
// If %s scales the next matmul's rows, that map lies in its epilogue. Rows are reduced likewise.
#include "dialect/rock/Combiners.h"
#include "dialect/rock/Scalars.h"
#include "passes/analysis/Epilogues.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_REDUCEINEPILOGUEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// A map reads each partial result as an operand of its own. For more, a reduction follows.
constexpr int64_t mostMappedTiles = 32;

/// A reduction of whole rows, or whole columns, of a matmul's result.
struct Match {
  GemmOp gemm;
  unsigned axis;
  /// For each of the totals, its coordinates in the matmul's result, with 0 on `axis`.
  SmallVector<Index> line;
};

class EpilogueReducer {
public:
  EpilogueReducer(func::FuncOp function, const Machine &machine)
      : reductions(function.getOps<ReduceOp>()), machine(machine), epilogues(function.front()) {}

  void run() {
    for (ReduceOp reduce : reductions)
      for (unsigned axis : {2, 1})
        if (std::optional<Match> found = match(reduce, axis);
            found && fuseIfCheaper(reduce, *found))
          break;
  }

private:
  std::optional<Match> match(ReduceOp reduce, unsigned axis) const {
    const Origin *origin = epilogues.originOf(reduce.getSource());
    auto gemm = origin ? origin->root.getDefiningOp<GemmOp>() : nullptr;
    if (!gemm || reduce.getAtomic() || gemm.getPlanAttr() || Siblings(gemm).ops.size() > 1 ||
        reduce.getType().getElementTypeBitWidth() < 8 || shapeOf(gemm)[axis] == 1 ||
        !shapeOf(gemm)[axis].isStatic() || numElements(reduce.getSource()) != numElements(gemm) ||
        numElements(reduce) * shapeOf(gemm)[axis] != numElements(gemm))
      return std::nullopt;
    SmallVector<Index> total(origin->position.coordinates);
    for (auto [coordinate, extent] : llvm::zip(total, shapeOf(reduce))) {
      if (extent == 1)
        coordinate = 0;
      if (coordinate.dependsOn(axis))
        return std::nullopt;
    }
    // The totals in the matmul's order are a view of the reduction's result, and this its inverse.
    Sizes lines(shapeOf(gemm));
    lines[axis] = 1;
    OpBuilder b(reduce->getNextNode());
    auto view = ViewOp::create(b, reduce.getLoc(), tensorType(lines, getElementTypeOrSelf(reduce)),
                               reduce, toIndexMap(total, lines.size(), b.getContext()));
    std::optional<Position> line = resultPosition(view, {Index::variables(shapeOf(reduce))});
    view.erase();
    return line ? std::optional(Match{gemm, axis, line->coordinates}) : std::nullopt;
  }

  bool fuseIfCheaper(ReduceOp reduce, Match match) const {
    FusionCosts costs{machine};
    Workload before(match.gemm, machine);
    std::optional<Candidate> plan = bestCandidate(match.gemm, before);
    if (!plan)
      return false;
    double apart = leastCycles(match.gemm, before) + costs.toLaunch() +
                   costs.toMove(elementsOf(match.gemm) *
                                double(tile::elementBytes(match.gemm.getA().getType())));

    OpBuilder b(reduce);
    Location loc = reduce.getLoc();
    Type element = reduce.getType().getElementType();
    Type wide = element.isInteger() ? element : accumulatorTypeOf(element);
    int64_t length = plan->config.tile[match.axis - 1];
    Sizes shape(shapeOf(match.gemm));
    // With no second launch, one tile must have the whole line.
    if (machine.hasOneLaunch && length < shape[match.axis].value())
      length = int64_t(llvm::bit_ceil(uint64_t(shape[match.axis].value())));
    shape[match.axis] = ceilDiv(shape[match.axis], length);
    int64_t tiles = shape[match.axis].value();
    Value terms = createConvert(b, loc, reduce.getSource(), wide);
    auto partial = ReduceTilesOp::create(b, loc, tensorType(shape, wide), reduce.getCombiner(),
                                         terms, match.gemm, match.axis, length);
    Value source = reduce.getSource();
    reduce.getSourceMutable().assign(UnwrittenOp::create(b, loc, source.getType()));
    double fused = leastCycles(match.gemm, Workload(match.gemm, machine)) +
                   costs.toMove(2 * bytesOf(partial)) +
                   (tiles > mostMappedTiles ? costs.toLaunch() : 0);
    if (!(fused < apart)) {
      reduce.getSourceMutable().assign(source);
      partial.erase();
      return false;
    }
    emitRemark(loc, "this reduction starts in the epilogue of its matmul");
    Value totals = createView(b, loc, combine(b, partial), shapeOf(reduce), match.line);
    reduce.replaceAllUsesWith(createConvert(b, loc, totals, element));
    return true;
  }

  static Value combine(OpBuilder &b, ReduceTilesOp partial) {
    Location loc = partial.getLoc();
    Sizes shape(shapeOf(partial));
    int64_t tiles = std::exchange(shape[partial.getAxis()], 1).value();
    if (tiles == 1)
      return partial;
    // Each tile's results are stored next to each other.
    Value stored =
        partial.getAxis() == 2 ? repacked(b, loc, partial, 1, /*alignsRows=*/false) : partial;
    if (tiles > mostMappedTiles)
      return ReduceOp::create(b, loc, tensorType(shape, getElementTypeOrSelf(partial)),
                              partial.getCombiner(), stored);
    auto parts = llvm::map_to_vector(llvm::seq(tiles), [&](int64_t tile) {
      SmallVector<Index> at = Index::variables(shape);
      at[partial.getAxis()] = tile;
      return createView(b, loc, stored, shape, at);
    });
    return createMap(b, loc, parts, [&](ValueRange x) {
      Value total = x[0];
      for (Value part : x.drop_front())
        total = arith::getReductionOp(kindOf(partial.getCombiner(), total.getType()), b, loc, total,
                                      part);
      return total;
    });
  }

  SmallVector<ReduceOp> reductions;
  const Machine &machine;
  EpilogueAnalysis epilogues;
};

struct ReduceInEpilogue
    : FunctionPass<impl::ReduceInEpiloguePassBase<ReduceInEpilogue>, EpilogueReducer> {};

} // namespace
} // namespace chert
