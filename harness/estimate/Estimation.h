// The modelled time of a compiled program, or of a kernel from another compiler.
#pragma once

#include "harness/run/ForeignKernel.h"
#include "targets/amdgpu/timing/LaunchModel.h"
#include "targets/runtime/Dispatches.h"

namespace chert {

class Estimation {
public:
  /// Floats that `given` lacks are zeros. Integers that may be indices are drawn from the seed.
  static llvm::Expected<Estimation> of(const Program &program, const Source &source,
                                       NamedTensors given, uint64_t seed);
  /// With 0 compute units, the GPU has its chip's usual count. `kernel` must outlive the result.
  static llvm::Expected<Estimation> of(const ForeignKernel &kernel, int64_t computeUnits);

  double microseconds();

  timing::Figures gpu;
  /// Of all the functions, in order. Like launches share a model.
  std::vector<std::shared_ptr<timing::LaunchModel>> launches;

private:
  llvm::Error load(llvm::StringRef object, llvm::StringRef arch, int64_t computeUnits);
  llvm::Error add(const ProgramFunction &function, llvm::ArrayRef<HostBuffer> buffers,
                  bool hasIndices, double effort);

  std::unique_ptr<emulator::CodeObject> object;
  std::vector<Bytes> memory;
  std::vector<std::unique_ptr<OwnedDispatch>> dispatches;
};

} // namespace chert
