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
  auto &[list, bitmap, wordRanks] = pending;
  for (int64_t position : positions) {
    if (position >= 0 && !bitmap.empty())
      bitmap[position / 64] |= uint64_t(1) << position % 64;
    else if (position >= 0 && (list.empty() || list.back() != position))
      list.push_back(position);
  }
  if (std::ssize(list) > universe / 256) {
    bitmap.resize(universe / 64 + 1);
    insert(std::exchange(list, {}));
  } else if (list.size() > 2 * compacted + (size_t(1) << 20)) {
    compact(); // Windows and broadcasts ask for the same positions over and over.
  }
}

void Positions::insert(const Positions &others) {
  if (others.hasAll)
    *this = others;
  else if (!settled)
    settled = others.settled;
  else if (others.settled && others.settled != settled)
    insert(others.settled->list);
}

void Positions::compact() {
  std::vector<int64_t> &list = pending.list;
  auto unsorted = std::is_sorted_until(list.begin(), list.end());
  std::sort(unsorted, list.end());
  std::inplace_merge(list.begin(), unsorted, list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
  compacted = list.size();
}

void Positions::settle() {
  if (pending.list.empty() && pending.bitmap.empty())
    return;
  if (settled)
    insert(settled->list);
  compact();
  Set set = std::exchange(pending, {});
  int64_t count = std::ssize(set.list);
  for (uint64_t word : set.bitmap)
    set.wordRanks.push_back(std::exchange(count, count + std::popcount(word)));
  if (count == size())
    return;
  set.list.reserve(count);
  for (auto [index, word] : llvm::enumerate(set.bitmap))
    for (uint64_t rest = word; rest != 0; rest &= rest - 1)
      set.list.push_back(int64_t(index) * 64 + std::countr_zero(rest));
  settled = std::make_shared<Set>(std::move(set));
}

bool Positions::operator==(const Positions &other) const {
  return size() == other.size() && hasAll == other.hasAll &&
         (hasAll || settled == other.settled || settled->list == other.settled->list);
}

bool Positions::contains(int64_t position) const {
  return hasAll || (settled && llvm::binary_search(settled->list, position));
}

int64_t Positions::rankOf(int64_t position, int64_t previous) const {
  if (hasAll)
    return position;
  const auto &[list, bitmap, wordRanks] = *settled;
  if (!bitmap.empty())
    return wordRanks[position / 64] +
           std::popcount(bitmap[position / 64] & ((uint64_t(1) << position % 64) - 1));
  for (int64_t rank : {previous + 1, previous})
    if (rank < size() && list[rank] == position)
      return rank;
  return llvm::lower_bound(list, position) - list.begin();
}

} // namespace chert::reference
