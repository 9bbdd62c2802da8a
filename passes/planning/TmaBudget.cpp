#include "passes/planning/TmaBudget.h"

#include "targets/Tma.h"

#include "llvm/ADT/STLExtras.h"

namespace chert {

void TmaBudget::shareOut(int64_t bytes, int64_t mostStages, bool alternates) {
  // Each stage of a pipeline has two mbarriers. Those that outgrow their half of the overhead
  // come out of `bytes`.
  int64_t freeStages = overheadBytes / 2 / (2 * mbarrierBytes);
  auto take = [&](int64_t wanted, int64_t stages) {
    int64_t free = std::min(stages, freeStages);
    wanted += (stages - free) * 2 * mbarrierBytes;
    if (wanted > bytes)
      return false;
    bytes -= wanted;
    freeStages -= free;
    return true;
  };
  // Deepens all the pipelines inside loops, or all those outside, together and while memory lasts.
  auto deepen = [&](bool inLoop, int64_t stages, int64_t step) {
    for (int64_t count = step; count <= std::min(stages, mostStages); count += step) {
      llvm::SmallVector<Buffers *> wanting;
      int64_t wanted = 0, added = 0;
      for (Buffers &pipeline : llvm::concat<Buffers>(operands, loads))
        if (pipeline.isInLoop == inLoop && pipeline.count > 0 && pipeline.count < count) {
          wanting.push_back(&pipeline);
          wanted += (count - pipeline.count) * pipeline.bytesEach;
          added += count - pipeline.count;
        }
      if (!take(wanted, added))
        return;
      for (Buffers *pipeline : wanting)
        pipeline->count = count;
    }
  };
  auto growStores = [&](int64_t count) {
    for (Buffers &store : stores)
      store.count += store.count == count - 1 && take(store.bytesEach, 0);
  };

  for (Buffers &pipeline : operands) {
    pipeline.count = pipeline.isInLoop || alternates ? 2 : 1;
    bytes -= pipeline.count * pipeline.bytesEach;
    freeStages = std::max<int64_t>(freeStages - pipeline.count, 0);
  }
  // Where a step has several pipelines, they already hide each other's latency.
  bool hasSeveral = operands.size() > 1;
  bool isShort = hasSeveral || steps <= 4, isLong = !hasSeveral && steps > 16;
  growStores(1);
  deepen(/*inLoop=*/true, hasSeveral ? 2 : 3, 1);
  for (Buffers &load : loads) {
    int64_t least = load.isInLoop ? 2 : 1;
    load.count = take(least * load.bytesEach, least) ? least : 0;
  }
  if (isShort)
    growStores(2);
  deepen(/*inLoop=*/true, hasSeveral ? 2 : 4, 1);
  if (!isLong)
    growStores(2);
  if (isShort)
    deepen(/*inLoop=*/false, hasSeveral ? 2 : 4, 2);
  deepen(/*inLoop=*/true, mostStages, 1);
  growStores(2);
  deepen(/*inLoop=*/false, 2, 2);
}

int64_t TmaBudget::operandBytes() const {
  return llvm::sum_of(
      llvm::map_range(operands, [](const Buffers &each) { return each.count * each.bytesEach; }));
}

} // namespace chert
