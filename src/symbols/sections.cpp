#include "symbols/sections.h"

#include <elfutils/libdwfl.h>

namespace footfall {

std::vector<ModuleSection> sections_of(Dwfl_Module* module) {
  std::vector<ModuleSection> sections;
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return sections;
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf, next)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(next, &header) == nullptr) continue;
    if (const char* name = elf_strptr(elf, names, header.sh_name)) {
      sections.push_back({name, header.sh_addr + bias, header.sh_size, header.sh_flags});
    }
  }
  return sections;
}

}  // namespace footfall
