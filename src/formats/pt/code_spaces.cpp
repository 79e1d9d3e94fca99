#include "formats/pt/code_spaces.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace footfall::pt {

namespace {

constexpr uint64_t kKernelCodeStart = 0xffffffff80000000;
// A missing file is assumed to extend up to the next mapping, so that a message can name it.
constexpr uint64_t kUnknownExtent = 1;
constexpr uint64_t kMostUnknownBytes = 1 << 30;
constexpr const char* kRunningKernel = "/proc/kcore";

// CR3's low 12 bits tag the TLB, and bit 12 selects the user or kernel copy of the page tables.
uint64_t table_of(uint64_t cr3) { return cr3 >> 13; }

const MappedCode* find_in(const std::map<uint64_t, MappedCode>& code, uint64_t address) {
  const auto after = code.upper_bound(address);
  if (after == code.begin()) return nullptr;
  const MappedCode& part = std::prev(after)->second;
  return address - part.start < (part.bytes == kUnknownExtent ? kMostUnknownBytes : part.bytes)
             ? &part
             : nullptr;
}

// Adds a mapping over any that it overlaps. Returns whether it replaced different code.
bool map_over(std::map<uint64_t, MappedCode>& code, const MappedCode& added) {
  const uint64_t end = added.start + added.bytes;
  auto old = code.upper_bound(added.start);
  if (old != code.begin()) --old;
  bool replaces = false;
  while (old != code.end() && old->first < end) {
    const MappedCode part = old->second;
    const uint64_t part_end = part.start + part.bytes;
    if (part_end <= added.start) {
      ++old;
      continue;
    }
    replaces |= part.file != added.file || part.start - part.offset != added.start - added.offset;
    old = code.erase(old);
    if (part.start < added.start)
      code[part.start] = {part.start, added.start - part.start, part.offset, part.file};
    if (part_end > end)
      old = code.insert({end, {end, part_end - end, part.offset + (end - part.start), part.file}})
                .first;
  }
  code[added.start] = added;
  return replaces;
}

}  // namespace

const BinaryFinder::Located& CodeFile::located() const {
  std::call_once(once_, [&] {
    located_ = finder_.locate(first_.binary, {}, false, true);
    if (located_.file) layout_ = elf_layout_of(located_.file.get());
  });
  return located_;
}

size_t MappedCode::read(uint64_t address, std::span<char> buffer) const {
  const uint64_t into = address - start;
  const ssize_t count =
      ::pread(file->located().file.get(), buffer.data(),
              std::min<uint64_t>(buffer.size(), bytes - into), static_cast<off_t>(offset + into));
  return std::max<ssize_t>(count, 0);
}

CodeSpaces::CodeSpaces(const Trace& trace, const BinaryPlaces& places, const BinaryFinder& finder)
    : trace_(trace), places_(places), finder_(finder) {
  images_.push_back({.pid = 0,
                     .command = {},
                     .is_branch_trace = true,
                     .clock = trace_.gives_ticks ? FlowClock::kTicks : trace_.clock.kind});
  spaces_.emplace_back();
  for (const Change& change : trace.changes) add_change(change);
  for (const auto& [tid, pid] : trace.pids) latest_of(pid);
  for (const std::string& path : places.files) add_named_file(path);
  for (const CodeMapping& mapping : trace.shared_code)
    trace.is_from_perf ? add_kernel(mapping) : add_shared(mapping);
  // The kernel patches its own code, so the running kernel is more accurate than any file.
  if (trace.is_of_running_kernel && ::access(kRunningKernel, R_OK) == 0)
    add_shared({0, 0, 0, {kRunningKernel}});
}

std::vector<MappedCode> CodeSpaces::parts_of(const CodeMapping& mapping) {
  constexpr uint64_t kPageBytes = 4096;
  const CodeFile& file =
      files_.try_emplace({mapping.binary, mapping.symbols}, mapping, finder_).first->second;
  if (mapping.bytes > 0)
    return {{mapping.start, std::min(mapping.bytes, ~mapping.start), mapping.offset, &file}};
  const ElfLayout& layout = file.layout();
  if (layout.code.empty()) return {{mapping.start, kUnknownExtent, 0, &file}};
  uint64_t shift = mapping.start == 0 ? 0 : mapping.start - mapping.offset - layout.start;
  for (const ElfLayout::Segment& segment : layout.code) {
    if (mapping.offset != 0 && mapping.offset + kPageBytes > segment.offset &&
        mapping.offset < segment.offset + segment.bytes)
      shift = mapping.start + (segment.offset - mapping.offset) - segment.address;
  }
  std::vector<MappedCode> parts;
  for (const ElfLayout::Segment& segment : layout.code) {
    const uint64_t start = segment.address + shift;
    if (!layout.is_core || start >= kKernelCodeStart)
      parts.push_back({start, std::min(segment.bytes, ~start), segment.offset, &file});
  }
  return parts;
}

void CodeSpaces::add_shared(const CodeMapping& mapping) {
  for (const MappedCode& part : parts_of(mapping)) map_over(shared_, part);
}

// perf records where the kernel's text starts, which changes with each boot.
void CodeSpaces::add_kernel(const CodeMapping& mapping) {
  if (!mapping.binary.path.starts_with("[kernel.kallsyms]")) return;
  for (const std::string& path : places_.files) {
    const CodeMapping named{0, 0, 0, {path}};
    const std::vector<MappedCode> parts = parts_of(named);
    if (parts.empty() || parts[0].start < kKernelCodeStart || parts[0].file->layout().is_core)
      continue;
    if (!mapping.binary.build_id.empty() &&
        !is_same_build(mapping.binary.build_id, parts[0].file->located().build_id))
      continue;
    map_over(shared_, {mapping.offset != 0 ? mapping.offset : mapping.start, parts[0].bytes,
                       parts[0].offset, parts[0].file});
  }
}

// Maps a user-named file at the given address or its link address, unless the trace maps it.
void CodeSpaces::add_named_file(const std::string& path) {
  const auto start = places_.starts.find(path);
  if (start != places_.starts.end()) return add_shared({start->second, 0, 0, {path}});
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const bool is_mapped = std::ranges::any_of(trace_.changes, [&](const Change& change) {
    return base_name(change.mapping.binary.path) == base_name(path);
  });
  if (elf_layout_of(file.get()).is_core || (!trace_.is_from_perf && !is_mapped))
    add_shared({0, 0, 0, {path}});
}

uint32_t CodeSpaces::add_space(uint32_t pid, uint64_t cr3, Space space) {
  const uint32_t number = spaces_.size();
  spaces_.push_back(std::move(space));
  all_.push_back(number);
  by_pid_[pid].push_back(number);
  if (cr3 != 0) by_cr3_[table_of(cr3)].push_back(number);
  return number;
}

uint32_t CodeSpaces::begin_image(uint32_t pid, uint64_t cr3, std::vector<std::string> command,
                                 uint64_t time) {
  images_.push_back({.pid = pid,
                     .command = std::move(command),
                     .is_branch_trace = true,
                     .clock = trace_.gives_ticks ? FlowClock::kTicks : trace_.clock.kind});
  return add_space(pid, cr3, {static_cast<uint32_t>(images_.size() - 1), time, {}});
}

uint32_t CodeSpaces::latest_of(uint32_t pid) {
  const auto found = by_pid_.find(pid);
  return found != by_pid_.end() ? found->second.back() : begin_image(pid, 0, {}, 0);
}

void CodeSpaces::add_change(const Change& change) {
  using enum Change::Kind;
  if (change.kind == kExec) {
    begin_image(change.pid, change.cr3, {change.name}, change.time);
  } else if (change.kind == kFork) {
    const uint32_t parent = latest_of(change.parent);
    const uint32_t child =
        begin_image(change.pid, 0, images_[spaces_[parent].image].command, change.time);
    spaces_[child].code = spaces_[parent].code;
  } else if (change.kind == kName) {
    const uint32_t space = latest_of(change.pid);
    std::vector<std::string>& command = images_[spaces_[space].image].command;
    if (command.empty() || change.time == 0) command = {change.name};
  } else {
    for (const MappedCode& part : parts_of(change.mapping)) {
      const uint32_t latest = latest_of(change.pid);
      Space changed{spaces_[latest].image, change.time, spaces_[latest].code};
      if (!map_over(changed.code, part)) {
        spaces_[latest].code.swap(changed.code);
        continue;
      }
      if (!trace_.clock.matches_sideband) replacers_.insert(part.file);
      add_space(change.pid, change.cr3, std::move(changed));
    }
  }
}

std::optional<SwitchIn> CodeSpaces::switch_in_at(const Stream& stream,
                                                 std::optional<uint64_t> time) const {
  if (stream.tid) {
    const auto pid = trace_.pids.find(*stream.tid);
    return SwitchIn{0, pid != trace_.pids.end() ? pid->second : *stream.tid, *stream.tid};
  }
  const auto turns = trace_.turns.find(stream.number);
  if (turns == trace_.turns.end() || !time) return std::nullopt;
  // The kernel records a CPU's first switch slightly after the CPU's trace has begun.
  const auto after = std::ranges::upper_bound(turns->second, *time, {}, &SwitchIn::time);
  return after != turns->second.begin() ? after[-1] : *after;
}

CodeSpaces::Position CodeSpaces::position_at(const Stream& stream, const PositionHints& hints,
                                             uint32_t last_space) const {
  std::optional<uint64_t> time;
  if (hints.ticks && trace_.clock.matches_sideband) time = trace_.clock.time_of(*hints.ticks);
  const std::optional<SwitchIn> switch_in = switch_in_at(stream, time);
  const auto of_pid = switch_in ? by_pid_.find(switch_in->pid) : by_pid_.end();
  const auto of_table = hints.cr3 ? by_cr3_.find(table_of(*hints.cr3)) : by_cr3_.end();
  const bool is_known = of_pid != by_pid_.end() || of_table != by_cr3_.end();
  const std::vector<uint32_t>& choices = of_pid != by_pid_.end() ? of_pid->second
                                         : is_known              ? of_table->second
                                                                 : all_;
  Position position{0, switch_in ? switch_in->tid : kThreadOfCpu | stream.number};
  if (choices.empty() || (switch_in && !is_known)) return position;

  size_t first = std::ranges::find(choices, last_space) - choices.begin();
  const bool stays = first < choices.size();
  if (!stays) first = 0;
  while (time && is_known && first + 1 < choices.size() &&
         spaces_[choices[first + 1]].since <= *time)
    ++first;
  position.space = is_known || stays ? choices[first] : 0;
  if (!hints.address || find_in(shared_, *hints.address) != nullptr) return position;
  // The address may be mapped just after `time`, so search later spaces. With no time, search all.
  for (size_t i = first; i < choices.size() + (time && is_known ? 0 : first); ++i) {
    const uint32_t space = choices[i % choices.size()];
    if (find_in(spaces_[space].code, *hints.address) == nullptr) continue;
    position.space = space;
    position.is_guessed =
        spaces_[choices[0]].image != spaces_[choices.back()].image && of_pid == by_pid_.end();
    break;
  }
  return position;
}

const MappedCode* CodeSpaces::find(uint32_t space, uint64_t address) const {
  const MappedCode* own = find_in(spaces_[space].code, address);
  return own != nullptr ? own : find_in(shared_, address);
}

}  // namespace footfall::pt
