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

std::string_view debug_section(Elf* elf, std::string_view name) {
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf, next)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(next, &header) == nullptr) continue;
    const char* own = elf_strptr(elf, names, header.sh_name);
    if (own == nullptr || !std::string_view(own).ends_with(name)) continue;
    if ((header.sh_flags & SHF_COMPRESSED) != 0 && elf_compress(next, 0, 0) < 0) return {};
    const Elf_Data* data = elf_getdata(next, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {static_cast<const char*>(data->d_buf), data->d_size};
  }
  return {};
}

}  // namespace footfall
