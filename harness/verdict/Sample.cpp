#include "harness/verdict/Sample.h"

#include "harness/reference/numeric/Access.h"

#include "llvm/Support/MathExtras.h"
#include <random>

using llvm::ArrayRef;

namespace chert {
namespace {

using reference::Evaluation;

constexpr int64_t maxSample = 1 << 20, suspectCount = 4;
/// What further elements may add to the work of a first that is over the limit.
constexpr double extraShare = 3, mostExtraWork = 0x1p37;

/// `count` ascending indices below `length`. The far edge, where a tile is cut short, comes first.
Shape axisSample(int64_t length, int64_t count, std::mt19937_64 &random) {
  Shape indices;
  for (int64_t part = 0; part < count; ++part) {
    int64_t first = part * length / count, end = (part + 1) * length / count;
    indices.push_back(part == count - 1 ? length - 1
                      : part == 0       ? 0
                                        : first + int64_t(random() % (end - first)));
  }
  return indices;
}

std::vector<int64_t> gridPositions(ArrayRef<int64_t> shape, ArrayRef<int64_t> counts,
                                   uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int64_t> positions{0};
  for (auto [length, count] : llvm::zip(shape, counts)) {
    Shape indices = axisSample(length, count, random);
    for (int64_t outer : std::exchange(positions, {}))
      for (int64_t index : indices)
        positions.push_back(outer * length + index);
  }
  return positions;
}

} // namespace

std::optional<Evaluation> planSample(const reference::Graph &graph, const reference::Tensor &result,
                                     uint64_t seed, double workLimit, reference::Method method) {
  std::optional<Evaluation> best;
  auto plan = [&](ArrayRef<int64_t> counts, double limit) {
    reference::Positions grid(result.node->size);
    grid.insert(gridPositions(result.shape, counts, seed));
    return Evaluation::of(graph, *result.node, std::move(grid), limit, method,
                          best ? &*best : nullptr);
  };
  if (auto whole = Evaluation::ofAll(graph, *result.node, workLimit, method))
    return whole;
  Shape counts(result.shape.size(), 1), most = result.shape;
  best = plan(counts, mostWork);
  if (!best)
    return std::nullopt;
  if (double needed = best->work() + std::min(extraShare * best->work(), mostExtraWork);
      needed > workLimit) {
    workLimit = needed;
    if (auto whole = Evaluation::ofAll(graph, *result.node, workLimit, method))
      return whole;
    // Such plans are slow to make, and a whole row of a layer is often nearly free.
    Shape row = counts;
    if (!row.empty() && (row.back() = most.back()) <= maxSample)
      if (auto evaluation = plan(row, best->work() * 1.5)) {
        counts = row;
        best = std::move(evaluation);
      }
  }
  // The axes grow in turn until each has met the limit, after all have their two edges.
  for (int64_t growth = 2; counts != most; growth = 4)
    for (size_t axis = counts.size(); axis-- > 0;) {
      Shape larger = counts;
      larger[axis] = std::min(most[axis], counts[axis] * growth);
      if (larger == counts)
        continue;
      auto evaluation = elementCount(larger) <= maxSample ? plan(larger, workLimit) : std::nullopt;
      if (evaluation) {
        counts = larger;
        best = std::move(evaluation);
      } else {
        most[axis] = std::max(counts[axis], larger[axis] / 2);
      }
    }
  return best;
}

std::vector<int64_t> updatedPlaces(const reference::Graph &graph, const reference::Tensor &result,
                                   ArrayRef<HostTensor> inputs, const HostTensor &got) {
  constexpr int64_t mostEach = 1 << 14;
  std::mt19937_64 random(got.size());
  std::vector<int64_t> places;
  const reference::Node *node = result.node;
  for (; node->as<reference::Scatter>(); node = node->operands[0]) {
    int64_t updates = node->operands[1]->size;
    reference::Positions some(updates);
    some.insert(axisSample(updates, std::min(updates, mostEach), random));
    std::vector<int64_t> targets(std::min(updates, mostEach));
    for (auto [coordinate, length] :
         llvm::zip(node->coordinates(), node->as<reference::Scatter>()->shape))
      if (auto evaluation =
              Evaluation::of(graph, *coordinate, some, mostWork, reference::Method::Intervals))
        reference::addAxis(targets, evaluation->run(inputs), length);
    llvm::copy_if(targets, std::back_inserter(places), [](int64_t target) { return target >= 0; });
  }
  const auto *input = node != result.node ? node->as<reference::Input>() : nullptr;
  std::vector<int64_t> changed;
  for (int64_t position = 0, end = input ? got.size() : 0; position < end; ++position)
    if (got.bitsAt(position) != inputs[input->index].bitsAt(position))
      changed.push_back(position);
  for (int64_t number :
       axisSample(std::ssize(changed), std::min<int64_t>(std::ssize(changed), mostEach), random))
    places.push_back(changed[number]);
  return places;
}

std::vector<int64_t> suspects(const HostTensor &result) {
  if (!result.type.isFloat())
    return {};
  // Without their signs, floats are ordered as their bits are. FNUZ's NaN is a bare sign.
  uint64_t sign = uint64_t(1) << (result.type->bits - 1);
  uint64_t bareSignRank = std::isnan(result.type.decode(sign)) ? sign : 0;
  std::vector<int64_t> positions;
  int64_t size = result.size(), part = llvm::divideCeilSigned(size, suspectCount);
  for (int64_t first = 0; first < size; first += part) {
    uint64_t largest = 0;
    positions.push_back(first);
    for (int64_t position = first, end = std::min(size, first + part); position < end; ++position) {
      uint64_t bits = result.bitsAt(position),
               rank = bits == sign ? bareSignRank : bits & (sign - 1);
      if (rank > largest) {
        largest = rank;
        positions.back() = position;
      }
    }
  }
  return positions;
}

} // namespace chert
