#include "symbols/source_map.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "model/runtime_code.h"
#include "symbols/debug_unit.h"
#include "symbols/sections.h"
#include "symbols/split_units.h"

namespace footfall {

namespace {

// Returns why a file that has debug information gives none, or nothing if it has none.
std::string why_unreadable(Dwfl_Module* module) {
  const std::string cause = dwfl_errmsg(-1);
  const std::vector<ModuleSection> sections = sections_of(module);
  const auto info = std::ranges::find_if(
      sections, [](const ModuleSection& section) { return section.name.ends_with("debug_info"); });
  if (info == sections.end()) return "";
  return (info->flags & SHF_COMPRESSED) != 0
             ? "this libdw cannot unpack its sections; compress them with zlib"
             : cause;
}

}  // namespace

// Finds units by their own ranges: clang writes no .debug_aranges, which libdw's search needs.
class SourceMap::Units {
 public:
  Units(Dwfl_Module* module, const std::string& path, const std::vector<std::string>& folders,
        Listeners listeners)
      : split_units_(path, folders, listeners.on_problem) {
    Dwarf* dwarf = dwfl_module_getdwarf(module, &context_.bias);
    const auto fail = [&](std::string_view cause) {
      listeners.on_problem(
          fmt::format("the debug information of {} cannot be read: {}", path, cause));
    };
    if (dwarf == nullptr) {
      if (const std::string cause = why_unreadable(module); !cause.empty()) fail(cause);
      return;
    }
    const char* shared = nullptr;
    const void* id = nullptr;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &id) > 0 && dwarf_getalt(dwarf) == nullptr)
      fail(fmt::format("dwz has moved a part of it to {}, which is not there", shared));
    context_.line_section = debug_section(dwarf_getelf(dwarf), "debug_line");
    context_.on_file = std::move(listeners.on_file);
    context_.open_split_unit = [this](Dwarf_Die skeleton) { return split_units_.open(skeleton); };
    uint8_t type = 0;
    Dwarf_Die die;
    for (Dwarf_CU* next = nullptr;
         dwarf_get_units(dwarf, next, &next, nullptr, &type, &die, nullptr) == 0;) {
      if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
      DebugUnit& unit = units_.emplace_back(context_, die, type == DW_UT_skeleton);
      for_each_range(die, [&](uint64_t start, uint64_t end) {
        ranges_.push_back({start, end, &unit});
      });
    }
    std::ranges::stable_sort(ranges_, {}, &Range::start);
  }

  bool is_empty() const { return ranges_.empty(); }

  std::vector<DebugUnit*> all() {
    std::vector<DebugUnit*> units;
    for (DebugUnit& unit : units_) units.push_back(&unit);
    return units;
  }

  DebugUnit* at(uint64_t address) {
    address -= context_.bias;
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    if (after == ranges_.begin()) return nullptr;
    // Several units may claim one copy of an inline function; the linker kept the first's.
    auto range = std::ranges::lower_bound(ranges_, after[-1].start, {}, &Range::start);
    range = std::find_if(range, after, [&](const Range& r) { return address < r.end; });
    return range != after ? range->unit : nullptr;
  }

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    DebugUnit* unit;
  };

  SplitUnits split_units_;
  UnitContext context_;
  std::deque<DebugUnit> units_;
  std::vector<Range> ranges_;
};

SourceMap::SourceMap(Dwfl_Module* module, const std::string& path,
                     const std::vector<std::string>& folders, Listeners listeners)
    : units_(std::make_unique<Units>(module, path, folders, std::move(listeners))) {}

SourceMap::~SourceMap() = default;

bool SourceMap::is_empty() const { return units_->is_empty(); }

std::vector<DebugUnit*> SourceMap::units() { return units_->all(); }

DebugUnit* SourceMap::unit_at(uint64_t address) { return units_->at(address); }

SourceMap::Frame SourceMap::line_at(uint64_t address) {
  // Line 0 is code that the compiler made from several lines; its caller is the next best.
  const auto is_users = [](const DebugUnit::Scope& scope) {
    return scope.file != nullptr && scope.line != 0 && !is_system_header(*scope.file);
  };
  DebugUnit* const unit = unit_at(address);
  const DebugUnit::Scope innermost =
      unit != nullptr ? unit->line_at(address - unit->bias()) : DebugUnit::Scope{};
  if (innermost.file == nullptr) return {};
  Frame frame{nullptr, {*innermost.file, innermost.line}};
  if (is_users(innermost)) return frame;
  const std::vector<DebugUnit::Scope> scopes = unit->scopes_at(address - unit->bias());
  const auto own = std::ranges::find_if(scopes, is_users);
  if (own == scopes.end()) return frame;
  frame.line = {*own->file, own->line};
  if (const DebugUnit::Scope& callee = own[-1];
      callee.function && callee.file != nullptr && is_system_header(*callee.file))
    frame.inlined_function = symbol_name_of(*callee.function).data();
  return frame;
}

std::vector<SourceMap::Frame> SourceMap::frames_at(uint64_t address) {
  std::vector<Frame> frames;
  DebugUnit* const unit = unit_at(address);
  if (unit == nullptr) return frames;
  for (const DebugUnit::Scope& scope : unit->scopes_at(address - unit->bias())) {
    if (scope.file == nullptr) continue;
    const std::string_view name =
        scope.is_inlined && scope.function ? symbol_name_of(*scope.function) : "";
    frames.push_back({name.empty() ? nullptr : name.data(), {*scope.file, scope.line}});
  }
  return frames;
}

std::string SourceMap::file_at(uint64_t address) {
  const std::vector<Frame> frames = frames_at(address);
  return frames.empty() ? "" : frames.back().line.file;
}

}  // namespace footfall
