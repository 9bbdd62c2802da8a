#include "dialect/migraphx/MIGraphX.h"
#include "harness/fuzz/Shrink.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/StringSet.h"

#include <set>

using namespace mlir;

namespace chert {
namespace {

using Resize = function_ref<int64_t(int64_t)>;

/// The ops of the functions' bodies that compute something.
SmallVector<Operation *> opsOf(ModuleOp module) {
  SmallVector<Operation *> ops;
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      llvm::append_range(ops, llvm::make_pointer_range(function.front().without_terminator()));
  return ops;
}

std::set<int64_t> lengthsIn(ModuleOp module) {
  std::set<int64_t> lengths;
  for (Operation *op : opsOf(module))
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (auto type = dyn_cast<ShapedType>(value.getType()); type && type.hasRank())
        lengths.insert(type.getShape().begin(), type.getShape().end());
  return lengths;
}

void setResults(func::FuncOp function, ValueRange results) {
  function.front().getTerminator()->setOperands(SmallVector<Value>(results));
  function.removeResAttrsAttr();
  function.setType(FunctionType::get(function.getContext(), function.getArgumentTypes(),
                                     function.front().getTerminator()->getOperandTypes()));
}

void dropUnused(ModuleOp module) {
  SmallVector<Operation *> ops = opsOf(module);
  for (Operation *op : llvm::reverse(ops))
    if (isOpTriviallyDead(op))
      op->erase();
  for (auto function : module.getOps<func::FuncOp>())
    for (unsigned i = function.isExternal() ? 0 : function.getNumArguments(); i-- > 0;)
      if (function.getArgument(i).use_empty())
        std::ignore = function.eraseArgument(i);
}

/// Broadcast axes stay so, and the others keep their order in memory.
Type resized(migraphx::StridedType type, Resize resize) {
  auto shape = llvm::map_to_vector(type.getShape(), resize);
  if (shape == type.getShape())
    return type;
  SmallVector<int64_t> strides(type.getStrides());
  int64_t stride = 1;
  auto order = type.getMemoryOrder();
  for (int64_t axis : llvm::reverse(order))
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  return migraphx::StridedType::get(shape, strides, type.getElementType());
}

void resizeAll(ModuleOp module, Resize resize) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](migraphx::StridedType type) { return resized(type, resize); });
  auto resizedTensor = [&](ShapedType type) {
    return type.clone(llvm::map_to_vector(type.getShape(), resize));
  };
  replacer.addReplacement([&](RankedTensorType type) -> Type { return resizedTensor(type); });
  replacer.addReplacement([&](DenseElementsAttr values) -> Attribute {
    ShapedType type = resizedTensor(values.getType());
    if (values.isSplat())
      return values.resizeSplat(type);
    auto elements = llvm::to_vector(values.getValues<Attribute>());
    return DenseElementsAttr::get(type, ArrayRef(elements).take_front(type.getNumElements()));
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  for (Operation *op : opsOf(module)) {
    for (StringRef name : {"static_output_shape", "static_sizes"})
      if (auto list = op->getAttrOfType<DenseI64ArrayAttr>(name))
        op->setAttr(
            name, Builder(op).getDenseI64ArrayAttr(llvm::map_to_vector(list.asArrayRef(), resize)));
    for (StringRef name : {"dims", "out_lens", "ends"})
      if (auto list = op->getAttrOfType<ArrayAttr>(name))
        op->setAttr(name, Builder(op).getI64ArrayAttr(
                              llvm::map_to_vector(migraphx::integersOf(list), resize)));
  }
}

class GraphShrinker {
public:
  GraphShrinker(ModuleOp module, function_ref<bool(ModuleOp)> stillFails)
      : best(module.clone()), stillFails(stillFails) {}

  OwningOpRef<ModuleOp> run() && {
    do {
      shrunk = false;
      dropFunctions();
      bisect();
      cutTails();
      cutHeads();
      bypassOps();
      lowerSizes();
    } while (shrunk);
    return std::move(best);
  }

private:
  /// Keeps a changed copy if it is new, legal and still fails.
  bool attempt(function_ref<void(ModuleOp)> change) {
    OwningOpRef<ModuleOp> copy = best->clone();
    change(*copy);
    dropUnused(*copy);
    std::string text;
    llvm::raw_string_ostream os(text);
    copy->print(os, OpPrintingFlags().printGenericOpForm());
    if (!tried.insert(text).second || failed(verify(*copy)) || !stillFails(*copy))
      return false;
    best = std::move(copy);
    return shrunk = true;
  }

  bool attemptOn(size_t index, function_ref<void(Operation *, func::FuncOp)> change) {
    return index < opsOf(*best).size() && attempt([&](ModuleOp module) {
             Operation *op = opsOf(module)[index];
             change(op, op->getParentOfType<func::FuncOp>());
           });
  }

  void dropFunctions() {
    for (size_t i = best->getBody()->getOperations().size(); i-- > 0;)
      if (!llvm::hasSingleElement(*best->getBody()))
        attempt([&](ModuleOp module) { std::next(module.begin(), ssize_t(i))->erase(); });
  }

  /// Shortens a whole model in few trials. It returns all that the dropped ops read, so that the
  /// others stay in use.
  void bisect() {
    constexpr size_t leastStep = 8;
    auto cut = [](Operation *first, func::FuncOp function) {
      SmallVector<Value> live;
      auto isDropped = [&](Operation *user) {
        return !function.front().findAncestorOpInBlock(*user)->isBeforeInBlock(first);
      };
      for (Operation &op : llvm::make_range(function.front().begin(), first->getIterator()))
        for (Value value : op.getResults())
          if (op.getNumOperands() && isa<ShapedType>(value.getType()) &&
              llvm::any_of(value.getUsers(), isDropped))
            live.push_back(value);
      setResults(function, live);
    };
    for (size_t step = opsOf(*best).size() / 2; step >= leastStep; step /= 2)
      attemptOn(opsOf(*best).size() - step, cut);
  }

  /// Returns one value alone, the earliest that will do.
  void cutTails() {
    for (size_t i = 0; i < opsOf(*best).size(); ++i)
      for (unsigned result : llvm::seq(opsOf(*best)[i]->getNumResults()))
        if (attemptOn(i, [&](Operation *op, func::FuncOp function) {
              setResults(function, op->getResult(result));
            }))
          return;
  }

  /// Takes a value as an argument instead of computing it.
  void cutHeads() {
    for (size_t i = opsOf(*best).size(); i-- > 0;)
      attemptOn(i, [](Operation *op, func::FuncOp function) {
        for (Value result : op->getResults()) {
          std::ignore = function.insertArgument(function.getNumArguments(), result.getType(), {},
                                                op->getLoc());
          result.replaceAllUsesWith(function.getArguments().back());
        }
      });
  }

  void bypassOps() {
    for (size_t i = opsOf(*best).size(); i-- > 0;) {
      attemptOn(i, [](Operation *op, func::FuncOp) { op->removeAttr("perf_config"); });
      for (unsigned operand = 0;
           i < opsOf(*best).size() && operand < opsOf(*best)[i]->getNumOperands(); ++operand)
        attemptOn(i, [&](Operation *op, func::FuncOp function) {
          if (op->getNumResults() != 1)
            return;
          op->getResult(0).replaceAllUsesWith(op->getOperand(operand));
          setResults(function, function.front().getTerminator()->getOperands());
        });
    }
  }

  /// Axes that must agree have equal lengths, so a length changes everywhere at once. A reshape
  /// needs its multiples to follow, and a convolution its neighbours.
  void lowerSizes() {
    constexpr int64_t nearby = 8;
    std::set<int64_t> lengths = lengthsIn(*best);
    for (int64_t from : llvm::reverse(lengths))
      for (int64_t to : smallerNumbers(from, 1)) {
        auto equal = [&](int64_t length) { return length == from ? to : length; };
        auto multiples = [&](int64_t length) {
          return length > 0 && length % from == 0 ? length / from * to : length;
        };
        auto neighbours = [&](int64_t length) {
          return length >= from && length <= from + nearby ? length - from + to : length;
        };
        if (llvm::any_of(std::array<Resize, 3>{equal, multiples, neighbours}, [&](Resize resize) {
              return attempt([&](ModuleOp module) { resizeAll(module, resize); });
            }))
          break;
      }
  }

  OwningOpRef<ModuleOp> best;
  function_ref<bool(ModuleOp)> stillFails;
  llvm::StringSet<> tried;
  bool shrunk = false;
};

} // namespace

OwningOpRef<ModuleOp> shrinkGraph(ModuleOp module, function_ref<bool(ModuleOp)> stillFails) {
  return GraphShrinker(module, stillFails).run();
}

} // namespace chert
