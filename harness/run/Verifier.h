// What `chert-verify` does with one problem, alone or as a case of a sweep.
#pragma once

#include "harness/run/CodeFacts.h"
#include "harness/run/Runner.h"

namespace chert {

/// What a suite or a pasted command says of how to run a case. It wins over the sweep's flags.
struct RunSettings {
  std::optional<uint64_t> seed;
  /// Safetensors files, as in `VerifyOptions`.
  std::string inputs, expected;
  bool oneLaunch = false;

  /// Those of `chert-verify`.
  std::vector<std::string> flags() const;
  static llvm::Expected<RunSettings> parse(llvm::ArrayRef<std::string> flags);
};

/// One go at a case.
struct Attempt {
  RunSettings settings;
  /// Told the facts as soon as they are known, since the run may crash. It may be null.
  llvm::function_ref<void(const CodeFacts &)> record;
};

struct VerifyOptions {
  enum class Depth : uint8_t { Compile, Hazards, Run };

  CompileOptions compile;
  DeviceOptions device;
  Depth depth = Depth::Run;
  uint64_t seed = 0;
  std::vector<std::string> sizes;
  /// Safetensors files: arguments, and results from elsewhere with any arguments of theirs.
  std::string inputs, expected;
  /// The folder of a `PassCache`.
  std::string cache;
  /// A run file is run again, as it also is for a chip or a perf_config. Otherwise its stored
  /// results are judged.
  bool replays = false;
  bool remarks = false;
  /// The facts have the modelled time of AMD code.
  bool estimates = false;
  /// A wrong result is traced to its launch.
  bool blames = true;
};

/// It keeps its devices open between problems. Verdicts are printed, and an error has the status.
class Verifier {
public:
  explicit Verifier(VerifyOptions options)
      : options(std::move(options)), runner(this->options.device) {}

  /// `compile` takes the place of the options' own.
  llvm::Error verify(const Input &input, CompileOptions compile, const Attempt &attempt,
                     llvm::raw_ostream &os);
  /// Of a module that already has its chip and its perf_config.
  llvm::Error verify(mlir::ModuleOp module, const Attempt &attempt, llvm::raw_ostream &os);

  const VerifyOptions options;

private:
  struct Data;

  llvm::Expected<Data> gather(const RunSettings &settings) const;
  llvm::Error judgeStored(const Input &input, Data data, llvm::raw_ostream &os);
  llvm::Error compileAndJudge(mlir::ModuleOp module, const Data &data, const Attempt &attempt,
                              llvm::raw_ostream &os);
  llvm::Error judgeAndBlame(const Source &source, const Program *program, const RunFile &run,
                            const Data &data, llvm::raw_ostream &os);
  llvm::Expected<std::string> describeRun(const Data &data, llvm::StringRef arch);

  Runner runner;
};

} // namespace chert
