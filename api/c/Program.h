// What the handles of chert.h stand for.
#pragma once

#include "api/Calls.h"
#include "api/c/include/chert.h"
#include "harness/run/HostParameters.h"
#include "targets/Device.h"

struct chert_function {
  const chert_program &program;
  const chert::ProgramFunction &general;
  const chert::Signature &signature;
  const chert::Sizes &requirements;
  llvm::SmallVector<chert::Symbol> symbols;
  std::vector<chert::HostParameter> parameters;
};

struct chert_program {
  chert_device kind;
  std::string text;
  std::optional<chert::Compiled> compiled;
  std::unique_ptr<chert::Device> device;
  std::unique_ptr<chert::Executable> executable;
  std::vector<chert_function> functions;
};

namespace chert {

/// Runs `body` for the host, and keeps its message.
chert_status statusOf(llvm::function_ref<llvm::Error()> body);

} // namespace chert
