#include "targets/Program.h"

#include "support/Failure.h"

namespace chert {

llvm::Expected<ProgramFunction> ProgramFunction::at(const Size::Values &values) const {
  ProgramFunction fixed = *this;
  Sizes unknown;
  auto fix = [&](Size &size) {
    size = size.substitute(values);
    if (!size.isStatic())
      unknown.push_back(size);
  };
  fix(fixed.workspaceBytes);
  for (Launch &launch : fixed.launches) {
    fix(launch.grid);
    llvm::for_each(launch.scalars, fix);
    for (BufferRef &buffer : launch.buffers)
      fix(buffer.offset);
    for (auto &[offset, bytes] : launch.freedWorkspace) {
      fix(offset);
      fix(bytes);
    }
    for (TensorMap &map : launch.tensorMaps) {
      fix(map.base.offset);
      llvm::for_each(llvm::concat<Size>(map.sizes, map.strides, map.lowerCorner, map.upperCorner),
                     fix);
    }
  }
  if (!unknown.empty())
    return badInput("@{0} needs a size that its source does not have: {1}", name, unknown[0].str());
  std::erase_if(fixed.launches, [](const Launch &launch) { return launch.grid.value() <= 0; });
  for (const Launch &launch : fixed.launches) {
    if (launch.grid.value() > UINT32_MAX / launch.block)
      return badInput("at these sizes, {0} needs more than 2^32 threads in one launch",
                      launch.kernel);
    for (const TensorMap &map : launch.tensorMaps)
      if (llvm::any_of(map.sizes.values(), [](int64_t size) { return size > INT32_MAX; }))
        return badInput("at these sizes, {0} has an axis that is too long for TMA", launch.kernel);
  }
  return fixed;
}

} // namespace chert
