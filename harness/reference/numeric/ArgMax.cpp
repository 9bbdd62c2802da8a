#include "harness/reference/numeric/ArgMax.h"

#include "llvm/ADT/STLExtras.h"

#include <vector>

namespace chert::reference {

static ArgMax::Relation relationOf(double x, double kept) {
  if (std::isnan(x) || std::isnan(kept))
    return !std::isnan(kept) ? ArgMax::NewIsNaN
           : std::isnan(x)   ? ArgMax::BothAreNaN
                             : ArgMax::KeptIsNaN;
  return x < kept ? ArgMax::Less : x > kept ? ArgMax::Greater : ArgMax::Equal;
}

/// A value can win only if its bound reaches the bounds of all others.
Interval ArgMax::apply(llvm::ArrayRef<Interval> values) const {
  if (llvm::any_of(values, [&](Interval x) {
        return x.mayBeNaN || x.isAnything() || (losesNaN && x.isNaN());
      }))
    return {0, double(length - 1)};
  auto upward = [&](Interval x) { return takes[Greater] ? x : Interval{-x.high, -x.low}; };
  double threshold = -infinity;
  for (Interval x : values)
    threshold = std::fmax(threshold, upward(x).low);
  std::vector<int64_t> rivals;
  for (auto [position, x] : llvm::enumerate(values))
    if (position == 0 || !(upward(x).high < threshold))
      rivals.push_back(int64_t(position));

  int64_t kept = 0;
  for (int64_t position : llvm::drop_begin(rivals))
    if (takes[relationOf(values[position].middle(), values[kept].middle())])
      kept = position;
  llvm::erase_if(rivals,
                 [&](int64_t position) { return !(upward(values[position]).high >= threshold); });
  bool isCertain = values[kept].isNaN() || llvm::all_of(rivals, [&](int64_t position) {
                     return values[position].isExact();
                   });
  return isCertain ? Interval::exactly(double(kept))
                   : Interval{double(rivals.front()), double(rivals.back())};
}

} // namespace chert::reference
