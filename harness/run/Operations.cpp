#include "harness/run/Operations.h"

#include "dialect/rock/Views.h"
#include "dialect/tile/Tile.h"
#include "harness/reference/Inputs.h"
#include "harness/reference/Reference.h"
#include "harness/reference/numeric/Evaluation.h"
#include "passes/Pipelines.h"
#include "passes/common/Module.h"
#include "support/Failure.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

using namespace mlir;
using llvm::Expected;

namespace chert {
namespace {

double product(const Sizes &sizes) { return llvm::product_of(sizes.values(), 1.0); }

/// Adds ops that count the keys which each query sees.
Value keysOfEachQuery(rock::AttentionOp attention, const Sizes &shape) {
  ImplicitLocOpBuilder b(attention.getLoc(), attention);
  SmallVector<Index> at = Index::variables(shape);
  auto orElse = [&](Value perBatch, const Size &key) {
    return perBatch ? rock::createView(b, b.getLoc(), perBatch, shape, at[0])
                    : rock::createIndexTensor(b, b.getLoc(), shape, key);
  };
  SmallVector<Value> inputs{rock::createIndexTensor(b, b.getLoc(), shape, at[2]),
                            orElse(attention.getFirst(), 0), orElse(attention.getLast(), shape[2])};
  if (attention.getMask())
    inputs.push_back(attention.getMask());
  Value seen = rock::createMap(b, b.getLoc(), inputs, [&](ValueRange x) {
    Value above = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, x[0], x[1]);
    Value all = arith::AndIOp::create(
        b, above, arith::CmpIOp::create(b, arith::CmpIPredicate::sle, x[0], x[2]));
    return arith::ExtUIOp::create(b, b.getI32Type(),
                                  x.size() > 3 ? arith::AndIOp::create(b, all, x[3]) : all);
  });
  return b.createOrFold<rock::ReduceOp>(rock::tensorType({shape[0], shape[1], 1}, b.getI32Type()),
                                        rock::Combiner::Sum, seen);
}

/// The mean of a tensor of the function, by the reference. `original` names the function's inputs.
Expected<double> meanOf(Value tensor, int64_t samples, const Signature &original,
                        const NamedTensors &given) {
  IRMapping mapping;
  OwningOpRef<ModuleOp> module = ModuleOp::create(tensor.getLoc());
  auto function = cast<func::FuncOp>(tensor.getParentBlock()->getParentOp()->clone(mapping));
  module->push_back(function);
  function.front().back().setOperands(mapping.lookup(tensor));
  function.removeResAttrsAttr();
  function.setType(function.getFunctionType().clone(function.getArgumentTypes(), tensor.getType()));
  eraseDeadOps(function);
  llvm::BitVector unused;
  SmallVector<std::string> names;
  for (auto [argument, parameter] : llvm::zip(function.getArguments(), original.arguments)) {
    unused.push_back(argument.use_empty());
    if (!argument.use_empty())
      names.push_back(parameter.name);
  }
  std::ignore = function.eraseArguments(unused);

  auto signatures = signaturesOf(*module);
  if (!signatures)
    return signatures.takeError();
  const Signature &signature = signatures->front();
  NamedTensors tensors;
  for (auto [name, parameter] : llvm::zip(names, signature.arguments))
    if (auto found = llvm::expectedToOptional(findTensor(given, name, parameter)))
      tensors.emplace(parameter.name, *found);
  if (llvm::Error error = completeInputs(signature, /*seed=*/0, tensors))
    return error;
  auto read = reference::Reference::of(signature);
  if (!read)
    return read.takeError();

  const reference::Node &node = *read->results[0].node;
  reference::Positions rows(node.size);
  // Steps of the golden ratio keep in time with no axis. With its mirror image, each row gives the
  // exact mean of a causal mask.
  for (int64_t i = 0; i < std::min(samples, node.size); i += 2) {
    int64_t row =
        samples >= node.size
            ? i / 2
            : int64_t(std::fmod(double(i) / 2 * std::numbers::phi, 1) * double(node.size));
    rows.insert(row);
    rows.insert(node.size - 1 - row);
  }
  auto evaluation =
      reference::Evaluation::of(read->graph, node, rows, INFINITY, reference::Method::Intervals);
  if (!evaluation)
    return badInput("the masks are too large to count the work that they leave");
  auto inputs = llvm::map_to_vector(signature.arguments,
                                    [&](const Parameter &p) { return tensors.at(p.name); });
  std::vector<reference::Interval> counts = evaluation->run(inputs);
  return llvm::sum_of(llvm::map_range(counts, std::mem_fn(&reference::Interval::middle))) /
         double(counts.size());
}

Expected<double> multiplyAdds(rock::AttentionOp attention, const Signature &signature,
                              const NamedTensors &inputs, int64_t mostScores) {
  Sizes queries = rock::shapeOf(attention.getQueries()),
        values = rock::shapeOf(attention.getValues());
  Expected<double> keys =
      attention.getMask() || attention.getFirst() || attention.getLast()
          ? meanOf(keysOfEachQuery(attention, {queries[0], queries[1], values[1]}),
                   mostScores / values[1].value() + 1, signature, inputs)
          : product(values[1]);
  return keys ? Expected<double>(*keys * product({queries[0], queries[1], queries[2] + values[2]}))
              : keys.takeError();
}

} // namespace

Expected<double> countOperations(const Source &source, const NamedTensors &inputs,
                                 int64_t mostScores) {
  OwningOpRef<ModuleOp> module = (source.fixed ? source.fixed : source.module).get().clone();
  PassManager pm(module->getContext());
  addImportPasses(pm);
  if (llvm::Error error = runPasses(pm, *module))
    return error;
  mostScores /= std::max<int64_t>(std::ssize(tile::collect<rock::AttentionOp>(*module)), 1);
  double count = 0;
  for (const Signature &signature : source.signatures)
    for (Operation &op : module->lookupSymbol<func::FuncOp>(signature.name).getOps()) {
      if (auto gemm = dyn_cast<rock::GemmOp>(op))
        count += product(rock::shapeOf(gemm.getResult())) * product(rock::shapeOf(gemm.getA())[2]);
      else if (auto conv = dyn_cast<rock::ConvOp>(op))
        count += product(conv.getOutputShape()) * product(conv.getFilterShape().drop_front(2));
      else if (auto attention = dyn_cast<rock::AttentionOp>(op)) {
        Expected<double> own = multiplyAdds(attention, signature, inputs, mostScores);
        if (!own)
          return own;
        count += *own;
      }
    }
  return 2 * count;
}

} // namespace chert
