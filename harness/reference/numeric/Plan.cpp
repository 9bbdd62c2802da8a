// The walk toward the inputs: what each node is asked for, and what that costs.
#include "harness/reference/numeric/Access.h"
#include "harness/reference/numeric/Threads.h"

#include <mutex>

namespace chert::reference {
namespace {

/// In multiply-adds.
constexpr double elementWork = 128, readWork = 32;
constexpr double memoryLimit = 0x1p34;
constexpr int64_t taskPositions = int64_t(1) << 18;

class Planner {
public:
  Planner(std::vector<Positions> &demands, llvm::ArrayRef<Positions> earlier, double workLimit,
          Method method)
      : demands(demands), earlier(earlier), workLimit(workLimit), method(method) {}

  bool spend(double amount) { return (work += amount) <= workLimit; }

  /// Asks an operand for `run` elements for each of `demand`.
  void ask(const Node *operand, const Positions &demand, int64_t run) {
    if (isSettledBy(operand, demand, double(demand.size()) * double(run)))
      return;
    if (run == 1 && !operand->as<View>())
      return demands[operand->index].insert(demand);
    threads.forRanges(demand.size() * run, taskPositions, [&](int64_t first, int64_t end) {
      auto positionAt = [&](int64_t offset) {
        int64_t i = first + offset;
        return run == 1 ? demand[i] : demand[i / run] * run + i % run;
      };
      forEachChunk(end - first, positionAt,
                   [&](int64_t, Chunk positions) { insert(operand, positions); });
    });
  }

  /// Passes a node's demand on to its operands. False once the work is past the limit.
  bool passOn(const Node &node) {
    Positions &demand = demands[node.index];
    demand.settle();
    if (demand.size() == 0)
      return true;
    // Most of a node is quicker to plan and to read as a whole.
    if (demand.size() > node.size - node.size / 4)
      demand = Positions::all(node.size);
    if (const auto *softmax = node.as<Softmax>(); softmax && !extendToRows(node, softmax->length))
      return false;
    bool isExponential = node.as<Softmax>() || node.as<LogSumExp>();
    if (!spend(double(demand.size()) * double(runLength(node)) * elementWork *
               (isExponential ? 2 : 1) * (storesMembers(node, method) ? ensembleSize : 1)))
      return false;
    const auto *product = node.as<Product>();
    std::vector<Block> blocks = product ? blocksOf(*product, demand) : std::vector<Block>();
    if (!llvm::all_of(blocks, [&](const Block &block) { return spend(workOf(node, block)); }))
      return false;
    if (!earlier.empty() && earlier[node.index] == demand)
      for (const Node *operand : node.operands)
        demands[operand->beneathViews().index].insert(earlier[operand->beneathViews().index]);
    else if (product)
      askForLines(node, *product, blocks);
    else
      for (auto [number, operand] : llvm::enumerate(node.operands)) {
        // Which of these are needed is not known before their coordinates are.
        bool needsAll = number == 0 ? bool(node.as<Gather>()) : bool(node.as<Scatter>());
        ask(operand, needsAll ? Positions::all(operand->size) : demand, runLength(node));
      }
    return true;
  }

  double work = 0;

private:
  void insert(const Node *operand, Chunk positions) {
    Positions &demand = demands[resolve(operand, positions).index];
    std::scoped_lock lock(mutex);
    demand.insert(positions);
  }

  /// Whether there is no need to list what `count` reads of an operand ask for. A whole node that
  /// reads at least as many elements as its operand has is taken to read them all.
  bool isSettledBy(const Node *operand, const Positions &demand, double count) {
    const Node &source = operand->beneathViews();
    if (source.isComputed() && demand.isAll() && count >= double(source.size))
      demands[source.index] = Positions::all(source.size);
    return !source.isComputed() || demands[source.index].isAll();
  }

  bool extendToRows(const Node &node, int64_t length) {
    Positions &demand = demands[node.index];
    if (demand.isAll())
      return true;
    Positions rows(node.size / length);
    for (int64_t rank = 0; rank < demand.size(); ++rank)
      rows.insert(demand[rank] / length);
    rows.settle();
    if (work + double(rows.size()) * double(length) * elementWork > workLimit)
      return false;
    demand = Positions(node.size);
    ask(&node, rows, length);
    demand.settle();
    return true;
  }

  /// Bounding an operand's own errors takes further products.
  double workOf(const Node &node, const Block &block) const {
    std::array sizes{double(block.lines[0].size()), double(block.lines[1].size())};
    double products = 1, reads = 0;
    for (auto [operand, size] : llvm::zip(node.operands, sizes)) {
      bool isComputed = operand->beneathViews().isComputed();
      bool hasMembers = isComputed && method == Method::Ensemble;
      products = hasMembers ? ensembleSize + 2 : products + (isComputed ? 2 : 0);
      reads += size * (hasMembers ? 4 : 1);
    }
    return double(node.as<Product>()->depth) * (products * sizes[0] * sizes[1] + readWork * reads);
  }

  void askForLines(const Node &node, const Product &product, llvm::ArrayRef<Block> blocks) {
    for (unsigned side : {0, 1}) {
      int64_t allLines = node.size / (side == 0 ? product.columns : product.rows);
      if (isSettledBy(node.operands[side], demands[node.index],
                      double(allLines) * double(product.depth)))
        continue;
      std::vector<std::pair<int64_t, int64_t>> lines;
      for (const Block &block : blocks)
        for (int64_t line : block.lines[side])
          lines.emplace_back(block.batch, line);
      threads.forRanges(
          std::ssize(lines), taskPositions / product.depth + 1, [&](int64_t first, int64_t end) {
            std::vector<int64_t> positions(product.depth);
            for (auto [batch, line] : llvm::ArrayRef(lines).slice(first, end - first)) {
              product.locate[side](batch, line, positions.data());
              insert(node.operands[side], positions);
            }
          });
    }
    for (const Node *lastKeys : llvm::drop_begin(node.operands, 2))
      ask(lastKeys, Positions::all(lastKeys->size), 1);
  }

  std::vector<Positions> &demands;
  /// Those of a similar plan, if there is one.
  llvm::ArrayRef<Positions> earlier;
  double workLimit;
  Method method;
  Threads threads;
  std::mutex mutex;
};

} // namespace

Evaluation::Evaluation(const Graph &graph, const Node &root, Positions asked, Method method)
    : graph(&graph), root(&root), asked(std::move(asked)), method(method) {
  for (size_t index = 0; index <= root.index; ++index)
    demands.emplace_back(graph.nodes()[index].size);
}

std::optional<Evaluation> Evaluation::of(const Graph &graph, const Node &root, Positions positions,
                                         double workLimit, Method method,
                                         const Evaluation *similar) {
  positions.settle();
  Evaluation evaluation(graph, root, std::move(positions), method);
  Planner planner(evaluation.demands,
                  similar ? llvm::ArrayRef(similar->demands) : llvm::ArrayRef<Positions>(),
                  workLimit, method);
  if (!planner.spend(double(evaluation.asked.size()) * elementWork))
    return std::nullopt;
  planner.ask(&root, evaluation.asked, 1);
  for (size_t index = root.index + 1; index-- > 0;)
    if (!planner.passOn(graph.nodes()[index]))
      return std::nullopt;
  evaluation.plannedWork = planner.work;
  return evaluation.peakBytes() <= memoryLimit ? std::optional(std::move(evaluation))
                                               : std::nullopt;
}

std::vector<std::pair<const Node *, llvm::SmallVector<const Node *, 2>>>
Evaluation::schedule() const {
  std::vector<std::pair<const Node *, llvm::SmallVector<const Node *, 2>>> steps;
  std::vector<bool> isReadLater(demands.size());
  for (size_t index = demands.size(); index-- > 0;) {
    if (demands[index].size() == 0)
      continue;
    auto &[node, released] = steps.emplace_back();
    node = &graph->nodes()[index];
    for (const Node *operand : node->operands)
      if (const Node &source = operand->beneathViews(); !isReadLater[source.index]) {
        isReadLater[source.index] = true;
        released.push_back(&source);
      }
  }
  std::ranges::reverse(steps);
  return steps;
}

double Evaluation::peakBytes() const {
  auto bytesOf = [&](const Node *node) {
    return double(demands[node->index].size()) *
           double(sizeof(Interval) + (storesMembers(*node, method) ? sizeof(Members) : 0));
  };
  double live = 0, peak = 0;
  for (const auto &[node, released] : schedule()) {
    peak = std::max(peak, live += bytesOf(node));
    for (const Node *dead : released)
      live -= bytesOf(dead);
  }
  return peak;
}

} // namespace chert::reference
