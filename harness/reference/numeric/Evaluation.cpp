#include "harness/reference/numeric/Evaluation.h"

using llvm::ArrayRef;
using llvm::MutableArrayRef;

namespace chert::reference {
namespace {

constexpr int64_t chunkSize = 2048;

/// In multiply-adds. The first also bounds the memory: an element that is held takes 24 bytes.
constexpr double elementWork = 128, readWork = 32;

using Chunk = MutableArrayRef<int64_t>;

/// Follows the views above a node, changing the positions as it goes.
const Node &resolve(const Node *node, Chunk positions) {
  for (; node->as<View>(); node = node->operands[0])
    node->as<View>()->remap(positions);
  return *node;
}

/// Visits `count` positions a chunk at a time, with the offset of each chunk.
template <typename PositionAt, typename Visit>
void forEachChunk(int64_t count, PositionAt positionAt, Visit visit) {
  std::array<int64_t, chunkSize> positions;
  for (int64_t first = 0; first < count; first += chunkSize) {
    int64_t size = std::min(chunkSize, count - first);
    for (int64_t i = 0; i < size; ++i)
      positions[i] = positionAt(first + i);
    visit(first, Chunk(positions.data(), size));
  }
}

/// Rows of one matrix that are asked for the same columns. Its results start at rank `first`.
struct Block {
  int64_t first = 0, batch = 0;
  std::array<std::vector<int64_t>, 2> lines;
};

/// Stops early if `visit` says false.
bool forEachBlock(const Product &product, const Positions &demand,
                  llvm::function_ref<bool(const Block &)> visit) {
  Block block;
  auto &[rows, columns] = block.lines;
  std::vector<int64_t> asked;
  for (int64_t rank = 0; rank < demand.size();) {
    int64_t first = rank, line = demand[rank] / product.columns, start = line * product.columns;
    for (asked.clear(); rank < demand.size() && demand[rank] < start + product.columns; ++rank)
      asked.push_back(demand[rank] - start);
    if (line / product.rows != block.batch || asked != columns) {
      if (!rows.empty() && !visit(block))
        return false;
      block = {first, line / product.rows, {{{}, asked}}};
    }
    rows.push_back(line % product.rows);
  }
  return visit(block);
}

/// Bounding an operand's own errors takes further products.
double productWork(const Node &node, double rows, double columns) {
  double perTerm = 1;
  for (const Node *operand : node.operands)
    perTerm += operand->beneathViews().isComputed() ? 2 : 0;
  return double(node.as<Product>()->depth) *
         (perTerm * rows * columns + readWork * (rows + columns));
}

/// How many consecutive elements of its operand each element of a reduction reads; 1 for others.
int64_t runLength(const Node &node) {
  if (const auto *reduction = node.as<Reduction>())
    return reduction->length;
  if (const auto *logSumExp = node.as<LogSumExp>())
    return logSumExp->softmax.length;
  return 1;
}

/// All but that of a product's terms.
double elementsWork(const Node &node, int64_t count) {
  bool isExponential = node.as<Softmax>() || node.as<LogSumExp>();
  return double(count) * double(runLength(node)) * elementWork * (isExponential ? 2 : 1);
}

/// The walk toward the inputs.
class Planner {
public:
  Planner(std::vector<Positions> &demands, double workLeft)
      : demands(demands), workLeft(workLeft) {}

  void ask(const Node *node, Chunk positions) {
    if (node->beneathViews().isComputed())
      demands[resolve(node, positions).index].insert(positions);
  }

  /// Passes a node's demand on to its operands. False once the work is past the limit.
  bool passOn(const Node &node) {
    Positions &demand = demands[node.index];
    demand.settle();
    if (demand.size() == 0)
      return true;
    if (const auto *softmax = node.as<Softmax>(); softmax && !extendToRows(demand, softmax->length))
      return false;
    if (!spend(elementsWork(node, demand.size())))
      return false;
    if (const auto *product = node.as<Product>())
      return forEachBlock(*product, demand, [&](const Block &block) { return ask(node, block); });
    int64_t run = runLength(node);
    auto positionAt = [&](int64_t i) {
      return run == 1 ? demand[i] : demand[i / run] * run + i % run;
    };
    for (const Node *operand : node.operands)
      if (operand->beneathViews().isComputed())
        forEachChunk(demand.size() * run, positionAt,
                     [&](int64_t, Chunk positions) { ask(operand, positions); });
    return true;
  }

private:
  bool spend(double work) { return (workLeft -= work) >= 0; }

  bool extendToRows(Positions &demand, int64_t length) const {
    Positions rows;
    for (int64_t rank = 0; rank < demand.size(); ++rank)
      rows.insert(demand[rank] / length);
    if (double(rows.size()) * double(length) * elementWork > workLeft)
      return false;
    demand = Positions();
    forEachChunk(
        rows.size() * length, [&](int64_t i) { return rows[i / length] * length + i % length; },
        [&](int64_t, Chunk positions) { demand.insert(positions); });
    demand.settle();
    return true;
  }

  bool ask(const Node &node, const Block &block) {
    if (!spend(productWork(node, double(block.lines[0].size()), double(block.lines[1].size()))))
      return false;
    const Product &product = *node.as<Product>();
    for (auto [operand, locate, lines] : llvm::zip(node.operands, product.locate, block.lines)) {
      if (!operand->beneathViews().isComputed())
        continue;
      std::vector<int64_t> positions(product.depth);
      for (int64_t line : lines) {
        locate(block.batch, line, positions.data());
        ask(operand, positions);
      }
    }
    return true;
  }

  std::vector<Positions> &demands;
  double workLeft;
};

/// The walk back from the inputs.
class Computer {
public:
  Computer(ArrayRef<Positions> demands, ArrayRef<HostTensor> inputs)
      : demands(demands), inputs(inputs), values(demands.size()) {}

  void read(const Node *viewed, Chunk positions, Interval *to) const {
    const Node &node = resolve(viewed, positions);
    auto readWith = [&](auto valueAt) {
      for (int64_t position : positions)
        *to++ = position < 0 ? Interval() : valueAt(position);
    };
    if (const auto *splat = node.as<Interval>())
      return readWith([&](int64_t) { return *splat; });
    if (node.as<Iota>())
      return readWith([](int64_t position) { return Interval::exactly(double(position)); });
    const auto *input = node.as<Input>();
    if (const HostTensor *tensor = input ? &inputs[input->index] : node.as<HostTensor>())
      return readWith([&](int64_t position) { return stored(node.type, tensor->at(position)); });
    int64_t rank = 0;
    readWith([&](int64_t position) {
      rank = demands[node.index].rankOf(position, rank);
      return values[node.index][rank];
    });
  }

  void compute(const Node &node) {
    const Positions &demand = demands[node.index];
    values[node.index].resize(demand.size());
    Interval *results = values[node.index].data();
    if (const auto *scalar = node.as<Scalar>())
      return map(node, *scalar, demand, results);
    if (const auto *product = node.as<Product>())
      return multiply(node, *product, demand, results);
    if (const auto *softmax = node.as<Softmax>()) {
      for (int64_t rank = 0; rank < demand.size(); rank += softmax->length) {
        readRun(node, demand[rank], {results + rank, size_t(softmax->length)});
        softmax->apply({results + rank, size_t(softmax->length)});
      }
      return;
    }
    for (int64_t rank = 0; rank < demand.size(); ++rank)
      results[rank] = reduce(node, demand[rank] * runLength(node));
  }

  void release(const Node &node) { values[node.index] = std::vector<Interval>(); }

private:
  void map(const Node &node, const Scalar &scalar, const Positions &demand, Interval *results) {
    size_t size = std::min(chunkSize, demand.size());
    scratch.assign(3 * size, Interval());
    std::vector<int64_t> own;
    forEachChunk(
        demand.size(), [&](int64_t rank) { return demand[rank]; },
        [&](int64_t first, Chunk positions) {
          for (auto [place, operand] : llvm::enumerate(node.operands)) {
            own.assign(positions.begin(), positions.end());
            read(operand, own, &scratch[place * size]);
          }
          for (size_t i = 0; i < positions.size(); ++i)
            results[first + i] = scalar.apply(scratch[i], scratch[size + i], scratch[2 * size + i]);
        });
  }

  void multiply(const Node &node, const Product &product, const Positions &demand,
                Interval *results) const {
    std::vector<int64_t> positions;
    forEachBlock(product, demand, [&](const Block &block) {
      auto readLines = [&](unsigned side, ArrayRef<int64_t> lines, Interval *to) {
        positions.resize(lines.size() * product.depth);
        for (auto [place, line] : llvm::enumerate(lines))
          product.locate[side](block.batch, line, &positions[place * product.depth]);
        read(node.operands[side], positions, to);
      };
      product.multiply(block.lines[0], block.lines[1], node.type, readLines, results + block.first);
      return true;
    });
  }

  void readRun(const Node &node, int64_t start, MutableArrayRef<Interval> to) const {
    forEachChunk(
        int64_t(to.size()), [&](int64_t i) { return start + i; },
        [&](int64_t first, Chunk positions) { read(node.operands[0], positions, &to[first]); });
  }

  Interval reduce(const Node &node, int64_t start) {
    int64_t length = runLength(node);
    if (const auto *logSumExp = node.as<LogSumExp>()) {
      scratch.resize(length);
      readRun(node, start, scratch);
      return roundedOrKept(logSumExp->softmax.apply(scratch), node.type);
    }
    Accumulator accumulator(node.as<Reduction>()->combiner, node.type);
    for (int64_t first = 0; first < length; first += chunkSize) {
      scratch.resize(std::min(chunkSize, length - first));
      readRun(node, start + first, scratch);
      accumulator.add(scratch);
    }
    return accumulator.result();
  }

  ArrayRef<Positions> demands;
  ArrayRef<HostTensor> inputs;
  std::vector<std::vector<Interval>> values;
  std::vector<Interval> scratch;
};

} // namespace

Positions Positions::all(int64_t size) {
  Positions positions;
  positions.whole = size;
  return positions;
}

void Positions::insert(ArrayRef<int64_t> positions) {
  for (int64_t position : positions)
    if (position >= 0 && (list.empty() || list.back() != position))
      list.push_back(position);
  // Windows and broadcasts ask for the same positions over and over.
  if (list.size() > 2 * settled + (size_t(1) << 20))
    settle();
}

void Positions::settle() {
  auto unsorted = std::is_sorted_until(list.begin(), list.end());
  if (!std::is_sorted(unsorted, list.end()))
    std::sort(unsorted, list.end());
  if (unsorted != list.end()) {
    std::vector<int64_t> merged(list.size());
    std::merge(list.begin(), unsorted, unsorted, list.end(), merged.begin());
    list = std::move(merged);
  }
  list.erase(std::unique(list.begin(), list.end()), list.end());
  settled = list.size();
}

int64_t Positions::rankOf(int64_t position, int64_t previous) const {
  if (whole > 0)
    return position;
  for (int64_t rank : {previous + 1, previous})
    if (rank < size() && list[rank] == position)
      return rank;
  return llvm::lower_bound(list, position) - list.begin();
}

std::optional<Evaluation> Evaluation::ofAll(const Graph &graph, const Node &root,
                                            double workLimit) {
  Evaluation evaluation(graph, root);
  evaluation.asked = Positions::all(root.size);
  double work = double(root.size) * elementWork;
  std::vector<bool> isNeeded = graph.neededBy(Tensor{&root});
  for (const Node &node : graph.nodes()) {
    if (!isNeeded[node.index] || !node.isComputed())
      continue;
    evaluation.demands[node.index] = Positions::all(node.size);
    work += elementsWork(node, node.size);
    if (const auto *product = node.as<Product>()) {
      auto rows = double(product->rows), columns = double(product->columns);
      work += double(node.size) / (rows * columns) * productWork(node, rows, columns);
    }
  }
  return work <= workLimit ? std::optional(std::move(evaluation)) : std::nullopt;
}

std::optional<Evaluation> Evaluation::of(const Graph &graph, const Node &root,
                                         ArrayRef<int64_t> positions, double workLimit) {
  Evaluation evaluation(graph, root);
  evaluation.asked.insert(positions);
  evaluation.asked.settle();
  Planner planner(evaluation.demands, workLimit - double(positions.size()) * elementWork);
  std::vector<int64_t> own = positions.vec();
  planner.ask(&root, own);
  for (size_t index = root.index + 1; index-- > 0;)
    if (!planner.passOn(graph.nodes()[index]))
      return std::nullopt;
  return evaluation;
}

std::vector<Interval> Evaluation::run(ArrayRef<HostTensor> inputs) const {
  auto computed = llvm::make_filter_range(
      llvm::make_range(graph->nodes().begin(), graph->nodes().begin() + std::ssize(demands)),
      [&](const Node &node) { return demands[node.index].size() > 0; });
  std::vector<const Node *> lastReader(demands.size());
  for (const Node &node : computed)
    for (const Node *operand : node.operands)
      lastReader[operand->beneathViews().index] = &node;

  Computer computer(demands, inputs);
  for (const Node &node : computed) {
    computer.compute(node);
    for (const Node *operand : node.operands)
      if (lastReader[operand->beneathViews().index] == &node)
        computer.release(operand->beneathViews());
  }
  std::vector<Interval> results(asked.size());
  forEachChunk(
      asked.size(), [&](int64_t rank) { return asked[rank]; },
      [&](int64_t first, Chunk positions) { computer.read(root, positions, &results[first]); });
  return results;
}

} // namespace chert::reference
