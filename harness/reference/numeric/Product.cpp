#include "harness/reference/numeric/Product.h"

#include "harness/reference/numeric/Dots.h"
#include "harness/reference/numeric/Sums.h"

#include <Eigen/Core>

#include <vector>

using Eigen::Index;
using Eigen::MatrixXd;

namespace chert::reference {
namespace {

constexpr Index elementsPerRead = 1024;

/// Independent errors pass this many times their root sum of squares once in 10^10 sums at most.
constexpr double deviations = 7;

/// A kernel may or may not multiply on the unit that flushes, so every other member does.
bool flushes(size_t member) { return member % 2 != 0; }

/// The lines of a tile in one operand, one to a column. What is not finite counts as zero in the
/// matrices, and those that would be all zero stay empty.
class Panel {
public:
  struct Line {
    double terms = 0, quantum = infinity;
    bool mayBeNaN = false;
    /// NaNs, infinities and unbounded elements, by their place in the line.
    std::vector<std::pair<Index, Interval>> specials;
  };

  Panel(const Product &product, const Product::Tile &tile, unsigned side, bool hasMembers,
        Product::Read read)
      : middle(product.depth, tile.lines[side].size()), magnitude(middle.rows(), middle.cols()),
        lines(middle.cols()), flushedBelow(product.flushedBelow[side]),
        alignedAs(product.alignedAs[side]) {
    Index step = std::min(elementsPerRead, product.depth);
    std::vector<int64_t> positions(product.depth);
    std::vector<Interval> bounds(step);
    std::vector<Members> drawn(hasMembers ? step : 0);
    for (Index column = 0; column < middle.cols(); ++column) {
      product.locate[side](tile.batch, tile.lines[side][column], positions.data());
      std::fill(positions.begin() + tile.keyCount, positions.end(), -1);
      for (Index first = 0; first < product.depth; first += step) {
        auto some = llvm::MutableArrayRef(positions).drop_front(first).take_front(step);
        for (auto [place, position] : llvm::enumerate(some))
          if (position < 0)
            at(isPadding, first + Index(place), column) = 1;
        read(side, some, bounds.data(), hasMembers ? drawn.data() : nullptr);
        for (size_t i = 0; i < some.size(); ++i)
          set(first + Index(i), column, bounds[i], hasMembers ? &drawn[i] : nullptr);
      }
    }
  }

  bool isExact() const { return radius.size() == 0; }
  bool pads(Index k, Index column) const {
    return isPadding.size() != 0 && isPadding(k, column) != 0;
  }

  Interval element(Index k, Index column) const {
    const auto &specials = lines[column].specials;
    auto special = llvm::partition_point(specials, [&](const auto &s) { return s.first < k; });
    if (special != specials.end() && special->first == k)
      return special->second;
    Interval x =
        widened(Interval::exactly(middle(k, column)), 0, isExact() ? 0 : radius(k, column));
    return x.magnitude() < flushedBelow ? hull(x, Interval()) : x;
  }

  /// Of a panel that is exact, or that has members.
  const MatrixXd &member(size_t index) const { return isExact() ? middle : members[index]; }

  MatrixXd middle, magnitude, radius;
  /// The middles of the elements that may be flushed.
  MatrixXd flushable;
  /// Of the members.
  MatrixXd variance;
  std::vector<Line> lines;

private:
  double &at(MatrixXd &matrix, Index k, Index column) const {
    if (matrix.size() == 0)
      matrix.setZero(middle.rows(), middle.cols());
    return matrix(k, column);
  }

  void set(Index k, Index column, Interval x, Members *drawn) {
    Line &line = lines[column];
    line.mayBeNaN |= x.mayBeNaN;
    if (!x.isFinite())
      line.specials.emplace_back(k, std::exchange(x, Interval()));
    if (x.leastMagnitude() < flushedBelow && x.magnitude() != 0) {
      if (x.magnitude() < flushedBelow && (x.isExact() || !drawn))
        at(flushable, k, column) = x.middle();
      else
        x = hull(x, Interval());
    }
    bool isZero = x.magnitude() == 0;
    middle(k, column) = x.middle();
    magnitude(k, column) = isZero ? 0 : std::max(x.magnitude(), alignedAs);
    line.terms += double(!isZero);
    line.quantum = std::min(line.quantum, quantumOf(x));
    if (!x.isExact())
      at(radius, k, column) = x.radius();
    if (!drawn || isExact())
      return;
    // Up to the first inexact element, each member is the middle.
    if (members[0].size() == 0)
      members.fill(middle);
    for (auto [index, value] : llvm::enumerate(*drawn)) {
      bool isFlushed = flushes(index) && std::abs(value) < flushedBelow;
      members[index](k, column) = value = x.isExact() ? x.low : isFlushed ? 0 : value;
    }
    at(variance, k, column) = varianceOf(*drawn);
  }

  std::array<MatrixXd, ensembleSize> members;
  MatrixXd isPadding;
  double flushedBelow, alignedAs;
};

MatrixXd dotLines(const MatrixXd &a, const MatrixXd &b) {
  MatrixXd sums = MatrixXd::Zero(a.cols(), b.cols());
  addDots(a.data(), a.cols(), b.data(), b.cols(), a.rows(), sums.data());
  return sums;
}

/// How far the errors of `own` can move its products with `other`. Summing their magnitudes would
/// hide real faults in long sums, so there they count as independent, plus what they would add if
/// all had one sign, plus what they would add if all had their elements' signs.
MatrixXd carriedError(const Panel &own, const Panel &other) {
  MatrixXd worst = dotLines(own.radius, other.magnitude);
  if (double(own.radius.rows()) <= deviations * deviations)
    return worst;
  MatrixXd independent = dotLines(own.radius.cwiseAbs2(), other.magnitude.cwiseAbs2());
  MatrixXd shifted = dotLines(own.radius, other.middle);
  MatrixXd scaled = dotLines(own.radius.cwiseProduct(own.middle.cwiseSign()), other.middle);
  return worst.cwiseMin(deviations * independent.cwiseSqrt() + shifted.cwiseAbs() +
                        scaled.cwiseAbs());
}

/// The sums of a tile, with a row of it in each column so that the row is contiguous.
class TileSums {
public:
  TileSums(const Product &product, const Panel &a, const Panel &b, bool isEnsemble)
      : product(product), a(a), b(b), isEnsemble(isEnsemble),
        magnitudes(dotLines(b.magnitude, a.magnitude)),
        carried(MatrixXd::Zero(magnitudes.rows(), magnitudes.cols())), flushable(carried) {
    if (isEnsemble && !(a.isExact() && b.isExact()))
      multiplyMembers();
    else
      multiplyIntervals();
    if (a.flushable.size() != 0)
      flushable += dotLines(b.middle, a.flushable);
    if (b.flushable.size() != 0)
      flushable +=
          dotLines(b.flushable, a.flushable.size() != 0 ? a.middle - a.flushable : a.middle);
    if (product.depth > longSum)
      sumParts();
  }

  /// Also gives the members in an ensemble, and the error of summing.
  Interval result(Index row, Index column, ElementType type, Members &sums, double &error) const {
    Interval sum = beforeRounding(row, column, sums);
    const Panel::Line &x = a.lines[row], &y = b.lines[column];
    SumShape shape{std::min(x.terms, y.terms), magnitudes(column, row), sum.magnitude(),
                   x.quantum * y.quantum, parts.size() != 0 ? parts(column, row) : infinity};
    error = 0;
    if (!type.isFloat())
      return shape.magnitudes >= 0x1p51 ? wholeRange(type)
                                        : wrapped({std::ceil(sum.low), std::floor(sum.high)}, type);
    Interval special = specialTerms(row, column);
    if (!special.isFinite())
      return special;
    if (type->bits < 64 && shape.magnitudes > 0x1p127)
      return Interval::anything();
    if (shape.magnitudes > 0)
      error = summationError(shape, type, product.unit);
    Interval bound = roundedOrKept(widened(sum, 0, error), type);
    bound.mayBeNaN = special.mayBeNaN;
    return bound;
  }

private:
  void multiplyIntervals() {
    middle = dotLines(b.middle, a.middle);
    if (!a.isExact())
      carried += carriedError(a, b).transpose();
    if (!b.isExact())
      carried += carriedError(b, a);
  }

  void multiplyMembers() {
    for (size_t index = 0; index < ensembleSize; ++index)
      members[index] = dotLines(b.member(index), a.member(index));
    if (!a.isExact())
      carried += dotLines(b.middle.cwiseAbs2(), a.variance);
    if (!b.isExact())
      carried += dotLines(b.variance, a.middle.cwiseAbs2());
  }

  void sumParts() {
    parts.setZero(magnitudes.rows(), magnitudes.cols());
    int64_t length = partRunLength(product.depth);
    for (int64_t start = 0; start < product.depth; start += length)
      for (int64_t first = start; first < start + partStride; ++first) {
        auto terms = Eigen::seq(first, std::min(start + length, product.depth) - 1, partStride);
        parts += dotLines(b.middle(terms, Eigen::all), a.middle(terms, Eigen::all)).cwiseAbs();
      }
  }

  Interval beforeRounding(Index row, Index column, Members &sums) const {
    bool hasMembers = middle.size() == 0;
    for (size_t index = 0; isEnsemble && index < ensembleSize; ++index)
      sums[index] = (hasMembers ? members[index] : middle)(column, row);
    Interval sum =
        hasMembers ? spreadOfSum(sums, carried(column, row))
                   : widened(Interval::exactly(middle(column, row) + 0.0), 0, carried(column, row));
    double lost = flushable(column, row);
    for (size_t index = 0; isEnsemble && index < ensembleSize; ++index)
      sums[index] -= flushes(index) ? lost : 0;
    return hull(sum, {sum.low - lost, sum.high - lost});
  }

  /// The sum of the terms that have a factor that is not finite; 0 if there is none.
  Interval specialTerms(Index row, Index column) const {
    Interval sum;
    bool mayBeNaN = a.lines[row].mayBeNaN;
    for (const auto *specials : {&a.lines[row].specials, &b.lines[column].specials})
      for (Index k : llvm::make_first_range(*specials)) {
        Interval x = a.element(k, row), y = b.element(k, column);
        // Whether a kernel skips padding or a hidden key, or multiplies by 0, depends on its tiles.
        bool isHidden = product.hasSoftmaxWeights && x.isExact() && x.low == 0;
        if (isHidden || a.pads(k, row) || b.pads(k, column)) {
          mayBeNaN = true;
          continue;
        }
        Interval term = applyToReals(Op::Mul, x, y);
        if (!term.isExact() || x.isAnything() || y.isAnything())
          return Interval::anything();
        sum = applyToReals(Op::Add, sum, term);
        if (sum.isNaN())
          return sum;
      }
    sum.mayBeNaN = mayBeNaN || b.lines[column].mayBeNaN;
    return sum;
  }

  const Product &product;
  const Panel &a, &b;
  bool isEnsemble;
  MatrixXd magnitudes;
  /// What the operands' errors add: a bound, or with members, a variance.
  MatrixXd carried;
  /// The sum of the terms that flushing takes away.
  MatrixXd flushable;
  /// There is either the one or the others.
  MatrixXd middle;
  std::array<MatrixXd, ensembleSize> members;
  /// See `SumShape::parts`.
  MatrixXd parts;
};

} // namespace

void Product::multiply(const Tile &tile, ElementType type,
                       std::optional<std::array<bool, 2>> hasMembers, Read read,
                       Write write) const {
  Panel a(*this, tile, 0, hasMembers && (*hasMembers)[0], read);
  Panel b(*this, tile, 1, hasMembers && (*hasMembers)[1], read);
  TileSums sums(*this, a, b, hasMembers.has_value());
  Members members{};
  for (size_t row = 0; row < a.lines.size(); ++row)
    for (size_t column = 0; column < b.lines.size(); ++column) {
      double error = 0;
      Interval bound = sums.result(Index(row), Index(column), type, members, error);
      write(row, column, bound, members, error);
    }
}

} // namespace chert::reference
