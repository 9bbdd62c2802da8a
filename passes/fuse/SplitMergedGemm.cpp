// Slices move up through an epilogue and its matmul, into the weights:
//
//   %y = map add (gemm %x, %w), %bias        %g = map add (gemm %x, %w[:, :n]), %bias[:n]
//   %g = view %y[:, :n]                 ->   %u = map add (gemm %x, %w[:, n:]), %bias[n:]
//   %u = view %y[:, n:]                      %h = map mul (map silu %g), %u
//   %h = map mul (map silu %g), %u
//
// %h now lies in an epilogue, and --rock-group-gemms can give both matmuls one K loop.
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_SPLITMERGEDGEMMPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The gates of an LSTM.
constexpr int64_t mostParts = 4;

/// For each value on the way to a slice, the element that each element of the slice comes from.
using Coordinates = DenseMap<Value, SmallVector<Index>>;

llvm::SetVector<Value> withMapUsers(Value value) {
  llvm::SetVector<Value> values(llvm::from_range, ValueRange(value));
  for (size_t next = 0; next < values.size(); ++next)
    for (Operation *user : values[next].getUsers())
      if (isa<MapOp>(user))
        values.insert(user->getResult(0));
  return values;
}

class Splitter {
public:
  explicit Splitter(GemmOp gemm) : gemm(gemm) {}

  void run() {
    if (gemm.getScaleA() || gemm.getPlanAttr() || !findSlices() ||
        llvm::set_intersection(withMapUsers(slices[0]), withMapUsers(slices[1])).empty())
      return;
    auto parts = std::ssize(slices);
    Size columns = shapeOf(gemm)[2];
    if (columns % parts != 0 || !llvm::all_of(slices, [&](ViewOp slice) { return trace(slice); }))
      return;
    // Every other column of the weights is as cheap to read only if K is contiguous.
    std::optional<Access> weights = accessIfStored(gemm.getB());
    if (!trySplit({columns / parts, parts}) && weights && weights->step(0) == 1)
      trySplit({1, parts});
  }

private:
  /// Fails unless the whole result only ever ends in a few slices of one shape.
  bool findSlices() {
    whole.insert(gemm);
    for (size_t next = 0; next < whole.size(); ++next)
      for (Operation *user : whole[next].getUsers()) {
        auto view = dyn_cast<ViewOp>(user);
        if (view ? pads(view) || repeats(view) : !isa<MapOp>(user))
          return false;
        if (elementsOf(user->getResult(0)) < elementsOf(gemm))
          slices.push_back(view);
        else
          whole.insert(user->getResult(0));
      }
    return slices.size() > 1 && std::ssize(slices) <= mostParts &&
           llvm::all_of(slices, [&](ViewOp slice) {
             return shapeOf(slice) == shapeOf(slices[0]) &&
                    elementsOf(slice) * double(slices.size()) == elementsOf(gemm);
           });
  }

  /// Fails if an element of the slice needs two of the matmul's.
  bool trace(ViewOp slice) {
    Coordinates &at = traces.emplace_back();
    at[slice] = Index::variables(shapeOf(slice));
    for (SmallVector<Value> open{slice}; !open.empty();) {
      Operation *op = open.pop_back_val().getDefiningOp();
      SmallVector<Index> own = at.at(op->getResult(0));
      if (auto view = dyn_cast<ViewOp>(op))
        own = applyMap(view.getMap(), own);
      for (Value input : op->getOperands()) {
        if (!whole.contains(input))
          continue;
        auto [entry, isNew] = at.try_emplace(input, own);
        if (entry->second != own)
          return false;
        if (isNew)
          open.push_back(input);
      }
    }
    return true;
  }

  /// Each slice must have its own value of this digit of the column's number.
  bool trySplit(BatchDigit digit) {
    SmallVector<int64_t> parts;
    for (const Coordinates &at : traces) {
      Index part = at.at(gemm)[2] / digit.place % digit.size;
      if (!part.isConstant() || llvm::is_contained(parts, part.constant()))
        return false;
      parts.push_back(part.constant());
    }
    for (auto [slice, at, part] : llvm::zip(slices, traces, parts))
      slice.replaceAllUsesWith(rebuild(slice, at, digit, part));
    return true;
  }

  Value rebuild(ViewOp slice, const Coordinates &at, BatchDigit digit, int64_t part) {
    OpBuilder b(gemm);
    Location loc = gemm.getLoc();
    Sizes narrow(shapeOf(gemm.getB()));
    narrow[2] /= digit.size;
    SmallVector<Index> columns = Index::variables(narrow);
    columns[2] = digit.join(columns[2], part);
    auto own = GemmOp::create(b, loc, gemm.getA(), createView(b, loc, gemm.getB(), narrow, columns),
                              gemm.getType().getElementType());
    own.standInFor(gemm);

    b.setInsertionPoint(slice);
    Sizes shape = shapeOf(slice);
    SmallVector<Index> inResult = at.at(gemm);
    inResult[2] = digit.restOf(inResult[2]);
    IRMapping sliced;
    sliced.map(gemm.getResult(), createView(b, loc, own, shape, inResult));
    auto ops = llvm::map_to_vector(llvm::make_first_range(at),
                                   [](Value value) { return value.getDefiningOp(); });
    llvm::sort(ops, [](Operation *x, Operation *y) { return x != y && x->isBeforeInBlock(y); });
    for (Operation *op : llvm::drop_begin(ops)) {
      Value result = op->getResult(0);
      auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value input) {
        return whole.contains(input) ? sliced.lookup(input)
                                     : createView(b, op->getLoc(), input, shape, at.at(result));
      });
      if (isa<ViewOp>(op)) {
        sliced.map(result, inputs[0]);
        continue;
      }
      auto map = cast<MapOp>(b.clone(*op));
      map->setOperands(inputs);
      map.getResult().setType(tensorType(shape, getElementTypeOrSelf(map)));
      sliced.map(result, map.getResult());
    }
    return sliced.lookup(slice.getResult());
  }

  GemmOp gemm;
  /// The matmul's result, and what views and maps make of all of it.
  llvm::SetVector<Value> whole;
  SmallVector<ViewOp> slices;
  SmallVector<Coordinates> traces;
};

struct AllSplitter {
  AllSplitter(func::FuncOp function, const Machine &) : gemms(function.getOps<GemmOp>()) {}

  void run() {
    for (GemmOp gemm : gemms)
      Splitter(gemm).run();
  }

  SmallVector<GemmOp> gemms;
};

struct SplitMergedGemm : FunctionPass<impl::SplitMergedGemmPassBase<SplitMergedGemm>, AllSplitter> {
};

} // namespace
} // namespace chert
