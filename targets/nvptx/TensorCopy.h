// Which accesses TMA can do, and how to tell it.
//
// Nothing here knows about convolutions. An access is a box of a strided tensor, or a walk over
// pixels, if its offset and bounds have that form.
// For example, `offset = 200 row + column` in 100 x 200 elements of f16 is a tensor of sizes {200,
// 100} with a stride of 400 bytes.
#pragma once

#include "targets/Tma.h"

namespace chert::nvptx {

constexpr int64_t longestBoxSide = 256;

std::optional<TmaCopy> matchTensorLoad(const Access &access, Pair tile, int64_t elementBytes);
std::optional<TmaCopy> matchTensorStore(const Access &access, Pair tile, int64_t elementBytes);

} // namespace chert::nvptx
