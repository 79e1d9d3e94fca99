// The named sections of a module, at the addresses where it was loaded.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

struct Dwfl_Module;
struct Elf;

namespace footfall {

struct ModuleSection {
  std::string_view name;  // lives as long as the module
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t flags = 0;  // ELF's SHF_ bits
};

std::vector<ModuleSection> sections_of(Dwfl_Module* module);

// The unpacked content of a section such as "debug_line", or nothing.
std::string_view debug_section(Elf* elf, std::string_view name);

}  // namespace footfall
