// A value that lies in no epilogue is computed by every kernel that reads it. In a chain
//
//   %x1 = map add %x0, %a      %s1 = reduce %x1
//   %x2 = map add %x1, %b      %s2 = reduce %x2      ...
//
// the n-th reduction would read n + 1 tensors. A backward walk counts how often each value would be
// computed, and a forward walk stores it as soon as that costs more than a launch would.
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

#define GEN_PASS_DEF_STORESHAREDPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// A map passes only its first few readers on to its inputs. For the later ones, something on
/// the way will have been stored.
constexpr size_t inheritedReaders = 2;
/// A thread's elements share the work on a broadcast value. It has more of them in a matmul.
constexpr double elementsPerThread = 8, elementsPerAccumulator = 64;
/// Repeating more ops than this in each kernel would make a program's size quadratic.
constexpr double mostRepeatedOps = 64;

struct Reader {
  /// Where the kernel runs, and which of the function's results it is for, if it has no anchor.
  Operation *place;
  unsigned result;
  /// How many elements of the value it computes.
  double evaluations;
};

struct Readers {
  /// Maps in one kernel share their inputs, while each view reads other elements.
  void add(const Reader &reader, bool isView) {
    auto *known = llvm::find_if(kernels, [&](const Reader &other) {
      return other.place == reader.place && other.result == reader.result;
    });
    if (known == kernels.end())
      kernels.push_back(reader);
    else if (isView)
      known->evaluations += reader.evaluations;
    else
      known->evaluations = std::max(known->evaluations, reader.evaluations);
  }

  double evaluations() const {
    return llvm::sum_of(llvm::map_range(kernels, std::mem_fn(&Reader::evaluations)));
  }

  /// In the order of their launches.
  SmallVector<Reader, 4> kernels;
  /// They all read it through one later map, which is the better value to store.
  bool followOneMap = false;
};

unsigned bitsIn(Value tensor) { return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth(); }

/// Whether nothing but another `rock.materialize` reads the buffer, through a few views.
bool isOnlyCopied(MaterializeOp stored) {
  constexpr int mostViews = 4;
  Operation *op = stored;
  for (int views = 0; views <= mostViews && op->hasOneUse(); ++views) {
    op = *op->user_begin();
    if (!isa<ViewOp>(op))
      return isa<MaterializeOp>(op);
  }
  return false;
}

class SharedValuePlanner {
public:
  SharedValuePlanner(func::FuncOp function, const Machine &machine)
      : block(function.front()), costs{machine}, epilogues(block) {}

  void run() {
    for (auto stored : llvm::make_early_inc_range(block.getOps<MaterializeOp>()))
      if (Value source = stored.getSource();
          source.getDefiningOp<MapOp>() && !epilogues.originOf(source) && isOnlyCopied(stored)) {
        stored.replaceAllUsesWith(source);
        stored.erase();
      }
    for (Operation &op : llvm::reverse(block))
      if (isa<MapOp, ViewOp>(op) && !epilogues.originOf(op.getResult(0)))
        countReaders(op.getResult(0));
    for (Value value : llvm::to_vector_of<Value>(block.getOps<MapOp>()))
      if (auto found = readers.find(value);
          found != readers.end() && bitsIn(value) >= 8 && isWorthStoring(value, found->second))
        store(value, found->second.kernels.front().place);
  }

private:
  void countReaders(Value value) {
    Readers all;
    double throughOneMap = 0;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (isa<func::ReturnOp>(user)) {
        all.add({user, use.getOperandNumber(), elementsOf(value)}, /*isView=*/false);
        continue;
      }
      auto later = readers.find(user->getResult(0));
      if (later == readers.end()) {
        const Origin *origin = epilogues.originOf(user->getResult(0));
        all.add({origin ? origin->anchor() : user, 0, elementsOf(value)}, /*isView=*/false);
        continue;
      }
      auto view = dyn_cast<ViewOp>(user);
      bool isRepeated = view && repeats(view);
      double repetitions = isRepeated ? elementsOf(view) / elementsOf(value) : 1;
      double inherited = 0;
      ArrayRef<Reader> kernels = later->second.kernels;
      for (Reader reader : view ? kernels : kernels.take_front(inheritedReaders)) {
        reader.evaluations /= std::min(
            repetitions, isa<GemmOp>(reader.place) ? elementsPerAccumulator : elementsPerThread);
        inherited += reader.evaluations;
        all.add(reader, bool(view));
      }
      if (!view || (!isRepeated && later->second.followOneMap))
        throughOneMap = std::max(throughOneMap, inherited);
    }
    llvm::stable_sort(all.kernels, [](const Reader &a, const Reader &b) {
      return a.place != b.place && a.place->isBeforeInBlock(b.place);
    });
    all.followOneMap = throughOneMap >= all.evaluations();
    readers[value] = std::move(all);
  }

  bool isWorthStoring(Value value, const Readers &all) const {
    auto kernels = double(all.kernels.size());
    if (all.followOneMap || (kernels == 1 && all.evaluations() <= elementsOf(value)))
      return false;
    Recomputation work(value);
    if (kernels > 1 && work.ops > mostRepeatedOps)
      return true;
    auto cyclesFor = [&](double bytes, double ops) {
      return std::max(costs.toMove(kernels * bytes), costs.toCompute(all.evaluations() * ops));
    };
    double again = cyclesFor(work.bytes, work.ops), reading = cyclesFor(bytesOf(value), 1);
    // If it is stored anyway, its other readers might as well read that.
    return reading + (findBuffer(value) ? 0 : costs.toStore(value)) < again;
  }

  /// The buffer must be written before its first reader, whose anchor may stand before the value.
  static void store(Value value, Operation *firstReader) {
    // Its readers can widen it themselves.
    for (auto map = value.getDefiningOp<MapOp>();
         map.getInputs().size() == 1 && !findBuffer(value);) {
      map = map.getInputs()[0].getDefiningOp<MapOp>();
      if (!map || !map->hasOneUse() || bitsIn(map) >= bitsIn(value) || bitsIn(map) < 8)
        break;
      value = map;
    }
    if (!findBuffer(value))
      emitRemark(value.getLoc(), "storing this value costs less than computing it for each reader");
    Value stored = readBack(value);
    auto buffer = beforeViews(stored).getDefiningOp<MaterializeOp>();
    // The reshapes on the way to the buffer keep the computed value.
    Operation *first = buffer;
    while (first->getOperand(0) != value)
      first = first->getOperand(0).getDefiningOp();
    value.replaceAllUsesExcept(stored, first);
    if (firstReader->isBeforeInBlock(buffer) && !isa<MaterializeOp>(firstReader))
      hoistAbove(buffer, firstReader);
  }

  Block &block;
  FusionCosts costs;
  EpilogueAnalysis epilogues;
  /// For each view and map outside the epilogues.
  DenseMap<Value, Readers> readers;
};

struct StoreShared : FunctionPass<impl::StoreSharedPassBase<StoreShared>, SharedValuePlanner> {};

} // namespace
} // namespace chert
