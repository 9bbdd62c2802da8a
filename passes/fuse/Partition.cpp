#include "dialect/rock/Launch.h"
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Weights.h"
#include "passes/common/Locations.h"
#include "passes/common/Module.h"
#include "passes/common/Source.h"
#include "passes/fuse/KernelNames.h"
#include "passes/fuse/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PARTITIONPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// One buffer that a kernel writes.
struct Output {
  Value value;
  /// The value through which later kernels read the buffer, if any does.
  Value readAs;
  std::optional<unsigned> result;
};

struct Kernel {
  /// Where in the function it runs: at its anchor, if it has one.
  Operation *place;
  SmallVector<Output> outputs;
};

class Partitioner {
public:
  Partitioner(func::FuncOp host, ModuleOp kernels, llvm::StringSet<> &names)
      : host(host), block(host.front()), epilogues(block), fixed(valuesOfEveryCall(block)),
        kernels(kernels), names(names) {}

  void run() {
    collectOutputs();
    llvm::stable_sort(list, [](const Kernel &a, const Kernel &b) {
      return a.place != b.place && a.place->isBeforeInBlock(b.place);
    });
    auto old = llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
    for (Value argument : block.getArguments())
      buffers[argument] = argument;
    for (size_t next = 0; next < list.size();) {
      bool isFirst = next == 0;
      Kernel kernel = list[next++];
      for (; next < list.size() && canShareLaunch(kernel, list[next]); ++next)
        kernel.outputs.append(list[next].outputs);
      outline(kernel, /*isAlone=*/isFirst && next == list.size());
    }
    for (Operation *op : llvm::reverse(old))
      op->erase();
  }

private:
  /// The buffer that the output updates, or null.
  static Value updatedBy(const Output &output) {
    auto scatter = output.value.getDefiningOp<rock::ScatterOp>();
    return scatter && output.readAs == output.value && isBuffer(scatter)
               ? rock::beforeReshapes(scatter.getDest())
               : nullptr;
  }

  /// `place` is for a value that follows no anchor, and so has a kernel to itself.
  void addOutput(const Output &output, Operation *place) {
    Operation *anchor =
        isBuffer(output.value) && !updatedBy(output) ? nullptr : epilogues.anchorOf(output.value);
    auto entry = anchor ? numbers.try_emplace(anchor, list.size()).first->second : list.size();
    if (entry == list.size())
      list.push_back({anchor ? anchor : place});
    if (output.readAs)
      written[output.readAs] = {entry, list[entry].outputs.size()};
    list[entry].outputs.push_back(output);
  }

  void collectOutputs() {
    for (Value cut : epilogues.cuts())
      addOutput({cut, cut}, nullptr);
    for (auto op : block.getOps<rock::MaterializeOp>())
      addOutput({op.getSource(), op.getResult()}, op);
    for (auto op : block.getOps<rock::ScatterOp>())
      if (isBuffer(op))
        addOutput({op, op}, op);
    for (auto [number, value] : llvm::enumerate(block.getTerminator()->getOperands())) {
      Value whole = rock::beforeReshapes(value);
      auto found =
          written.find(whole.getDefiningOp<rock::ScatterOp>() && isBuffer(whole) ? whole : value);
      Output *same = found == written.end()
                         ? nullptr
                         : &list[found->second.first].outputs[found->second.second];
      if (same && !same->result && !host.getResultAttr(number, rock::accumulateAttrName))
        same->result = number;
      else
        addOutput({value, Value(), number}, block.getTerminator());
    }
  }

  /// Element-wise kernels that do not read each other's results run side by side in one launch, as
  /// the repacking of an image and of its filter do. One of weights stays apart, since it runs only
  /// once.
  bool canShareLaunch(const Kernel &kernel, const Kernel &next) const {
    constexpr size_t mostOutputs = 4;
    auto isElementwise = [&](const Kernel &one) {
      return !epilogues.isAnchor(one.place) &&
             !one.outputs.front().value.getDefiningOp<rock::PackOp>() &&
             (asksForOneLaunch(host) || !fixed.contains(one.outputs.front().value));
    };
    // An update must follow the kernels that write its buffer, and those that read it.
    if (Value updated = updatedBy(next.outputs.front());
        updated &&
        (!buffers.contains(updated) || llvm::is_contained(sliceOf(kernel).second, updated)))
      return false;
    auto isPending = [&](Operation *op) {
      return isBuffer(op->getResult(0)) && op->getResult(0) != next.outputs.front().readAs;
    };
    return (kernel.outputs.size() < mostOutputs || asksForOneLaunch(host)) &&
           isElementwise(kernel) && isElementwise(next) &&
           llvm::none_of(sliceOf(next).first, isPending);
  }

  /// A name that every assembler takes, and that no other kernel has.
  std::string freshName(const std::string &work) {
    std::string stem = host.getName().str();
    std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
    if (stem.empty() || !llvm::isAlpha(stem[0]))
      stem.insert(0, "k");
    stem += work;
    std::string name = stem;
    while (!names.insert(name).second)
      name = stem + "_" + std::to_string(++suffixes[stem]);
    return name;
  }

  /// The ops that compute the kernel's outputs, in order, and the buffers that they read.
  std::pair<SmallVector<Operation *>, SmallVector<Value>> sliceOf(const Kernel &kernel) const {
    llvm::SetVector<Value> needed;
    llvm::SetVector<Operation *> ops;
    SmallVector<Value> inputs;
    for (const Output &output : kernel.outputs)
      needed.insert(output.value);
    for (size_t next = 0; next < needed.size(); ++next) {
      Value value = needed[next];
      if (buffers.contains(value))
        inputs.push_back(value);
      else if (ops.insert(value.getDefiningOp()))
        for (OpOperand &use : value.getDefiningOp()->getOpOperands())
          if (!isa<rock::ScatterOp>(use.getOwner()) || use.getOperandNumber() != 1)
            needed.insert(use.get());
    }
    SmallVector<Operation *> ordered(ops.takeVector());
    llvm::sort(ordered, [](Operation *a, Operation *b) { return a != b && a->isBeforeInBlock(b); });
    // A function that is one kernel keeps the order of its arguments.
    llvm::stable_sort(inputs, [](Value a, Value b) {
      auto number = [](Value v) {
        return isa<BlockArgument>(v) ? cast<BlockArgument>(v).getArgNumber() : ~0U;
      };
      return number(a) < number(b);
    });
    return {ordered, inputs};
  }

  void outline(const Kernel &kernel, bool isAlone) {
    auto [ops, inputs] = sliceOf(kernel);
    auto values = llvm::map_to_vector(kernel.outputs, [](const Output &o) { return o.value; });
    Location loc = kernel.place->getLoc();
    auto b = OpBuilder::atBlockEnd(kernels.getBody());
    auto function = func::FuncOp::create(
        b, loc, freshName(isAlone ? "" : "_" + nameOfWork(ops)),
        b.getFunctionType(ValueRange(inputs).getTypes(), ValueRange(values).getTypes()));
    if (Attribute units = host->getAttr(rock::computeUnitsAttrName))
      function->setAttr(rock::computeUnitsAttrName, units);
    b.setInsertionPointToStart(function.addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, function.getArguments());
    for (Operation *op : ops) {
      auto scatter = dyn_cast<rock::ScatterOp>(op);
      Value gaps = scatter ? rock::UnwrittenOp::create(b, loc, scatter.getType()) : Value();
      Operation *copy = b.clone(*op, mapping);
      if (scatter)
        cast<rock::ScatterOp>(copy).getDestMutable().set(gaps);
    }
    func::ReturnOp::create(b, loc,
                           llvm::map_to_vector(values, [&](Value v) { return mapping.lookup(v); }));

    b.setInsertionPoint(block.getTerminator());
    auto launch = rock::LaunchOp::create(
        b, loc, function.getResultTypes(), rock::kernelSymbol(function.getNameAttr()),
        llvm::map_to_vector(inputs, [&](Value v) { return buffers.at(v); }), rock::LaunchAttr(),
        sourceLocations(function, block.getTerminator()->getLoc()), rock::ResourcesAttr(),
        /*when=*/nullptr);
    for (auto [number, output] : llvm::enumerate(kernel.outputs)) {
      Value buffer = launch.getResult(number);
      if (Value old = updatedBy(output))
        buffer = rock::OverwriteOp::create(
            b, loc, output.result ? host.getResultTypes()[*output.result] : buffer.getType(),
            buffers.at(old), buffer);
      if (output.readAs)
        buffers[output.readAs] = buffer;
      if (!output.result)
        continue;
      block.getTerminator()->setOperand(*output.result, buffer);
      if (host.getResultAttr(*output.result, rock::accumulateAttrName))
        function.setResultAttr(number, rock::accumulateAttrName, b.getUnitAttr());
    }
  }

  func::FuncOp host;
  Block &block;
  EpilogueAnalysis epilogues;
  DenseSet<Value> fixed;
  ModuleOp kernels;
  llvm::StringSet<> &names;
  llvm::StringMap<int64_t> suffixes;

  std::vector<Kernel> list;
  DenseMap<Operation *, size_t> numbers;
  /// The kernel and the output that each stored value is.
  DenseMap<Value, std::pair<size_t, size_t>> written;
  /// For each value that has been stored so far, the host function's tensor that holds it.
  DenseMap<Value, Value> buffers;
};

LogicalResult checkUpdates(func::FuncOp function) {
  for (auto scatter : function.getOps<rock::ScatterOp>())
    if (isBuffer(scatter) && !isBuffer(rock::beforeReshapes(scatter.getDest())))
      return scatter.emitOpError("updates no buffer: run --rock-store-indices first");
  return success();
}

struct Partition : impl::PartitionPassBase<Partition> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (Operation *taken = module.lookupSymbol(rock::kernelsName)) {
      taken->emitError("this name is for the kernels that are yet to be made");
      return signalPassFailure();
    }
    recordSource(module);
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    auto b = OpBuilder::atBlockEnd(module.getBody());
    auto kernels = ModuleOp::create(b, module.getLoc(), rock::kernelsName);
    llvm::StringSet<> names;
    for (func::FuncOp function : functions) {
      if (function.isExternal())
        continue;
      if (failed(checkKernelLevel(function)) || failed(checkUpdates(function)))
        return signalPassFailure();
      Partitioner(function, kernels, names).run();
    }
  }
};

} // namespace
} // namespace chert
