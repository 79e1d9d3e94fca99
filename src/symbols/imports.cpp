#include "symbols/imports.h"

#include <elfutils/libdwfl.h>

#include "symbols/sections.h"

namespace footfall {

std::unordered_map<uint64_t, ImportedSymbol> imports_of(Dwfl_Module* module) {
  std::unordered_map<uint64_t, ImportedSymbol> imports;
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  ModuleSection offsets;
  for (const ModuleSection& section : sections_of(module)) {
    if (section.name == ".got") offsets = section;
  }
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf, next)) != nullptr;) {
    GElf_Shdr header;
    GElf_Shdr of_symbols;
    if (gelf_getshdr(next, &header) == nullptr || header.sh_type != SHT_RELA) continue;
    Elf_Scn* const table = elf_getscn(elf, header.sh_link);
    if (gelf_getshdr(table, &of_symbols) == nullptr) of_symbols = {};
    Elf_Data* const relocations = elf_getdata(next, nullptr);
    Elf_Data* const symbols = elf_getdata(table, nullptr);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      if (type == R_X86_64_IRELATIVE)
        imports[relocation.r_offset + bias] = {"", 0, relocation.r_addend + bias};
      // Rust calls the functions of its own module through the table too. Such a slot has no name.
      if (type == R_X86_64_RELATIVE && relocation.r_offset + bias - offsets.address < offsets.bytes)
        imports[relocation.r_offset + bias] = {"", relocation.r_addend + bias};
      GElf_Sym symbol;
      if ((type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT) ||
          gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) == nullptr)
        continue;
      if (const char* name = elf_strptr(elf, of_symbols.sh_link, symbol.st_name)) {
        imports[relocation.r_offset + bias] = {
            name, symbol.st_shndx != SHN_UNDEF ? symbol.st_value + bias : 0};
      }
    }
  }
  return imports;
}

}  // namespace footfall
