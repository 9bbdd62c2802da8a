#include "harness/reference/numeric/Product.h"

#include "harness/reference/numeric/Sums.h"

#include <Eigen/Core>

#include <vector>

using Eigen::Index;
using Eigen::MatrixXd;
using llvm::ArrayRef;

namespace chert::reference {
namespace {

constexpr int64_t panelElements = int64_t(1) << 21, panelLines = 1024;
constexpr int64_t elementsPerRead = 4096;

/// Independent errors pass this many times their root sum of squares once in 10^10 sums at most.
constexpr double deviations = 7;

/// Some lines of one operand, one to a column. What is not finite counts as zero in the matrices.
struct Panel {
  struct Line {
    double terms = 0, quantum = infinity;
    /// NaNs, infinities and unbounded elements, by their place in the line.
    std::vector<std::pair<Index, Interval>> specials;
  };

  Panel(int64_t depth, unsigned side, ArrayRef<int64_t> indices, Product::Read read)
      : middle(depth, indices.size()), magnitude(depth, indices.size()), lines(indices.size()) {
    size_t step = std::max<int64_t>(1, elementsPerRead / depth);
    std::vector<Interval> elements(std::min(step, indices.size()) * depth);
    for (size_t first = 0; first < indices.size(); first += step) {
      ArrayRef<int64_t> some = indices.drop_front(first).take_front(step);
      read(side, some, elements.data());
      for (size_t i = 0; i < some.size(); ++i)
        setLine(Index(first + i), &elements[i * depth]);
    }
  }

  void setLine(Index column, const Interval *elements) {
    Line &line = lines[column];
    for (Index k = 0; k < middle.rows(); ++k) {
      Interval x = elements[k];
      if (!x.isFinite())
        line.specials.emplace_back(k, std::exchange(x, Interval()));
      middle(k, column) = x.middle();
      magnitude(k, column) = x.magnitude();
      line.terms += double(x.magnitude() != 0);
      line.quantum = std::min(line.quantum, quantumOf(x));
      if (x.isExact())
        continue;
      if (isExact())
        radius.setZero(middle.rows(), middle.cols());
      radius(k, column) = x.radius();
    }
  }

  bool isExact() const { return radius.size() == 0; }
  Interval at(Index k, Index column) const {
    const auto &specials = lines[column].specials;
    auto special = llvm::partition_point(specials, [&](const auto &s) { return s.first < k; });
    if (special != specials.end() && special->first == k)
      return special->second;
    return widened(Interval::exactly(middle(k, column)), 0, isExact() ? 0 : radius(k, column));
  }

  MatrixXd middle, magnitude, radius;
  std::vector<Line> lines;
};

/// The one place that instantiates Eigen's product.
MatrixXd dotLines(const MatrixXd &a, const MatrixXd &b) { return a.transpose() * b; }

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

/// The sum of the terms that have a factor that is not finite; 0 if there is none.
Interval specialTerms(const Panel &a, Index row, const Panel &b, Index column, bool skipsZeros) {
  Interval sum;
  for (const auto *specials : {&a.lines[row].specials, &b.lines[column].specials})
    for (const auto &special : *specials) {
      Interval x = a.at(special.first, row), y = b.at(special.first, column);
      if (skipsZeros && x.isExact() && x.low == 0)
        continue;
      Interval term = applyToReals(Op::Mul, x, y);
      if (!term.isExact() || x.isAnything() || y.isAnything())
        return Interval::anything();
      sum = applyToReals(Op::Add, sum, term);
      if (sum.isNaN())
        return sum;
    }
  return sum;
}

Interval integerSum(double middle, double error, double magnitudes, ElementType type) {
  if (magnitudes >= 0x1p51)
    return wholeRange(type);
  return wrapped({std::ceil(middle - error), std::floor(middle + error)}, type);
}

void multiplyPanels(const Product &product, const Panel &a, const Panel &b, ElementType type,
                    Interval *results, int64_t rowStride) {
  // Transposed, so that a row of the result is contiguous.
  MatrixXd middle = dotLines(b.middle, a.middle), magnitudes = dotLines(b.magnitude, a.magnitude);
  MatrixXd carried = MatrixXd::Zero(middle.rows(), middle.cols());
  if (!a.isExact())
    carried += carriedError(a, b).transpose();
  if (!b.isExact())
    carried += carriedError(b, a);

  for (Index row = 0; row < middle.cols(); ++row)
    for (Index column = 0; column < middle.rows(); ++column) {
      Interval &result = results[row * rowStride + column];
      double sum = middle(column, row) + 0.0, error = carried(column, row);
      const Panel::Line &x = a.lines[row], &y = b.lines[column];
      SumShape shape{std::min(x.terms, y.terms), magnitudes(column, row), std::abs(sum) + error};
      if (!type.isFloat()) {
        result = integerSum(sum, error, shape.magnitudes, type);
        continue;
      }
      result = specialTerms(a, row, b, column, product.skipsZeroWeights);
      if (!result.isFinite())
        continue;
      if (shape.magnitudes > 0) {
        shape.quantum = x.quantum * y.quantum;
        error +=
            summationError(shape, type) + (product.hasShortSums ? shortSummationError(shape) : 0);
      }
      bool mayOverflow = type->bits < 64 && shape.magnitudes > 0x1p127;
      result = mayOverflow ? Interval::anything() : roundedOrKept({sum - error, sum + error}, type);
    }
}

} // namespace

void Product::multiply(ArrayRef<int64_t> someRows, ArrayRef<int64_t> someColumns, ElementType type,
                       Read read, Interval *results) const {
  size_t step = std::clamp<int64_t>(panelElements / depth, 1, panelLines);
  std::optional<Panel> right;
  for (size_t row = 0; row < someRows.size(); row += step) {
    Panel left(depth, 0, someRows.drop_front(row).take_front(step), read);
    for (size_t column = 0; column < someColumns.size(); column += step) {
      if (!right || someColumns.size() > step)
        right.emplace(depth, 1, someColumns.drop_front(column).take_front(step), read);
      multiplyPanels(*this, left, *right, type, results + row * someColumns.size() + column,
                     int64_t(someColumns.size()));
    }
  }
}

} // namespace chert::reference
