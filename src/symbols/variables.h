#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Dwfl_Module;

namespace footfall {

struct Variable {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string name;
};

// The static data of one ELF file: each section that holds some, with a name such as "[.bss]", and
// after those each variable that has a symbol.
std::vector<Variable> variables_of(Dwfl_Module* module);

}  // namespace footfall
