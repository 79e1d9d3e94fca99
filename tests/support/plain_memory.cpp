#include "support/plain_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "support/tree_reuse.h"

namespace footfall::test {

namespace {

std::vector<uint64_t> lines_of(const PlainAccess& access, uint32_t cache_line_bytes) {
  std::vector<uint64_t> lines;
  for (uint64_t i = 0; i < access.size && access.address + i >= access.address; ++i) {
    const uint64_t line = (access.address + i) / cache_line_bytes;
    if (lines.empty() || lines.back() != line) lines.push_back(line);
  }
  return lines;
}

struct Held {
  uint64_t line;
  bool dirty;
  bool is_invalid = false;
};
using Set = std::vector<Held>;  // oldest first

class PlainHierarchy {
 public:
  PlainHierarchy(std::vector<CacheShape> shapes, uint64_t cache_line_bytes)
      : counts(shapes.size()), shapes_(std::move(shapes)), cache_line_bytes_(cache_line_bytes) {}

  void look_up(size_t level, uint64_t line, const PlainAccess& access, bool dirties) {
    if (level == shapes_.size()) return;
    PlainCacheCounts& count = access.counted ? counts[level] : uncounted_;
    Set& set = set_of(level, line, access);
    ++count.accesses;
    const auto found = std::ranges::find(set, line, &Held::line);
    const bool hits = found != set.end() && !found->is_invalid;
    if (found != set.end()) {
      dirties |= found->dirty;
      set.erase(found);
    }
    if (!hits) {
      ++(access.write ? count.write_misses : count.read_misses);
      ++count.misses_by_place[access.place];
      look_up(level + 1, line, access, false);
    }
    set.push_back({line, dirties});
    if (set.size() <= shapes_[level].ways) return;
    if (set[0].dirty) write_back(level, set[0].line, access);
    set.erase(set.begin());
  }

  void invalidate_others(uint64_t line, ThreadId writer, const std::set<ThreadId>& threads) {
    for (size_t level = 0; level < shapes_.size(); ++level) {
      for (const ThreadId thread : threads) {
        if (thread == writer || shapes_[level].shared) continue;
        Set& set = set_of(level, line, {thread});
        std::ranges::replace_if(
            set, [&](const Held& held) { return held.line == line; }, Held{line, false, true});
      }
    }
  }

  std::vector<PlainCacheCounts> counts;

 private:
  void write_back(size_t from, uint64_t line, const PlainAccess& access) {
    counts[from].writebacks += access.counted ? 1 : 0;
    if (from + 1 == shapes_.size()) return;
    Set& set = set_of(from + 1, line, access);
    const auto found = std::ranges::find(set, line, &Held::line);
    if (found == set.end() || found->is_invalid) return write_back(from + 1, line, access);
    found->dirty = true;
  }

  Set& set_of(size_t level, uint64_t line, const PlainAccess& access) {
    const CacheShape& shape = shapes_[level];
    return sets_[{level, shape.shared ? 0 : access.thread,
                  line % (shape.size_bytes / cache_line_bytes_ / shape.ways)}];
  }

  std::vector<CacheShape> shapes_;
  uint64_t cache_line_bytes_;
  PlainCacheCounts uncounted_;
  std::map<std::tuple<size_t, ThreadId, uint64_t>, Set> sets_;
};

// The mappings, each thread's TLB, and the pages that have been touched.
class PlainPages {
 public:
  explicit PlainPages(const MemoryConfig& config) : config_(config) {}

  void follow(const Event& event) {
    const auto& [start, bytes, advice, flags] = event.values;
    for (uint64_t at = start; at < start + bytes; at += kSmall) {
      const auto found = mapped_.find(at);
      const bool is_advice = event.kind == EventKind::kAdvise;
      if (is_advice && advice != MADV_DONTNEED) {
        if (found != mapped_.end()) found->second.advice = advice;
        continue;
      }
      if (event.kind != EventKind::kMap || found != mapped_.end()) discard(at);
      if (!is_advice) mapped_.erase(at);
      if (event.kind == EventKind::kMap)
        mapped_[at] = {event.text.empty() && (flags & kMapShared) == 0, 0};
    }
    huge_frames_.clear();
  }

  void look_up(uint64_t address, const PlainAccess& access) {
    const uint64_t bytes = is_huge(address / kHuge * kHuge) ? kHuge : config_.tlb.page_bytes;
    const Page page{address / bytes, bytes};
    std::vector<Page>& set = sets_[{access.thread, page.first % config_.tlb.sets()}];
    const bool misses = std::erase(set, page) == 0;
    set.push_back(page);
    if (set.size() > config_.tlb.ways) set.erase(set.begin());
    bool faults = touched_.insert(page).second;
    if (faults && !config_.tlb.is_page_size_fixed && bytes >= kSmall) {
      faults = false;
      for (uint64_t offset = 0; offset < bytes; offset += kSmall)
        faults |= resident_.insert(page.first * bytes + offset).second;
    }
    if (!access.counted) return;
    ++tlb.accesses;
    page_faults += faults ? 1 : 0;
    if (!misses) return;
    ++(access.write ? tlb.write_misses : tlb.read_misses);
    ++tlb.misses_by_place[access.place];
  }

  PlainCacheCounts tlb;
  uint64_t page_faults = 0;

 private:
  static constexpr uint64_t kSmall = 4096;
  static constexpr uint64_t kHuge = 2 << 20;

  using Page = std::pair<uint64_t, uint64_t>;  // its number and its size
  struct Mapped {
    bool is_private_anonymous;
    uint64_t advice;
    bool operator==(const Mapped&) const = default;
  };

  bool is_huge(uint64_t start) {
    const auto [known, is_new] = huge_frames_.try_emplace(start, false);
    const auto first = mapped_.find(start);
    if (!is_new || first == mapped_.end() || config_.tlb.is_page_size_fixed) return known->second;
    for (uint64_t at = start; at < start + kHuge; at += kSmall) {
      if (!mapped_.contains(at) || mapped_[at] != first->second) return false;
    }
    const auto [is_private_anonymous, advice] = first->second;
    const bool is_wanted =
        config_.huge_pages == HugePagePolicy::kAlways
            ? advice != MADV_NOHUGEPAGE
            : config_.huge_pages != HugePagePolicy::kNever && advice == MADV_HUGEPAGE;
    return known->second = is_private_anonymous && is_wanted;
  }

  void discard(uint64_t address) {
    resident_.erase(address);
    for (const Page& page : {Page{address / kSmall, kSmall}, Page{address / kHuge, kHuge}}) {
      if (touched_.erase(page) == 0) continue;
      for (auto& [key, set] : sets_) std::erase(set, page);
    }
  }

  const MemoryConfig& config_;
  std::map<uint64_t, Mapped> mapped_;  // by the address of a small page
  std::map<uint64_t, bool> huge_frames_;
  std::map<std::pair<ThreadId, uint64_t>, std::vector<Page>> sets_;  // oldest first
  std::set<Page> touched_;
  std::set<uint64_t> resident_;  // by the address of a small page
};

}  // namespace

uint64_t PlainMemory::misses_at(uint64_t lines) const {
  return std::ranges::count_if(distances, [&](uint32_t distance) { return distance >= lines; });
}

PlainMemory plain_memory(const std::vector<PlainAccess>& accesses, const MemoryConfig& config,
                         const std::vector<PlainRemap>& remaps) {
  PlainHierarchy caches(config.caches, config.cache_line_bytes);
  PlainPages pages(config);
  TreeReuse reuse;
  std::set<uint64_t> footprint;
  std::set<ThreadId> threads;
  PlainMemory result;
  auto remap = remaps.begin();
  for (size_t i = 0; i < accesses.size(); ++i) {
    const PlainAccess& access = accesses[i];
    for (; remap != remaps.end() && remap->before == i; ++remap) pages.follow(remap->event);
    threads.insert(access.thread);
    for (const uint64_t line : lines_of(access, config.cache_line_bytes)) {
      caches.look_up(0, line, access, access.write);
      if (access.write) caches.invalidate_others(line, access.thread, threads);
      pages.look_up(line * config.cache_line_bytes, access);
      const uint32_t distance = reuse.touch(line);
      if (!access.counted) continue;
      result.distances.push_back(distance);
      footprint.insert(line);
    }
  }
  result.footprint_lines = footprint.size();
  result.caches = caches.counts;
  result.tlb = pages.tlb;
  result.page_faults = pages.page_faults;
  return result;
}

std::vector<uint32_t> plain_windows(const std::vector<PlainAccess>& accesses, ThreadId thread,
                                    uint64_t window, uint32_t cache_line_bytes) {
  std::vector<uint32_t> sizes;
  std::set<uint64_t> lines;
  uint64_t seen = 0;
  for (const PlainAccess& access : accesses) {
    if (access.thread != thread || !access.counted) continue;
    if (seen++ % window == 0) {
      lines.clear();
      sizes.emplace_back();
    }
    for (const uint64_t line : lines_of(access, cache_line_bytes)) lines.insert(line);
    sizes.back() = lines.size();
  }
  return sizes;
}

}  // namespace footfall::test
