#include "support/plain_memory.h"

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
    if (const auto found = std::ranges::find(set, line, &Held::line); found != set.end()) {
      dirties |= found->dirty;
      set.erase(found);
    } else {
      ++(access.write ? count.write_misses : count.read_misses);
      ++count.misses_by_place[access.place];
      look_up(level + 1, line, access, false);
    }
    set.push_back({line, dirties});
    if (set.size() <= shapes_[level].ways) return;
    if (set[0].dirty) write_back(level, set[0].line, access);
    set.erase(set.begin());
  }

  std::vector<PlainCacheCounts> counts;

 private:
  void write_back(size_t from, uint64_t line, const PlainAccess& access) {
    counts[from].writebacks += access.counted ? 1 : 0;
    if (from + 1 == shapes_.size()) return;
    Set& set = set_of(from + 1, line, access);
    const auto found = std::ranges::find(set, line, &Held::line);
    if (found == set.end()) return write_back(from + 1, line, access);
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

}  // namespace

uint64_t PlainMemory::misses_at(uint64_t lines) const {
  return std::ranges::count_if(distances, [&](uint32_t distance) { return distance >= lines; });
}

PlainMemory plain_memory(const std::vector<PlainAccess>& accesses, const MemoryConfig& config) {
  const TlbShape& shape = config.tlb;
  PlainHierarchy caches(config.caches, config.cache_line_bytes);
  PlainHierarchy tlb({{"TLB", shape.entries * shape.page_bytes, shape.ways}}, shape.page_bytes);
  TreeReuse reuse;
  std::set<uint64_t> footprint;
  PlainMemory result;
  for (const PlainAccess& access : accesses) {
    for (const uint64_t line : lines_of(access, config.cache_line_bytes)) {
      caches.look_up(0, line, access, access.write);
      tlb.look_up(0, line / (shape.page_bytes / config.cache_line_bytes), access, false);
      const uint32_t distance = reuse.touch(line);
      if (!access.counted) continue;
      result.distances.push_back(distance);
      footprint.insert(line);
    }
  }
  result.footprint_lines = footprint.size();
  result.caches = caches.counts;
  result.tlb = tlb.counts[0];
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
