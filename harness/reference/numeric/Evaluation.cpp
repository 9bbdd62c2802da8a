// The walk back from the inputs, which computes what each node is asked for.
#include "harness/reference/numeric/Access.h"

#include "harness/reference/numeric/Threads.h"

#include "llvm/Support/MemAlloc.h"

using llvm::ArrayRef;
using llvm::MutableArrayRef;

namespace chert::reference {
namespace {

/// The most elements and lines of an operand that a tile of a product takes.
constexpr int64_t tileElements = int64_t(1) << 21, tileLines = 512;
/// The elements of an operand that another task takes.
constexpr int64_t taskElements = 8 * chunkSize;

/// An array for each node. Fresh memory costs more than most ops on it, so elements start out
/// unwritten, and the largest array that was released waits for a node that fits it.
template <typename T>
class Arrays {
public:
  explicit Arrays(size_t nodes) : arrays(nodes) {}

  T *operator[](size_t node) const { return arrays[node].data.get(); }

  void allocate(size_t node, int64_t size) {
    if (size <= spare.size && size > spare.size / 2)
      arrays[node] = std::exchange(spare, {});
    else
      arrays[node] = {decltype(Array::data)(static_cast<T *>(llvm::safe_malloc(size * sizeof(T)))),
                      size};
  }
  void release(size_t node) {
    Array released = std::exchange(arrays[node], {});
    if (released.size >= spare.size)
      spare = std::move(released);
  }

private:
  struct Free {
    void operator()(T *pointer) const { std::free(pointer); }
  };
  struct Array {
    std::unique_ptr<T, Free> data;
    int64_t size = 0;
  };

  std::vector<Array> arrays;
  Array spare;
};

/// Some elements that have been read. Outside an ensemble there are no members.
struct Elements {
  std::vector<Interval> bounds;
  std::vector<Members> members;

  /// One member of each.
  std::vector<Interval> member(size_t index) const {
    std::vector<Interval> values;
    values.reserve(members.size());
    for (const Members &each : members)
      values.push_back(Interval::exactly(each[index]));
    return values;
  }
};

class Computer {
public:
  Computer(ArrayRef<Positions> demands, ArrayRef<HostTensor> inputs, Method method)
      : demands(demands), inputs(inputs), method(method), bounds(demands.size()),
        members(demands.size()) {}

  /// Also the members, unless `toMembers` is null.
  void read(const Node *viewed, Chunk positions, Interval *to, Members *toMembers) const {
    const Node &node = resolve(viewed, positions);
    bool isStored = storesMembers(node, method);
    int64_t rank = 0;
    auto readWith = [&](auto valueAt) {
      for (auto [i, position] : llvm::enumerate(positions)) {
        to[i] = position < 0 ? Interval() : valueAt(position);
        if (toMembers && to[i].isExact())
          toMembers[i].fill(to[i].low);
        else if (toMembers)
          toMembers[i] = isStored ? members[node.index][rank]
                                  : Perturbation(node.index, position, node.type).drawFrom(to[i]);
      }
    };
    if (const auto *splat = node.as<Interval>())
      return readWith([&](int64_t) { return *splat; });
    if (node.as<Uninitialised>())
      return readWith([&](int64_t) { return wholeRange(node.type); });
    if (node.as<Iota>())
      return readWith([](int64_t position) { return Interval::exactly(double(position)); });
    const auto *input = node.as<Input>();
    if (const HostTensor *tensor = input ? &inputs[input->index] : node.as<HostTensor>())
      return readWith([&](int64_t position) { return stored(node.type, tensor->at(position)); });
    readWith([&](int64_t position) {
      rank = demands[node.index].rankOf(position, rank);
      return bounds[node.index][rank];
    });
  }

  void compute(const Node &node) {
    int64_t size = demands[node.index].size();
    bounds.allocate(node.index, size);
    members.allocate(node.index, storesMembers(node, method) ? size : 0);
    if (const auto *product = node.as<Product>())
      return multiply(node, *product);
    if (const auto *scalar = node.as<Scalar>())
      return threads.forRanges(size, taskElements,
                               [&](int64_t first, int64_t end) { map(node, *scalar, first, end); });
    if (node.as<Gather>())
      return threads.forRanges(size, taskElements,
                               [&](int64_t first, int64_t end) { gather(node, first, end); });
    if (node.as<Scatter>())
      return scatter(node);
    const auto *softmax = node.as<Softmax>();
    int64_t length = softmax ? softmax->length : runLength(node);
    threads.forRanges(softmax ? size / length : size, std::max<int64_t>(1, taskElements / length),
                      [&](int64_t first, int64_t end) {
                        for (int64_t row = first; row < end; ++row)
                          node.as<Reduction>() ? reduce(node, row)
                          : node.as<ArgMax>()  ? findBest(node, row)
                                               : normalise(node, row);
                      });
  }

  void release(const Node &node) {
    bounds.release(node.index);
    members.release(node.index);
  }

private:
  /// `count` elements of an operand, for a node that is being computed.
  template <typename PositionAt>
  void read(const Node &reader, const Node *operand, int64_t count, PositionAt positionAt,
            Elements &to) const {
    bool hasMembers = storesMembers(reader, method);
    to.bounds.resize(count);
    to.members.resize(hasMembers ? count : 0);
    forEachChunk(count, positionAt, [&](int64_t first, Chunk positions) {
      read(operand, positions, &to.bounds[first], hasMembers ? &to.members[first] : nullptr);
    });
  }

  Perturbation perturbation(const Node &node, int64_t rank) const {
    return {node.index, demands[node.index][rank], node.type};
  }

  void map(const Node &node, const Scalar &scalar, int64_t begin, int64_t end) const {
    constexpr int64_t step = 256;
    const Members zeros{};
    std::array<Elements, 3> x;
    for (int64_t first = begin; first < end; first += step) {
      int64_t count = std::min(step, end - first);
      for (auto [operand, elements] : llvm::zip(node.operands, x))
        read(
            node, operand, count, [&](int64_t i) { return demands[node.index][first + i]; },
            elements);
      for (int64_t i = 0; i < count; ++i) {
        auto bound = [&](size_t n) {
          return n < node.operands.size() ? x[n].bounds[i] : Interval();
        };
        auto drawn = [&](size_t n) { return n < node.operands.size() ? &x[n].members[i] : &zeros; };
        Interval &result = bounds[node.index][first + i];
        result = scalar.apply(bound(0), bound(1), bound(2));
        if (storesMembers(node, method) && !result.isExact())
          members[node.index][first + i] = perturbation(node, first + i)
                                               .apply(scalar, {bound(0), bound(1), bound(2)},
                                                      {drawn(0), drawn(1), drawn(2)}, result);
      }
    }
  }

  /// Where `count` elements of a gather come from, or those of a scatter's updates go.
  template <typename PositionAt>
  std::vector<int64_t> locate(const Node &node, ArrayRef<int64_t> shape, int64_t count,
                              PositionAt positionAt) const {
    std::vector<int64_t> positions(count);
    Elements coordinates;
    for (auto [operand, length] : llvm::zip(node.coordinates(), shape)) {
      read(node, operand, count, positionAt, coordinates);
      addAxis(positions, coordinates.bounds, length);
    }
    return positions;
  }

  void storeCopy(const Node &node, int64_t rank, const Elements &from, int64_t i) const {
    bounds[node.index][rank] = from.bounds[i];
    if (storesMembers(node, method))
      members[node.index][rank] = from.members[i];
  }

  void storeBound(const Node &node, int64_t rank, Interval bound) const {
    bounds[node.index][rank] = bound;
    if (storesMembers(node, method))
      members[node.index][rank] = perturbation(node, rank).drawFrom(bound);
  }

  /// An index that follows from rounded values may be any of a few, and the element any of theirs.
  Interval gatherAnyOf(const Node &node, int64_t position) const {
    constexpr double mostCandidates = 64;
    llvm::SmallVector<int64_t> candidates{0};
    for (auto [operand, length] : llvm::zip(node.coordinates(), node.as<Gather>()->shape)) {
      Interval range;
      int64_t at = position;
      read(operand, at, &range, nullptr);
      int64_t low = int64_t(std::max(range.low, -1.0)),
              high = int64_t(std::min(range.high, double(length)));
      if (double(candidates.size()) * double(high - low + 1) > mostCandidates)
        return wholeRange(node.type);
      for (int64_t outer : std::exchange(candidates, {}))
        for (int64_t index = low; index <= high; ++index) {
          candidates.push_back(outer);
          addAxis(candidates.back(), Interval::exactly(double(index)), length);
        }
    }
    llvm::SmallVector<Interval> values(candidates.size());
    read(node.operands[0], candidates, values.data(), nullptr);
    return llvm::accumulate(values, values.front(), either);
  }

  void gather(const Node &node, int64_t first, int64_t end) const {
    std::vector<int64_t> sources =
        locate(node, node.as<Gather>()->shape, end - first,
               [&](int64_t i) { return demands[node.index][first + i]; });
    Elements values;
    read(node, node.operands[0], end - first, [&](int64_t i) { return sources[i]; }, values);
    for (int64_t i = 0; i < end - first; ++i)
      if (sources[i] == uncertain)
        storeBound(node, first + i, gatherAnyOf(node, demands[node.index][first + i]));
      else
        storeCopy(node, first + i, values, i);
  }

  void scatter(const Node &node) {
    const Positions &demand = demands[node.index];
    threads.forRanges(demand.size(), taskElements, [&](int64_t first, int64_t end) {
      Elements old;
      read(node, node.operands[0], end - first, [&](int64_t i) { return demand[first + i]; }, old);
      for (int64_t i = 0; i < end - first; ++i)
        storeCopy(node, first + i, old, i);
    });
    std::vector<bool> isReplaced(demand.size());
    Elements updates;
    for (int64_t first = 0, size = node.operands[1]->size; first < size; first += chunkSize) {
      auto positionAt = [&](int64_t i) { return first + i; };
      std::vector<int64_t> targets =
          locate(node, node.as<Scatter>()->shape, std::min(chunkSize, size - first), positionAt);
      if (llvm::is_contained(targets, uncertain)) {
        for (int64_t rank = 0; rank < demand.size(); ++rank)
          storeBound(node, rank, wholeRange(node.type));
        return;
      }
      read(node, node.operands[1], std::ssize(targets), positionAt, updates);
      for (auto [i, target] : llvm::enumerate(targets)) {
        if (target == outside || !demand.contains(target))
          continue;
        int64_t rank = demand.rankOf(target, 0);
        if (isReplaced[rank])
          storeBound(node, rank, either(bounds[node.index][rank], updates.bounds[i]));
        else
          storeCopy(node, rank, updates, int64_t(i));
        isReplaced[rank] = true;
      }
    }
  }

  void findBest(const Node &node, int64_t rank) const {
    const ArgMax &scan = *node.as<ArgMax>();
    Elements values;
    int64_t start = demands[node.index][rank] * scan.length;
    read(node, node.operands[0], scan.length, [&](int64_t i) { return start + i; }, values);
    storeBound(node, rank, scan.apply(values.bounds));
  }

  void storeSum(const Node &node, int64_t rank, Interval bound, Members &sums, double error) const {
    bounds[node.index][rank] = bound;
    if (method != Method::Ensemble)
      return;
    Perturbation errors = perturbation(node, rank);
    errors.roundSums(sums, error);
    errors.confine(sums, bound);
    members[node.index][rank] = sums;
  }

  int64_t keyCount(const Node &node, int64_t batch) const {
    auto depth = double(node.as<Product>()->depth);
    Interval last = Interval::exactly(depth);
    if (node.operands.size() > 2)
      read(node.operands[2], batch, &last, nullptr);
    return int64_t(std::clamp(last.high + 1, 0.0, depth));
  }

  void multiply(const Node &node, const Product &product) {
    std::optional<std::array<bool, 2>> hasMembers;
    if (method == Method::Ensemble)
      hasMembers = {node.operands[0]->beneathViews().isComputed(),
                    node.operands[1]->beneathViews().isComputed()};
    auto linesOn = [&](unsigned side) -> size_t {
      int64_t elements = hasMembers && (*hasMembers)[side] ? tileElements / 8 : tileElements;
      return std::clamp<int64_t>(elements / product.depth, 1, tileLines);
    };
    struct Task {
      Product::Tile tile;
      int64_t first, rowStride;
    };
    std::vector<Block> blocks = blocksOf(product, demands[node.index]);
    std::vector<Task> tasks;
    for (const Block &block : blocks) {
      ArrayRef<int64_t> rows = block.lines[0], columns = block.lines[1];
      for (size_t row = 0; row < rows.size(); row += linesOn(0))
        for (size_t column = 0; column < columns.size(); column += linesOn(1))
          tasks.push_back({{block.batch,
                            {rows.drop_front(row).take_front(linesOn(0)),
                             columns.drop_front(column).take_front(linesOn(1))},
                            keyCount(node, block.batch)},
                           block.first + int64_t(row * columns.size() + column),
                           std::ssize(columns)});
    }
    auto readSide = [&](unsigned side, Chunk positions, Interval *to, Members *toMembers) {
      read(node.operands[side], positions, to, toMembers);
    };
    // Lines too long for a tile take so much memory that one pair is held at a time.
    int64_t step = product.depth > tileElements ? std::ssize(tasks) : 1;
    threads.forRanges(std::ssize(tasks), step, [&](int64_t first, int64_t end) {
      for (const Task &task : ArrayRef(tasks).slice(first, end - first))
        product.multiply(
            task.tile, node.type, hasMembers, readSide,
            [&](size_t row, size_t column, Interval bound, Members &sums, double error) {
              storeSum(node, task.first + int64_t(row * task.rowStride + column), bound, sums,
                       error);
            });
    });
  }

  /// A row of a softmax, or its log-sum-exp.
  void normalise(const Node &node, int64_t row) const {
    bool isLog = node.as<LogSumExp>();
    const Softmax &softmax = isLog ? node.as<LogSumExp>()->softmax : *node.as<Softmax>();
    int64_t count = isLog ? 1 : softmax.length, first = row * count;
    int64_t start = demands[node.index][first] * (isLog ? softmax.length : 1);
    auto resultsOf = [&](std::vector<Interval> scores) {
      Interval logSumExp = softmax.apply(scores);
      if (isLog)
        scores.assign(1, roundedOrKept(logSumExp, node.type));
      return scores;
    };
    Elements scores;
    read(node, node.operands[0], softmax.length, [&](int64_t i) { return start + i; }, scores);
    bool mayBeNaN = llvm::any_of(scores.bounds, [](Interval x) { return x.mayBeNaN; });
    for (auto [i, bound] : llvm::enumerate(resultsOf(scores.bounds)))
      bounds[node.index][first + i] = {bound.low, bound.high, mayBeNaN};
    if (method != Method::Ensemble)
      return;
    for (size_t member = 0; member < ensembleSize; ++member)
      for (auto [i, admitted] : llvm::enumerate(resultsOf(scores.member(member)))) {
        // These bounds reach a whole rounding to either side, so half of them is doubled.
        Interval half = widened(admitted, 0, admitted.isFinite() ? -admitted.radius() / 2 : 0);
        members[node.index][first + i][member] = perturbation(node, first + i).pick(member, half);
      }
    for (int64_t rank = first; rank < first + count; ++rank)
      perturbation(node, rank).confine(members[node.index][rank], bounds[node.index][rank]);
  }

  void reduce(const Node &node, int64_t rank) const {
    const Reduction &reduction = *node.as<Reduction>();
    bool isSum = reduction.combiner == Op::Add && node.type.isFloat();
    Accumulator accumulator(reduction.combiner, node.type, reduction.length, reduction.atomic);
    std::vector<Accumulator> others(method == Method::Ensemble && !isSum ? ensembleSize : 0,
                                    accumulator);
    Members totals{};
    double variance = 0;
    Elements terms;
    for (int64_t first = 0; first < reduction.length; first += chunkSize) {
      int64_t start = demands[node.index][rank] * reduction.length + first;
      read(
          node, node.operands[0], std::min(chunkSize, reduction.length - first),
          [&](int64_t i) { return start + i; }, terms);
      accumulator.add(terms.bounds);
      for (auto [member, other] : llvm::enumerate(others))
        other.add(terms.member(member));
      for (const Members &term : isSum ? ArrayRef(terms.members) : ArrayRef<Members>()) {
        std::ranges::transform(totals, term, totals.begin(), std::plus());
        variance += varianceOf(term);
      }
    }
    Interval bound = accumulator.result();
    for (auto [member, other] : llvm::enumerate(others))
      totals[member] = perturbation(node, rank).pick(member, other.result());
    double error = isSum && bound.isFinite() ? accumulator.summingError() : 0;
    if (method == Method::Ensemble && isSum && bound.isFinite())
      bound = narrowed(bound,
                       roundedOrKept(widened(spreadOfSum(totals, variance), 0, error), node.type));
    storeSum(node, rank, bound, totals, error);
  }

  ArrayRef<Positions> demands;
  ArrayRef<HostTensor> inputs;
  Method method;
  /// By node index, then by rank in its demand. The members of an exact element are never read.
  Arrays<Interval> bounds;
  Arrays<Members> members;
  Threads threads;
};

} // namespace

std::vector<Interval> Evaluation::run(ArrayRef<HostTensor> inputs) const {
  Computer computer(demands, inputs, method);
  for (const auto &[node, released] : schedule()) {
    computer.compute(*node);
    for (const Node *dead : released)
      computer.release(*dead);
  }
  std::vector<Interval> results(asked.size());
  forEachChunk(
      asked.size(), [&](int64_t rank) { return asked[rank]; },
      [&](int64_t first, Chunk positions) {
        computer.read(root, positions, &results[first], nullptr);
      });
  return results;
}

} // namespace chert::reference
