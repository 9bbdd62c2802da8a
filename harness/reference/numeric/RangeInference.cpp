// A few typical values stand for each node and flow forward. What the nodes need of their operands
// flows back, first as ranges and then as scale factors.
#include "harness/reference/numeric/RangeInference.h"

#include <vector>

using llvm::ArrayRef;
using llvm::MutableArrayRef;

namespace chert::reference {
namespace {

using Domain = Function::Domain;
using Grid = Distribution::Grid;

constexpr int sampleCount = 101, growingRounds = 3, rounds = 6;
/// The size of a softmax's scores, and the most for the arguments of exp and its like.
constexpr double moderate = 1.5;
/// From this many products in a row, a graph is a network whose layers must keep their values'
/// size.
constexpr int networkDepth = 3;
/// The size of a layer's results, and the most that it may grow its inputs to get there.
constexpr double layerSize = 0.5, mostGain = 2;
/// A float constant this far below zero is a mask, and says nothing about the scale of the data.
constexpr double maskLevel = -1000;

struct Samples {
  std::array<double, sampleCount> values;

  /// Of the finite values.
  double moment(int order) const {
    double sum = 0, count = 0;
    for (double value : values)
      if (std::isfinite(value)) {
        sum += order == 1 ? value : value * value;
        ++count;
      }
    return count == 0 ? 0 : sum / count;
  }
  double mean() const { return moment(1); }
  double size() const { return std::sqrt(moment(2)); }
  double spread() const { return std::sqrt(std::max(0.0, moment(2) - mean() * mean())); }
};

const Function *functionOf(const Node &node) {
  return node.as<Scalar>() ? node.as<Scalar>()->function : nullptr;
}

bool roundsToWhole(const Node &node) {
  if (const Function *function = functionOf(node))
    return function->relative == 0 && function->absolute == 0;
  return node.is({Op::Convert, Op::Saturate}) && !node.type.isFloat() &&
         node.operands[0]->type.isFloat();
}

bool keepsValues(const Node &node) {
  return node.as<View>() || node.as<Gather>() || node.is({Op::Convert, Op::Saturate});
}

const Node *beforeCopies(const Node *node) {
  while (keepsValues(*node))
    node = node->operands[0];
  return node;
}

/// Such as a square, which is defined for any base.
bool isWholePower(const Node &power) {
  const auto *exponent = power.operands[1]->as<Interval>();
  return power.type.isFloat() && exponent && exponent->low > 0 &&
         exponent->low == std::floor(exponent->low);
}

/// How many terms each element adds up; 0 if it is no sum.
int64_t termsOf(const Node &node) {
  if (const auto *reduction = node.as<Reduction>())
    return reduction->combiner == Op::Add ? reduction->length : 0;
  return node.as<Product>() ? node.as<Product>()->depth : 0;
}

bool multiplies(const Node &node) { return node.as<Product>() || node.is({Op::Mul, Op::Div}); }

/// The operands whose scale carries over to the node's.
ArrayRef<const Node *> scalingOperands(const Node &node) {
  if (node.is({Op::Select}))
    return ArrayRef(node.operands).drop_front();
  if (node.as<Product>() || node.as<Scatter>() || node.as<Gather>())
    return ArrayRef(node.operands).take_front(node.as<Gather>() ? 1 : 2);
  bool scales =
      keepsValues(node) || multiplies(node) || roundsToWhole(node) || node.as<Reduction>() ||
      node.is({Op::Add, Op::Sub, Op::Neg, Op::Abs, Op::Max, Op::Min, Op::MaxNumber, Op::MinNumber});
  return scales ? ArrayRef(node.operands) : ArrayRef<const Node *>();
}

class RangeInference {
public:
  RangeInference(const Graph &graph, ArrayRef<Tensor> results, MutableArrayRef<Source> sources)
      : sources(sources), samples(graph.nodes().size()), scalable(samples.size()),
        readers(samples.size()) {
    for (auto [node, isNeeded] : llvm::zip(graph.nodes(), graph.neededBy(results)))
      if (isNeeded)
        nodes.emplace_back(node);
    isNetwork =
        llvm::any_of(results, [](const Tensor &x) { return x.node->productDepth >= networkDepth; });
    for (const Node &node : nodes)
      for (const Node *operand :
           node.isComputed() ? ArrayRef(node.operands) : ArrayRef<const Node *>())
        ++readers[operand->beneathViews().index];
  }

  void assignRanges(const RangeHints &hints);
  /// Scales a network's weights by the length of their sums, as is done before training.
  void initialiseWeights();
  /// Whether it changed anything.
  bool rescale(bool mayGrow);

private:
  /// Floats are scaled in preference to integers, which lose values when they shrink.
  enum class Scalable : uint8_t { None, Integers, Floats };

  /// Later ones win.
  enum class Need : uint8_t {
    None,
    ExactSum,
    Flags,
    Segments,
    Index,
    Coordinate,
    Positive,
    Domain
  };
  struct Range {
    Need need = Need::None;
    double low = 0, high = 0;
    Grid grid = Grid::Fine;
    /// Of the sum that is to be exact.
    int64_t terms = 0;
  };

  Distribution *freeDistribution(const Node &node) const {
    auto *own =
        node.as<Input>() ? std::get_if<Distribution>(&sources[node.as<Input>()->index]) : nullptr;
    return own && !own->isFixed ? own : nullptr;
  }
  double sampleOf(const Node &node, int sample) const;
  void estimate(const Node &node);
  Range rangeFor(const Node &user, size_t operand) const;
  /// What an operand must be for an integer op to give a valid coordinate.
  Range coordinateBehind(const Node &node, size_t operand, Range range) const;
  void requestFactor(const Node &node, double factor);
  void limit(const Node &node, double size, double least, double most, double slack = 1.25);
  void constrain(const Node &node, bool mayGrow);
  void passBack(const Node &node, double factor);
  /// Changes the distributions by the factors that were requested. False if there were none.
  bool applyFactors();
  /// The operand of a layer's product that is its weights, if they can be scaled.
  const Node *weightsOf(const Node &node) const;

  std::vector<std::reference_wrapper<const Node>> nodes;
  MutableArrayRef<Source> sources;
  std::vector<Samples> samples;
  std::vector<Scalable> scalable;
  std::vector<int> readers;
  std::vector<double> factors;
  bool isNetwork;
};

double RangeInference::sampleOf(const Node &node, int sample) const {
  auto of = [&](size_t operand) -> const Samples & {
    return samples[node.operands[operand]->index];
  };
  // Each node takes the quantiles in an order of its own, so that they are not correlated.
  size_t quantile = (sample * (1 + node.index * 7 % (sampleCount - 1)) + node.index) % sampleCount;
  double fraction = (double(quantile) + 0.5) / sampleCount, deviation = (2 * fraction - 1) * 1.73;
  auto position = int64_t(double(quantile) / (sampleCount - 1) * double(node.size - 1));
  auto unlessMask = [&](double value) {
    return node.type.isFloat() && value <= maskLevel ? -infinity : value;
  };

  const Source *source = node.as<Input>() ? &sources[node.as<Input>()->index] : nullptr;
  if (const auto *distribution = std::get_if<Distribution>(source))
    return distribution->quantile(fraction);
  if (const auto *tensor = source ? std::get_if<HostTensor>(source) : node.as<HostTensor>())
    return unlessMask(tensor->at(position));
  if (const auto *splat = node.as<Interval>())
    return unlessMask(splat->middle());
  if (node.as<Uninitialised>())
    return 0;
  if (node.as<Iota>())
    return double(position);
  if (const auto *scan = node.as<ArgMax>())
    return std::floor(fraction * double(scan->length));
  if (const auto *scalar = node.as<Scalar>()) {
    // A mask may hide every sample, and what matters is the size of the values that it lets
    // through.
    if (node.is({Op::Select, Op::Add})) {
      double a = of(node.operands.size() - 2).values[sample];
      double b = of(node.operands.size() - 1).values[sample];
      if (std::min(a, b) == -infinity)
        return std::max(a, b);
    }
    // Saturation and overflow are what is being looked for, so they must not hide the size.
    if (keepsValues(node) && (node.type.isFloat() || roundsToWhole(node)))
      return node.type.isFloat() ? of(0).values[sample] : std::trunc(of(0).values[sample]);
    std::array<Interval, 3> x;
    for (auto [place, operand] : llvm::enumerate(node.operands)) {
      x[place] = Interval::exactly(of(place).values[sample]);
      x[place] = operand->type.isFloat() ? x[place] : saturated(x[place], operand->type);
    }
    Interval y = scalar->apply(x[0], x[1], x[2]);
    return std::abs(y.low) < std::abs(y.high) ? y.low : y.high;
  }
  if (const auto *softmax = node.as<Softmax>())
    return 2 * fraction / double(softmax->length);
  const auto *reduction = node.as<Reduction>();
  if (reduction && reduction->combiner == Op::Add) {
    // Halfway between independent terms and equal ones.
    auto terms = double(reduction->length);
    return terms * of(0).mean() + deviation * std::pow(terms, 0.75) * of(0).spread();
  }
  if (const auto *product = node.as<Product>()) {
    double mean = of(0).mean() * of(1).mean(), terms = double(product->depth);
    double variance = std::max(0.0, of(0).moment(2) * of(1).moment(2) - mean * mean);
    return terms * mean + deviation * std::sqrt(terms * variance);
  }
  if (reduction && reduction->combiner == Op::Max)
    return of(0).mean() + (1.5 + deviation / 2) * of(0).spread();
  return of(0).values[sample];
}

void RangeInference::estimate(const Node &node) {
  for (int sample = 0; sample < sampleCount; ++sample)
    samples[node.index].values[sample] = sampleOf(node, sample);
  Scalable &own = scalable[node.index];
  own = !freeDistribution(node) ? Scalable::None
        : node.type.isFloat()   ? Scalable::Floats
                                : Scalable::Integers;
  for (const Node *operand : scalingOperands(node))
    own = std::max(own, scalable[operand->index]);
}

RangeInference::Range RangeInference::rangeFor(const Node &user, size_t operand) const {
  const Range positive{Need::Positive, 0.5, 2};
  if (const Function *function = functionOf(user))
    return function->domain == Domain::Positive    ? positive
           : function->domain == Domain::WithinOne ? Range{Need::Domain, -0.9, 0.9}
           : function->domain == Domain::AboveOne  ? Range{Need::Domain, 1.1, 4}
                                                   : Range();
  if (size_t fromEnd = user.operands.size() - operand; fromEnd <= user.coordinates().size()) {
    const Shape &shape = user.as<Gather>() ? user.as<Gather>()->shape : user.as<Scatter>()->shape;
    return {Need::Coordinate, 0, double(shape[shape.size() - fromEnd] - 1), Grid::Shuffled};
  }
  if (operand == 1 && user.is({Op::Div, Op::FloorDiv, Op::CeilDiv, Op::Rem}))
    return positive;
  if (operand == 1 && user.is({Op::ShiftLeft, Op::ShiftRight}))
    return {Need::Domain, 0, double(user.type->bits - 1)};
  if (user.is({Op::Pow}) && isWholePower(user))
    return {};
  if (user.is({Op::Pow}))
    return operand == 0 ? positive : Range{Need::Domain, user.type.isFloat() ? -2.0 : 0.0, 3};
  if (const auto *reduction = user.as<Reduction>(); reduction && reduction->combiner == Op::Mul) {
    double reach = user.type.isFloat() ? 0.5 / std::sqrt(double(reduction->length)) : 2;
    return {Need::Domain, 1 - reach, 1 + reach};
  }
  // The bound of a long sum that rounds could hide a dropped term.
  if (termsOf(user) > longSum)
    return {.need = Need::ExactSum, .terms = termsOf(user)};
  if (!user.is({Op::Less, Op::LessOrEqual, Op::Equal}) || user.operands[0]->type.isFloat())
    return {};
  // An integer that is compared with known ones is a length or an offset; with zero, a condition.
  const Node &other = *user.operands[1 - operand];
  // A tensor that is compared with itself says which tokens belong to one document.
  if (user.is({Op::Equal}) && beforeCopies(&other) == beforeCopies(user.operands[operand]))
    return {Need::Segments, 0, 4, Grid::Ascending};
  if (scalable[other.index] != Scalable::None)
    return user.is({Op::Equal}) ? Range{Need::Flags, -1, 1} : Range();
  auto [least, most] = std::ranges::minmax(samples[other.index].values);
  if (least < most)
    return {Need::Index, std::floor(least + (most - least) / 8), most};
  return user.is({Op::Equal}) ? Range{Need::Flags, least - 1, least + 1} : Range();
}

RangeInference::Range RangeInference::coordinateBehind(const Node &node, size_t operand,
                                                       Range range) const {
  if (!node.is({Op::Add, Op::Mul, Op::Div, Op::FloorDiv}))
    return llvm::is_contained(scalingOperands(node), node.operands[operand]) &&
                   !node.is({Op::Sub, Op::Neg})
               ? range
               : Range();
  const Node &other = *node.operands[1 - operand];
  auto [least, most] = std::ranges::minmax(samples[other.index].values);
  // Two unknown terms share the range.
  if (scalable[other.index] != Scalable::None)
    least = 0, most = node.is({Op::Add}) ? std::floor(range.high / 2) : 0;
  if (node.is({Op::Add}))
    std::tie(range.low, range.high) = std::pair(range.low - least, range.high - most);
  else if (least != most || least <= 0 || (operand == 1 && !node.is({Op::Mul})))
    return {};
  else if (node.is({Op::Mul}))
    std::tie(range.low, range.high) =
        std::pair(std::ceil(range.low / least), std::floor(range.high / least));
  else
    std::tie(range.low, range.high) = std::pair(range.low * least, range.high * least + least - 1);
  return range.low <= range.high ? range : Range();
}

void RangeInference::assignRanges(const RangeHints &hints) {
  for (const Node &node : nodes)
    estimate(node);
  std::vector<Range> ranges(samples.size());
  auto ask = [&](const Node *node, const Range &range) {
    Range &own = ranges[node->index];
    // A position may be both where a cache is updated and how much of it is valid.
    auto [weaker, stronger] = std::minmax(own.need, range.need);
    if (double low = std::max(own.low, range.low), high = std::min(own.high, range.high);
        weaker >= Need::Index && stronger == Need::Coordinate && low <= high)
      own = {Need::Coordinate, low, high, Grid::Shuffled};
    else if (range.need > own.need)
      own = range;
  };
  for (const Node *scale : hints.blockScales)
    ask(scale, {Need::Positive, 0.25, 4, Grid::PowersOfTwo});
  for (const Node *scale : hints.scales)
    ask(scale, {Need::Positive, 0.5, 2});

  for (const Node &node : llvm::reverse(nodes)) {
    Range range = ranges[node.index];
    for (auto [place, operand] : llvm::enumerate(node.operands))
      ask(operand, rangeFor(node, place));
    bool passes = (keepsValues(node) && range.need != Need::Coordinate) ||
                  (range.need == Need::Index && !multiplies(node)) ||
                  (range.need == Need::Positive && !node.is({Op::Sub, Op::Neg, Op::Abs}));
    for (const Node *operand : passes ? scalingOperands(node) : ArrayRef<const Node *>())
      ask(operand, range);
    for (auto [place, operand] : llvm::enumerate(node.operands))
      if (range.need == Need::Coordinate && !operand->type.isFloat())
        ask(operand, coordinateBehind(node, place, range));

    Distribution *own = freeDistribution(node);
    if (!own || range.need == Need::None || own->grid == Grid::PowersOfTwo)
      continue;
    Interval all = wholeRange(own->type);
    if (range.need == Need::ExactSum) {
      // The terms' magnitudes must add up to less than 2^23 of the smallest.
      own->grid = Grid::Coarse;
      own->levels = range.terms <= 1 << 19 ? 4 : range.terms <= 1 << 21 ? 2 : 1;
    } else if (range.need == Need::Positive && !own->type.isFloat())
      *own = {own->type, 1, std::min(15.0, all.high), Grid::Fine, true};
    else
      *own = {own->type, std::clamp(range.low, all.low, all.high),
              std::clamp(range.high, all.low, all.high), range.grid, range.need != Need::Positive};
  }
}

void RangeInference::requestFactor(const Node &node, double factor) {
  double &own = factors[node.index];
  if (std::isnormal(factor))
    own = std::min(own, factor) < 1 ? std::min(own, factor) : std::max(own, factor);
}

/// Later nodes see the values as they will be, so that they do not ask for the same again.
void RangeInference::limit(const Node &node, double size, double least, double most, double slack) {
  constexpr double mostGrowth = 16;
  if (size == 0 || scalable[node.index] == Scalable::None ||
      (size * slack >= least && size <= most * slack))
    return;
  // What is tiny because it cancels would not grow with the inputs, but its error would.
  double factor = std::min(std::clamp(size, least, most) / size, mostGrowth);
  requestFactor(node, factor);
  for (double &value : samples[node.index].values)
    value *= factor;
}

void RangeInference::constrain(const Node &node, bool mayGrow) {
  if (!node.isComputed())
    return;
  const Node &operand = *node.operands[0];
  const Samples &given = samples[operand.index];
  const Function *function = functionOf(node);
  if (node.as<Softmax>() || node.as<LogSumExp>())
    limit(operand, given.spread(), mayGrow ? moderate : 0, moderate);
  else if (function && function->domain == Domain::Moderate)
    limit(operand, given.size(), 0, moderate);
  else if (function && function->domain == Domain::WithinOne)
    limit(operand, given.size(), 0, 0.2);
  else if (roundsToWhole(node) && mayGrow)
    limit(operand, given.size(), 4, infinity);
}

const Node *RangeInference::weightsOf(const Node &node) const {
  if (!isNetwork || !node.as<Product>() || node.as<Product>()->hasSoftmaxWeights)
    return nullptr;
  // In the first layer both operands are inputs, but only the data feeds anything else.
  const Node *weights = nullptr;
  auto readersOf = [&](const Node *operand) { return readers[operand->beneathViews().index]; };
  for (const Node *operand : scalingOperands(node))
    if (operand->sumDepth == 0 && scalable[operand->index] != Scalable::None &&
        (!weights || readersOf(operand) <= readersOf(weights)))
      weights = operand;
  return weights;
}

void RangeInference::initialiseWeights() {
  factors.assign(samples.size(), 1);
  for (const Node &node : nodes) {
    if (const Node *weights = weightsOf(node); weights && node.operands[0]->type->bits > 8) {
      const Node *data = node.operands[weights == node.operands[0] ? 1 : 0];
      double gain = std::min(layerSize / samples[data->index].size(), mostGain);
      double size = gain / std::sqrt(double(termsOf(node)));
      limit(*weights, samples[weights->index].size(), size, size, /*slack=*/1);
    }
    estimate(node);
  }
  applyFactors();
}

void RangeInference::passBack(const Node &node, double factor) {
  // What a layer asks for must not reach the layers before it.
  if (const Node *weights = weightsOf(node))
    return requestFactor(*weights, factor);
  auto isBestToScale = [&](const Node *operand) {
    return scalable[operand->index] == scalable[node.index];
  };
  ArrayRef<const Node *> operands = scalingOperands(node);
  double share = std::pow(factor, 1 / double(llvm::count_if(operands, isBestToScale)));
  for (auto [place, operand] : llvm::enumerate(operands)) {
    if (multiplies(node) || factor > 1) {
      bool divides = place == 1 && node.is({Op::Div});
      if (isBestToScale(operand))
        requestFactor(*operand, !multiplies(node) ? factor : divides ? 1 / share : share);
    } else if (operands.size() == 1) {
      requestFactor(*operand, factor);
    } else {
      // Of the terms of a sum, those that are small already stay as they are.
      double ratio = samples[node.index].size() / samples[operand->index].size();
      requestFactor(*operand, std::min(1.0, factor * std::max(1.0, ratio / 2)));
    }
  }
}

bool RangeInference::rescale(bool mayGrow) {
  factors.assign(samples.size(), 1);
  for (const Node &node : nodes) {
    constrain(node, mayGrow);
    estimate(node);
    if (!node.isComputed() || !(node.type.isFloat() || roundsToWhole(node)))
      continue;
    // Small types saturate, so a few values may reach their ends. Wider ones must never overflow.
    double largest = node.type.isFloat() ? node.type->largest : wholeRange(node.type).high;
    limit(node, samples[node.index].size(), 0, largest / (node.type->bits <= 8 ? 2.5 : 16));
  }
  return applyFactors();
}

bool RangeInference::applyFactors() {
  bool changed = false;
  for (const Node &node : llvm::reverse(nodes)) {
    double factor = factors[node.index];
    if (factor == 1)
      continue;
    passBack(node, factor);
    Distribution *own = freeDistribution(node);
    if (!own)
      continue;
    ElementType type = own->type;
    double reach = std::max(-own->low, own->high);
    double least = !type.isFloat() ? 3 : type->smallestNormal * (type->bits == 8 ? 8 : 2);
    double most = type.isFloat() ? type->largest / 2 : reach;
    // What this one cannot give, the next round asks of the others.
    own->isFixed = factor * reach < least;
    factor = std::clamp(factor, std::min(1.0, least / reach), std::max(1.0, most / reach));
    own->low *= factor;
    own->high *= factor;
    changed |= factor != 1 || own->isFixed;
  }
  return changed;
}

} // namespace

void inferInputRanges(const Graph &graph, ArrayRef<Tensor> results, const RangeHints &hints,
                      MutableArrayRef<Source> sources) {
  RangeInference inference(graph, results, sources);
  inference.assignRanges(hints);
  inference.initialiseWeights();
  for (int round = 0; round < rounds && inference.rescale(round < growingRounds); ++round) {
  }
}

} // namespace chert::reference
