// Storing a result of 4-bit elements. A thread stores whole bytes, so where a row ends within one,
// it reads the other half first. Rows of 3 that lie 5 apart:
//
//   half    a a a . . b b b . . c c c
//   byte     0   1   2   3   4   5   6      1, 2 and 6 are merged, and 4 is not written
#include "passes/tile/Algorithms.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

constexpr int64_t bytesPerThread = 4;

/// The elements of a tensor that are no gaps: a box in its corner.
struct Box {
  explicit Box(Value tensor) : whole(shapeOf(tensor)), used(whole) {
    if (auto expand = tensor.getDefiningOp<rock::ExpandStridesOp>())
      used = shapeOf(expand.getInput());
    hasGaps = used != whole;
    // Afterwards a gap follows each row along the last axis.
    while (whole.size() > 1 && used.back() == whole.back()) {
      Size row = whole.pop_back_val();
      used.pop_back();
      whole.back() *= row;
      used.back() *= row;
    }
  }

  /// Where the element at `offset` is in the box, with its rows made longer by `slack`.
  SmallVector<Bound> contains(const Index &offset, int64_t slack = 0) const {
    Position position;
    for (auto [axis, coordinate] : llvm::enumerate(delinearize(offset, whole)))
      position.require(coordinate, used[axis] + (axis + 1 == used.size() ? slack : 0));
    return position.bounds;
  }

  bool splitsBytes() const { return used.back() % 2 != 0 || whole.back() % 2 != 0; }

  Sizes whole, used;
  bool hasGaps;
};

} // namespace

void emitPacking(KernelBuilder &kernel, rock::PackOp pack) {
  Emitter &b = kernel.b;
  Value source = pack.getSource();
  Box box(source);
  Window window{{1, 1, shapeOf(pack)[0]}, {1, defaultThreads * bytesPerThread}};
  window.block = kernel.enterGrid(Access{window.shape}.tiles(window.tile), 1);
  Index byte = window.everything().coordinates[2];
  // One of a byte's halves is an element if its high half is at most one past the end of a row.
  Position stored{{byte}};
  if (box.hasGaps)
    stored.bounds = box.splitsBytes() ? box.contains(byte * 2 + 1, 1) : box.contains(byte * 2);

  Fusion fusion(kernel, window);
  Emitter &body = fusion.map.body;
  Type i8 = b.getI8Type();
  Value old = box.hasGaps && box.splitsBytes()
                  ? fusion.map.input(kernel.loadResult(0, window, stored))
                  : constantLike(body, i8, 0);
  auto half = [&](int64_t which) -> Value {
    Index offset = byte * 2 + which;
    Position position{delinearize(offset, shapeOf(source))};
    position.require(offset, rock::numElements(source));
    Value bits = fusion.nibble(source, position, which);
    if (!box.splitsBytes())
      return bits;
    Value kept = arith::AndIOp::create(body, old, constantLike(body, i8, 0xf << 4 * which));
    return arith::SelectOp::create(body, fusion.holds(box.contains(offset)), bits, kept);
  };
  Value low = half(0);
  kernel.storeResult(0,
                     fusion.map.finish(arith::OrIOp::create(body, low, half(1)), window.tile, i8),
                     window, stored);
}

} // namespace chert
