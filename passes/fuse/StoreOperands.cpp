// A prologue runs again for every tile that reads its operand, and for every tap of a filter, and
// TMA cannot run it at all. A launch that stores the operand runs it once, but writes it out.
//
// For example, int4 weights are best unpacked in the K loop for 16 rows, where reading them is all
// the work. For 8,192 rows in tiles of 128, that loop would unpack them 64 times.
#include "passes/analysis/Contiguity.h"
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_STOREOPERANDSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The result of the last map before the operand, if there is one and it could be stored.
Value prologueOf(Value operand) {
  Value root = beforeViews(operand);
  return root.getDefiningOp<MapOp>() && getElementTypeOrSelf(root).getIntOrFloatBitWidth() >= 8
             ? root
             : Value();
}

/// The coordinate that moves by one as a variable, of a batch of matrices, goes from 0 to 1.
std::optional<unsigned> axisAlong(const Position &position, unsigned variable) {
  Triple next{};
  next[variable] = 1;
  for (auto [axis, coordinate] : llvm::enumerate(position.coordinates))
    if (coordinate.evaluate(next) == coordinate.evaluate(Triple{}) + 1)
      return axis;
  return std::nullopt;
}

/// A matmul as it would be with some of its operands stored. It leaves the IR as it found it.
class Trial {
public:
  Trial(MatmulOpInterface op, ArrayRef<Value> stored, const Machine &machine)
      : op(op), machine(machine), b(op), previous(op->getPrevNode()), operands(op->getOperands()) {
    for (OpOperand &use : op.getMatrices())
      if (Value root = beforeViews(use.get()); llvm::is_contained(stored, root))
        use.set(withSource(b, use.get(), MaterializeOp::create(b, op.getLoc(), root)));
  }
  Trial(const Trial &) = delete;
  ~Trial() {
    op->setOperands(operands);
    while (op->getPrevNode() != previous)
      op->getPrevNode()->erase();
  }

  /// With TMA, it anticipates --rock-repack-operands and --rock-orient-gemm.
  double cycles() {
    if (!InstructionSet::of(machine.chip).tma)
      return leastCycles(op, Workload(op, machine));
    Workload given(op, machine);
    if (llvm::none_of(given.operands, std::mem_fn(&Operand::isComputed)))
      for (auto [use, operand] : llvm::zip(op.getMatrices(), given.operands))
        if (operand.loadBytes < vectorBytes || (operand.isTransposed && operand.spansAxes))
          use.set(repacked(b, op.getLoc(), use.get(), operand.depthAxis + 1));
    Workload work(op, machine);
    double least = leastCycles(op, work);
    auto gemm = dyn_cast<GemmOp>(*op);
    if (gemm && !gemm.getScaleA() &&
        (work.operands[Rhs].isComputed || work.m <= usualSize(machine.chip)))
      least = std::min(least, leastCycles(op, transposed(gemm, work)));
    return least;
  }

private:
  Workload transposed(GemmOp gemm, const Workload &work) {
    Value lhs = createTranspose(b, gemm.getLoc(), gemm.getB(), {0, 2, 1});
    Value rhs = createTranspose(b, gemm.getLoc(), gemm.getA(), {0, 2, 1});
    Workload turned(GemmOp::create(b, gemm.getLoc(), lhs, rhs, gemm.getType().getElementType()),
                    machine);
    turned.resultBytes = work.resultBytes;
    turned.extraBytes = work.extraBytes;
    turned.epilogueOps = work.epilogueOps;
    return turned;
  }

  MatmulOpInterface op;
  const Machine &machine;
  OpBuilder b;
  Operation *previous;
  SmallVector<Value> operands;
};

class OperandPlanner {
public:
  OperandPlanner(func::FuncOp function, const Machine &machine)
      : machine(machine), epilogues(function.front()),
        matmuls(llvm::filter_to_vector(function.getOps<MatmulOpInterface>(),
                                       [](MatmulOpInterface op) { return !op.getPlanAttr(); })) {
    for (MatmulOpInterface op : matmuls)
      for (OpOperand &use : op.getMatrices())
        if (Value root = prologueOf(use.get()))
          readers[root].push_back(&use);
  }

  void run() {
    for (MatmulOpInterface op : matmuls) {
      SmallVector<Value, 3> computed;
      for (OpOperand &use : op.getMatrices()) {
        Value root = prologueOf(use.get());
        if (root && (epilogues.originOf(root) || findBuffer(root)))
          store(root);
        else if (root && !llvm::is_contained(computed, root))
          computed.push_back(root);
      }
      for (Value root : cheapestToStore(op, computed)) {
        emitRemark(root.getLoc(),
                   "storing this operand costs less than computing it in its matmul");
        store(root);
      }
    }
  }

private:
  SmallVector<Value, 3> cheapestToStore(MatmulOpInterface op, ArrayRef<Value> computed) const {
    SmallVector<Value, 3> best;
    double least = std::numeric_limits<double>::infinity();
    for (unsigned subset = 0; !computed.empty() && subset < 1U << computed.size(); ++subset) {
      SmallVector<Value, 3> stored;
      double cycles = 0;
      for (auto [number, root] : llvm::enumerate(computed))
        if (subset >> number & 1) {
          stored.push_back(root);
          // The matmuls that read it share the cost.
          cycles += FusionCosts{machine}.toStore(root) / double(readers.at(root).size());
        }
      if (cycles < least)
        cycles += Trial(op, stored, machine).cycles();
      if (cycles < least)
        std::tie(least, best) = std::tie(cycles, stored);
    }
    return best;
  }

  /// The axis of the value that both the columns of the matmul before it and the K of its reader
  /// run along, unless that is the last already. Between two convolutions, these are the channels.
  std::optional<unsigned> betterInnerAxis(Value root, OpOperand &reader) const {
    const Origin *origin = epilogues.originOf(root);
    if (!origin || !isa<GemmOp>(origin->anchor()))
      return std::nullopt;
    Position read{Index::variables(shapeOf(reader.get()))};
    lookThroughViews(reader.get(), read);
    std::optional<unsigned> axis = axisAlong(origin->position, 2);
    return axis != shapeOf(root).size() - 1 &&
                   axis == axisAlong(read, reader.getOperandNumber() == Lhs ? 2 : 1)
               ? axis
               : std::nullopt;
  }

  /// Whether the reader puts the batches of an earlier matmul side by side along its K, as a
  /// projection does with the heads of attention. That one's epilogue can store them so at no cost.
  bool joinsBatches(Value root, OpOperand &reader) const {
    const Origin *origin = epilogues.originOf(reader.get());
    if (!origin || !isa<MatmulOpInterface>(origin->anchor()) || reader.getOperandNumber() != Lhs ||
        readers.at(root).size() > 1 || findBuffer(root) ||
        elementsOf(reader.get()) != elementsOf(root))
      return false;
    return axisAlong(origin->position, 2) == 2 && origin->position.coordinates[2].dependsOn(0);
  }

  /// Other users keep the computed value, so that an epilogue can go on from it.
  void store(Value root) {
    OpOperand &first = *readers.at(root).front();
    if (joinsBatches(root, first))
      return first.set(readBack(first.get()));
    std::optional<unsigned> axis = betterInnerAxis(root, first);
    OpBuilder after(root.getDefiningOp()->getNextNode());
    Value stored =
        axis ? repacked(after, root.getLoc(), root, *axis, /*alignsRows=*/false) : readBack(root);
    for (OpOperand *use : readers.at(root)) {
      OpBuilder b(use->getOwner());
      use->set(withSource(b, use->get(), stored));
    }
  }

  const Machine &machine;
  EpilogueAnalysis epilogues;
  SmallVector<MatmulOpInterface> matmuls;
  DenseMap<Value, SmallVector<OpOperand *>> readers;
};

struct StoreOperands : FunctionPass<impl::StoreOperandsPassBase<StoreOperands>, OperandPlanner> {};

} // namespace
} // namespace chert
