// Where the elements of a tile live: one type for registers and for shared memory.
//
// Each hardware axis is a mixed-radix number, lowest digit first. The digit `4:m2` has four values
// and steps the row by 2; `4:n2` steps the column, and stride 0 replicates. The element that a
// place holds is the sum over all its digits. This is a 16x16 accumulator on 64 lanes:
//
//   element [4:m1], lane [16:n1, 4:m4]      element e of lane l is (e + 4 (l / 16), l % 16)
//
// The elements of a fragment travel together as one vector, and a lane has one fragment for each
// value of the register digits. A layout may overhang its tile; those places hold nothing.
// In shared memory the element digits count addresses, and a swizzle is applied last.
#pragma once

#include "dialect/rock/Index.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/Support/raw_ostream.h"

#include <array>

namespace chert {

/// Rows and columns: an extent, or a place in a tile.
using Pair = std::array<int64_t, 2>;
using IndexPair = std::array<Index, 2>;

struct Digit {
  int64_t size;
  unsigned axis;
  int64_t stride;

  bool operator==(const Digit &) const = default;
};
using Digits = llvm::SmallVector<Digit, 4>;

int64_t countOf(llvm::ArrayRef<Digit> digits);
/// The row and the column that `number` selects, read in these digits.
Pair placeOf(llvm::ArrayRef<Digit> digits, int64_t number);
IndexPair placeOf(llvm::ArrayRef<Digit> digits, const Index &number);
/// Merges digits that continue each other, as `2:n1, 4:n2` into `8:n1`, and drops those of size 1.
Digits simplify(llvm::ArrayRef<Digit> digits);
/// Splits into low digits with `count` values, and the rest: `8:n1` at 2 gives `2:n1` and `4:n2`.
/// Nothing if `count` does not fall on a factor.
std::optional<std::pair<Digits, Digits>> splitDigits(llvm::ArrayRef<Digit> digits, int64_t count);

/// An XOR swizzle of 16-byte chunks: the `bits` address bits from bit `from` on are XORed into
/// those from bit 4 on.
struct Swizzle {
  unsigned bits = 0;
  unsigned from = 0;

  int64_t mask() const { return ((int64_t(1) << bits) - 1) << 4; }
  /// The pattern repeats after so many bytes.
  int64_t period() const { return int64_t(1) << (from + bits); }
  int64_t apply(int64_t byte) const { return bits ? byte ^ (byte >> (from - 4) & mask()) : byte; }
  bool operator==(const Swizzle &) const = default;
};

struct Layout {
  Digits elements;
  Digits registers;
  Digits lanes;
  Digits waves;
  Swizzle swizzle;

  int64_t fragmentSize() const { return countOf(elements); }
  int64_t fragmentCount() const { return countOf(registers); }
  /// The places that the first lane of the first wave holds, fragment after fragment.
  llvm::SmallVector<Pair> lanePlaces() const;
  /// One past the last row and column that any place holds.
  Pair extent() const;
  /// Whether each element up to the extent has a place, and only stride 0 gives it a second one.
  bool isComplete() const;

  Layout simplified() const;
  Layout transposed() const;
  /// The layout of a tile of length 1 on `axis`, such as a reduction's result. The lanes and waves
  /// that were spread along that axis hold copies.
  Layout collapsed(unsigned axis) const;
  /// Collapsed on each axis where `shape` has length 1.
  Layout fitted(Pair shape) const;

  /// For a partial reduction along `axis`, which leaves one element there for each wave that has a
  /// share of it, or with `keepsLanes` for each such lane. Along the columns, with the lanes:
  ///
  ///   element [4:n1], lane [16:m1, 4:n4], wave [2:n16]   gives   lane [16:m1, 4:n1], wave [2:n4]
  Layout partial(unsigned axis, bool keepsLanes) const;

  /// The layout after lanes `l` and `l + waveSize / 2` have exchanged their fragments, so that both
  /// hold the low half's and then the high half's.
  Layout pairedUp() const;

  /// In shared memory: the number of the element at `place`, before the swizzle.
  Index addressOf(const IndexPair &place) const;

  bool operator==(const Layout &) const = default;
};

llvm::hash_code hash_value(const Layout &layout); // NOLINT(readability-identifier-naming)

/// A layout conversion within each lane: for each of `to.lanePlaces()`, shifted by `origin`, its
/// index in `from.lanePlaces()`. Nothing if some element would have to change lanes.
std::optional<llvm::SmallVector<int64_t>> registerMoves(const Layout &from, const Layout &to,
                                                        Pair origin = {});

/// The longest row that a swizzle spans.
constexpr int64_t longestRowBytes = 128;

/// A swizzled layout in shared memory, with rows of `rowBytes` along `inner`. A wider tile is cut
/// into panels, each one such row wide, that lie one after another. `bankBytes` is the width of all
/// the banks together.
Layout sharedLayout(Pair shape, unsigned inner, int64_t elementBytes, int64_t rowBytes,
                    int64_t bankBytes);

/// Like Triton's blocked layout: each lane holds blocks of `run` elements. Lanes are spread along
/// `inner` first, at most `innerLanes` of them.
Layout blockedLayout(Pair shape, Pair run, unsigned inner, int64_t innerLanes, int64_t waveSize,
                     int64_t waves);

/// A table of the thread and the register that hold each element.
void drawLayout(const Layout &layout, llvm::raw_ostream &os);

} // namespace chert
