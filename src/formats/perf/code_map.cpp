#include "formats/perf/code_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "formats/perf/kernel_code.h"
#include "formats/perf/running_process.h"
#include "symbols/disassembly.h"

namespace footfall {

namespace {

using Role = CodeMap::Role;
using Spots = boost::unordered_flat_map<uint64_t, CodeMap::Spot>;

// A mapped binary, shared by all the address ranges that map it.
struct MappedCode {
  Binary binary;
  bool is_anonymous = false;
  bool has_been_sought = false;
  bool has_id_by_path = false;
  BinaryId id = 0;
  Module* module = nullptr;
};

struct MappedRange {
  uint64_t start;
  uint64_t offset;
  MappedCode* code;
};

// A process's /tmp/perf-PID.map, and the addresses named from it since its size last changed.
struct JitList {
  explicit JitList(const std::string& list_path) : path(list_path), names(list_path) {}

  uintmax_t present_bytes() const {
    std::error_code ignored;
    return std::filesystem::file_size(path, ignored);
  }

  std::filesystem::path path;
  JitNames names;
  uintmax_t bytes = present_bytes();
  std::vector<std::pair<uint64_t, Role>> named;
};

struct SampledProcess {
  std::map<uint64_t, MappedRange> ranges;  // by their ends
  std::array<Spots, 3> spots;              // by role
  std::optional<JitList> jit;
  bool has_unmapped_spots = false;
};

bool is_anonymous(std::string_view path) {
  return path.empty() || path.starts_with("//anon") || path.starts_with("/anon_hugepage") ||
         path.starts_with("/dev/zero") || path.starts_with("[anon") || path == "[heap]" ||
         path.starts_with("[stack") || path.starts_with("/memfd:");
}

uint64_t instruction_of(uint64_t address, Role role) {
  return role == Role::kReturn ? address - 1 : address;
}

}  // namespace

class CodeMap::State {
 public:
  State(const perf::Header& header, bool is_live, const BinaryPlaces& places,
        SampleCatalog& catalog, Losses& losses)
      : kernel(header, is_live, losses),
        header_(header),
        is_live_(is_live),
        catalog_(catalog),
        losses_(losses),
        finder_(catalog.names(), places) {}

  SampledProcess& process(uint32_t pid) {
    if (latest_ == nullptr || pid != latest_pid_) latest_ = &processes_[latest_pid_ = pid];
    return *latest_;
  }

  void map(const perf::Mapping& mapping) {
    SampledProcess& owner = process(mapping.pid);
    const uint64_t end = mapping.start + mapping.bytes;
    bool is_stale = owner.has_unmapped_spots;
    for (auto old = owner.ranges.upper_bound(mapping.start);
         old != owner.ranges.end() && old->second.start < end;) {
      MappedRange& range = old->second;
      is_stale |= !range.code->is_anonymous || !is_anonymous(mapping.binary.path);
      if (range.start < mapping.start) owner.ranges[mapping.start] = range;
      range.offset += end - range.start;
      range.start = end;
      old = old->first > end ? owner.ranges.end() : owner.ranges.erase(old);
    }
    if (is_stale) owner.spots = {};
    owner.has_unmapped_spots = false;
    MappedCode& code =
        codes_
            .try_emplace(mapping.binary,
                         MappedCode{mapping.binary, is_anonymous(mapping.binary.path)})
            .first->second;
    owner.ranges[end] = {mapping.start, mapping.offset, &code};
  }

  // Returns null if nothing is mapped there. If a file is, `address` becomes the offset in it.
  MappedCode* code_at(uint32_t pid, uint64_t& address) {
    const auto& ranges = process(pid).ranges;
    const auto found = ranges.upper_bound(address);
    if (found == ranges.end() || address < found->second.start) return nullptr;
    const MappedRange& range = found->second;
    if (range.code->is_anonymous) return range.code;
    if (!std::exchange(range.code->has_been_sought, true)) locate(*range.code, pid, range.start);
    address += range.offset - range.start;
    return range.code;
  }

  Spot find(uint32_t pid, uint64_t address, Role role) {
    uint64_t offset = instruction_of(address, role);
    const MappedCode* code = code_at(pid, offset);
    process(pid).has_unmapped_spots |= code == nullptr;
    if (code == nullptr) return {named(Function{}, address)};
    if (code->is_anonymous)
      return {named({jit_name(pid, address, role), "[JIT]", ""}, address), true};
    const uint64_t kept = role == Role::kLeaf ? address : 0;
    const auto unnamed = [&] {
      return std::vector{Place{catalog_.names().intern(Function{"", code->binary.path, ""}), {}}};
    };
    return {catalog_.intern(
                Location{kept, kept, code->id, offset,
                         code->module != nullptr ? code->module->frames_at(offset) : unnamed()}),
            true};
  }

  // A JIT compiler lists code some time after it first runs, and reuses addresses for other code.
  void forget_old_jit_names(uint32_t pid) {
    SampledProcess& owner = process(pid);
    if (!is_live_ || !owner.jit) return;
    const uintmax_t bytes = owner.jit->present_bytes();
    if (std::exchange(owner.jit->bytes, bytes) == bytes) return;
    for (const auto& [address, role] : std::exchange(owner.jit->named, {}))
      owner.spots[static_cast<size_t>(role)].erase(address);
  }

  const Function& function_of(LocationId location) const {
    return catalog_.names().function(catalog_.locations()[location].frames.back().function);
  }

  LocationId named(const Function& function, uint64_t address) {
    return catalog_.intern(
        Location{address, address, 0, 0, {Place{catalog_.names().intern(function), {}}}});
  }

  void finish() {
    constexpr size_t kMostNames = 12;
    for (const auto& [binary, code] : codes_) {
      if (code.module != nullptr && may_have_been_replaced(binary, code))
        losses_.add_once(
            "guessed-binary",
            binary.path +
                " was replaced while recording, so some of its names may be another version's");
    }
    if (missing_.empty()) return;
    std::vector<std::string> names(missing_.begin(), missing_.end());
    if (names.size() > kMostNames) {
      names[kMostNames - 1] = counted(names.size() - kMostNames + 1, "other");
      names.resize(kMostNames);
    }
    losses_.add_once("unnamed-code",
                     fmt::format("code has no names where its binary is not here ({}); name those "
                                 "with --elf, or their folder with --search-path",
                                 fmt::join(names, ", ")));
  }

  KernelCode kernel;
  std::array<Spots, 3> kernel_spots;

 private:
  void locate(MappedCode& code, uint32_t pid, uint64_t start) {
    constexpr std::string_view kDeleted = " (deleted)";
    Binary& binary = code.binary;
    const auto recorded = header_.build_ids.find(binary.path);
    code.has_id_by_path = binary.build_id.empty() && recorded != header_.build_ids.end();
    if (code.has_id_by_path) binary.build_id = recorded->second;
    // A 32-bit process has a different vDSO from footfall's.
    if (binary.path == "[vdso]" && binary.build_id.empty() && start > UINT32_MAX &&
        is_this_kernel())
      binary.build_id = build_id_of_vdso();
    if (binary.path.ends_with(kDeleted)) binary.path.resize(binary.path.size() - kDeleted.size());

    // The process may be in a container, or have removed its own file.
    std::vector<std::string> paths;
    if (is_live_)
      paths = {fmt::format("/proc/{}/root{}", pid, binary.path), fmt::format("/proc/{}/exe", pid)};
    const BinaryFinder::Found found = finder_.find(binary, paths, is_this_kernel());
    code.module = found.module;
    if (binary.build_id.empty() && found.doubt.empty()) binary.build_id = found.build_id;
    code.id = catalog_.intern(binary);
    if (binary.path.starts_with('[')) return;
    if (found.module == nullptr && found.doubt.empty() && !is_live_) {
      missing_.emplace(base_name(binary.path));
    } else if (found.module == nullptr) {
      losses_.add_once(
          "unnamed-code",
          binary.path + " has no names: " +
              (is_live_ ? "it was changed or removed, or cannot be read" : found.doubt));
    } else if (found.module != nullptr && !found.doubt.empty() && !is_live_) {
      losses_.add_once("guessed-binary", found.doubt);
    }
  }

  // perf keeps one build id per path, and a file with no build id may be overwritten unnoticed.
  bool may_have_been_replaced(const Binary& binary, const MappedCode& code) const {
    if (std::error_code error; is_live_ && code.binary.build_id.empty())
      return std::filesystem::last_write_time(binary.path, error) > started_;
    for (auto other = codes_.lower_bound({binary.path});
         code.has_id_by_path && other != codes_.end() && other->first.path == binary.path;
         ++other) {
      const auto differ = [](uint64_t a, uint64_t b) { return a != 0 && b != 0 && a != b; };
      if (differ(other->first.inode, binary.inode) ||
          differ(other->first.generation, binary.generation))
        return true;
    }
    return false;
  }

  bool is_this_kernel() const { return is_live_ || is_of_this_machine(header_); }

  std::string jit_name(uint32_t pid, uint64_t address, Role role) {
    std::optional<JitList>& list = process(pid).jit;
    if (!list && is_this_kernel()) {
      const pid_t inner = is_live_ ? status_number(pid, "NSpid").value_or(pid) : pid;
      list.emplace(fmt::format(
          "{}/tmp/perf-{}.map",
          static_cast<uint32_t>(inner) != pid ? fmt::format("/proc/{}/root", pid) : "", inner));
    }
    if (list) list->named.emplace_back(address, role);
    std::string name = list ? list->names.find(instruction_of(address, role)) : "";
    if (name.empty()) {
      catalog_.note(
          "JIT code has a name only if its runtime has listed it in /tmp/perf-PID.map by then, as "
          "node --perf-basic-prof and python -X perf do.");
    }
    return name;
  }

  const perf::Header& header_;
  bool is_live_;
  SampleCatalog& catalog_;
  Losses& losses_;
  BinaryFinder finder_;
  std::map<Binary, MappedCode> codes_;
  std::set<std::string> missing_;
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  std::unordered_map<uint32_t, SampledProcess> processes_;
  SampledProcess* latest_ = nullptr;
  uint32_t latest_pid_ = 0;
};

CodeMap::CodeMap(const perf::Header& header, bool is_live, const BinaryPlaces& places,
                 SampleCatalog& catalog, Losses& losses)
    : state_(std::make_unique<State>(header, is_live, places, catalog, losses)) {}

CodeMap::~CodeMap() = default;

void CodeMap::map(const perf::Mapping& mapping) {
  if (mapping.bytes == 0 && !mapping.is_kernels) return;
  mapping.is_kernels ? state_->kernel.map(mapping) : state_->map(mapping);
}

void CodeMap::fork(uint32_t pid, uint32_t parent_pid) {
  if (pid != parent_pid) state_->process(pid) = {state_->process(parent_pid).ranges, {}, {}};
}

void CodeMap::finish() { state_->finish(); }

void CodeMap::exec(uint32_t pid) { state_->process(pid) = {}; }

// The mappings are kept, since other threads may outlive the main thread.
void CodeMap::exit(uint32_t pid) { state_->process(pid).spots = {}; }

CodeMap::Spot CodeMap::in_process(uint32_t pid, uint64_t address, Role role, bool wants_rule) {
  if (role != Role::kReturn) state_->forget_old_jit_names(pid);
  const auto [found, added] =
      state_->process(pid).spots[static_cast<size_t>(role)].try_emplace(address);
  Spot& spot = found->second;
  if (added) spot = state_->find(pid, address, role);
  if (wants_rule && !std::exchange(spot.has_sought_rule, true)) {
    uint64_t offset = instruction_of(address, role);
    const MappedCode* code = state_->code_at(pid, offset);
    if (code != nullptr && code->module != nullptr) spot.rule = code->module->rule_at(offset);
  }
  return spot;
}

std::optional<uint64_t> CodeMap::distance_to_frame_pointer(uint32_t pid, uint64_t address,
                                                           Role role) {
  uint64_t offset = instruction_of(address, role);
  const MappedCode* code = state_->code_at(pid, offset);
  if (code == nullptr || code->module == nullptr) return std::nullopt;
  return frame_pointer_distance(code->module->code_at(offset), offset);
}

std::optional<LocationId> CodeMap::tail_caller(uint32_t pid, uint64_t return_address,
                                               LocationId callee) {
  Spot& spot = state_->process(pid).spots[static_cast<size_t>(Role::kReturn)][return_address];
  if (!std::exchange(spot.has_sought_tail_call, true)) {
    uint64_t offset = return_address - 1;
    const MappedCode* code = state_->code_at(pid, offset);
    const auto jump = code != nullptr && code->module != nullptr
                          ? tail_call_after(*code->module, offset + 1)
                          : std::nullopt;
    if (jump) {
      const uint64_t address = return_address - 1 - offset + *jump;
      const LocationId location = state_->find(pid, address, Role::kInterrupted).location;
      const std::string& name = state_->function_of(location).name;
      if (!name.empty() && !name.starts_with('[') && !name.ends_with("@plt"))
        spot.tail_call = location;
    }
  }
  if (!spot.tail_call) return std::nullopt;
  // A function's cold part has a name of its own, such as "f.cold".
  const std::string& entered = state_->function_of(*spot.tail_call).name;
  const std::string& found = state_->function_of(callee).name;
  return found == entered || found.starts_with(entered + ".") ? std::nullopt : spot.tail_call;
}

LocationId CodeMap::in_kernel(uint64_t address, Role role) {
  const auto [found, added] = state_->kernel_spots[static_cast<size_t>(role)].try_emplace(address);
  if (added) {
    found->second.location =
        state_->named(state_->kernel.function_at(instruction_of(address, role)), address);
  }
  return found->second.location;
}

Module* CodeMap::module_at(uint32_t pid, uint64_t address) {
  const MappedCode* code = state_->code_at(pid, address);
  return code != nullptr ? code->module : nullptr;
}

LocationId CodeMap::elsewhere(std::string_view module, uint64_t address) {
  return state_->named({"", std::string(module), ""}, address);
}

}  // namespace footfall
