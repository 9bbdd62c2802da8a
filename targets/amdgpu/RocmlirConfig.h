// rocMLIR's perf_config strings: a version, then numbers whose count tells the form.
#pragma once

#include "targets/TuningConfig.h"

namespace chert::amdgpu {

llvm::Expected<TuningConfig> parseRocmlirConfig(llvm::StringRef text, const Chip &chip);

} // namespace chert::amdgpu
