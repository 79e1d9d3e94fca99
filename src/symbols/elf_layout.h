// Where an ELF file's code lies, by its program headers alone.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace footfall {

struct ElfLayout {
  struct Segment {
    uint64_t offset = 0;
    uint64_t address = 0;
    uint64_t bytes = 0;
  };

  std::vector<Segment> code;
  uint64_t start = 0;    // the address of the file's first byte
  bool is_core = false;  // as /proc/kcore is

  std::optional<uint64_t> offset_of(uint64_t address) const;
};

// It has no code unless the file is ELF.
ElfLayout elf_layout_of(int fd);

}  // namespace footfall
