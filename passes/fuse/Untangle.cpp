#include "dialect/rock/Views.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include <set>

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_UNTANGLEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Enough for a 7x7 stencil, or for several reshapes that do not cancel.
constexpr int64_t mostTerms = 512;

int64_t termsOf(const Index &index) {
  int64_t count = 1;
  for (const Index::Term &term : index.terms())
    count += term.atom->variable ? 1 : termsOf(term.atom->base);
  return count;
}

/// The elements of one tensor that each element of a value is computed from.
struct Reads {
  Value source;
  std::set<Index> offsets;

  int64_t terms() const { return llvm::sum_of(llvm::map_range(offsets, termsOf)); }
};

void untangle(Block &block) {
  // Only the source with the most complex offsets is tracked for each value.
  DenseMap<Value, Reads> known;
  auto readsOf = [&](Value value) -> Reads {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Sizes shape = rock::shapeOf(value);
    return {value, {linearize(Index::variables(shape), shape)}};
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!isa<rock::ViewOp, rock::MapOp>(op) || op.getNumOperands() == 0)
      continue;
    auto inputs = llvm::map_to_vector(op.getOperands(), readsOf);
    Reads reads{
        llvm::max_element(inputs, [](auto &a, auto &b) { return a.terms() < b.terms(); })->source};
    auto view = dyn_cast<rock::ViewOp>(op);
    for (const Reads &input :
         llvm::make_filter_range(inputs, [&](auto &i) { return i.source == reads.source; }))
      for (const Index &offset : input.offsets)
        reads.offsets.insert(
            view ? offset.substitute(applyMap(view.getMap(), Index::variables(rock::shapeOf(view))))
                 : offset);

    Value result = op.getResult(0);
    if (reads.terms() <= mostTerms || getElementTypeOrSelf(result).getIntOrFloatBitWidth() == 4) {
      known[result] = std::move(reads);
      continue;
    }
    materialize(result, "the views up to here are too tangled to fuse, so this value is stored");
  }
}

struct Untangle : impl::UntanglePassBase<Untangle> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      llvm::for_each(function.getBody(), untangle);
  }
};

} // namespace
} // namespace chert
