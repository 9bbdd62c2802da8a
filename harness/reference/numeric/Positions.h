#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace chert::reference {

/// A set of positions in a node, in ascending order once settled.
class Positions {
public:
  /// None, in a node of `universe` elements.
  explicit Positions(int64_t universe) : universe(universe) {}
  static Positions all(int64_t universe);

  /// Ignores negative ones.
  void insert(llvm::ArrayRef<int64_t> positions);
  void insert(const Positions &others);
  void settle();
  bool operator==(const Positions &other) const {
    return hasAll == other.hasAll && list == other.list;
  }

  bool isAll() const { return hasAll; }
  int64_t size() const { return hasAll ? universe : int64_t(list.size()); }
  int64_t operator[](int64_t rank) const { return hasAll ? rank : list[rank]; }
  bool contains(int64_t position) const { return hasAll || llvm::binary_search(list, position); }
  /// Of a position in the set. It is quickest if that follows the one at rank `previous`.
  int64_t rankOf(int64_t position, int64_t previous) const;

private:
  int64_t universe;
  bool hasAll = false;
  std::vector<int64_t> list;
  size_t settled = 0;
  /// Once the set is dense: a bit for each position, from which settling makes the list, and how
  /// many positions lie before each word.
  std::vector<uint64_t> bitmap;
  std::vector<int64_t> wordRanks;
};

} // namespace chert::reference
