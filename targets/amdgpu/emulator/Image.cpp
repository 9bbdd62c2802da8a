#include "targets/amdgpu/emulator/Image.h"

#include "support/Failure.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/BinaryFormat/MsgPackReader.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace chert::emulator {
namespace {

constexpr uint64_t maxImageBytes = 64 << 20;
constexpr uint64_t maxCodeBytes = 4 << 20;
constexpr uint64_t maxMetadataBytes = 1 << 20;
constexpr unsigned maxMetadataDepth = 16;
constexpr uint32_t maxArgumentBytes = 64 << 10;
constexpr uint32_t maxScratchBytes = 64 << 10;

using ElfFile = object::ELF64LEFile;

template <typename... Args>
Error malformed(const char *format, Args &&...args) {
  return createStringError(formatv(format, std::forward<Args>(args)...).str());
}

/// msgpack::Document trusts its input, so the note is read into a tree that does not.
Expected<json::Value> readTree(msgpack::Reader &reader, unsigned depth) {
  msgpack::Object item;
  Expected<bool> found = reader.read(item);
  if (!found)
    return found.takeError();
  if (!*found || depth > maxMetadataDepth)
    return malformed("its metadata is cut short or nested too deeply");
  switch (item.Kind) {
  case msgpack::Type::Int:
    return item.Int;
  case msgpack::Type::UInt:
    return item.UInt;
  case msgpack::Type::String:
    return json::isUTF8(item.Raw) ? item.Raw.str() : json::fixUTF8(item.Raw);
  case msgpack::Type::Array:
  case msgpack::Type::Map:
    break;
  default:
    return nullptr;
  }
  bool isMap = item.Kind == msgpack::Type::Map;
  json::Array items;
  for (uint64_t i = 0; i < item.Length * (isMap ? 2 : 1); ++i) {
    Expected<json::Value> child = readTree(reader, depth + 1);
    if (!child)
      return child.takeError();
    items.push_back(std::move(*child));
  }
  if (!isMap)
    return json::Value(std::move(items));
  json::Object map;
  for (size_t i = 0; i < items.size(); i += 2)
    map[items[i].getAsString().value_or("").str()] = std::move(items[i + 1]);
  return json::Value(std::move(map));
}

/// Absent and negative numbers come out too large to pass any check.
uint32_t number(const json::Object &map, StringRef key) {
  return std::min<uint64_t>(map.getInteger(key).value_or(-1), INT32_MAX);
}

class Loader {
public:
  explicit Loader(const ElfFile &elf) : elf(elf) {}

  Expected<Image> load() {
    const ElfFile::Elf_Ehdr &header = elf.getHeader();
    if (!header.checkMagic() || header.getFileClass() != ELF::ELFCLASS64 ||
        header.e_machine != ELF::EM_AMDGPU)
      return malformed("it is not an ELF file for AMD GPUs");
    if (header.e_type != ELF::ET_DYN)
      return malformed("it has not been linked as a shared object");
    unsigned machine = header.e_flags & ELF::EF_AMDGPU_MACH;
    image.processor = findProcessor(machine);
    if (!image.processor)
      return malformed("it is for a chip that the emulator does not know (machine {0:x})", machine);
    if (Error error = readSegments())
      return error;
    if (Error error = readSections())
      return error;
    if (notes.empty())
      return malformed("it has no metadata that lists its kernels");
    for (const json::Value &note : notes)
      if (Error error = readKernels(note))
        return error;
    return std::move(image);
  }

private:
  Error readKernels(const json::Value &note) {
    const json::Object *root = note.getAsObject();
    const json::Array *kernels = root ? root->getArray("amdhsa.kernels") : nullptr;
    if (!kernels)
      return malformed("it has no metadata that lists its kernels");
    for (const json::Value &kernel : *kernels) {
      if (!kernel.getAsObject())
        return malformed("its metadata has a kernel that is not a map");
      if (Error error = readKernel(*kernel.getAsObject()))
        return error;
    }
    return Error::success();
  }

  Error readSegments() {
    auto segments = elf.program_headers();
    if (!segments)
      return segments.takeError();
    for (const ElfFile::Elf_Phdr &segment : *segments) {
      if (segment.p_type != ELF::PT_LOAD && segment.p_type != ELF::PT_NOTE)
        continue;
      Expected<ArrayRef<uint8_t>> bytes = elf.getSegmentContents(segment);
      if (!bytes)
        return bytes.takeError();
      if (Error error = segment.p_type == ELF::PT_LOAD ? map(segment, *bytes) : readNotes(segment))
        return error;
    }
    return Error::success();
  }

  Error map(const ElfFile::Elf_Phdr &segment, ArrayRef<uint8_t> bytes) {
    uint64_t begin = segment.p_vaddr, size = segment.p_memsz;
    if (begin > maxImageBytes || size > maxImageBytes - begin || bytes.size() > size)
      return malformed("it has a segment beyond {0} MiB", maxImageBytes >> 20);
    if (begin < image.memory.size())
      return malformed("its segments overlap or are out of order");
    image.memory.resize(begin + size);
    copy(bytes, image.memory.data() + begin);
    if (!(segment.p_flags & ELF::PF_X))
      return Error::success();
    if (image.codeEnd || begin % 4 || size > maxCodeBytes)
      return malformed("its code is not one aligned segment of up to {0} MiB", maxCodeBytes >> 20);
    image.codeBegin = begin;
    image.codeEnd = begin + size;
    return Error::success();
  }

  Error readNotes(const ElfFile::Elf_Phdr &segment) {
    if (!notes.empty())
      return Error::success();
    noteBytes += segment.p_filesz;
    if (noteBytes > maxMetadataBytes || segment.p_offset % 4)
      return malformed("its notes are misaligned or exceed {0} MiB", maxMetadataBytes >> 20);
    Error error = Error::success();
    SmallVector<StringRef> packed;
    for (const ElfFile::Elf_Note &note : elf.notes(segment, error))
      if (note.getType() == ELF::NT_AMDGPU_METADATA && note.getName() == "AMDGPU")
        packed.push_back(note.getDescAsStringRef(4));
    if (error)
      return error;
    for (StringRef bytes : packed) {
      msgpack::Reader reader(bytes);
      if (Error unread = readTree(reader, 0).moveInto(notes.emplace_back(nullptr)))
        return unread;
    }
    return Error::success();
  }

  Error readSections() {
    auto sections = elf.sections();
    if (!sections)
      return sections.takeError();
    if (any_of(*sections, [](const ElfFile::Elf_Shdr &section) {
          return section.sh_type == ELF::SHT_RELA && section.sh_flags & ELF::SHF_ALLOC;
        }))
      return malformed("it has dynamic relocations, which are not modelled");
    const auto *table = find_if(*sections, [](const ElfFile::Elf_Shdr &section) {
      return section.sh_type == ELF::SHT_DYNSYM;
    });
    if (table == sections->end())
      return malformed("it has no dynamic symbols");
    auto entries = elf.symbols(table);
    if (!entries)
      return entries.takeError();
    Expected<StringRef> names = elf.getStringTableForSymtab(*table);
    if (!names)
      return names.takeError();
    // Symbols may share one long name, so their total is limited and not the table's size.
    uint64_t nameBytes = 0;
    for (const ElfFile::Elf_Sym &symbol : *entries) {
      Expected<StringRef> name = symbol.getName(*names);
      if (!name)
        return name.takeError();
      nameBytes += name->size();
      if (nameBytes > maxImageBytes)
        return malformed("its symbols' names exceed {0} MiB", maxImageBytes >> 20);
      symbols[*name] = symbol.st_value;
    }
    return Error::success();
  }

  Error readKernel(const json::Object &fields) {
    Kernel &kernel = image.kernels.emplace_back();
    Entry &entry = image.entries.emplace_back();
    kernel.name = fields.getString(".name").value_or("");
    auto symbol = symbols.find(fields.getString(".symbol").value_or(""));
    if (symbol == symbols.end() || symbol->second > image.memory.size() ||
        image.memory.size() - symbol->second < sizeof entry.descriptor)
      return malformed("kernel '{0}' has no descriptor", kernel.name);
    std::memcpy(&entry.descriptor, &image.memory[symbol->second], sizeof entry.descriptor);
    entry.address = symbol->second + entry.descriptor.kernel_code_entry_byte_offset;
    entry.segmentBytes = number(fields, ".kernarg_segment_size");

    bool isWave32 = entry.descriptor.kernel_code_properties &
                    amdhsa::KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32;
    kernel.waveSize = isWave32 && image.processor->isa.isRdna ? 32 : 64;
    unsigned granule = image.processor->isa.hasUnifiedFile || kernel.waveSize == 32 ? 8 : 4;
    entry.vgprs = granule * (1 + field(entry.descriptor.compute_pgm_rsrc1,
                                       amdhsa::COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT));
    kernel.registers = entry.vgprs;
    kernel.spills =
        std::clamp<int64_t>(fields.getInteger(".vgpr_spill_count").value_or(0), 0, INT32_MAX);
    bool preloads = field(entry.descriptor.kernarg_preload, amdhsa::KERNARG_PRELOAD_SPEC_LENGTH);
    entry.startAddress = entry.address + (preloads ? 256 : 0);
    kernel.staticLdsBytes = entry.descriptor.group_segment_fixed_size;
    kernel.scratchBytes = entry.descriptor.private_segment_fixed_size;
    kernel.maxWorkgroupSize = std::min(number(fields, ".max_flat_workgroup_size"), 1024U);
    if (entry.segmentBytes > maxArgumentBytes)
      return malformed("kernel '{0}' has over {1} KiB of arguments", kernel.name,
                       maxArgumentBytes >> 10);
    if (kernel.scratchBytes > maxScratchBytes)
      return malformed("kernel '{0}' needs over {1} KiB of scratch a lane", kernel.name,
                       maxScratchBytes >> 10);
    if (const json::Array *arguments = fields.getArray(".args"))
      for (const json::Value &argument : *arguments)
        if (!argument.getAsObject() || !readArgument(*argument.getAsObject(), kernel, entry))
          return malformed("kernel '{0}' has an argument outside its segment", kernel.name);
    if (kernel.arguments.empty() && entry.hidden.empty())
      kernel.argumentBytes = entry.segmentBytes;
    return Error::success();
  }

  static bool readArgument(const json::Object &fields, Kernel &kernel, Entry &entry) {
    StringRef kind = fields.getString(".value_kind").value_or("");
    Argument place{number(fields, ".offset"), number(fields, ".size"), kind == "global_buffer"};
    if (place.offset + place.size > entry.segmentBytes)
      return false;
    if (kind.starts_with("hidden_")) {
      entry.hidden.push_back({kind.str(), place});
    } else {
      kernel.arguments.push_back(place);
      kernel.argumentBytes = std::max(kernel.argumentBytes, place.offset + place.size);
    }
    return true;
  }

  const ElfFile &elf;
  Image image;
  /// The metadata of each object that was linked.
  std::vector<json::Value> notes;
  uint64_t noteBytes = 0;
  StringMap<uint64_t> symbols;
};

} // namespace

Expected<Image> Image::read(StringRef elf) {
  // ELF headers are read in place, so they must be aligned.
  std::string aligned = elf.str();
  Expected<ElfFile> file = ElfFile::create(aligned);
  Expected<Image> image = file ? Loader(*file).load() : file.takeError();
  if (!image)
    return badInput("cannot load the code object: {0}", toString(image.takeError()));
  return image;
}

} // namespace chert::emulator
