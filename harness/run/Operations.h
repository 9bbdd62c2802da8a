// How much arithmetic a problem needs, for its TFLOP/s.
#pragma once

#include "harness/run/Input.h"

namespace chert {

/// Two for each multiply-add of the matmuls. Scores that attention's masks hide on these inputs do
/// not count. Inputs that a mask needs and that are not given are drawn. Of more than
/// `mostScores`, evenly spread rows are counted.
llvm::Expected<double> countOperations(const Source &source, const NamedTensors &inputs = {},
                                       int64_t mostScores = 1 << 24);

} // namespace chert
