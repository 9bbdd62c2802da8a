// A kernel's registers, spills and LDS, from the metadata of its code object.
#include "support/Check.h"
#include "targets/amdgpu/Amdgpu.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

constexpr int64_t simdsInUnit = 4;

/// The waves that fit one SIMD. Registers are granted in 64ths of its file.
int64_t wavesPerSimd(const Chip &chip, int64_t registers) {
  // Here the VGPRs and the AGPRs have a file each, and the metadata counts the fuller one.
  bool hasTwoFiles = chip.has(Capability::Mfma) && !chip.has(Capability::UnifiedRegisters);
  int64_t file = chip.registersPerSimd / (hasTwoFiles ? 2 : 1);
  int64_t slots = hasTwoFiles ? 10 : 512 / chip.waveSize;
  return std::min(slots, 64 / divideCeilSigned(std::max<int64_t>(registers, 1), file / 64));
}

KernelResources resourcesOf(msgpack::MapDocNode &fields, const Launch &launch, const Chip &chip) {
  auto count = [&](StringRef key) { return int64_t(fields[key].getUInt()); };
  int64_t registers = count(".vgpr_count"), lds = count(".group_segment_fixed_size");
  int64_t occupancy = simdsInUnit * wavesPerSimd(chip, registers) * chip.waveSize / launch.block;
  if (lds > 0)
    occupancy = std::min(occupancy, chip.sharedBytesPerUnit / lds);
  return {registers, count(".vgpr_spill_count"), lds, occupancy};
}

/// One for each object that was linked.
SmallVector<StringRef> metadataNotes(StringRef object) {
  auto elf = cantFail(object::ELF64LEFile::create(object));
  SmallVector<StringRef> notes;
  for (const auto &section : cantFail(elf.sections())) {
    if (section.sh_type != ELF::SHT_NOTE)
      continue;
    Error error = Error::success();
    for (const auto &note : elf.notes(section, error))
      if (note.getType() == ELF::NT_AMDGPU_METADATA)
        notes.push_back(note.getDescAsStringRef(4));
    cantFail(std::move(error));
  }
  return notes;
}

} // namespace

void AmdgpuTarget::readResources(StringRef object, const Chip &chip,
                                 StringMap<Launch> &kernels) const {
  for (StringRef note : metadataNotes(object)) {
    msgpack::Document metadata;
    check(metadata.readFromBlob(note, /*Multi=*/false), "LLVM reads the metadata that it wrote");
    for (msgpack::DocNode &kernel : metadata.getRoot().getMap()["amdhsa.kernels"].getArray())
      if (auto found = kernels.find(kernel.getMap()[".name"].getString()); found != kernels.end())
        found->second.resources = resourcesOf(kernel.getMap(), found->second, chip);
  }
}

} // namespace chert::amdgpu
