// Any bytes are refused, or give kernels that run or fault without leaving their buffers.
#include "targets/amdgpu/emulator/Emulator.h"

#include "llvm/Support/Parallel.h"

using namespace chert::emulator;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  constexpr size_t bufferBytes = 1 << 16;
  constexpr size_t mostBuffers = 8;
  llvm::parallel::strategy = llvm::hardware_concurrency(1);
  auto object = expectedToOptional(CodeObject::load({data, size}));
  if (!object || (*object)->kernels().empty())
    return 0;
  const Kernel &kernel = (*object)->kernels().front();
  Dispatch dispatch{
      .kernel = kernel.name, .block{kernel.waveSize, 1, 1}, .dynamicLdsBytes = 1 << 15};
  std::vector<std::vector<std::byte>> memory(mostBuffers, std::vector<std::byte>(bufferBytes));
  for (size_t i = 0; i < std::min(kernel.arguments.size(), mostBuffers); ++i) {
    dispatch.buffers.push_back({bufferAddress(i), memory[i]});
    dispatch.arguments.push_back(bufferAddress(i));
  }
  consumeError((*object)->run(dispatch, {.instructionBudget = 2000}).takeError());
  return 0;
}
