#include "targets/Tma.h"

namespace chert {

TensorMap TmaCopy::withBox(Pair box) const {
  TensorMap result = map;
  result.box = {box[inner], box[inner ^ 1]};
  if (taps.empty())
    result.box.resize(map.sizes.size(), 1);
  result.swizzleBytes = box[inner] * map.elementBytes;
  return result;
}

} // namespace chert
