#include "harness/verdict/Comparison.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using llvm::divideCeilSigned;

namespace chert {
namespace {

using reference::Interval;

constexpr size_t worstShown = 8;
constexpr int64_t mapRows = 16, mapColumns = 64;

/// Powers of two, so that cells line up with tiles.
int64_t cellLength(int64_t length, int64_t cells) {
  return int64_t(llvm::PowerOf2Ceil(divideCeilSigned(length, cells)));
}

std::string number(double value, ElementType type) {
  int digits = !type.isFloat() || type->bits == 64 ? 17 : type->bits == 32 ? 9 : 6;
  return llvm::formatv("{0}", llvm::format("%.*g", digits, std::isnan(value) ? NAN : value));
}

} // namespace

double Mismatch::excess() const {
  double distance = std::max(expected.low - got, got - expected.high);
  return std::isnan(distance) ? reference::infinity : distance;
}

Comparison::Comparison(HostTensor result) : got(std::move(result)), columns(1) {
  for (int64_t length : got.shape)
    columns = length > 1 ? length : columns;
  rows = got.size() / columns;
  cellRows = cellLength(rows, mapRows);
  cellColumns = cellLength(columns, mapColumns);
  cellsAcross = divideCeilSigned(columns, cellColumns);
  cells.resize(divideCeilSigned(rows, cellRows) * cellsAcross);
}

void Comparison::noteMismatch(const Mismatch &mismatch) {
  ++wrong;
  auto place =
      llvm::find_if(worst, [&](const Mismatch &m) { return m.excess() < mismatch.excess(); });
  worst.insert(place, mismatch);
  if (worst.size() > worstShown)
    worst.pop_back();
}

void Comparison::add(const reference::Positions &positions, llvm::ArrayRef<Interval> expected) {
  int rowShift = llvm::Log2_64(cellRows), columnShift = llvm::Log2_64(cellColumns);
  for (size_t rank = 0; rank < expected.size(); ++rank) {
    Interval bound = expected[rank];
    int64_t position = positions[int64_t(rank)];
    double value = got.at(position);
    Cell &cell =
        cells[(position / columns >> rowShift) * cellsAcross + (position % columns >> columnShift)];
    ++cell.compared;
    if (!bound.admits(value)) {
      ++cell.wrong;
      noteMismatch({position, value, bound});
    }
  }
  compared += std::ssize(expected);
}

std::string Comparison::map() const {
  std::string text = llvm::formatv("  map of {0} rows by {1} columns, {2}x{3} to a character ('#' "
                                   "all wrong, 'x' some, '.' none):\n",
                                   rows, columns, cellRows, cellColumns);
  for (auto [index, cell] : llvm::enumerate(cells)) {
    auto column = int64_t(index) % cellsAcross;
    if (column == 0)
      text += llvm::formatv("  {0,10} |", int64_t(index) / cellsAcross * cellRows);
    text += cell.compared == 0            ? ' '
            : cell.wrong == 0             ? '.'
            : cell.wrong == cell.compared ? '#'
                                          : 'x';
    if (column == cellsAcross - 1)
      text += "|\n";
  }
  return text;
}

std::string Comparison::details() const {
  if (wrong == 0)
    return "";
  constexpr const char *layout = "  {0,-22} {1,16} {2,16} {3,10}\n";
  std::string text = llvm::formatv(layout, "worst elements", "got", "expected", "bound");
  for (const Mismatch &mismatch : worst) {
    Shape indices = indicesAt(mismatch.position, got.shape);
    text += llvm::formatv(
        layout, llvm::formatv("[{0}]", llvm::make_range(indices.begin(), indices.end())),
        number(mismatch.got, got.type), number(mismatch.expected.middle(), got.type),
        llvm::format("%.3g", mismatch.expected.radius()));
  }
  return text + map();
}

} // namespace chert
