#include "symbols/elf_layout.h"

#include <gelf.h>

#include <memory>
#include <utility>

namespace footfall {

std::optional<uint64_t> ElfLayout::offset_of(uint64_t address) const {
  for (const Segment& segment : code) {
    if (address - segment.address < segment.bytes)
      return address - segment.address + segment.offset;
  }
  return std::nullopt;
}

ElfLayout elf_layout_of(int fd) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fd, ELF_C_READ, nullptr), elf_end);
  ElfLayout layout;
  GElf_Ehdr header;
  if (!elf || gelf_getehdr(elf.get(), &header) == nullptr) return layout;
  layout.is_core = header.e_type == ET_CORE;
  bool is_first = true;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_LOAD) continue;
    if (std::exchange(is_first, false)) layout.start = segment.p_vaddr - segment.p_offset;
    if ((segment.p_flags & PF_X) != 0 && segment.p_filesz > 0)
      layout.code.push_back({segment.p_offset, segment.p_vaddr, segment.p_filesz});
  }
  return layout;
}

}  // namespace footfall
