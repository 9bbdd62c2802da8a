// A problem's buffers, kept on a GPU so that many programs can be checked and timed on them.
#pragma once

#include "harness/run/Runner.h"

namespace chert {

class Bench {
public:
  /// On the inputs in `run`, which gets the results. All three must outlive the bench.
  static llvm::Expected<Bench> of(Device &device, const Source &source, RunFile &run);

  /// Runs every function once, and gives a hash of all that they left in their results' buffers.
  llvm::Expected<uint64_t> execute(Executable &executable, const Program &program);
  /// Adds the results and the faults of that run to the run file.
  llvm::Error collect(Executable &executable, const Program &program);
  /// The time of all functions together.
  llvm::Expected<Seconds> measure(Executable &executable, const Program &program, Seconds duration);
  llvm::Error printLaunches(Executable &executable, const Program &program, llvm::raw_ostream &os);

private:
  struct Function {
    const Signature &signature;
    std::vector<Buffer> buffers;
    std::unique_ptr<ResidentBuffers> resident;
  };

  explicit Bench(RunFile &run) : run(&run) {}

  RunFile *run;
  std::vector<Function> functions;
};

} // namespace chert
