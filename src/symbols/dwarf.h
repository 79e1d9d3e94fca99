// Small conveniences over libdw.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace footfall {

// A damaged file may nest its entries, or make them refer to each other, without end.
constexpr int kMaxDieDepth = 256;

inline int tag_of(Dwarf_Die die) { return dwarf_tag(&die); }

// These four also look in the entry's declaration and in its abstract origin.
inline bool has_attribute(Dwarf_Die die, unsigned name) {
  return dwarf_hasattr_integrate(&die, name) != 0;
}

inline std::optional<Dwarf_Word> number_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0)
    return std::nullopt;
  return value;
}

inline std::string_view text_of(Dwarf_Die die, unsigned name = DW_AT_name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

inline std::optional<Dwarf_Die> reference_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, name, &attribute), &target) == nullptr)
    return std::nullopt;
  return target;
}

// As a symbol would spell a function's name. The text ends in a null character.
inline std::string_view symbol_name_of(Dwarf_Die die) {
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (const std::string_view name = text_of(die, kind); !name.empty()) return name;
  }
  return text_of(die);
}

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die die;
  if (dwarf_child(&parent, &die) != 0) return;
  do {
    visit(die);
  } while (dwarf_siblingof(&die, &die) == 0);
}

template <class Visit>
void for_each_range(Dwarf_Die die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // The linker leaves code that it has discarded at address 0.
    if (start != 0 && start < end) visit(start, end);
  }
}

// The address in an operation of an expression, if it is one that gives an address.
inline std::optional<uint64_t> address_in(Dwarf_Attribute attribute, const Dwarf_Op& operation) {
  if (operation.atom == DW_OP_addr) return operation.number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if ((operation.atom != DW_OP_addrx && operation.atom != DW_OP_GNU_addr_index) ||
      dwarf_getlocation_attr(&attribute, &operation, &indexed) != 0 ||
      dwarf_formaddr(&indexed, &address) != 0)
    return std::nullopt;
  return address;
}

}  // namespace footfall
