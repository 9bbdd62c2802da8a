#pragma once

#include <cstdint>

namespace chert::reference {

/// Adds the dot product of line `i` of `a` and line `j` of `b` to `sums[j * aLines + i]`. Each line
/// is `depth` consecutive values.
///
/// Eigen's product is fixed to the vector unit that the program is built for, which is the oldest.
/// This one picks the host's, and is several times quicker on long lines.
void addDots(const double *a, int64_t aLines, const double *b, int64_t bLines, int64_t depth,
             double *sums);

} // namespace chert::reference
