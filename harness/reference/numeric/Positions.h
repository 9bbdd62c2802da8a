#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <vector>

namespace chert::reference {

/// A set of positions in a node, in ascending order. What is inserted counts once it is settled.
class Positions {
public:
  /// None, in a node of `universe` elements.
  explicit Positions(int64_t universe) : universe(universe) {}
  static Positions all(int64_t universe);

  /// Ignores negative ones.
  void insert(llvm::ArrayRef<int64_t> positions);
  /// Shares their memory where it can: a chain of element-wise ops all have the same positions.
  void insert(const Positions &others);
  void settle();

  bool operator==(const Positions &other) const;
  bool isAll() const { return hasAll; }
  int64_t size() const { return hasAll ? universe : settled ? std::ssize(settled->list) : 0; }
  int64_t operator[](int64_t rank) const { return hasAll ? rank : settled->list[rank]; }
  bool contains(int64_t position) const;
  /// Of a position in the set. It is quickest if that follows the one at rank `previous`.
  int64_t rankOf(int64_t position, int64_t previous) const;

private:
  struct Set {
    std::vector<int64_t> list;
    /// If it is dense: a bit for each position, and how many positions lie before each word.
    std::vector<uint64_t> bitmap;
    std::vector<int64_t> wordRanks;
  };

  /// Sorts the pending list, and drops what it repeats.
  void compact();

  int64_t universe;
  bool hasAll = false;
  std::shared_ptr<const Set> settled;
  /// Either an unsorted list or a bitmap.
  Set pending;
  size_t compacted = 0;
};

} // namespace chert::reference
