// A kernel's registers, spills and LDS, from the metadata of its code object.
#include "support/Check.h"
#include "targets/amdgpu/Amdgpu.h"
#include "targets/amdgpu/Occupancy.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

KernelResources resourcesOf(msgpack::MapDocNode &fields, const Launch &launch, const Chip &chip) {
  // Assembly that was edited may lack a field.
  auto count = [&](StringRef key) {
    return fields[key].getKind() == msgpack::Type::UInt ? int64_t(fields[key].getUInt()) : 0;
  };
  int64_t registers = count(".vgpr_count"), lds = count(".group_segment_fixed_size");
  return {registers, count(".vgpr_spill_count"), lds,
          occupancyOf(chip, registers, lds, launch.block)};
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
