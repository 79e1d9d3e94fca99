// The named sections of a module, at the addresses where it was loaded.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

struct Dwfl_Module;

namespace footfall {

struct ModuleSection {
  std::string_view name;  // lives as long as the module
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t flags = 0;  // ELF's SHF_ bits
};

std::vector<ModuleSection> sections_of(Dwfl_Module* module);

}  // namespace footfall
