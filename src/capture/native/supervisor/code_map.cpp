#include "capture/native/supervisor/code_map.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"
#include "capture/engine/hook_kind.h"

namespace footfall::native {

uint32_t CodeMap::module_of(const Mapping& mapping, pid_t tid) {
  if (mapping.inode == 0 && mapping.name != "[vdso]") return 0;
  const uint64_t bias = mapping.start - mapping.offset;
  for (Module& module : modules_) {
    if (module.inode != mapping.inode || module.bias != bias) continue;
    module.start = std::min(module.start, mapping.start);
    module.end = std::max(module.end, mapping.end);
    return module.id;
  }
  const Hooks hooks = announce_({static_cast<uint32_t>(tid), mapping.name, mapping.inode, bias});
  hooks_.insert(hooks.functions.begin(), hooks.functions.end());
  modules_.push_back({mapping.start, mapping.end, mapping.inode, bias, hooks.module});
  for (const auto& [address, hook] : hooks.functions)
    has_sanitizer_ |= kind_of_hook(hook) == HookKind::kStartsSanitizer;
  if (!hooks.rseq_user.empty()) rseq_user_ = hooks.rseq_user;
  if (forbids_rseq_) forbid_restartable_sequences();
  return hooks.module;
}

void CodeMap::forbid_restartable_sequences() {
  forbids_rseq_ = true;
  if (!rseq_user_.empty())
    throw Error(rseq_user_ + " has restartable sequences, which translated code would break");
}

void CodeMap::add_modules(const std::vector<Mapping>& mappings, pid_t tid) {
  for (const Mapping& mapping : mappings) {
    if ((mapping.protection & PROT_EXEC) != 0 && !mapping.is_shared) module_of(mapping, tid);
  }
}

std::vector<uint64_t> CodeMap::changed_pages(const ProgramMemory& memory,
                                             const std::vector<Mapping>& mappings) {
  regions_.clear();
  std::vector<uint64_t> changed;
  for (const auto& [page, copy] : pages_) {
    const Mapping* const now = mapping_at(mappings, page);
    if (now == nullptr || (now->protection & (PROT_EXEC | PROT_WRITE)) != PROT_EXEC ||
        memory.read(page, kPageBytes) != copy)
      changed.push_back(page);
  }
  return changed;
}

const CodeMap::Region* CodeMap::region_at(uint64_t address, pid_t tid) {
  if (const auto after = regions_.upper_bound(address);
      after != regions_.begin() && address < std::prev(after)->second.end)
    return &std::prev(after)->second;
  if (tid == 0) return nullptr;
  for (const Mapping& mapping : mappings_of(tid)) {
    // The kernel emulates the calls of the vsyscall page, so those must be made natively.
    if (address < mapping.start || address >= mapping.end ||
        (mapping.protection & PROT_EXEC) == 0 || mapping.name == "[vsyscall]")
      continue;
    regions_.erase(regions_.lower_bound(mapping.start), regions_.lower_bound(mapping.end));
    // Shared memory can be written through another mapping.
    const bool may_change = (mapping.protection & PROT_WRITE) != 0 || mapping.is_shared;
    return &(regions_[mapping.start] = {mapping.end, module_of(mapping, tid), may_change,
                                        mapping.name == "[vdso]"});
  }
  return nullptr;
}

bool CodeMap::fetch(const ProgramMemory& memory, pid_t tid, BlockSource& source,
                    std::string& buffer) {
  buffer.clear();
  for (uint64_t at = source.pc; buffer.size() < BlockSource::kMostBytes;
       at = source.pc + buffer.size()) {
    // Only the block's first instruction must reach into another region.
    const bool is_needed = buffer.size() < ZYDIS_MAX_INSTRUCTION_LENGTH;
    const Region* const region = region_at(at, is_needed ? tid : 0);
    if (region == nullptr && is_needed && tid == 0) return false;
    if (region == nullptr) break;
    if (buffer.empty()) {
      source.module = region->module;
      source.is_kernels = region->is_vdso;
    }
    source.may_change |= region->may_change;
    const uint64_t page = at / kPageBytes * kPageBytes;
    const size_t wanted = std::min(BlockSource::kMostBytes - buffer.size(), page + kPageBytes - at);
    const size_t before = buffer.size();
    if (region->may_change) {
      buffer += memory.read(at, wanted);
    } else {
      std::string& copy = pages_[page];
      if (copy.empty()) copy = memory.read(page, kPageBytes);
      if (!copy.empty()) buffer.append(copy, at - page, wanted);
    }
    if (buffer.size() == before) break;
  }
  source.code = buffer;
  if (const auto hook = hooks_.find(source.pc);
      hook != hooks_.end() && is_watched_in_translation(hook->second))
    source.hook = hook->second;
  return true;
}

void CodeMap::forget(uint64_t start, uint64_t end, bool is_gone) {
  auto first = regions_.upper_bound(start);
  if (first != regions_.begin() && std::prev(first)->second.end > start) --first;
  regions_.erase(first, regions_.lower_bound(end));
  pages_.erase(pages_.lower_bound(start), pages_.lower_bound(end));
  if (!is_gone) return;
  hooks_.erase(hooks_.lower_bound(start), hooks_.lower_bound(end));
  std::erase_if(modules_,
                [&](const Module& module) { return module.start < end && start < module.end; });
}

}  // namespace footfall::native
