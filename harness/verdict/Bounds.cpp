#include "harness/verdict/Bounds.h"

#include "harness/verdict/Sample.h"

using llvm::ArrayRef;

namespace chert {
namespace {

using namespace reference;

/// After this many products or sums in a row, intervals are too wide to be worth trying first.
constexpr int deepProducts = 3, deepSums = 5;
/// An ensemble costs 16 times as much for each element, and is given this much more work.
constexpr double ensembleAllowance = 8;

std::optional<Bounds> evaluate(const std::optional<Evaluation> &evaluation, Method method,
                               ElementType type, ArrayRef<HostTensor> inputs) {
  if (!evaluation)
    return std::nullopt;
  std::vector<Interval> values = evaluation->run(inputs);
  Tightness tightness = Tightness::of(values, type);
  return Bounds{method, evaluation->positions(), std::move(values), tightness};
}

} // namespace

std::optional<Bounds> Bounds::of(const Graph &graph, const Tensor &result,
                                 ArrayRef<HostTensor> inputs, uint64_t seed, double workLimit) {
  llvm::SmallVector<Method, 2> methods{Method::Intervals};
  bool isDeep = result.node->productDepth >= deepProducts || result.node->sumDepth >= deepSums;
  if (result.node->sumDepth > 0)
    methods.insert(isDeep ? methods.begin() : methods.end(), Method::Ensemble);
  std::optional<Bounds> first;
  for (Method method : methods) {
    double limit = workLimit * (method == Method::Ensemble ? ensembleAllowance : 1);
    std::optional<Bounds> bounds =
        evaluate(planSample(graph, result, seed, limit, method), method, result.type(), inputs);
    if (bounds && bounds->tightness.tellsWrongResults())
      return bounds;
    if (!first)
      first = std::move(bounds);
  }
  return first;
}

std::optional<Bounds> Bounds::ofSuspects(const Graph &graph, const Tensor &result,
                                         ArrayRef<HostTensor> inputs, const HostTensor &got,
                                         double workLimit) const {
  if (positions.isAll())
    return std::nullopt;
  double largest = 0;
  for (Interval x : values)
    largest = std::max(largest, x.isFinite() ? x.magnitude() : 0);
  Positions others(got.size());
  for (int64_t position : updatedPlaces(graph, result, inputs, got))
    if (!positions.contains(position)) {
      others.insert(position);
      workLimit = mostWork;
    }
  for (int64_t position : suspects(got)) {
    if (positions.contains(position))
      continue;
    others.insert(position);
    // A value far from all those of the sample is checked whatever it costs.
    if (!(std::abs(got.at(position)) <= 8 * largest))
      workLimit = mostWork;
  }
  return evaluate(Evaluation::of(graph, *result.node, others, workLimit, method), method,
                  result.type(), inputs);
}

} // namespace chert
