#include "symbols/symbol_table.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <tuple>

#include "symbols/rust_names.h"
#include "symbols/sections.h"

namespace footfall {

namespace {

struct Candidate {
  SymbolTable::Symbol symbol;
  bool sized = false;
  bool local = false;

  // Of several names for one address, the one that a programmer would use sorts first.
  auto order() const {
    const std::string_view name(symbol.name, std::strcspn(symbol.name, "@"));
    return std::tuple(!symbol.is_resolver, !sized, local, std::strspn(symbol.name, "_"),
                      name.size(), name);
  }
};

void add_symbols(Dwfl_Module* module, std::vector<Candidate>& out) {
  const int count = dwfl_module_getsymtab(module);
  for (int i = 1; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    GElf_Word section_index = 0;
    Elf* elf = nullptr;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, &section_index, &elf, nullptr);
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    if (name == nullptr || *name == '\0') continue;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    GElf_Shdr section;
    if (gelf_getshdr(elf_getscn(elf, section_index), &section) == nullptr) continue;
    if ((section.sh_flags & SHF_EXECINSTR) == 0) continue;
    // Assembly often gives no size. Such a symbol runs to the next one in its section.
    const uint64_t to_section_end = section.sh_addr + section.sh_size - symbol.st_value;
    const bool sized = symbol.st_size > 0;
    out.push_back({{address, address + (sized ? symbol.st_size : to_section_end), name,
                    type == STT_GNU_IFUNC},
                   sized,
                   GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
  }
}

// The stubs through which a program calls shared libraries have no symbols of their own.
void add_linkage_tables(Dwfl_Module* module, std::vector<Candidate>& out) {
  for (const ModuleSection& section : sections_of(module)) {
    if (!section.name.starts_with(".plt")) continue;
    out.push_back({{section.address, section.address + section.bytes, "[plt]"}, true});
  }
}

}  // namespace

SymbolTable::SymbolTable(Dwfl_Module* module) {
  std::vector<Candidate> candidates;
  add_symbols(module, candidates);
  add_linkage_tables(module, candidates);
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.symbol.start != b.symbol.start ? a.symbol.start < b.symbol.start
                                            : a.order() < b.order();
  });

  bool last_sized = false;
  for (const Candidate& candidate : candidates) {
    if (!symbols_.empty()) {
      Symbol& last = symbols_.back();
      const bool inside = last_sized && candidate.symbol.start < last.end &&
                          (!candidate.sized || candidate.symbol.end < last.end);
      if (inside || candidate.symbol.start == last.start) continue;
      last.end = std::min(last.end, candidate.symbol.start);
    }
    symbols_.push_back(candidate.symbol);
    last_sized = candidate.sized;
  }
}

const SymbolTable::Symbol* SymbolTable::find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  return after != symbols_.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

std::vector<uint64_t> function_starts(std::string_view index, uint64_t address) {
  // As every linker writes it: a version, three encodings, a pointer, a count, and pairs of
  // offsets.
  constexpr size_t kHeadBytes = 12;
  constexpr size_t kEntryBytes = 8;
  std::vector<uint64_t> starts;
  if (!index.starts_with("\x01\x1b\x03\x3b")) return starts;
  for (size_t at = kHeadBytes; at + kEntryBytes <= index.size(); at += kEntryBytes) {
    int32_t offset = 0;
    std::memcpy(&offset, &index[at], sizeof offset);
    if (!starts.empty() && address + offset < starts.back()) break;
    starts.push_back(address + offset);
  }
  return starts;
}

std::string demangle(const char* name) {
  std::string plain(name, std::strcspn(name, "@"));
  if (plain.starts_with("_R")) return demangle_rust_v0(plain).value_or(plain);
  if (!plain.starts_with("_Z")) return plain;
  plain.erase(std::min(plain.find(".llvm."), plain.size()));  // a number that tells a user nothing
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? finish_rust_name(demangled.get()) : plain;
}

}  // namespace footfall
