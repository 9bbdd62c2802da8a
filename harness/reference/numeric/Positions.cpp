#include "harness/reference/numeric/Positions.h"

#include <bit>

namespace chert::reference {

Positions Positions::all(int64_t universe) {
  Positions positions(universe);
  positions.hasAll = true;
  return positions;
}

void Positions::insert(llvm::ArrayRef<int64_t> positions) {
  if (hasAll)
    return;
  for (int64_t position : positions) {
    if (position >= 0 && !bitmap.empty())
      bitmap[position / 64] |= uint64_t(1) << position % 64;
    else if (position >= 0 && (list.empty() || list.back() != position))
      list.push_back(position);
  }
  if (!bitmap.empty())
    return;
  if (std::ssize(list) > universe / 256) {
    bitmap.resize(universe / 64 + 1);
    insert(std::exchange(list, {}));
  } else if (list.size() > 2 * settled + (size_t(1) << 20)) {
    settle(); // Windows and broadcasts ask for the same positions over and over.
  }
}

void Positions::insert(const Positions &others) {
  if (others.hasAll)
    *this = others;
  else
    insert(others.list);
}

void Positions::settle() {
  if (!bitmap.empty()) {
    list.clear();
    wordRanks.clear();
    for (auto [index, bits] : llvm::enumerate(bitmap)) {
      wordRanks.push_back(std::ssize(list));
      for (uint64_t rest = bits; rest != 0; rest &= rest - 1)
        list.push_back(int64_t(index) * 64 + std::countr_zero(rest));
    }
    return;
  }
  auto unsorted = std::is_sorted_until(list.begin(), list.end());
  std::sort(unsorted, list.end());
  std::inplace_merge(list.begin(), unsorted, list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
  settled = list.size();
}

int64_t Positions::rankOf(int64_t position, int64_t previous) const {
  if (hasAll)
    return position;
  if (!bitmap.empty())
    return wordRanks[position / 64] +
           std::popcount(bitmap[position / 64] & ((uint64_t(1) << position % 64) - 1));
  for (int64_t rank : {previous + 1, previous})
    if (rank < size() && list[rank] == position)
      return rank;
  return llvm::lower_bound(list, position) - list.begin();
}

} // namespace chert::reference
