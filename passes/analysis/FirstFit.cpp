#include "passes/analysis/FirstFit.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace chert {

int64_t FirstFit::place(Interval time, int64_t size, int64_t alignment) {
  llvm::erase_if(live, [&](const Placed &other) { return other.time.end <= time.begin; });
  int64_t offset = 0;
  for (const Placed &other : live)
    if (other.place.overlaps({offset, offset + size}))
      offset = int64_t(llvm::alignTo(other.place.end, alignment));
  auto *after = llvm::partition_point(live, [&](auto &p) { return p.place.begin <= offset; });
  live.insert(after, {time, {offset, offset + size}});
  end = std::max(end, offset + size);
  return offset;
}

} // namespace chert
