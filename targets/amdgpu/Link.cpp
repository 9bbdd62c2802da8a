// Makes a loadable code object of relocatable ones, in memory and on any thread. LLD keeps its
// state in globals and works on files.
//
// The result is laid out as LLD's is, with each address equal to its offset in the file:
//
//   read-only    headers, .note, .dynsym, .hash, .dynstr, .rodata
//   executable   .text
//   writable     .dynamic
//   not loaded   .symtab, .strtab, .shstrtab
//
// It has a metadata note for each object. ROCm merges them, as it does for rocBLAS.
#include "support/Failure.h"
#include "targets/amdgpu/Amdgpu.h"

#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::ELF;
using Elf = object::ELF64LE;

namespace chert::amdgpu {
namespace {

constexpr uint64_t pageBytes = 4096;

enum SectionNumber : uint8_t {
  Null,
  Note,
  DynSym,
  Hash,
  DynStr,
  Rodata,
  Text,
  Dynamic,
  SymTab,
  StrTab,
  ShStrTab,
  SectionCount
};

struct Section {
  StringRef name;
  uint32_t type;
  uint64_t flags, alignment;
  uint32_t link = 0;
  uint64_t entryBytes = 0;
  std::string bytes;
  uint64_t offset = 0;

  uint64_t end() const { return offset + bytes.size(); }
  template <typename T>
  void append(const T &record) {
    bytes.append(reinterpret_cast<const char *>(&record), sizeof record);
  }
  uint32_t addName(StringRef text) {
    size_t place = std::max<size_t>(bytes.size(), 1);
    bytes.resize(place);
    bytes.append(text).push_back(0);
    return place;
  }
};

struct Place {
  SectionNumber section;
  uint64_t offset;
};

struct Symbol {
  StringRef name;
  Elf::Sym entry;
  Place place;
};

struct Relocation {
  uint32_t type;
  Place at, target;
};

class Linker {
public:
  Error add(StringRef object) {
    auto file = object::ELFFile<Elf>::create(object);
    auto headers = file ? file->sections() : file.takeError();
    if (!headers)
      return headers.takeError();
    header = file->getHeader();
    std::vector<std::optional<Place>> places;
    for (const Elf::Shdr &input : *headers)
      if (Error error = copy(*file, input).moveInto(places.emplace_back()))
        return error;
    // Both the object and its tables come from LLVM's own writer, so reading them cannot fail.
    for (const Elf::Shdr &table : *headers) {
      if (table.sh_type == SHT_SYMTAB)
        addSymbols(*file, table, places);
      else if (table.sh_type == SHT_RELA && places[table.sh_info])
        if (Error error = addRelocations(*file, table, places))
          return error;
    }
    return Error::success();
  }

  Expected<std::string> finish() {
    // The tables have their final sizes before any address is known.
    writeTables();
    uint64_t offset = sizeof(Elf::Ehdr) + segmentCount * sizeof(Elf::Phdr);
    for (Section &section : drop_begin(sections)) {
      bool startsSegment = &section == &sections[Text] || &section == &sections[Dynamic];
      section.offset = alignTo(offset, std::max(section.alignment, startsSegment ? pageBytes : 1));
      offset = section.end();
    }
    writeTables();
    for (const Relocation &relocation : relocations)
      if (Error error = apply(relocation))
        return error;
    return image();
  }

private:
  using File = object::ELFFile<Elf>;
  using Places = ArrayRef<std::optional<Place>>;
  static constexpr size_t segmentCount = 6;

  /// Nothing for a section that is not loaded.
  Expected<std::optional<Place>> copy(const File &file, const Elf::Shdr &input) {
    if (!(input.sh_flags & SHF_ALLOC) || input.sh_size == 0)
      return std::nullopt;
    if (input.sh_flags & SHF_WRITE || input.sh_type == SHT_NOBITS)
      return badInput("the section {0} is writable, which no kernel's may be",
                      cantFail(file.getSectionName(input)));
    SectionNumber number = input.sh_type == SHT_NOTE        ? Note
                           : input.sh_flags & SHF_EXECINSTR ? Text
                                                            : Rodata;
    Section &section = sections[number];
    uint64_t alignment = std::max<uint64_t>(input.sh_addralign, 1);
    section.alignment = std::max(section.alignment, alignment);
    // Between kernels stands `s_nop`, in case a disassembler reads on.
    constexpr uint32_t noOperation = 0xbf800000;
    while (number == Text && section.bytes.size() % alignment >= sizeof noOperation)
      section.append(support::ulittle32_t(noOperation));
    section.bytes.resize(alignTo(section.bytes.size(), alignment));
    Place place{number, section.bytes.size()};
    section.bytes += toStringRef(cantFail(file.getSectionContents(input)));
    return place;
  }

  static std::optional<Place> placeOf(const Elf::Sym &symbol, Places places) {
    std::optional<Place> section =
        symbol.st_shndx < places.size() ? places[symbol.st_shndx] : std::nullopt;
    return section ? std::optional(Place{section->section, section->offset + symbol.st_value})
                   : std::nullopt;
  }

  void addSymbols(const File &file, const Elf::Shdr &table, Places places) {
    StringRef names = cantFail(file.getStringTableForSymtab(table));
    for (const Elf::Sym &symbol : cantFail(file.symbols(&table)))
      if (std::optional<Place> place = placeOf(symbol, places); place && symbol.isExternal())
        symbols.push_back({cantFail(symbol.getName(names)), symbol, *place});
  }

  Error addRelocations(const File &file, const Elf::Shdr &table, Places places) {
    const Elf::Shdr *symbolTable = cantFail(file.getSection(table.sh_link));
    Place section = places[table.sh_info].value_or(Place{});
    for (const Elf::Rela &entry : cantFail(file.relas(table))) {
      const Elf::Sym *symbol = cantFail(file.getRelocationSymbol(entry, symbolTable));
      std::optional<Place> target = symbol ? placeOf(*symbol, places) : std::nullopt;
      if (!target)
        return badInput(
            "the symbol '{0}' is not defined",
            symbol ? cantFail(symbol->getName(cantFail(file.getStringTableForSymtab(*symbolTable))))
                   : "");
      relocations.push_back({entry.getType(false),
                             {section.section, section.offset + entry.r_offset},
                             {target->section, target->offset + entry.r_addend}});
    }
    return Error::success();
  }

  uint64_t addressOf(Place place) const { return sections[place.section].offset + place.offset; }

  Error apply(const Relocation &relocation) {
    auto [type, at, target] = relocation;
    uint64_t distance = addressOf(target) - addressOf(at);
    std::string &bytes = sections[at.section].bytes;
    bool isWord = is_contained({R_AMDGPU_REL32, R_AMDGPU_REL32_LO, R_AMDGPU_REL32_HI}, type);
    if ((!isWord && type != R_AMDGPU_REL64) || at.offset + (isWord ? 4 : 8) > bytes.size())
      return badInput("code may refer to a symbol only by its distance, and not by {0}",
                      object::getELFRelocationTypeName(EM_AMDGPU, type));
    if (isWord)
      support::endian::write32le(&bytes[at.offset],
                                 distance >> (type == R_AMDGPU_REL32_HI ? 32 : 0));
    else
      support::endian::write64le(&bytes[at.offset], distance);
    return Error::success();
  }

  void writeTables() {
    for (SectionNumber table : {DynSym, Hash, DynStr, Dynamic})
      sections[table].bytes.clear();
    sections[DynSym].append(Elf::Sym{});
    // The counts of buckets and of symbols, and then a chain of symbols for each bucket.
    uint32_t count = symbols.size() + 1;
    std::vector<uint32_t> buckets(count), chains(count);
    for (auto [number, symbol] : enumerate(symbols)) {
      Elf::Sym entry = symbol.entry;
      entry.st_name = sections[DynStr].addName(symbol.name);
      entry.st_shndx = symbol.place.section;
      entry.st_value = addressOf(symbol.place);
      sections[DynSym].append(entry);
      chains[number + 1] =
          std::exchange(buckets[object::hashSysV(symbol.name) % count], number + 1);
    }
    for (uint32_t word : concat<uint32_t>(std::array{count, count}, buckets, chains))
      sections[Hash].append(support::ulittle32_t(word));
    using Entry = std::pair<uint64_t, uint64_t>;
    for (auto [tag, value] :
         {Entry(DT_SYMTAB, sections[DynSym].offset), Entry(DT_SYMENT, sizeof(Elf::Sym)),
          Entry(DT_STRTAB, sections[DynStr].offset), Entry(DT_STRSZ, sections[DynStr].bytes.size()),
          Entry(DT_HASH, sections[Hash].offset), Entry(DT_NULL, 0)})
      for (uint64_t word : {tag, value})
        sections[Dynamic].append(support::ulittle64_t(word));
    sections[SymTab].bytes = sections[DynSym].bytes;
    sections[StrTab].bytes = sections[DynStr].bytes;
    sections[ShStrTab].bytes.clear();
    for (auto [section, name] : zip(sections, sectionNames))
      name = section.name.empty() ? 0 : sections[ShStrTab].addName(section.name);
  }

  std::string image() {
    header.e_type = ET_DYN;
    header.e_phoff = sizeof(Elf::Ehdr);
    header.e_phentsize = sizeof(Elf::Phdr);
    header.e_phnum = segmentCount;
    header.e_shoff = alignTo(sections[ShStrTab].end(), 8);
    header.e_shnum = SectionCount;
    header.e_shstrndx = ShStrTab;
    Section file{};
    file.append(header);
    auto addSegment = [&](uint32_t type, uint32_t flags, uint64_t begin, uint64_t end,
                          uint64_t alignment) {
      Elf::Phdr segment{};
      segment.p_type = type;
      segment.p_flags = flags;
      for (auto *start : {&segment.p_offset, &segment.p_vaddr, &segment.p_paddr})
        *start = begin;
      for (auto *size : {&segment.p_filesz, &segment.p_memsz})
        *size = end - begin;
      segment.p_align = alignment;
      file.append(segment);
    };
    const Section &text = sections[Text], &dynamic = sections[Dynamic], &note = sections[Note];
    addSegment(PT_PHDR, PF_R, header.e_phoff, header.e_phoff + segmentCount * sizeof(Elf::Phdr), 8);
    addSegment(PT_LOAD, PF_R, 0, sections[Rodata].end(), pageBytes);
    addSegment(PT_LOAD, PF_R | PF_X, text.offset, text.end(), pageBytes);
    addSegment(PT_LOAD, PF_R | PF_W, dynamic.offset, dynamic.end(), pageBytes);
    addSegment(PT_DYNAMIC, PF_R | PF_W, dynamic.offset, dynamic.end(), 8);
    addSegment(PT_NOTE, PF_R, note.offset, note.end(), 4);
    for (const Section &section : drop_begin(sections)) {
      file.bytes.resize(section.offset);
      file.bytes += section.bytes;
    }
    file.bytes.resize(header.e_shoff);
    for (auto [section, name] : zip(sections, sectionNames)) {
      Elf::Shdr entry{};
      entry.sh_name = name;
      entry.sh_type = section.type;
      entry.sh_flags = section.flags;
      entry.sh_addr = section.flags & SHF_ALLOC ? section.offset : 0;
      entry.sh_offset = section.offset;
      entry.sh_size = section.bytes.size();
      entry.sh_link = section.link;
      // Only the null symbol is local.
      entry.sh_info = section.type == SHT_DYNSYM || section.type == SHT_SYMTAB;
      entry.sh_addralign = section.alignment;
      entry.sh_entsize = section.entryBytes;
      file.append(entry);
    }
    return std::move(file.bytes);
  }

  std::array<Section, SectionCount> sections{{
      {},
      {".note", SHT_NOTE, SHF_ALLOC, 4},
      {".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, DynStr, sizeof(Elf::Sym)},
      {".hash", SHT_HASH, SHF_ALLOC, 4, DynSym, 4},
      {".dynstr", SHT_STRTAB, SHF_ALLOC, 1},
      {".rodata", SHT_PROGBITS, SHF_ALLOC, 64},
      {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 256},
      {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, DynStr, sizeof(Elf::Dyn)},
      {".symtab", SHT_SYMTAB, 0, 8, StrTab, sizeof(Elf::Sym)},
      {".strtab", SHT_STRTAB, 0, 1},
      {".shstrtab", SHT_STRTAB, 0, 1},
  }};
  std::array<uint32_t, SectionCount> sectionNames{};
  Elf::Ehdr header{};
  std::vector<Symbol> symbols;
  std::vector<Relocation> relocations;
};

} // namespace

Expected<std::string> AmdgpuTarget::link(ArrayRef<std::string> objects) const {
  Linker linker;
  for (const std::string &object : objects)
    if (Error error = linker.add(object))
      return error;
  return linker.finish();
}

} // namespace chert::amdgpu
