#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

struct Dwfl_Module;

namespace footfall {

// A symbol whose address the loader puts in a slot of the global offset table.
struct ImportedSymbol {
  std::string_view name;  // lives as long as the module
  uint64_t address = 0;   // It is 0 unless the module defines the symbol itself.
  uint64_t resolver = 0;  // In a static program, this function chooses it, and it has no name.
};

// By the address of the slot.
std::unordered_map<uint64_t, ImportedSymbol> imports_of(Dwfl_Module* module);

}  // namespace footfall
