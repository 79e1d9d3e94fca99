#include "symbols/debug_unit.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "symbols/source_digests.h"

namespace footfall {

bool DebugUnit::is_fortran() const {
  const Dwarf_Word language = number_of(die_, DW_AT_language).value_or(0);
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
         language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
         language == DW_LANG_Fortran08;
}

bool DebugUnit::is_rust() const { return number_of(die_, DW_AT_language) == DW_LANG_Rust; }

DebugUnit::Scope DebugUnit::line_at(uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&die_, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {std::nullopt, path_of(dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)};
}

std::vector<DebugUnit::Scope> DebugUnit::scopes_at(uint64_t address) {
  int call = call_at(address);
  std::vector<Scope> scopes{line_at(address)};
  while (call >= 0) {
    const Dwarf_Die die = calls_[call].die;
    scopes.back().function = die;
    call = calls_[call].parent;
    if (call < 0) break;
    scopes.back().is_inlined = true;
    const Dwarf_Word file = number_of(die, DW_AT_call_file).value_or(0);
    scopes.push_back({std::nullopt, path_of(dwarf_filesrc(files_, file, nullptr, nullptr)),
                      static_cast<uint32_t>(number_of(die, DW_AT_call_line).value_or(0))});
  }
  return scopes;
}

const std::vector<DebugUnit::StaticVariable>& DebugUnit::static_variables() {
  index();
  return variables_;
}

const std::string* DebugUnit::path_of(const char* file) {
  if (file == nullptr) return nullptr;
  const auto [found, added] = paths_.try_emplace(file);
  if (added) {
    const std::string folder(text_of(die_, DW_AT_comp_dir));
    std::filesystem::path path = file;
    // With a relative folder, libdw has already put it in front of the unit's own files.
    if (!folder.empty() && !std::string_view(file).starts_with(folder + "/")) path = folder / path;
    found->second = path.lexically_normal();
    context_.on_file(found->second, digest_of(file));
  }
  return &found->second;
}

const std::string& DebugUnit::digest_of(const char* file) {
  if (!digests_) {
    const std::vector<std::string> by_index =
        digests_in_line_table(context_.line_section, number_of(die_, DW_AT_stmt_list).value_or(0));
    digests_.emplace();
    size_t count = 0;
    if (dwarf_getsrcfiles(&die_, &files_, &count) != 0) count = 0;
    for (size_t i = 0; i < std::min(count, by_index.size()); ++i)
      (*digests_)[dwarf_filesrc(files_, i, nullptr, nullptr)] = by_index[i];
  }
  return (*digests_)[file];
}

void DebugUnit::index() {
  if (!innermost_.try_emplace(0, -1).second) return;
  size_t file_count = 0;
  if (dwarf_getsrcfiles(&die_, &files_, &file_count) != 0) return;
  if (const std::optional<Dwarf_Die> content = is_skeleton_ ? context_.open_split_unit(die_) : die_)
    add_functions(*content, 0);
}

int DebugUnit::call_at(uint64_t address) {
  index();
  const int call = std::prev(innermost_.upper_bound(address))->second;
  if (call < 0 || calls_[call].parent >= 0 || std::exchange(calls_[call].has_inlined_calls, true))
    return call;
  add_inlined_calls(Dwarf_Die(calls_[call].die), call, 0);
  return std::prev(innermost_.upper_bound(address))->second;
}

void DebugUnit::add_inlined_calls(const Dwarf_Die& parent, int enclosing, int depth) {
  if (depth > kMaxDieDepth) return;
  for_each_child(parent, [&](Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_inlined_subroutine)
      add_inlined_calls(die, add_call(die, enclosing), depth + 1);
    if (tag == DW_TAG_lexical_block) add_inlined_calls(die, enclosing, depth + 1);
  });
}

void DebugUnit::add_functions(const Dwarf_Die& parent, int depth) {
  if (depth > kMaxDieDepth) return;
  for_each_child(parent, [&](Dwarf_Die& die) {
    switch (dwarf_tag(&die)) {
      case DW_TAG_subprogram:
        if (dwarf_hasattr(&die, DW_AT_declaration) != 0) break;
        if (dwarf_hasattr(&die, DW_AT_low_pc) + dwarf_hasattr(&die, DW_AT_ranges) != 0)
          add_call(die, -1);
        add_functions(die, depth + 1);
        break;
      case DW_TAG_variable:
        add_variable(die);
        break;
      case DW_TAG_lexical_block:
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_common_block:
      case DW_TAG_class_type:  // a lambda's code may be inside its class
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
        add_functions(die, depth + 1);
        break;
      default:
        break;
    }
  });
}

// Calls are met outermost first, so each paints over the one around it.
int DebugUnit::add_call(const Dwarf_Die& die, int enclosing) {
  int call = -1;
  for_each_range(die, [&](uint64_t start, uint64_t end) {
    if (call < 0) calls_.push_back({die, enclosing});
    call = static_cast<int>(calls_.size() - 1);
    const int after = std::prev(innermost_.upper_bound(end))->second;
    innermost_.erase(innermost_.lower_bound(start), innermost_.lower_bound(end));
    innermost_[start] = call;
    innermost_[end] = after;
  });
  return call >= 0 ? call : enclosing;
}

void DebugUnit::add_variable(Dwarf_Die die) {
  Dwarf_Attribute location;
  if (dwarf_attr(&die, DW_AT_location, &location) == nullptr) {
    if (dwarf_hasattr(&die, DW_AT_declaration) != 0) variables_.push_back({die, std::nullopt});
    return;
  }
  // Most variables are local, and their first byte tells that before libdw keeps their expression.
  Dwarf_Block bytes;
  if (dwarf_whatform(&location) == DW_FORM_sec_offset || dwarf_formblock(&location, &bytes) != 0 ||
      bytes.length == 0 ||
      (*bytes.data != DW_OP_addr && *bytes.data != DW_OP_addrx &&
       *bytes.data != DW_OP_GNU_addr_index))
    return;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1) return;
  if (const std::optional<uint64_t> address = address_in(location, *operations); address > 0U)
    variables_.push_back({die, address});
}

}  // namespace footfall
