// Which elements of its operands a node reads. Planning and computing both go by this.
#pragma once

#include "harness/reference/numeric/Evaluation.h"

namespace chert::reference {

constexpr int64_t chunkSize = 1024;
using Chunk = llvm::MutableArrayRef<int64_t>;

/// Follows the views above a node, changing the positions as it goes.
inline const Node &resolve(const Node *node, Chunk positions) {
  for (; node->as<View>(); node = node->operands[0])
    node->as<View>()->remap(positions);
  return *node;
}

/// Visits `count` positions a chunk at a time, with the offset of each chunk.
template <typename PositionAt, typename Visit>
void forEachChunk(int64_t count, PositionAt positionAt, Visit visit) {
  std::array<int64_t, chunkSize> positions;
  for (int64_t first = 0; first < count; first += chunkSize) {
    int64_t size = std::min(chunkSize, count - first);
    for (int64_t i = 0; i < size; ++i)
      positions[i] = positionAt(first + i);
    visit(first, Chunk(positions.data(), size));
  }
}

/// How many consecutive elements of its operand each element of a reduction reads; 1 for others.
inline int64_t runLength(const Node &node) {
  if (const auto *reduction = node.as<Reduction>())
    return reduction->length;
  if (const auto *logSumExp = node.as<LogSumExp>())
    return logSumExp->softmax.length;
  return node.as<ArgMax>() ? node.as<ArgMax>()->length : 1;
}

/// What the coordinates of an element are in place of a position.
constexpr int64_t outside = -1, uncertain = -2;

/// Takes the coordinates along one more axis into row-major positions, which start as 0.
inline void addAxis(Chunk positions, llvm::ArrayRef<Interval> coordinates, int64_t length) {
  for (auto [position, x] : llvm::zip(positions, coordinates))
    position = position == outside || x.high < 0 || x.low >= double(length) ? outside
               : position == uncertain || !x.isExact() ? uncertain
                                                       : position * length + int64_t(x.low);
}

/// Before the first sum intervals are tight, so members are drawn from them when they are read.
inline bool storesMembers(const Node &node, Method method) {
  return method == Method::Ensemble && node.sumDepth > 0;
}

/// Rows of one matrix that are asked for the same columns. Its results start at rank `first`.
struct Block {
  int64_t first = 0, batch = 0;
  std::array<std::vector<int64_t>, 2> lines;
};

inline std::vector<Block> blocksOf(const Product &product, const Positions &demand) {
  std::vector<Block> blocks;
  std::vector<int64_t> asked;
  for (int64_t rank = 0; rank < demand.size();) {
    int64_t first = rank, line = demand[rank] / product.columns, start = line * product.columns;
    for (asked.clear(); rank < demand.size() && demand[rank] < start + product.columns; ++rank)
      asked.push_back(demand[rank] - start);
    if (blocks.empty() || line / product.rows != blocks.back().batch ||
        asked != blocks.back().lines[1])
      blocks.push_back({first, line / product.rows, {{{}, asked}}});
    blocks.back().lines[0].push_back(line % product.rows);
  }
  return blocks;
}

} // namespace chert::reference
