// HIP's own calls. A kernel runs on the emulator, and takes a nanosecond for each instruction.
#include "testsuites/stand-in/StandIn.h"

#include "targets/amdgpu/emulator/Emulator.h"

#include "llvm/BinaryFormat/ELF.h"

#include <cstring>
#include <thread>

using namespace llvm;

namespace chert::standin {
namespace {

thread_local int currentDevice = 0;

struct CodeModule : Module {
  std::unique_ptr<emulator::CodeObject> object;

  bool has(StringRef kernel) const override {
    return !errorToBool(object->kernel(kernel).takeError());
  }
};

int load(Handle *handle, const char *image) {
  // As in HIP, the length comes from the headers: the linker puts those of the sections last.
  ELF::Elf64_Ehdr header{};
  memcpy(&header, image, sizeof header);
  auto module = std::make_unique<CodeModule>();
  module->object = cantFail(emulator::CodeObject::load(
      {image, header.e_shoff + size_t(header.e_shnum) * header.e_shentsize}));
  if (module->object->arch() != arch(currentDevice).split(':').first)
    return 209; // hipErrorNoBinaryForGpu
  *handle = keep(std::move(module));
  return driver::success;
}

float emulate(const emulator::CodeObject &object, emulator::Dispatch &dispatch) {
  for (auto &[address, bytes] : memory())
    dispatch.buffers.push_back({address, bytes});
  std::optional<emulator::Statistics> counts =
      expectedToOptional(object.run(dispatch, {.statistics = true}));
  if (counts)
    return float(sum_of(counts->instructions)) * 1e-6F;
  // As ROCm does after a fault.
  errs() << "Memory access fault by GPU\n";
  std::thread(std::abort).join();
  return 0;
}

void launch(Handle handle, emulator::Dispatch dispatch, Handle stream, void **extra) {
  auto &function = *static_cast<Function *>(handle);
  const emulator::CodeObject &object = *as<CodeModule>(function.module).object;
  auto mark = [&](int index) { return reinterpret_cast<uintptr_t>(extra[index]); };
  require(mark(0) == 1 && mark(2) == 2 && mark(4) == 3, "the extra list has HIP's marks");
  dispatch.kernel = function.name;
  dispatch.packedArguments = {static_cast<std::byte *>(extra[1]), *static_cast<size_t *>(extra[3])};
  require(dispatch.packedArguments.size() == cantFail(object.kernel(function.name)).argumentBytes,
          "every argument is given");
  enqueue(stream, handle, [&] { return emulate(object, dispatch); });
}

} // namespace

extern "C" const char *hipGetErrorString(int status) { return "an error of the stand-in"; }

// clang-format off
EXPORT(hipGetDevicePropertiesR0600, (char *properties, int device),
  memset(properties, 0, 1472);
  copy(arch(device), properties + 1160))
EXPORT(hipDeviceGetAttribute, (int *value, int attribute, int device),
  require(attribute == 63, "only the count of compute units is asked for");
  *value = computeUnits(device))
EXPORT(hipSetDevice, (int device),
  require(!arch(device).empty(), "the device exists");
  currentDevice = device)
EXPORT(hipGetDevice, (int *device), *device = currentDevice)
EXPORT(hipModuleLoadData, (Handle *module, const char *image), status = load(module, image))
EXPORT(hipModuleLaunchKernel, (Handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                               unsigned by, unsigned bz, unsigned lds, Handle stream,
                               void **parameters, void **extra),
  require(!parameters && extra, "arguments come one way, not both");
  launch(function, {.grid = {gx, gy, gz}, .block = {bx, by, bz}, .dynamicLdsBytes = lds}, stream,
         extra))
// clang-format on

} // namespace chert::standin
