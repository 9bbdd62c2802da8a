// What the handles of chert.h stand for.
#pragma once

#include "api/Calls.h"
#include "api/c/include/chert.h"
#include "harness/run/HostParameters.h"
#include "targets/runtime/Gpu.h"

struct chert_function {
  const chert_program &program;
  const chert::ProgramFunction &general;
  const chert::Signature &signature;
  const chert::Sizes &requirements;
  llvm::SmallVector<chert::Symbol> symbols;
  std::vector<chert::HostParameter> parameters;
  /// The numbers of those that the host passes.
  llvm::SmallVector<unsigned> passed;
  /// The others' bytes for the emulator, or their place on a GPU.
  std::map<unsigned, chert::Bytes> weightBytes;
  std::unique_ptr<chert::Weights> weights;
};

struct chert_program {
  chert_device kind;
  mutable std::string text;
  /// Its link ends the text, and is added when that is first asked for.
  mutable std::shared_ptr<chert::onnx::ModelFile> model;
  mutable std::once_flag isLinked;
  std::optional<chert::Compiled> compiled;
  std::unique_ptr<chert::Device> device;
  std::unique_ptr<chert::Executable> executable;
  std::vector<chert_function> functions;
};

namespace chert {

/// Runs `body` for the host, and keeps its message.
chert_status statusOf(llvm::function_ref<llvm::Error()> body);

} // namespace chert
