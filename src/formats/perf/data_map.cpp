#include "formats/perf/data_map.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <span>

namespace footfall {

namespace {

using DataKind = DataObject::Kind;

constexpr uint64_t kDataPageBytes = 4096;
// A binary's segments, and the anonymous memory of its .bss, are at most so many mappings.
constexpr int kMostMappingsOfBinary = 16;

bool is_nameless_memory(std::string_view path) {
  return path.empty() || path.starts_with("//anon") || path.starts_with("/anon_hugepage") ||
         path.starts_with("/dev/zero");
}

DataKind kind_of_mapping(const perf::Mapping& mapping, bool is_code) {
  const std::string& path = mapping.binary.path;
  if (mapping.is_shared && !is_code) return DataKind::kShared;
  return is_nameless_memory(path) || path.starts_with('[') ? DataKind::kAnonymous : DataKind::kFile;
}

// Intel's Branch Trace Store, and perf's samples of decoded branches, put a branch's target where
// the data address would be.
bool has_data_addresses(const perf::Event& event) {
  const bool is_branch_trace = event.type == PERF_TYPE_HARDWARE && !event.is_by_frequency &&
                               event.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS &&
                               event.period == 1;
  return !is_branch_trace && (event.sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) != 0;
}

// Arm ignores the top byte of an address, where programs may keep a tag.
uint64_t without_tag(uint64_t address, std::string_view architecture) {
  if (architecture != "aarch64" && architecture != "arm64") return address;
  return static_cast<uint64_t>(static_cast<int64_t>(address << 8) >> 8);
}

// The variable that holds an address, or else the section. `all` is as variables_of() gives it.
const Variable* variable_holding(std::span<const Variable> all, uint64_t address) {
  const auto symbols =
      std::ranges::find_if(all, [](const Variable& one) { return !one.name.starts_with('['); });
  const auto holds = [&](const Variable& one) { return address - one.address < one.bytes; };
  const auto after = std::ranges::upper_bound(symbols, all.end(), address, {}, &Variable::address);
  if (after != symbols && holds(after[-1])) return &after[-1];
  const auto section = std::find_if(all.begin(), symbols, holds);
  return section != symbols ? &*section : nullptr;
}

}  // namespace

bool DataMap::has_addresses() {
  for (; events_seen_ < header_.events().size(); ++events_seen_)
    has_addresses_ |= has_data_addresses(header_.events()[events_seen_]);
  return has_addresses_;
}

// The kernel joins new anonymous memory to that just above it, and reports the whole. Keeping the
// older part apart gives each large block that malloc maps an object of its own.
uint64_t DataMap::end_of_new_memory(const Ranges& ranges, uint64_t start, uint64_t end) {
  for (auto older = ranges.find(end); older != ranges.end() && older->first == end; --older) {
    const Range& range = older->second;
    if (range.start <= start || range.kind != DataKind::kAnonymous ||
        !is_nameless_memory(range.file->path))
      break;
    end = range.start;
    if (older == ranges.begin()) break;
  }
  return end;
}

void DataMap::map(const perf::Mapping& mapping, bool is_code) {
  if (mapping.is_kernels || mapping.bytes == 0 || !has_addresses()) return;
  Ranges& ranges = processes_[mapping.pid];
  const DataKind kind = kind_of_mapping(mapping, is_code);
  uint64_t end = mapping.start + mapping.bytes;
  if (kind == DataKind::kAnonymous && is_nameless_memory(mapping.binary.path))
    end = end_of_new_memory(ranges, mapping.start, end);
  for (auto old = ranges.upper_bound(mapping.start);
       old != ranges.end() && old->second.start < end;) {
    Range& range = old->second;
    if (range.start < mapping.start) ranges[mapping.start] = range;
    range.offset += end - range.start;
    range.start = end;
    old = old->first > end ? ranges.end() : ranges.erase(old);
  }
  ranges[end] = {mapping.start, mapping.offset, &*files_.insert(mapping.binary).first, kind,
                 is_code};
}

void DataMap::fork(uint32_t pid, uint32_t parent_pid) {
  if (pid == parent_pid || !has_addresses()) return;
  Ranges inherited = processes_[parent_pid];
  processes_[pid] = std::move(inherited);
}

void DataMap::exec(uint32_t pid) { processes_.erase(pid); }

// The code of the binary that `at` may belong to, which tells where that binary was loaded.
const DataMap::Range* DataMap::code_beside(const Ranges& ranges, Ranges::const_iterator at) {
  // The part of a .bss that lies beyond its file is anonymous memory, right after the file's.
  for (int left = kMostMappingsOfBinary; at->second.kind == DataKind::kAnonymous; --at) {
    if (--left == 0 || at == ranges.begin() || std::prev(at)->first != at->second.start)
      return nullptr;
  }
  const std::string& path = at->second.file->path;
  if (at->second.kind != DataKind::kFile) return nullptr;
  auto near = at;
  for (int left = kMostMappingsOfBinary; left > 0 && near->second.file->path == path;
       --left, --near) {
    if (near->second.is_code) return &near->second;
    if (near == ranges.begin()) break;
  }
  near = at;
  for (int left = kMostMappingsOfBinary;
       left > 0 && near != ranges.end() && near->second.file->path == path; --left, ++near) {
    if (near->second.is_code) return &near->second;
  }
  return nullptr;
}

// `holder` is the mapping that holds the address, if one is known.
bool DataMap::find_variable(uint32_t pid, const Range& code, const Range* holder,
                            DataAccess& access) {
  Module* module = code_.module_at(pid, code.start);
  if (module == nullptr) return false;
  const Module::Layout& layout =
      module->layout([](std::string_view) { return std::optional<uint32_t>(); });
  const uint64_t address = access.address - (code.start - code.offset - layout.code_shift);
  const Variable* variable = variable_holding(layout.variables, address);
  if (variable == nullptr) return false;
  // The binary must agree with the mapping on which of its bytes are there. It does not if the
  // program has also mapped the file as plain data.
  const std::optional<uint64_t> offset = module->offset_of(layout.start + address);
  if (holder != nullptr && offset &&
      (holder->kind != DataKind::kFile ||
       *offset != holder->offset + (access.address - holder->start)))
    return false;
  const auto [found, added] = variables_.try_emplace(variable);
  if (added) {
    found->second = catalog_.intern(DataObject{
        variable->name.starts_with('[') ? DataKind::kSection : DataKind::kVariable, variable->name,
        code.file->path, 0, layout.start + variable->address, variable->bytes});
  }
  access.object = found->second;
  access.offset = address - variable->address;
  return true;
}

void DataMap::resolve(const perf::SampleRecord& sample, DataAccess& access) {
  const uint64_t address = access.address;
  const bool is_kernels = address >> 63 != 0;
  const Ranges& ranges = processes_[sample.pid];
  const Range* holder = nullptr;
  if (!is_kernels && sample.mode != perf::Mode::kGuest && !ranges.empty()) {
    const auto at = ranges.upper_bound(address);
    if (at != ranges.end() && at->second.start <= address) holder = &at->second;
    // A file with no mappings of data still has those of code, which lies below the variables.
    const Range* code = holder != nullptr ? code_beside(ranges, at)
                        : at != ranges.begin() && std::prev(at)->second.is_code &&
                                std::prev(at)->second.kind == DataKind::kFile
                            ? &std::prev(at)->second
                            : nullptr;
    if (code != nullptr && find_variable(sample.pid, *code, holder, access)) return;
    if (holder != nullptr && holder->kind == DataKind::kAnonymous) {
      const std::string& path = holder->file->path;
      access.offset = address - holder->start;
      access.object = catalog_.intern(
          DataObject{DataKind::kAnonymous, is_nameless_memory(path) ? "" : path, "", sample.pid,
                     path.starts_with("[stack") ? 0 : holder->start, at->first - holder->start});
      return;
    }
  }
  if (holder != nullptr) {
    access.offset = holder->offset + (address - holder->start);
    access.object =
        catalog_.intern(DataObject{holder->kind, holder->file->path, "", 0, holder->file->inode});
    return;
  }
  access.offset = address % kDataPageBytes;
  access.object = catalog_.intern(DataObject{is_kernels ? DataKind::kKernelPage : DataKind::kPage,
                                             "", "", is_kernels ? 0 : sample.pid,
                                             address - access.offset, kDataPageBytes});
}

std::optional<DataAccess> DataMap::access_of(const perf::SampleRecord& sample) {
  constexpr uint64_t kOperations =
      PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE | PERF_MEM_OP_PFETCH | PERF_MEM_OP_EXEC;
  constexpr uint64_t kPhysicalAddress = 1 << 19;
  constexpr uint64_t kDataPageSize = 1 << 22;
  const perf::Event& event = header_.events()[sample.event];
  if (!has_data_addresses(event) ||
      (sample.data_address | sample.latency | (sample.data_source & kOperations)) == 0)
    return std::nullopt;
  if ((event.sample_type & (kPhysicalAddress | kDataPageSize)) != 0)
    catalog_.note("The physical addresses and page sizes that perf recorded are not read.");
  const std::string& architecture = header_.architecture;
  DataAccess access{.address = without_tag(sample.data_address, architecture),
                    .latency = sample.latency,
                    .source = sample.data_source};
  if (architecture.starts_with("ppc64")) access.cache_line_shift = 7;
  if (architecture.starts_with("s390")) access.cache_line_shift = 8;
  if (access.address != 0) resolve(sample, access);
  return access;
}

}  // namespace footfall
