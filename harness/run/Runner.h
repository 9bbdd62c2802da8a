// Runs compiled programs on seeded or given inputs, and judges what they leave.
#pragma once

#include "harness/run/Input.h"
#include "harness/tensors/Buffers.h"
#include "harness/verdict/Verdict.h"
#include "targets/Device.h"

namespace chert {

/// Keeps each device open for later programs.
class Runner {
public:
  explicit Runner(const DeviceOptions &options) : options(options) {}

  /// Says on standard error which device it opens.
  llvm::Expected<Device &> deviceFor(llvm::StringRef arch);

  /// A program on its device.
  struct Loaded {
    std::unique_ptr<Executable> executable;
    RunFile run;
  };

  /// Runs every function once. Inputs that `given` lacks are drawn from `seed`.
  llvm::Expected<Loaded> run(const Compiled &compiled, NamedTensors given, uint64_t seed);

private:
  DeviceOptions options;
  std::map<std::string, std::unique_ptr<Device>, std::less<>> devices;
};

/// Drops results, since they are to be computed again. Fails for any other name that is no input,
/// which would otherwise quietly give way to random data.
llvm::Error keepOnlyInputs(const Source &source, NamedTensors &tensors);

/// A run that has its inputs, and no results yet.
llvm::Expected<RunFile> startRun(const Source &source, NamedTensors given, uint64_t seed);

/// Runs every function on the inputs in `run`, and adds the results and the program's source.
llvm::Error execute(Executable &executable, const Program &program, const Source &source,
                    RunFile &run);

std::vector<HostBuffer> onHost(const Signature &signature, llvm::ArrayRef<Buffer> buffers);

/// Prints a verdict for each result. Fails unless all pass.
llvm::Error judgeRun(const Source &source, const RunFile &run, const VerdictOptions &options,
                     llvm::raw_ostream &os);

} // namespace chert
