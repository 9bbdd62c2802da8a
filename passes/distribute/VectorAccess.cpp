#include "passes/distribute/VectorAccess.h"

#include <numeric>

namespace chert {

std::vector<Index> keyOf(const Address &address) {
  std::vector<Index> key{address.offset};
  for (const Bound &bound : address.bounds)
    key.insert(key.end(), {bound.index, bound.extent});
  return key;
}

std::vector<VectorAccess> vectorize(const Layout &layout, const IndexPair &first,
                                    int64_t elementBytes, bool aligned,
                                    llvm::function_ref<Address(const IndexPair &)> addressOf) {
  // Elements can be joined only if they differ in nothing but the constant of their offset.
  struct Group {
    Address common;
    std::map<int64_t, llvm::SmallVector<unsigned, 1>> cellsAt;
  };
  std::vector<Group> groups;
  std::map<std::vector<Index>, size_t> numbers;
  for (auto [cell, place] : llvm::enumerate(layout.lanePlaces())) {
    Address address = addressOf({first[0] + place[0], first[1] + place[1]});
    if (llvm::any_of(address.bounds, std::mem_fn(&Bound::neverHolds)))
      continue;
    int64_t constant = address.offset.constant();
    address.offset = address.offset - constant;
    for (Bound &bound : address.bounds)
      bound = reduced(bound);
    auto [entry, isNew] = numbers.try_emplace(keyOf(address), groups.size());
    if (isNew)
      groups.push_back({std::move(address)});
    groups[entry->second].cellsAt[constant].push_back(cell);
  }

  std::vector<VectorAccess> vectors;
  for (const auto &[common, cellsAt] : groups)
    for (auto next = cellsAt.begin(); next != cellsAt.end();) {
      VectorAccess vector{{common.offset + next->first, common.bounds}};
      int64_t length = 1;
      while (length * elementBytes < 16 && cellsAt.contains(next->first + length))
        ++length;
      length = int64_t(llvm::bit_floor(uint64_t(length)));
      while (aligned && vector.address.offset.divisor() % length != 0)
        length /= 2;
      for (; vector.size() < length; ++next)
        vector.cells.push_back(next->second);
      vectors.push_back(std::move(vector));
    }
  // Issue them in the order of the registers, in which they will also be used.
  llvm::stable_sort(vectors, [](const VectorAccess &a, const VectorAccess &b) {
    return a.cells[0][0] < b.cells[0][0];
  });
  return vectors;
}

static Address withoutConstant(const Address &address) {
  return {address.offset - address.offset.constant(), address.bounds};
}

void SharedLoads::expect(llvm::ArrayRef<VectorAccess> vectors) {
  for (const VectorAccess &vector : vectors) {
    std::set<int64_t> &constants = expected[keyOf(withoutConstant(vector.address))];
    for (int64_t element = 0; element < vector.size(); ++element)
      constants.insert(vector.address.offset.constant() + element);
  }
}

std::vector<VectorAccess> SharedLoads::combined(llvm::ArrayRef<VectorAccess> vectors,
                                                int64_t longest) const {
  std::vector<VectorAccess> wide;
  std::map<std::pair<const void *, int64_t>, size_t> numbers;
  for (const VectorAccess &vector : vectors) {
    Address common = withoutConstant(vector.address);
    auto found = expected.find(keyOf(common));
    if (found == expected.end())
      return vectors;
    const std::set<int64_t> &constants = found->second;
    int64_t alignment = std::gcd(common.offset.divisor(), longest);
    for (auto [element, cells] : llvm::enumerate(vector.cells)) {
      int64_t own = vector.address.offset.constant() + int64_t(element);
      auto first = constants.lower_bound(own & -alignment);
      auto end = constants.lower_bound((own & -alignment) + alignment);
      // The shortest aligned block that has all the expected elements of the longest one.
      int64_t length = 1;
      while (first != end && ((own ^ *first) | (own ^ *std::prev(end))) >= length)
        length *= 2;
      int64_t start = own & -length;
      auto [entry, isNew] = numbers.try_emplace({&constants, start}, wide.size());
      if (isNew)
        wide.emplace_back(Address{common.offset + start, common.bounds}).cells.resize(length);
      wide[entry->second].cells[own - start] = cells;
    }
  }
  return wide.size() <= vectors.size() ? wide : vectors.vec();
}

Cells scatterVectors(Emitter &b, llvm::ArrayRef<VectorAccess> vectors, size_t count,
                     mlir::Type element,
                     llvm::function_ref<mlir::Value(const VectorAccess &, mlir::Type)> load) {
  Cells cells(count);
  for (const VectorAccess &vector : vectors) {
    mlir::Type type = groupType(element, vector.size());
    mlir::Value value = reinterpret(b, load(vector, bitsType(b, bytesOf(type))), type);
    for (auto [index, sharers] : llvm::enumerate(vector.cells))
      for (unsigned cell : sharers)
        cells[cell] = {value, int64_t(index)};
  }
  if (llvm::is_contained(cells, Cell())) {
    mlir::Value zero = constantLike(b, b.getIntegerType(element.getIntOrFloatBitWidth()), 0);
    std::ranges::replace(cells, Cell(), Cell{reinterpret(b, zero, element)});
  }
  return cells;
}

mlir::Value gatherVector(Emitter &b, const VectorAccess &vector, llvm::ArrayRef<Cell> cells) {
  mlir::Value value =
      gather(b, llvm::map_to_vector(vector.cells, [&](const auto &own) { return cells[own[0]]; }));
  return reinterpret(b, value, bitsType(b, bytesOf(value.getType())));
}

} // namespace chert
