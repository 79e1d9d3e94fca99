#include "symbols/source_map.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "model/runtime_code.h"
#include "symbols/source_digests.h"

namespace footfall {

namespace {

constexpr int kMaxDieDepth = 512;

template <class Visit>
void for_each_range(Dwarf_Die& die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // The linker leaves code that it has discarded at address 0.
    if (start != 0 && start < end) visit(start, end);
  }
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

// libdw has decompressed the section in place by now.
std::string_view line_section_of(Dwarf* dwarf) {
  Elf* elf = dwarf_getelf(dwarf);
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf, next)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(next, &header) == nullptr) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name == nullptr || !std::string_view(name).ends_with("debug_line")) continue;
    const Elf_Data* data = elf_getdata(next, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {static_cast<const char*>(data->d_buf), data->d_size};
  }
  return {};
}

// What the units of one binary share.
struct UnitContext {
  std::string_view line_section;
  SourceMap::FileListener listener;
};

struct Position {
  const char* file = nullptr;  // as the unit spells it
  uint32_t line = 0;
};

// One compilation unit.
class Unit {
 public:
  // With split DWARF the line table is the skeleton's, and the functions are in `content`.
  Unit(const UnitContext& context, const Dwarf_Die& skeleton, const Dwarf_Die& content)
      : context_(context), die_(skeleton), content_(content) {}

  // Calls `visit(path, line, inlined function)` for each frame at `address`, innermost first, until
  // it says true.
  template <class Visit>
  void for_each_frame(uint64_t address, Visit visit) {
    Dwarf_Line* row = dwarf_getsrc_die(&die_, address);
    int line = 0;
    if (row == nullptr || dwarf_lineno(row, &line) != 0) return;
    Position at{dwarf_linesrc(row, nullptr, nullptr), static_cast<uint32_t>(line)};

    // It is called only by a visitor that wants it, since the first call reads the whole unit.
    std::optional<int> call;
    const auto enclosing_call = [&]() -> InlinedCall* {
      if (innermost_.empty()) index_inlined_calls();
      if (!call) call = std::prev(innermost_.upper_bound(address))->second;
      return *call >= 0 ? &calls_[*call] : nullptr;
    };
    const auto function = [&] {
      InlinedCall* inlined = enclosing_call();
      return inlined != nullptr ? name_of(inlined->die) : nullptr;
    };
    while (at.file == nullptr || !visit(path_of(at.file), at.line, function)) {
      const InlinedCall* inlined = enclosing_call();
      if (inlined == nullptr) return;
      at = inlined->from;
      call = inlined->parent;
    }
  }

 private:
  struct InlinedCall {
    Position from;
    int parent = -1;
    Dwarf_Die die;
  };

  static const char* name_of(Dwarf_Die& die) {
    Dwarf_Attribute attribute;
    for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
      if (const char* name = dwarf_formstring(dwarf_attr_integrate(&die, kind, &attribute)))
        return name;
    }
    return nullptr;
  }

  const std::string& path_of(const char* file) {
    const auto [found, added] = paths_.try_emplace(file);
    if (added) {
      Dwarf_Attribute attribute;
      const char* folder = dwarf_formstring(dwarf_attr(&die_, DW_AT_comp_dir, &attribute));
      std::filesystem::path path = file;
      // With a relative folder, libdw has already put it in front of the unit's own files.
      if (folder != nullptr && !std::string_view(file).starts_with(std::string(folder) + "/")) {
        path = folder / path;
      }
      found->second = path.lexically_normal();
      context_.listener(found->second, digest_of(file));
    }
    return found->second;
  }

  const std::string& digest_of(const char* file) {
    if (!digests_) {
      const std::vector<std::string> by_index =
          digests_in_line_table(context_.line_section, number_of(die_, DW_AT_stmt_list));
      digests_.emplace();
      size_t count = 0;
      if (dwarf_getsrcfiles(&die_, &files_, &count) != 0) count = 0;
      for (size_t i = 0; i < std::min(count, by_index.size()); ++i)
        (*digests_)[dwarf_filesrc(files_, i, nullptr, nullptr)] = by_index[i];
    }
    return (*digests_)[file];
  }

  void index_inlined_calls() {
    innermost_[0] = -1;
    size_t file_count = 0;
    if (dwarf_getsrcfiles(&die_, &files_, &file_count) == 0) walk(content_, -1, 0);
  }

  void walk(Dwarf_Die& parent, int enclosing, int depth) {
    Dwarf_Die die;
    if (depth > kMaxDieDepth || dwarf_child(&parent, &die) != 0) return;
    do {
      switch (dwarf_tag(&die)) {
        case DW_TAG_inlined_subroutine:
          walk(die, add_call(die, enclosing), depth + 1);
          break;
        case DW_TAG_subprogram:
          walk(die, -1, depth + 1);
          break;
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:  // a lambda's code may be inside its class
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
          walk(die, enclosing, depth + 1);
          break;
        default:
          break;
      }
    } while (dwarf_siblingof(&die, &die) == 0);
  }

  // Calls are met outermost first, so each paints over the one around it.
  int add_call(Dwarf_Die& die, int enclosing) {
    const int call = static_cast<int>(calls_.size());
    calls_.push_back({{dwarf_filesrc(files_, number_of(die, DW_AT_call_file), nullptr, nullptr),
                       static_cast<uint32_t>(number_of(die, DW_AT_call_line))},
                      enclosing,
                      die});
    for_each_range(die, [&](uint64_t start, uint64_t end) {
      const int after = std::prev(innermost_.upper_bound(end))->second;
      innermost_.erase(innermost_.lower_bound(start), innermost_.lower_bound(end));
      innermost_[start] = call;
      innermost_[end] = after;
    });
    return call;
  }

  const UnitContext& context_;
  Dwarf_Die die_;
  Dwarf_Die content_;
  Dwarf_Files* files_ = nullptr;
  std::unordered_map<const char*, std::string> paths_;
  std::optional<std::unordered_map<const char*, std::string>> digests_;
  std::vector<InlinedCall> calls_;
  std::map<uint64_t, int> innermost_;  // the call that holds from each address on, or -1
};

}  // namespace

// Finds units by their own ranges: clang writes no .debug_aranges, which libdw's search needs.
class SourceMap::Units {
 public:
  Units(Dwfl_Module* module, FileListener listener) {
    Dwarf* dwarf = dwfl_module_getdwarf(module, &bias_);
    context_ = {line_section_of(dwarf), std::move(listener)};
    uint8_t type = 0;
    Dwarf_Die die;
    Dwarf_Die split;
    for (Dwarf_CU* next = nullptr; dwarf != nullptr && dwarf_get_units(dwarf, next, &next, nullptr,
                                                                       &type, &die, &split) == 0;) {
      if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
      Unit& unit = units_.emplace_back(context_, die, split.addr != nullptr ? split : die);
      for_each_range(die, [&](uint64_t start, uint64_t end) {
        ranges_.push_back({start, end, &unit});
      });
    }
    std::ranges::stable_sort(ranges_, {}, &Range::start);
  }

  template <class Visit>
  void for_each_frame(uint64_t address, Visit visit) {
    address -= bias_;
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    if (after == ranges_.begin()) return;
    // Several units may claim one copy of an inline function; the linker kept the first's.
    auto range = std::ranges::lower_bound(ranges_, after[-1].start, {}, &Range::start);
    range = std::find_if(range, after, [&](const Range& r) { return address < r.end; });
    if (range != after) range->unit->for_each_frame(address, visit);
  }

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Unit* unit;
  };

  Dwarf_Addr bias_ = 0;
  UnitContext context_;
  std::deque<Unit> units_;
  std::vector<Range> ranges_;
};

SourceMap::SourceMap(Dwfl_Module* module, FileListener listener)
    : units_(std::make_unique<Units>(module, std::move(listener))) {}

SourceMap::~SourceMap() = default;

SourceLine SourceMap::line_at(uint64_t address) {
  SourceLine result;
  units_->for_each_frame(address, [&](const std::string& path, uint32_t line, const auto&) {
    // Line 0 is code that the compiler made from several lines; its caller is the next best.
    const bool users = line != 0 && !is_system_header(path);
    if (users || result.file.empty()) result = {path, line};
    return users;
  });
  return result;
}

std::vector<SourceMap::Frame> SourceMap::frames_at(uint64_t address) {
  std::vector<Frame> frames;
  units_->for_each_frame(address,
                         [&](const std::string& path, uint32_t line, const auto& function) {
                           frames.push_back({function(), {path, line}});
                           return false;
                         });
  return frames;
}

std::string SourceMap::file_at(uint64_t address) {
  std::string result;
  units_->for_each_frame(address, [&](const std::string& path, uint32_t /*line*/, const auto&) {
    result = path;
    return false;
  });
  return result;
}

}  // namespace footfall
