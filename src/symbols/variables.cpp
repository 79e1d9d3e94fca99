#include "symbols/variables.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "symbols/sections.h"
#include "symbols/symbol_table.h"

namespace footfall {

namespace {

void add_data_sections(Dwfl_Module* module, std::vector<Variable>& out) {
  for (const auto& [name, address, bytes, flags] : sections_of(module)) {
    // The rest are the loader's tables, which stay part of the file's mapping.
    const bool is_data =
        (flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC &&
        ((flags & SHF_WRITE) != 0 || name.find("rodata") != std::string_view::npos);
    if (is_data && bytes > 0) out.push_back({address, bytes, "[" + std::string(name) + "]"});
  }
}

// A static variable in a C function is "table.0", and link-time optimisation adds ".lto_priv.0".
std::string variable_name(const char* symbol) {
  const size_t dot = std::strcspn(symbol + 1, ".") + 1;
  const bool is_rusts = std::strchr(symbol, '$') != nullptr;
  return is_rusts ? demangle(symbol) : demangle(std::string(symbol, dot).c_str());
}

}  // namespace

std::vector<Variable> variables_of(Dwfl_Module* module) {
  struct Symbol {
    uint64_t address;
    uint64_t bytes;
    std::string_view name;
  };
  std::vector<Symbol> symbols;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    GElf_Word section = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, &section, nullptr, nullptr);
    if (name != nullptr && *name != '\0' && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
        symbol.st_size > 0 && section != SHN_UNDEF && section < SHN_LORESERVE) {
      symbols.push_back({address, symbol.st_size, name});
    }
  }
  // Of several names for one address, the one that a programmer would use sorts first.
  std::ranges::sort(symbols, {}, [](const Symbol& symbol) {
    return std::tuple(symbol.address, ~symbol.bytes, symbol.name.find_first_not_of('_'),
                      symbol.name);
  });

  std::vector<Variable> variables;
  add_data_sections(module, variables);
  uint64_t covered = 0;
  for (const Symbol& symbol : symbols) {
    if (symbol.address < covered) continue;
    covered = symbol.address + symbol.bytes;
    variables.push_back({symbol.address, symbol.bytes, variable_name(symbol.name.data())});
  }
  return variables;
}

}  // namespace footfall
