// Matmuls that share an operand can share a kernel, in one of two ways:
//
//   silu(x Wg) * (x Wu)     one K loop loads x once and fills two accumulators, which meet in the
//                           epilogue, so only their product is stored
//   x Wq, x Wk, x Wv        one grid has the tiles of all three, which fill the chip more evenly
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

#include <map>

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_GROUPGEMMSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Each takes an accumulator, or a copy of the K loop.
constexpr size_t largestGroup = 4;

using Group = SmallVector<GemmOp, largestGroup>;

/// A stored tensor, and the numbers that say how an operand reads it.
using Identity = std::pair<const void *, SmallVector<Index>>;

Identity identityOf(Value operand) {
  Access access = *plainAccess(operand);
  SmallVector<Index> numbers(access.shape.begin(), access.shape.end());
  numbers.push_back(access.address.offset);
  for (const Bound &bound : access.address.bounds)
    numbers.append({bound.index, bound.extent});
  return {beforeViews(operand).getAsOpaquePointer(), numbers};
}

/// Whether one plan would load both operands equally well.
bool areAlike(const Operand &a, const Operand &b) {
  auto traits = [](const Operand &operand) {
    return std::tuple(getElementTypeOrSelf(operand.value), operand.isTransposed, operand.spansAxes,
                      operand.loadBytes);
  };
  return traits(a) == traits(b);
}

class Grouper {
public:
  Grouper(func::FuncOp function, const Machine &machine) : function(function), machine(machine) {
    EpilogueAnalysis epilogues(function.front());
    for (auto map : function.getOps<MapOp>()) {
      const Origin *own = epilogues.originOf(map);
      for (Value input : own ? ValueRange(map.getInputs()) : ValueRange()) {
        const Origin *other = epilogues.originOf(input);
        if (!other || other->root != own->root)
          extras[own->anchor()].push_back(
              {input, other && other->position == own->position ? other->anchor() : nullptr});
      }
    }
  }

  void run() {
    for (bool shareTiles : {true, false})
      for (unsigned shared : {Lhs, Rhs})
        for (SmallVector<GemmOp> &open : sharersOf(shared))
          while (!open.empty())
            if (Group group = takeGroup(open, shared, shareTiles); group.size() > 1)
              joinIfCheaper(group, shared, shareTiles);
  }

private:
  /// A value that an epilogue reads from elsewhere.
  struct Extra {
    Value value;
    /// The anchor whose element at the same coordinates it follows, if it follows one.
    Operation *meets;
  };

  /// Lists of the matmuls that are still alone and have the same operand on this side.
  SmallVector<SmallVector<GemmOp>> sharersOf(unsigned side) {
    llvm::MapVector<Identity, SmallVector<GemmOp>, std::map<Identity, unsigned>> lists;
    for (auto gemm : function.getOps<GemmOp>())
      if (!gemm->use_empty() && !gemm.getScaleA() && !gemm.getPlanAttr() &&
          plainAccess(gemm.getA()) && plainAccess(gemm.getB()) && Siblings(gemm).ops.size() == 1)
        lists[identityOf(gemm->getOperand(side))].push_back(gemm);
    return SmallVector<SmallVector<GemmOp>>(lists.values());
  }

  /// Removes the first matmul from the list, with those among the next few that can join it.
  Group takeGroup(SmallVector<GemmOp> &open, unsigned shared, bool shareTiles) const {
    Group group{open.front()};
    for (GemmOp gemm : ArrayRef(open).drop_front().take_front(2 * largestGroup))
      if (group.size() < largestGroup && canJoin(gemm, group, shared ^ 1, shareTiles))
        group.push_back(gemm);
    llvm::erase_if(open, [&](GemmOp gemm) { return llvm::is_contained(group, gemm); });
    return group;
  }

  /// It must be able to run as early as the group's leader, with all of its epilogue.
  bool canJoin(GemmOp gemm, const Group &group, unsigned ownSide, bool shareTiles) const {
    GemmOp leader = group.front();
    Value own = gemm->getOperand(ownSide);
    if (gemm.getPerfConfigAttr() != leader.getPerfConfigAttr() ||
        gemm.getUsed() != leader.getUsed() || !isReadyBefore(own, leader) ||
        identityOf(own) == identityOf(leader->getOperand(ownSide)) ||
        (shareTiles && shapeOf(gemm) != shapeOf(leader)))
      return false;
    bool meets = false;
    for (const Extra &extra : extras.lookup(gemm)) {
      if (llvm::is_contained(group, extra.meets))
        meets = true;
      else if (!isReadyBefore(extra.value, leader))
        return false;
    }
    return meets == shareTiles && areAlike(Workload(gemm, machine).operands[ownSide],
                                           Workload(leader, machine).operands[ownSide]);
  }

  void joinIfCheaper(const Group &group, unsigned shared, bool shareTiles) {
    GemmOp leader = group.front();
    auto cyclesOf = [&](GemmOp gemm) {
      return FusionCosts{machine}.toLaunch() + leastCycles(gemm, Workload(gemm, machine));
    };
    double apart = llvm::sum_of(llvm::map_range(group, cyclesOf));
    SmallVector<SiblingGemmOp> siblings;
    for (GemmOp gemm : llvm::drop_begin(group)) {
      OpBuilder b(gemm);
      auto sibling = SiblingGemmOp::create(b, gemm.getLoc(), gemm.getType(), gemm.getA(),
                                           gemm.getB(), leader, shareTiles);
      sibling->setOperand(shared, leader->getOperand(shared));
      gemm.replaceAllUsesWith(sibling.getResult());
      siblings.push_back(sibling);
    }
    bool joins = cyclesOf(leader) < apart;
    for (auto [gemm, sibling] : llvm::zip(Group(llvm::drop_begin(group)), siblings)) {
      if (joins) {
        hoistAbove(sibling->getOperand(shared ^ 1), leader);
      } else {
        sibling.replaceAllUsesWith(gemm.getResult());
        sibling.erase();
      }
    }
    if (joins)
      emitRemark(leader.getLoc()) << group.size() << " matmuls share an operand, and so a "
                                  << (shareTiles ? "K loop" : "launch");
  }

  func::FuncOp function;
  const Machine &machine;
  DenseMap<Operation *, SmallVector<Extra>> extras;
};

struct GroupGemms : FunctionPass<impl::GroupGemmsPassBase<GroupGemms>, Grouper> {};

} // namespace
} // namespace chert
