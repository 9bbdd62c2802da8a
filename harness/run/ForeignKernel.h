// One kernel of an AMD code object from any compiler, with the arguments that the user gives it.
#pragma once

#include "harness/run/Runner.h"

namespace chert {

/// As the options of `chert-run` spell it.
struct ForeignCall {
  /// May be empty if the object has only one.
  std::string kernel;
  /// `X[,Y[,Z]]`.
  std::string grid, block;
  int64_t ldsBytes = 0;
  /// Each is `OFFSET=KIND:VALUE`. With none, the tensors `arg0`... are its pointers in order.
  std::vector<std::string> arguments;
};

struct ForeignKernel {
  /// The tensors are copied.
  static llvm::Expected<ForeignKernel> of(llvm::StringRef object, const ForeignCall &call,
                                          const NamedTensors &tensors);

  /// Gives the buffers back as the kernel left them. Those of zeros are named `bufferOFFSET`.
  llvm::Expected<RunFile> run(Runner &runner) const;

  std::string object, arch;
  Launch launch;
  std::vector<HostBuffer> buffers;
  /// For each buffer: its type and shape, with the bytes that the kernel sees.
  std::vector<HostTensor> contents;
};

} // namespace chert
