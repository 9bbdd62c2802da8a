#include "targets/amdgpu/emulator/Isa.h"

#include "llvm/BinaryFormat/ELF.h"

namespace chert::emulator {
namespace {

using namespace llvm::ELF;

constexpr Isa cdna1{
    .generation = Generation::Cdna1, .hasAccumulatorFile = true, .banking = Banking::Cdna3};
constexpr Isa cdna2{.generation = Generation::Cdna2,
                    .packsIds = true,
                    .hasUnifiedFile = true,
                    .banking = Banking::Cdna3};
constexpr Isa cdna3{.generation = Generation::Cdna3,
                    .packsIds = true,
                    .hasArchitectedScratch = true,
                    .hasUnifiedFile = true,
                    .hasFnuz = true,
                    .banking = Banking::Cdna3};
constexpr Isa cdna4{.generation = Generation::Cdna4,
                    .packsIds = true,
                    .hasArchitectedScratch = true,
                    .hasUnifiedFile = true,
                    .banking = Banking::Cdna4,
                    .ldsBytes = 160 << 10};
constexpr Isa rdna2{.generation = Generation::Rdna2, .isRdna = true};
constexpr Isa rdna3{.generation = Generation::Rdna3,
                    .isRdna = true,
                    .packsIds = true,
                    .hasArchitectedScratch = true,
                    .hasTrue16 = true,
                    .repeatsMatrixInputs = true,
                    .banking = Banking::Cdna3};
constexpr Isa rdna35 = [] {
  Isa isa = rdna3;
  isa.generation = Generation::Rdna35;
  return isa;
}();
constexpr Isa rdna4{.generation = Generation::Rdna4,
                    .isRdna = true,
                    .packsIds = true,
                    .hasArchitectedIds = true,
                    .hasArchitectedScratch = true,
                    .hasTrue16 = true};

constexpr Processor processors[] = {
    {"gfx908", EF_AMDGPU_MACH_AMDGCN_GFX908, cdna1},
    {"gfx90a", EF_AMDGPU_MACH_AMDGCN_GFX90A, cdna2},
    {"gfx942", EF_AMDGPU_MACH_AMDGCN_GFX942, cdna3},
    {"gfx950", EF_AMDGPU_MACH_AMDGCN_GFX950, cdna4},
    {"gfx1030", EF_AMDGPU_MACH_AMDGCN_GFX1030, rdna2},
    {"gfx1031", EF_AMDGPU_MACH_AMDGCN_GFX1031, rdna2},
    {"gfx1032", EF_AMDGPU_MACH_AMDGCN_GFX1032, rdna2},
    {"gfx1033", EF_AMDGPU_MACH_AMDGCN_GFX1033, rdna2},
    {"gfx1034", EF_AMDGPU_MACH_AMDGCN_GFX1034, rdna2},
    {"gfx1035", EF_AMDGPU_MACH_AMDGCN_GFX1035, rdna2},
    {"gfx1036", EF_AMDGPU_MACH_AMDGCN_GFX1036, rdna2},
    {"gfx1100", EF_AMDGPU_MACH_AMDGCN_GFX1100, rdna3},
    {"gfx1101", EF_AMDGPU_MACH_AMDGCN_GFX1101, rdna3},
    {"gfx1102", EF_AMDGPU_MACH_AMDGCN_GFX1102, rdna3},
    {"gfx1103", EF_AMDGPU_MACH_AMDGCN_GFX1103, rdna3},
    {"gfx1150", EF_AMDGPU_MACH_AMDGCN_GFX1150, rdna35},
    {"gfx1151", EF_AMDGPU_MACH_AMDGCN_GFX1151, rdna35},
    {"gfx1152", EF_AMDGPU_MACH_AMDGCN_GFX1152, rdna35},
    {"gfx1153", EF_AMDGPU_MACH_AMDGCN_GFX1153, rdna35},
    {"gfx1200", EF_AMDGPU_MACH_AMDGCN_GFX1200, rdna4},
    {"gfx1201", EF_AMDGPU_MACH_AMDGCN_GFX1201, rdna4},
};

} // namespace

const Processor *findProcessor(unsigned machine) {
  for (const Processor &processor : processors)
    if (processor.machine == machine)
      return &processor;
  return nullptr;
}

} // namespace chert::emulator
