// A function's buffers as a host must know them, for any sizes.
#pragma once

#include "harness/run/Input.h"

namespace chert {

enum class Role : uint8_t { Input, Result, Accumulated, Zeroed, InPlace, Weight };

struct HostParameter {
  /// At the source's chosen sizes.
  const Parameter &chosen;
  Role role;
  Sizes shape, strides;
  Size bytes;
};

/// The arguments and then the results of the source's function of that number.
std::vector<HostParameter> hostParameters(const Source &source, size_t function);

} // namespace chert
